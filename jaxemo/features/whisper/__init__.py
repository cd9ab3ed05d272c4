"""Features from the encoder of Whisper, a pretrained speech recogniser."""

from jaxemo.features.whisper.extractor import Whisper

__all__ = ["Whisper"]
