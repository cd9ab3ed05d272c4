"""Readers of users' files: manifests, feature matrices and the tables of other tools."""
