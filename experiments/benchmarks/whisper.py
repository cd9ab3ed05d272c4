"""Whisper's encoder on utterances, against transformers, which pads each to 30 s."""

import copy
from collections.abc import Iterator
from pathlib import Path

import jax
import numpy as np
import pandas as pd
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


def check_agreement(name: str, peer: Peer, samples: np.ndarray) -> None:
    """Holds every layer to the peer's, on 30 s of audio.

    A few units reach 500, and float32 rounding alone moves them by more than the tolerance, in the
    peer too. So the absolute check is in float64, and that in float32 is relative above 1.
    """
    model = weights.find(name)
    encoder = weights.read_encoder(model, tuple(range(len(peer.encoder.layers) + 1)))
    parameters = weights.read_parameters(model, encoder)
    mel = np.array(log_mel(cut_frames(samples), encoder.bands))
    encode, mask = jax.jit(encoder.apply), np.ones(len(mel), bool)

    single = np.concatenate(peer.states([samples]))
    gap = np.abs(encode(parameters, mel, mask) - single)
    with jax.enable_x64(), torch.inference_mode():
        exact = copy.deepcopy(peer.encoder).double()
        states = exact(torch.tensor(mel.T[None]).double(), output_hidden_states=True).hidden_states
        double = np.concatenate(states)
        errors = {
            "float64": np.abs(encode(parameters, mel.astype(float), mask) - double).max(),
            "float32 over 1 + |value|": (gap / (1 + np.abs(single))).max(),
        }
    layers = {
        "float32": gap.max(axis=(1, 2)),
        "over the tolerance": (gap > TOLERANCE).sum(axis=(1, 2)),
        "its own rounding": np.abs(single - double).max(axis=(1, 2)),
    }
    print("Largest difference from transformers:", *(f"{k} {v:.1e};" for k, v in errors.items()))
    print(pd.DataFrame(layers).rename_axis("layer").to_string(float_format="{:.1e}".format))
    if not all(error <= TOLERANCE for error in errors.values()):
        raise AssertionError(f"The encoder differs from transformers' by more than {TOLERANCE}")


def measure() -> Iterator[Timing]:
    """Checks the encoder against the peer's, then times both from files on all cores."""
    extractor, paths = Whisper(), utterances(UTTERANCES)
    peer = Peer(extractor.model)
    speech = np.concatenate([_samples(path) for path in paths[:30]])[: 30 * RATE]
    check_agreement(extractor.model, peer, speech)

    recipe = Recipe(extractor, "utterance")
    _, ours, compiling = cold_and_warm(lambda: in_threads(recipe.compute, paths))
    _, share = timed(lambda: peer.encode(paths[:PEER_UTTERANCES]))
    theirs = share * len(paths) / PEER_UTTERANCES
    name = f"whisper-base, {len(paths)} utterances"
    yield Timing(name, "transformers", ours, theirs, compiling, 5)


def _samples(path: Path) -> np.ndarray:
    return audio.resample(audio.read(path), RATE).samples
