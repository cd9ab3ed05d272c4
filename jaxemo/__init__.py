"""Emotion recognition in audio from domains without labels."""

from jaxemo.xla import fuse_small_loops

__all__ = ["fuse_small_loops"]
__version__ = "0.2.0"
