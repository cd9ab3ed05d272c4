"""The paralinguistic feature set."""

from jaxemo.features.paralinguistic.extractor import Paralinguistic

__all__ = ["Paralinguistic"]
