"""A waveform in memory, and changes of its rate."""

from typing import NamedTuple

import numpy as np
import soxr


class Audio(NamedTuple):
    """A mono waveform.

    Attributes:
        samples: (time,) float32, with full scale at 1.
        rate: Samples per second.
    """

    samples: np.ndarray
    rate: int

    @property
    def duration(self) -> float:
        """The length in seconds."""
        return len(self.samples) / self.rate

    @property
    def seconds(self) -> int:
        """The number of rows at 1 Hz. A last part counts if it is half a second or all there is."""
        return whole_seconds(self.duration)


def whole_seconds(duration: float) -> int:
    """Returns `Audio.seconds` for a length in seconds."""
    return max(1, int(duration + 0.5))


def resample(audio: Audio, rate: int) -> Audio:
    """Returns the same sound at another rate."""
    if rate == audio.rate:
        return audio
    return Audio(soxr.resample(audio.samples, audio.rate, rate), rate)


def limit_bandwidth(audio: Audio, hertz: float | None) -> Audio:
    """Removes everything above a frequency, by lowering the rate to twice that frequency."""
    return audio if hertz is None else resample(audio, min(audio.rate, round(2 * hertz)))
