"""The onsets of notes, from the rise of the magnitude spectrum, after Dixon (2006)."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np

from jaxemo.audio import Audio
from jaxemo.features.psychoacoustic.blocks import WIDE_RATE, Framing, map_frames
from jaxemo.features.psychoacoustic.dsp import TINY, audible, hann_power

_FRAMING = Framing(WIDE_RATE, 2048, block=95, context=1)
_HOP = 441
# In frames: an onset is the highest within _REACH, and well above the mean of those around it.
_REACH, _BEFORE, _AFTER = 6, 18, 5
_MARGIN, _DECAY = 0.35, 0.84


def onsets(audio: Audio) -> tuple[np.ndarray, np.ndarray]:
    """Returns the time of each onset in seconds, and its salience."""
    starts = np.arange(0, _FRAMING.samples(audio), _HOP) - _FRAMING.length // 2
    rise = map_frames(_rise, audio, starts, _FRAMING).astype(float)
    rise = (rise - rise.mean()) / max(rise.std(), TINY)

    around = np.lib.stride_tricks.sliding_window_view
    highest = around(np.pad(rise, _REACH, constant_values=-np.inf), 2 * _REACH + 1).argmax(1)
    peaks = np.flatnonzero(highest == _REACH)
    padded = np.pad(rise, (_BEFORE, _AFTER), constant_values=np.nan)
    means = np.nanmean(around(padded, _BEFORE + 1 + _AFTER)[peaks], axis=1)
    decaying = itertools.accumulate(rise.tolist(), lambda g, d: max(d, d + _DECAY * (g - d)))
    thresholds = np.fromiter(decaying, float)[peaks]
    peaks = peaks[(rise[peaks] > means + _MARGIN) & (rise[peaks] >= thresholds)]
    return _FRAMING.centres(starts[peaks]), rise[peaks] - rise.min()


@jax.jit
def _rise(frames: jax.Array) -> jax.Array:
    power = hann_power(frames)
    return jnp.maximum(jnp.diff(jnp.sqrt(power), axis=0), 0).sum(1) * audible(power[1:])
