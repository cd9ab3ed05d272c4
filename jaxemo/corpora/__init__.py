"""Corpora: a file for each public one, and readers for manifests and folders."""
