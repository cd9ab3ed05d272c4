"""The descriptors of a 25 ms frame: loudness, MFCCs, mel bands and line spectral frequencies.

- Loudness is the Hamming frame's mean square to the power 0.3, and 1 at 60 dB under full scale.
- The MFCCs are of 26 mel bands from 20 Hz to 8 kHz after pre-emphasis, with a lifter of 22.
- The 8 mel bands, from 20 Hz to 6.5 kHz, are natural logs of power.
- The predictor has order 8 at 11 kHz. Its autocorrelation comes from the spectrum, where openSMILE
  resamples.
"""

import chex
import jax
import jax.numpy as jnp
import numpy as np

from jaxemo.features.dsp import matmul
from jaxemo.features.paralinguistic.frames import RATE, power_spectrum, without_offset

LENGTH = 400

_FFT_SIZE = 512
_WINDOW = np.hamming(LENGTH)
_HERTZ = np.fft.rfftfreq(_FFT_SIZE, 1 / RATE)
_PRE_EMPHASIS = 0.97
_REFERENCE_POWER = 1e-6
_POWER_FLOOR = 2.0**-30  # one step of 16-bit audio, squared
_CEPSTRA = 15
_CEPSTRUM_BANDS = 26
_BANDS = 8
_PREDICTOR_ORDER = 8
_PREDICTOR_RATE = 11_000
_BISECTIONS = 20

NAMES = (
    "loudness",
    *(f"mfcc{k}" for k in range(_CEPSTRA)),
    *(f"mel{k}" for k in range(_BANDS)),
    *(f"lsf{k}" for k in range(_PREDICTOR_ORDER)),
)


def describe(frames: jax.Array) -> jax.Array:
    """Maps (frames, LENGTH) samples to (frames, 32) descriptors, in the order of `NAMES`."""
    chex.assert_shape(frames, (None, LENGTH))
    frames = without_offset(frames, _WINDOW)
    previous = jnp.concatenate([frames[:, :1], frames[:, :-1]], axis=1)
    power = power_spectrum(frames - _PRE_EMPHASIS * previous, _WINDOW, _FFT_SIZE)
    return jnp.column_stack(
        [
            _loudness(frames),
            matmul(_log_mel(power, _CEPSTRUM_BANDS, top=8000), _liftered_cosines()),
            _log_mel(power, _BANDS, top=6500),
            line_spectral_frequencies(_autocorrelation(power)).T,
        ]
    )


def _loudness(frames: jax.Array) -> jax.Array:
    """Stevens's power law on the windowed mean square: 1 at 60 dB below full scale."""
    return (matmul(frames**2, _WINDOW / _WINDOW.sum()) / _REFERENCE_POWER) ** 0.3


def _log_mel(power: jax.Array, bands: int, *, top: float) -> jax.Array:
    """The log power under triangles of height 1, evenly spaced in mel from 20 Hz to `top`."""
    mel = np.log1p(_HERTZ / 700)
    edges, step = np.linspace(np.log1p(20 / 700), np.log1p(top / 700), bands + 2, retstep=True)
    triangles = np.maximum(0, 1 - np.abs(mel[:, None] - edges[1:-1]) / step)
    return jnp.log(jnp.maximum(matmul(power, triangles), _POWER_FLOOR))


def _liftered_cosines() -> np.ndarray:
    """The (bands, cepstra) matrix of a DCT-II followed by a sine lifter of length 22."""
    band, k = np.ogrid[:_CEPSTRUM_BANDS, :_CEPSTRA]
    cosines = np.sqrt(2 / _CEPSTRUM_BANDS) * np.cos(np.pi * k * (band + 0.5) / _CEPSTRUM_BANDS)
    return cosines * (1 + 11 * np.sin(np.pi * k / 22))


def _autocorrelation(power: jax.Array) -> jax.Array:
    """The (order + 1, frames) autocorrelation that the frames would have at the predictor's rate.

    The cosine transform of the spectrum's lower part gives it without resampling.
    """
    angles = 2 * np.pi * _HERTZ[_HERTZ <= _PREDICTOR_RATE / 2] / _PREDICTOR_RATE
    cosines = np.cos(np.outer(angles, np.arange(_PREDICTOR_ORDER + 1)))
    cosines[[0, -1]] /= 2
    cosines[:, 0] *= 1 + 1e-5  # noise at -50 dB keeps a pure tone's predictor stable in float32
    return matmul(power[:, : len(angles)], cosines).T.at[0].add(_POWER_FLOOR)


def _reflection_coefficients(autocorrelation: jax.Array) -> jax.Array:
    """Schur's recursion, from (order + 1, frames) to (order, frames)."""

    def step(errors: tuple[jax.Array, jax.Array], _: None) -> tuple[tuple, jax.Array]:
        forward, backward = errors
        reflection = jnp.clip(-forward[0] / backward[0], -0.9999, 0.9999)
        advanced = jnp.roll(forward + reflection * backward, -1, axis=0)
        return (advanced, backward + reflection * forward), reflection

    start = (autocorrelation[1:], autocorrelation[:-1])
    return jax.lax.scan(step, start, length=len(autocorrelation) - 1)[1]


def line_spectral_frequencies(autocorrelation: jax.Array) -> jax.Array:
    """Returns the line spectral frequencies of linear predictors of even order.

    In x = 2 cos(w / 2), the predictor's sum and difference polynomials each obey the split
    Levinson recurrence p[k + 1] = x p[k] - c[k] p[k - 1]. Its sign changes count the roots above x,
    so bisection finds every root, however close two lie.

    Args:
        autocorrelation: (order + 1, frames), from lag 0.

    Returns:
        (order, frames), in radians, rising from 0 to pi.
    """
    reflection = _reflection_coefficients(autocorrelation)
    previous = jnp.concatenate([jnp.ones_like(reflection[:1]), reflection[:-1]])
    root = jnp.arange(len(reflection))[:, None]
    sign = 1 - 2 * (root % 2)  # the roots alternate between the two polynomials
    couplings = (1 + sign * previous[:, None]) * (1 - sign * reflection[:, None])

    def halve(low: jax.Array, step: jax.Array) -> tuple[jax.Array, None]:
        x = low + step
        before, value, roots_above = jnp.ones_like(x), x, jnp.zeros(x.shape, int)
        for coupling in couplings:
            before, value = value, x * value - coupling * before
            roots_above += (value < 0) != (before < 0)
        return jnp.where(roots_above > root // 2, x, low), None

    steps = jnp.asarray(0.5 ** np.arange(_BISECTIONS), reflection.dtype)
    x, _ = jax.lax.scan(halve, jnp.zeros_like(reflection), steps)
    return 2 * jnp.arccos(x / 2)
