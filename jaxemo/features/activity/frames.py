"""What the detector reads of each 20 ms: the spectral envelope, and how harmonics lie and move.

Frames of several clips may share an array. ``clips`` numbers them, and no clip changes another.
"""

import jax
import jax.numpy as jnp
import numpy as np

RATE = 16_000
FRAME_RATE = 50
BANDS = 40

HOP = RATE // FRAME_RATE
_LENGTH, _POINTS = 2 * HOP, 1024
_WINDOW = np.hanning(_LENGTH + 2)[1:-1].astype(np.float32)
_HERTZ = np.fft.rfftfreq(_POINTS, 1 / RATE)
_RESOLVED = _HERTZ[_HERTZ < 3500]  # harmonics are read where a telephone passes them
# For each lag in frames, glides in eighths of a tone. A voice glides, and most instruments hold.
_GLIDES = {1: (-4, -2, -1, 0, 1, 2, 4), 2: (-4, -2, 0, 2, 4), 4: (0,), 10: (0,)}
_PITCH_RANGES = 8


def cut_frames(samples: np.ndarray) -> np.ndarray:
    """Returns a view of at least one frame. Frame t is centred between t and t + 1 hops."""
    mirrored = np.pad(samples, (HOP // 2, _LENGTH), mode="reflect")
    frames = np.lib.stride_tricks.sliding_window_view(mirrored, _LENGTH)[::HOP]
    return frames[: max(1, round(len(samples) / HOP))]


def describe(frames: jax.Array, clips: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Returns (frames, BANDS) of power in dB of full scale, and cues that no gain changes."""
    spectrum = jnp.fft.rfft((frames - frames.mean(axis=1, keepdims=True)) * _WINDOW, _POINTS)
    power = (spectrum.real**2 + spectrum.imag**2) * (2 / _POINTS / (_WINDOW @ _WINDOW))
    compressed = jnp.sqrt(jnp.sqrt(power[:, : len(_RESOLVED)]))
    ripple = _unit(compressed) @ _without_envelope()
    combs = (ripple @ _combs()).reshape(len(frames), _PITCH_RANGES, -1).max(axis=2)
    harmonics = _unit(ripple @ _triangles(_RESOLVED, 140 * 2 ** (np.arange(222) / 48)))
    glides = [
        (jnp.roll(shifted(harmonics, clips, lag), step, axis=1) * harmonics).sum(axis=1)
        for lag, steps in _GLIDES.items()
        for step in steps
    ]
    mel = 700 * (np.geomspace(1 + 50 / 700, 1 + 7400 / 700, BANDS + 2) - 1)
    bands = 10 * jnp.log10(power @ _triangles(_HERTZ, mel) + 1e-24)
    depth = jnp.linalg.norm(ripple, axis=1)
    return bands, jnp.column_stack([6 * combs, 6 * depth, 2 * jnp.stack(glides, axis=1)])


def level(bands: jax.Array) -> jax.Array:
    """Maps (frames, BANDS) to (frames,), both in dB."""
    return jax.nn.logsumexp(bands * (np.log(10) / 10), axis=1) * (10 / np.log(10))


def shifted(values: jax.Array, clips: jax.Array, lag: int) -> jax.Array:
    """Returns each frame's values of ``lag`` frames earlier, or zeros from outside its clip."""
    earlier = jnp.arange(len(clips)) - lag
    inside = (jnp.roll(clips, lag) == clips) & (earlier >= 0) & (earlier < len(clips))
    return jax.lax.pad(values, 0.0, [(lag, -lag, 0), (0, 0, 0)]) * inside[:, None]


def _unit(rows: jax.Array) -> jax.Array:
    return rows / (jnp.linalg.norm(rows, axis=1, keepdims=True) + 1e-12)


def _triangles(hertz: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """(bins, bands) filters, none of them so narrow that it falls between two bins."""
    widths = np.maximum(np.diff(edges), hertz[1])
    offsets = hertz[:, None] - edges[1:-1]
    return np.maximum(0, 1 - np.maximum(-offsets / widths[:-1], offsets / widths[1:])).astype("f4")


def _without_envelope() -> np.ndarray:
    """(bins, bins), which takes a spectrum's local mean from it."""
    near = np.exp(-0.5 * ((_RESOLVED[:, None] - _RESOLVED) / 150) ** 2)
    return (np.eye(len(near)) - near / near.sum(axis=0)).astype(np.float32)


def _combs() -> np.ndarray:
    """(bins, pitches) cosines that peak at the harmonics of 60 to 900 Hz."""
    pitches = np.geomspace(60, 900, 20 * _PITCH_RANGES)
    combs = np.cos(2 * np.pi * _RESOLVED[:, None] / pitches)
    combs *= np.exp(-_RESOLVED[:, None] / (12 * pitches))
    return (combs / np.linalg.norm(combs, axis=0)).astype(np.float32)
