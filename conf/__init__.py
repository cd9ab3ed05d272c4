"""Hydra config groups, installed as jaxemo.conf."""
