"""Tells a channel's own speech from what leaks into it from another."""

import itertools

import numpy as np

from jaxemo.features.activity.frames import FRAME_RATE
from jaxemo.features.activity.spans import smoothed

_LATEST_ECHO = FRAME_RATE // 2
# In dB: how much weaker than its source a leak is at least, and how far it strays upwards.
_WEAKER, _STRAY = 3, 8


def leaks(speech: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Marks the frames that are no louder than another channel's speech would make them.

    A leak follows its source at a steady loss, which a low quantile of the difference in level
    finds. A second speaker has pauses, so that quantile lies far under even a quiet one's voice.

    Args:
        speech: (channels, frames) probabilities.
        levels: (channels, frames) in dB.
    """
    levels = np.maximum(levels, levels.max() - 100)
    power = 10 ** (levels.astype(float) / 10)
    slow = 10 * np.log10(smoothed(power.T, 0.4).T)
    marked = np.zeros(levels.shape, bool)
    for own, other in itertools.permutations(range(len(levels)), 2):
        delay = _delay(power[own] ** 0.5, power[other] ** 0.5)
        talks, level, slow_level = (np.roll(each[other], delay) for each in (speech, levels, slow))
        if (telling := (talks > 0.5) & (level >= slow_level)).any():
            loss = np.quantile((levels[own] - level)[telling], 0.2)
            is_near = smoothed(talks > 0.5, 0.6) > 0
            marked[own] |= is_near & (slow[own] - slow_level < min(loss + _STRAY, -_WEAKER))
    return marked


def _delay(echo: np.ndarray, source: np.ndarray) -> int:
    """Returns the frames by which one envelope best follows another."""
    echo, source = (each - smoothed(each, 0.4) for each in (echo, source))
    return int(np.argmax([echo @ np.roll(source, lag) for lag in range(_LATEST_ECHO)]))
