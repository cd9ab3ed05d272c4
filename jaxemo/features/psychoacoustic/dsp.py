"""Levels, spectra and peaks, as several models need them."""

import jax
import jax.numpy as jnp
import numpy as np

FULL_SCALE_DB = 94.0  # the sound pressure level of a full-scale sine, unless one is given
SILENCE = 10 ** (-90 / 20)  # as the amplitude of a sine: just above the dither of 16-bit audio
TINY = 1e-30


def pressure_gain(full_scale_db: float) -> float:
    """Returns the factor from samples to sound pressure in units of 20 micropascals."""
    return 2**0.5 * 10 ** (full_scale_db / 20)


def power(spectrum: jax.Array) -> jax.Array:
    """Returns the squared magnitudes of complex numbers."""
    return spectrum.real**2 + spectrum.imag**2


def hann_power(frames: jax.Array, size: int | None = None) -> jax.Array:
    """Returns the power spectrum of each frame, in which a sine has its squared amplitude."""
    window = np.hanning(frames.shape[-1] + 1)[:-1]
    return power(jnp.fft.rfft(frames * (2 * window / window.sum()).astype(np.float32), size))


def audible(spectra: jax.Array) -> jax.Array:
    """Tells which spectra of `hann_power` hold more than `SILENCE` and a constant."""
    return spectra[..., 2:].sum(-1) > 1.5 * SILENCE**2  # the window spreads a sine over 1.5 bins


def parabola(before: jax.Array, at: jax.Array, after: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Returns the place, relative to the middle value, and the height of a peak."""
    shift = jnp.clip(0.5 * (after - before) / jnp.maximum(2 * at - before - after, TINY), -0.5, 0.5)
    return shift, at + 0.25 * (after - before) * shift


def largest_peaks(curves: jax.Array, count: int) -> tuple[jax.Array, jax.Array]:
    """Finds the highest local maxima of each row of positive values.

    Returns:
        (rows, count) indices, and (3, rows, count) values before, at and after each. The values are
        0 where a row has no more maxima.
    """
    middle = curves[:, 1:-1]
    peaks = jnp.where((middle > curves[:, :-2]) & (middle >= curves[:, 2:]), middle, 0)
    # No two neighbours are both maxima, which halves what must be sorted.
    pairs = jnp.pad(peaks, ((0, 0), (0, peaks.shape[1] % 2))).reshape(len(curves), -1, 2)
    heights, pair = jax.lax.top_k(jnp.maximum(pairs[..., 0], pairs[..., 1]), count)
    index = 1 + 2 * pair + (_pick(peaks, 2 * pair) == 0)
    around = jnp.stack([_pick(curves, index - 1), heights, _pick(curves, index + 1)])
    return index, jnp.where(heights > 0, around, 0)


def _pick(rows: jax.Array, index: jax.Array) -> jax.Array:
    return jnp.take_along_axis(rows, index, axis=1, mode="clip")
