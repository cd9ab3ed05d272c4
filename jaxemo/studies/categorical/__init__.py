"""Jiang et al.'s (2023) study: carry emotion classes from a labelled corpus to another."""

from jaxemo.studies.categorical.protocol import Protocol
from jaxemo.studies.categorical.study import label, run

__all__ = ["Protocol", "label", "run"]
