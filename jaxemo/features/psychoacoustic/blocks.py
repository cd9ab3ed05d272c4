"""Feeds a recording to compiled functions in blocks of one shape.

So no length compiles anew, and memory does not grow with length. Every model sees the recording
less its mean, with zeros beyond both ends.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

import jax
import numpy as np

from jaxemo.audio import Audio, resample

T = TypeVar("T")

WIDE_RATE = 44_100
SPEECH_RATE = 16_000

_BLOCKS_PER_EXCERPT = 64
_LONGEST_COPY_SECONDS = 600


class Framing(NamedTuple):
    """The shape of a model's blocks.

    Attributes:
        rate: Samples per second.
        length: Samples in a frame.
        block: New frames in a block. About a second's worth stays in the processor's cache.
        context: Earlier frames that a block starts with. Before the first frame, it is repeated.
    """

    rate: int
    length: int
    block: int = 1
    context: int = 0

    def samples(self, audio: Audio) -> int:
        """Returns the length of a recording at this rate."""
        return max(1, round(audio.duration * self.rate))

    def inside(self, audio: Audio, hop: int) -> np.ndarray:
        """Returns the starts of the frames that fit in a recording, or of one centred on it."""
        room = self.samples(audio) - self.length
        return np.arange(0, room + 1, hop) if room >= 0 else np.array([room // 2])

    def centres(self, starts: np.ndarray) -> np.ndarray:
        """Returns the time of each frame in seconds."""
        return (starts + self.length / 2) / self.rate


def at_rate(audio: Audio, rate: int) -> Audio:
    """Resamples once for several models, unless the copy would be large. `blocks` takes either."""
    if audio.rate == rate or audio.duration > _LONGEST_COPY_SECONDS:
        return audio
    return resample(Audio(audio.samples - offset(audio), audio.rate), rate)


def offset(audio: Audio) -> float:
    """Returns the mean of the samples."""
    return float(audio.samples.sum(dtype=float)) / max(1, len(audio.samples))


def blocks(audio: Audio, starts: np.ndarray, framing: Framing) -> Iterator[np.ndarray]:
    """Yields (context + block, length) float32. The last block is filled with its last frame.

    Args:
        audio: A recording at any rate.
        starts: (frames,) the first sample of each frame at the framing's rate, rising.
        framing: The shape of the blocks.
    """
    mean = offset(audio)
    rows = np.arange(0, len(starts), framing.block)[:, None]
    table = starts.take(rows + np.arange(-framing.context, framing.block), mode="clip")
    for part in np.split(table, range(_BLOCKS_PER_EXCERPT, len(table), _BLOCKS_PER_EXCERPT)):
        first, stop = int(part[0, 0]), int(part[-1, -1]) + framing.length
        samples = _excerpt(audio, first, stop, rate=framing.rate, mean=mean)
        frames = np.lib.stride_tricks.sliding_window_view(samples, framing.length)
        yield from (frames[block - first] for block in part)


def joined(results: Iterable[T], count: int) -> T:
    """Joins the blocks' arrays, or tuples of arrays, on the host and keeps `count` frames."""
    return jax.tree.map(lambda *parts: np.concatenate(parts)[:count], *results)


def map_frames(
    function: Callable[[np.ndarray], T], audio: Audio, starts: np.ndarray, framing: Framing
) -> T:
    """Applies a function to each of `blocks`, and returns its results for every frame."""
    return joined(map(function, blocks(audio, starts, framing)), len(starts))


def _excerpt(audio: Audio, first: int, stop: int, *, rate: int, mean: float) -> np.ndarray:
    # All rates have a sample on each whole second, so a cut there leaves no seam.
    begin, end = max(0, first // rate - 1), max(0, stop // rate) + 2
    source = audio.samples[begin * audio.rate : end * audio.rate] - mean
    samples = resample(Audio(source, audio.rate), rate).samples
    present = samples[max(0, first - begin * rate) : max(0, stop - begin * rate)]
    excerpt = np.zeros(stop - first, np.float32)
    excerpt[max(0, -first) :][: len(present)] = present
    return excerpt
