"""Reads Whisper's encoder alone, for those who bring their own spectrograms."""

import functools

from jaxemo.features.pretrained import weights
from jaxemo.features.pretrained.hub import find
from jaxemo.features.pretrained.weights import read_parameters
from jaxemo.features.whisper.encoder import Encoder

__all__ = ["find", "read_encoder", "read_parameters"]

read_encoder = functools.partial(weights.read_encoder, Encoder)
