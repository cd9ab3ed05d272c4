"""The front end of Melodia: how strongly each pitch is supported by its harmonics."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxemo.audio import Audio
from jaxemo.features.psychoacoustic import dsp
from jaxemo.features.psychoacoustic.blocks import WIDE_RATE, Framing, blocks

HOP = 128
LOWEST_HZ = 55
BINS_PER_OCTAVE = 120

_BINS, _FIRST_BIN = 600, 65
_HARMONICS, _SPREAD, _PEAKS = 20, 10, 100
_SUBDIVISION = 4  # of a bin, for the place of a spectral peak
_DECIMATION = 2
_PAD = 4
_WINDOW, _SETTLING = 2048, 1024
_FRAMING = Framing(WIDE_RATE, 2**15)
_FRAMES = (_FRAMING.length - _WINDOW - 2 * _SETTLING) // HOP

# The equal-loudness filter of ReplayGain, before its high-pass.
# fmt: off
_NUMERATOR = [
    0.05418656406430, -0.02911007808948, -0.00848709379851, -0.00851165645469, -0.00834990904936,
    0.02245293253339, -0.02596338512915, 0.01624864962975, -0.00240879051584, 0.00674613682247,
    -0.00187763777362,
]
_DENOMINATOR = [
    1, -3.47845948550071, 6.36317777566148, -8.54751527471874, 9.47693607801280, -8.81498681370155,
    6.85401540936998, -4.39470996079559, 2.19611684890774, -0.75104302451432, 0.13149317958808,
]
# fmt: on
_HIGH_PASS_HZ = 150


class Peaks(NamedTuple):
    """The local maxima of salience in all frames, ordered by frame and then by pitch.

    Attributes:
        edges: (frames + 1,) frame n has the peaks from edges[n] up to edges[n + 1].
        bins: (peaks,) pitch in steps of 10 cents above `LOWEST_HZ`.
        saliences: (peaks,).
    """

    edges: np.ndarray
    bins: np.ndarray
    saliences: np.ndarray


def salience_peaks(audio: Audio) -> Peaks:
    """Returns the candidate pitches of each frame. Frame n is centred on sample n * HOP."""
    centres = np.arange(0, _FRAMING.samples(audio), HOP)
    counts, bins, saliences = [np.zeros(1, int)], [], []
    for (segment,) in blocks(audio, centres[::_FRAMES] - _WINDOW // 2 - _SETTLING, _FRAMING):
        table = np.asarray(_maxima(segment))
        found = np.flatnonzero(table > 0)
        frame, pitch = np.divmod(found, table.shape[1])
        counts.append(np.bincount(frame, minlength=_FRAMES))
        bins.append((pitch + _FIRST_BIN).astype(np.int16))
        saliences.append(table.take(found))
    edges = np.cumsum(np.concatenate(counts))[: len(centres) + 1]
    return Peaks(edges, np.concatenate(bins)[: edges[-1]], np.concatenate(saliences)[: edges[-1]])


@jax.jit
def _maxima(segment: jax.Array) -> jax.Array:
    """Returns (frames, bins from _FIRST_BIN): salience at its local maxima, and 0 elsewhere."""
    salience = _salience(*_spectral_peaks(_filtered_frames(segment)))
    middle = salience[:, 1:-1]
    return jnp.where((middle > salience[:, :-2]) & (middle >= salience[:, 2:]), middle, 0)


def _filtered_frames(segment: jax.Array) -> jax.Array:
    """Applies the equal-loudness filter, lowers the rate, and cuts (frames, samples)."""
    size = len(segment) // _DECIMATION
    delay = np.exp(-2j * np.pi * np.arange(size // 2 + 1) / len(segment))
    s = (1 - delay) / (1 + delay) / np.tan(np.pi * _HIGH_PASS_HZ / WIDE_RATE)
    response = np.polyval(_NUMERATOR[::-1], delay) / np.polyval(_DENOMINATOR[::-1], delay)
    response *= s**2 / (s**2 + 2**0.5 * s + 1) / _DECIMATION
    response *= np.linspace(20, 0, len(delay)).clip(0, 1)  # a sharp edge would ring
    filtered = jnp.fft.irfft(jnp.fft.rfft(segment)[: len(delay)] * response.astype(np.complex64))
    cut = functools.partial(
        jax.lax.dynamic_slice_in_dim, filtered, slice_size=_WINDOW // _DECIMATION
    )
    return jax.vmap(cut)((_SETTLING + HOP * np.arange(_FRAMES)) // _DECIMATION)


def _spectral_peaks(frames: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Returns (frames, _PEAKS) frequencies, and amplitudes that are 0 for faint peaks."""
    size = _PAD * frames.shape[1]
    index, around = dsp.largest_peaks(dsp.hann_power(frames, size), _PEAKS)
    shift, amplitudes = dsp.parabola(*jnp.sqrt(around))
    top = amplitudes.max(1, keepdims=True)
    heard = (amplitudes > top / 100) & (top > dsp.SILENCE / 4)
    return (index + shift) * (WIDE_RATE / _DECIMATION / size), jnp.where(heard, amplitudes, 0)


def _salience(hertz: jax.Array, amplitudes: jax.Array) -> jax.Array:
    """Returns (frames, bins) from one under _FIRST_BIN to _BINS, by harmonic summation.

    On a logarithmic axis a harmonic is a shift, so each peak is placed once and not 20 times.
    """
    first = _FIRST_BIN - 1 - _SPREAD
    width = _BINS + 1 + _SPREAD - first
    shifts = np.round(_SUBDIVISION * BINS_PER_OCTAVE * np.log2(np.arange(1, _HARMONICS + 1)))
    place = BINS_PER_OCTAVE * jnp.log2(hertz / LOWEST_HZ) + 0.5 - first
    place = jnp.floor(_SUBDIVISION * place).astype(np.int32)
    total = width + int(shifts[-1]) // _SUBDIVISION + 2
    # A peak lies in a given bin for each of _SUBDIVISION phases of the shift.
    phases = np.arange(_SUBDIVISION)[:, None]
    index = (place[:, None, :] - phases) // _SUBDIVISION
    index = jnp.where(index < 0, total, index)
    add = lambda i, a: jnp.zeros(total, a.dtype).at[i].add(a, mode="drop")
    placed = jax.vmap(jax.vmap(add, (0, None)))(index, amplitudes)
    summed = sum(
        0.8**harmonic
        * placed[:, int(shift) % _SUBDIVISION, int(shift) // _SUBDIVISION :][:, :width]
        for harmonic, shift in enumerate(shifts)
    )
    summed = jax.lax.optimization_barrier(summed)
    offsets = range(1 - _SPREAD, _SPREAD)
    return sum(
        float(np.cos(np.pi * offset / (2 * _SPREAD)) ** 2)
        * summed[:, _SPREAD + offset : width - _SPREAD + offset]
        for offset in offsets
    )
