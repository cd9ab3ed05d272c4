"""Features from wav2vec 2.0, HuBERT and WavLM, which learnt from speech without labels."""

from jaxemo.features.wav2vec2.extractor import Wav2Vec2

__all__ = ["Wav2Vec2"]
