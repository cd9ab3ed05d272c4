"""Spectral flux and centroid, from one power spectrum."""

import functools
from typing import Literal

import jax
import jax.numpy as jnp
import numpy as np

from jaxemo.audio import Audio
from jaxemo.features.psychoacoustic.blocks import WIDE_RATE, Framing, map_frames
from jaxemo.features.psychoacoustic.dsp import TINY, audible, hann_power
from jaxemo.features.psychoacoustic.frames import Frames

FluxScale = Literal["power", "magnitude", "unit_sum"]

_FRAMING = Framing(WIDE_RATE, 2048, block=63, context=1)
_HOP = 1024


def flux(audio: Audio, *, scale: FluxScale = "power") -> Frames:
    """Returns the Euclidean distance of each spectrum from the one 23 ms before it.

    Args:
        audio: The recording.
        scale: Compare ``power`` spectra, ``magnitude`` spectra, or power spectra scaled to a
            ``unit_sum``. A gain multiplies these by its square, by itself and by 1.
    """
    return flux_and_centroid(audio, scale=scale)[0]


def centroid(audio: Audio) -> Frames:
    """Returns the mean frequency of the power spectrum in Hz, every 23 ms. Silence has none."""
    return flux_and_centroid(audio)[1]


def flux_and_centroid(audio: Audio, *, scale: FluxScale = "power") -> tuple[Frames, Frames]:
    """Returns `flux` and `centroid` for the cost of one."""
    starts = _FRAMING.inside(audio, _HOP)
    describe = functools.partial(_describe, scale=scale)
    change, hertz = map_frames(describe, audio, starts, _FRAMING)
    times = _FRAMING.centres(starts)
    return Frames.of(times, change), Frames.of(times, hertz, hertz > 0)


@functools.partial(jax.jit, static_argnames="scale")
def _describe(frames: jax.Array, scale: FluxScale) -> tuple[jax.Array, jax.Array]:
    power = hann_power(frames)
    shares = power * (audible(power) / jnp.maximum(power.sum(1), TINY))[:, None]
    compared = {"power": power, "magnitude": jnp.sqrt(power), "unit_sum": shares}[scale]
    hertz = np.fft.rfftfreq(_FRAMING.length, 1 / _FRAMING.rate).astype(np.float32)
    return jnp.linalg.norm(jnp.diff(compared, axis=0), axis=1), (shares[1:] * hertz).sum(1)
