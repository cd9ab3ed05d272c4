"""Frames of a recording at a model's rate, less its mean and with zeros beyond both ends."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from jaxemo.audio import Audio, resample
from jaxemo.features import chunks
from jaxemo.features.chunks import Framing, Kernel

WIDE_RATE = 44_100
SPEECH_RATE = 16_000

_LONGEST_COPY_SECONDS = 600


def length_at(audio: Audio, rate: int) -> int:
    """Returns the number of samples that a recording has at a rate."""
    return max(1, round(audio.duration * rate))


def inside(audio: Audio, framing: Framing) -> np.ndarray:
    """Returns the starts of the frames that fit in a recording, or of one centred on it."""
    room = length_at(audio, framing.rate) - framing.length
    return np.arange(0, room + 1, framing.hop) if room >= 0 else np.array([room // 2])


def centres(starts: np.ndarray, framing: Framing) -> np.ndarray:
    """Returns the time of each frame in seconds."""
    return (starts + framing.length / 2) / framing.rate


def at_rate(audio: Audio, rate: int) -> Audio:
    """Resamples once for several models, unless the copy would be large. They take either."""
    if audio.rate == rate or audio.duration > _LONGEST_COPY_SECONDS:
        return audio
    return resample(Audio(audio.samples - offset(audio), audio.rate), rate)


def offset(audio: Audio) -> float:
    """Returns the mean of the samples."""
    return float(audio.samples.sum(dtype=float)) / max(1, len(audio.samples))


def by_chunk(kernel: Kernel, audio: Audio, starts: np.ndarray, framing: Framing) -> Iterator[Any]:
    """Yields `chunks.results` for a recording at any rate. `starts` are at the framing's."""
    fill = functools.partial(_fill, audio=audio, rate=framing.rate, mean=offset(audio))
    return chunks.results(kernel, fill, starts, framing)


def map_frames(kernel: Kernel, audio: Audio, starts: np.ndarray, framing: Framing) -> Any:
    """Returns a kernel's results for every frame."""
    return chunks.joined(by_chunk(kernel, audio, starts, framing))


def _fill(excerpt: np.ndarray, first: int, *, audio: Audio, rate: int, mean: float) -> None:
    # All rates have a sample on each whole second, so a cut there leaves no seam.
    begin, end = max(0, first // rate - 1), max(0, (first + len(excerpt)) // rate) + 2
    samples = audio.samples[begin * audio.rate : end * audio.rate]
    if audio.rate != rate:
        samples, mean = resample(Audio(samples - mean, audio.rate), rate).samples, 0
    before, rest = np.split(excerpt, [max(0, -first)])
    present = samples[max(0, first - begin * rate) :][: len(rest)]
    np.subtract(present, mean, out=rest[: len(present)])
    before[:] = rest[len(present) :] = 0
