"""Emotion recognition in audio from domains without labels."""

from jaxemo.xla import configure_xla

__all__ = ["configure_xla"]
__version__ = "0.2.0"
