"""Coutinho et al.'s (2014) study: arousal and valence each second, within a domain or across."""

from jaxemo.studies.continuous.design import pool
from jaxemo.studies.continuous.protocol import Protocol
from jaxemo.studies.continuous.study import run

__all__ = ["Protocol", "pool", "run"]
