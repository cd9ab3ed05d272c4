"""Which seconds and recordings hold no sound, so that they are given no emotion."""

import dataclasses

import numpy as np

from jaxemo.audio import Audio
from jaxemo.features.extractor import Extractor, Unit

# Levels in dB of full scale. Quiet acted speech that is turned down by 12 dB still peaks near -55.
_INAUDIBLE = -72
_FAINT = -52
# Hiss and hum vary by less than this many dB from frame to frame, and speech and music by more.
_STEADY = 4
_FRAMES_PER_SECOND = 20


@dataclasses.dataclass(frozen=True)
class Silence(Extractor):
    """1 where the sound is inaudible, or both faint and steady, and 0 elsewhere."""

    version = 1

    def names(self, unit: Unit) -> tuple[str, ...]:
        """Returns the one column's name."""
        return ("silent",)

    def per_second(self, audio: Audio) -> np.ndarray:
        """Judges each second by its own frames."""
        starts = np.arange(1, audio.seconds) * audio.rate
        return np.stack([_silent(each, audio.rate) for each in np.split(audio.samples, starts)])

    def per_utterance(self, audio: Audio) -> np.ndarray:
        """Judges the whole recording."""
        return _silent(audio.samples, audio.rate)


def _silent(samples: np.ndarray, rate: int) -> np.ndarray:
    size = min(len(samples), rate // _FRAMES_PER_SECOND)
    frames = samples[: len(samples) // size * size].reshape(-1, size)
    levels = 10 * np.log10(frames.var(axis=1) + 1e-20)  # the variance, since DC is no sound
    loudest, typical = levels.max(), np.median(levels)
    silent = loudest < _INAUDIBLE or (loudest < _FAINT and loudest - typical < _STEADY)
    return np.array([silent], np.float32)
