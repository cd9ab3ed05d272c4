"""Audio files in, mono float32 waveforms out."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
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
        return max(1, int(self.duration + 0.5))


def read(path: Path) -> Audio:
    """Decodes a whole file to the mean of its channels, at its own rate."""
    samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
    return Audio(samples.mean(axis=1), rate)


def sample_rate(path: Path) -> int:
    """Returns the rate that `read` would give, from the file's header alone."""
    return soundfile.info(path).samplerate


def resample(audio: Audio, rate: int) -> Audio:
    """Returns the same sound at another rate."""
    if rate == audio.rate:
        return audio
    return Audio(soxr.resample(audio.samples, audio.rate, rate), rate)


def limit_bandwidth(audio: Audio, hertz: float | None) -> Audio:
    """Removes everything above a frequency, by lowering the rate to twice that frequency."""
    return audio if hertz is None else resample(audio, min(audio.rate, round(2 * hertz)))
