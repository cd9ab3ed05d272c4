"""Emotion recognition in audio from domains without labels."""

__version__ = "0.2.0"
