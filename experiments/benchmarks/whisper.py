"""Whisper's encoder on utterances, against transformers, which pads each to 30 s."""

from collections.abc import Iterator
from pathlib import Path

import jax
import numpy as np
import torch
import transformers

from experiments.benchmarks.harness import Timing, cold_and_warm, timed
from experiments.benchmarks.speech import in_threads, utterances
from jaxemo import audio
from jaxemo.features.cache import Recipe
from jaxemo.features.whisper import Whisper, weights
from jaxemo.features.whisper.spectrogram import RATE, cut_frames, log_mel

UTTERANCES = 300
PEER_UTTERANCES = 24  # its work is the same for every utterance, so a share of them is enough
PEER_BATCH = 8
TOLERANCE = 1e-3


class Peer:
    """The feature extractor and the encoder of transformers, called as its manual shows."""

    def __init__(self, name: str) -> None:
        revision = weights.REVISIONS[name]
        self.spectrogram = transformers.WhisperFeatureExtractor.from_pretrained(
            name, revision=revision
        )
        self.encoder = transformers.WhisperModel.from_pretrained(name, revision=revision).encoder

    @torch.inference_mode()
    def states(self, clips: list[np.ndarray]) -> tuple[torch.Tensor, ...]:
        """Returns (clips, 1500, width) for each layer."""
        mel = self.spectrogram(clips, sampling_rate=RATE, return_tensors="pt").input_features
        return self.encoder(mel, output_hidden_states=True).hidden_states

    def encode(self, paths: list[Path]) -> None:
        """Reads and encodes files in batches."""
        for first in range(0, len(paths), PEER_BATCH):
            self.states([_samples(path) for path in paths[first : first + PEER_BATCH]])


def largest_errors(name: str, peer: Peer, samples: np.ndarray) -> np.ndarray:
    """Returns each layer's largest absolute difference from the peer's, on 30 s of audio."""
    expected = np.concatenate(peer.states([samples]))
    model = weights.find(name)
    encoder = weights.read_encoder(model, tuple(range(len(expected))))
    mel = log_mel(cut_frames(samples), encoder.bands)
    parameters = weights.read_parameters(model, encoder)
    states = jax.jit(encoder.apply)(parameters, mel, np.ones(len(mel), bool))
    return np.abs(states - expected).max(axis=(1, 2))


def measure() -> Iterator[Timing]:
    """Checks the default layers against the peer's, then times both from files on all cores."""
    extractor, paths = Whisper(), utterances(UTTERANCES)
    peer = Peer(extractor.model)
    speech = np.concatenate([_samples(path) for path in paths[:30]])[: 30 * RATE]
    errors = largest_errors(extractor.model, peer, speech)
    print("Largest difference from transformers in each layer:", errors)
    if not errors.max() <= TOLERANCE:
        raise AssertionError(f"The encoder differs from transformers' by {errors.max():.1e}")

    recipe = Recipe(extractor, "utterance")
    _, ours, compiling = cold_and_warm(lambda: in_threads(recipe.compute, paths))
    _, share = timed(lambda: peer.encode(paths[:PEER_UTTERANCES]))
    theirs = share * len(paths) / PEER_UTTERANCES
    yield Timing(
        f"whisper-base, {len(paths)} utterances", "transformers", ours, theirs, compiling, 5
    )


def _samples(path: Path) -> np.ndarray:
    return audio.resample(audio.read(path), RATE).samples
