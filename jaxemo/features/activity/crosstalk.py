"""Tells a channel's own speech from what leaks into it from another, or is a copy of that."""

import itertools

import numpy as np

from jaxemo.features.activity.frames import FRAME_RATE
from jaxemo.features.activity.spans import smoothed

_LATEST_ECHO = FRAME_RATE // 2
# In dB: how much weaker than its source a leak is at least, and how far it strays upwards.
_WEAKER, _STRAY = 3, 8
_NOISE_STRAY = 1.5  # the same for a channel's own noise, as a factor of power
# Over so many seconds, the difference of a copy's level from its original's has at most this share
# of their variances. That of two voices has about half.
_WINDOW, _UNLIKE = 4, 0.15
_FIRST_WINS = 2  # dB by which a channel must be louder than the one before to be the original


def leaks(speech: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Marks the frames that are no louder than noise and another channel's speech would make them.

    A leak follows its source at a steady loss, which a low quantile of the difference in level
    finds. A second speaker has pauses, so that quantile lies far under even a quiet one's voice.
    Of a sound that is about as loud on several channels, as in dual mono, one channel is left.

    Args:
        speech: (channels, frames) probabilities.
        levels: (channels, frames) in dB.
    """
    levels = np.maximum(levels, levels.max() - 100)
    power = 10 ** (levels.astype(float) / 10)
    slow = smoothed(power.T, 0.4).T
    marked = np.zeros(levels.shape, bool)
    for own, other in itertools.permutations(range(len(levels)), 2):
        delay = _delay(power[own] ** 0.5, power[other] ** 0.5)
        talks, level, source = (np.roll(each[other], delay) for each in (speech, levels, slow))
        if (telling := (talks > 0.5) & (level >= 10 * np.log10(source))).any():
            loss = np.quantile((levels[own] - level)[telling], 0.2)
            leak = source * 10 ** (min(loss + _STRAY, -_WEAKER) / 10)
            pauses = slow[own, speech[own] < 0.5]
            noise = _NOISE_STRAY * np.quantile(pauses, 0.25) if len(pauses) else 0
            marked[own] |= (smoothed(talks > 0.5, 0.6) > 0) & (slow[own] < np.maximum(leak, noise))
    ranks = np.argsort(_FIRST_WINS * np.arange(len(power)) - 10 * np.log10(power.mean(axis=1)))
    for first, later in itertools.combinations(ranks, 2):
        is_taken = (smoothed(speech[first] > 0.5, 0.6) > 0) & ~marked[first]
        marked[later] |= is_taken & _is_copy(levels[later], levels[first])
    return marked


def _is_copy(own: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Marks where the loud frames of two channels rise and fall together."""
    series = np.column_stack([own - other, own, other]).astype(float)
    weights = 10 ** ((series[:, 1:].max(axis=1, keepdims=True) - other.max()) / 20)
    total, sums, squares = (smoothed(weights * series**order, _WINDOW) for order in range(3))
    of_gap, of_own, of_other = (squares / total - (sums / total) ** 2).T
    return (of_gap < _UNLIKE * (of_own + of_other)) & ((sums / total)[:, 0] < 2 * _WEAKER)


def _delay(echo: np.ndarray, source: np.ndarray) -> int:
    """Returns the frames by which one envelope best follows another."""
    echo, source = (each - smoothed(each, 0.4) for each in (echo, source))
    return int(np.argmax([echo @ np.roll(source, lag) for lag in range(_LATEST_ECHO)]))
