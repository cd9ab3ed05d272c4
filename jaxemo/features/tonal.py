"""Mode, key and harmony: what a speech encoder, with its 25 ms frames, is too coarse to hear."""

import dataclasses
from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from scipy import ndimage

from jaxemo.audio import Audio
from jaxemo.features.extractor import Extractor, Unit
from jaxemo.features.psychoacoustic.blocks import SPEECH_RATE, Framing, map_frames
from jaxemo.features.psychoacoustic.dsp import TINY, audible, hann_power, parabola

_FRAMING = Framing(SPEECH_RATE, 4096, block=20)
_FRAMES_PER_SECOND = 10
_BINS = slice(14, 1024)  # 55 Hz to 4 kHz, which even telephone audio reaches
_FLOOR_REACH = 15  # bins either side
_STEPS = 10  # in a semitone
_OCTAVE = 12 * _STEPS
# In frames. A chord is heard over half a second, and a key over ten.
_CHORD_SPAN, _KEY_SPAN = 5, 101

# The weight of each semitone above the tonic, in major and in minor. The keys are Temperley's.
_KEYS = np.array(
    [[5, 2, 3.5, 2, 4.5, 4, 2, 4.5, 2, 3.5, 1.5, 4], [5, 2, 3.5, 4.5, 2, 4, 2, 4.5, 3.5, 2, 1.5, 4]]
)
_TRIADS = np.array([np.isin(range(12), (0, third, 7)) for third in (4, 3)], float)

FEATURES = ("key_mode", "key_clarity", "chord_mode", "chord_clarity")


@dataclasses.dataclass(frozen=True)
class Tonal(Extractor):
    """How major, how clear and how consonant the harmony is, in any key, tuning and gain.

    Example:
        >>> time = np.arange(32000) / 16000
        >>> a_minor = sum(np.sin(2 * np.pi * hertz * time) for hertz in (440, 523.3, 659.3)) / 4
        >>> row = Tonal().per_utterance(Audio(a_minor.astype(np.float32), 16000))
        >>> bool(row[FEATURES.index("chord_mode")] < 0)
        True
    """

    version: ClassVar[int] = 1

    def names(self, unit: Unit) -> tuple[str, ...]:
        """Returns `FEATURES`."""
        return FEATURES

    def per_second(self, audio: Audio) -> np.ndarray:
        """Returns (audio.seconds, features), the mean of each second's sounding frames, or 0."""
        return _mean(*_frames(audio), parts=audio.seconds)

    def per_utterance(self, audio: Audio) -> np.ndarray:
        """Returns (features,), the mean of all sounding frames, or 0."""
        return _mean(*_frames(audio), parts=1)[0]


def _frames(audio: Audio) -> tuple[np.ndarray, np.ndarray]:
    """Returns (frames, features), and whether each frame sounds."""
    hop = _FRAMING.rate // _FRAMES_PER_SECOND
    starts = np.arange(audio.seconds * _FRAMES_PER_SECOND) * hop + (hop - _FRAMING.length) // 2
    pitches = map_frames(_pitch_classes, audio, starts, _FRAMING)
    of_key, of_chord = (
        ndimage.convolve1d(pitches, np.ones(span), axis=0, mode="constant")
        for span in (_KEY_SPAN, _CHORD_SPAN)
    )
    tuning = _tuning(of_key)
    key, chord = _semitones(of_key, tuning), _semitones(of_chord, tuning)
    columns = [*_mode_and_clarity(key, _KEYS), *_mode_and_clarity(chord, _TRIADS)]
    return np.column_stack(columns), pitches.any(axis=1)


@jax.jit
def _pitch_classes(frames: jax.Array) -> jax.Array:
    """Returns (frames, _OCTAVE): how far the peaks at each pitch above an A rise from the floor."""
    power = hann_power(frames)
    heard = audible(power)[:, None]
    power = power[:, : _BINS.stop + _FLOOR_REACH] + TINY
    height = jnp.sqrt(jnp.sqrt(power))  # or the loudest note would be the only one
    width = 2 * _FLOOR_REACH + 1
    floor = jax.lax.reduce_window(height, 0.0, jax.lax.add, (1, width), (1, 1), "SAME") / width
    before, at, after = (jnp.log(power[:, _BINS.start + n : _BINS.stop + n]) for n in (-1, 0, 1))
    weights = jnp.maximum(height - floor, 0)[:, _BINS] * (heard & (at > before) & (at >= after))
    bins = np.arange(_BINS.start, _BINS.stop) + parabola(before, at, after)[0]
    steps = jnp.round(_OCTAVE * jnp.log2(bins * _FRAMING.rate / _FRAMING.length / 440))
    return jax.vmap(lambda s, w: jnp.bincount(s, w, length=_OCTAVE))(
        steps.astype(int) % _OCTAVE, weights
    )


def _tuning(pitches: np.ndarray) -> np.ndarray:
    """Returns (frames,), the steps by which the notes lie above those of A = 440 Hz."""
    turns = np.angle(pitches @ np.exp(2j * np.pi * np.arange(_OCTAVE) / _STEPS)) / (2 * np.pi)
    return np.round(turns * _STEPS).astype(int)


def _semitones(pitches: np.ndarray, tuning: np.ndarray) -> np.ndarray:
    """Returns (frames, 12) standardised profiles. A pitch between two notes counts for neither."""
    detuning = np.arange(_STEPS) - _STEPS // 2
    steps = (tuning[:, None] + np.arange(_OCTAVE) + detuning[0]) % _OCTAVE
    tuned = np.take_along_axis(pitches, steps, axis=1).reshape(-1, 12, _STEPS)
    return _standardised(tuned @ np.cos(np.pi * detuning / _STEPS) ** 2)


def _standardised(profiles: np.ndarray) -> np.ndarray:
    """Gives each row a mean of 0 and a length of 1, so that a dot product is a correlation."""
    centred = profiles - profiles.mean(axis=-1, keepdims=True)
    return centred / np.maximum(np.linalg.norm(centred, axis=-1, keepdims=True), TINY)


def _mode_and_clarity(profiles: np.ndarray, templates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the best major correlation less the best minor one, and the better of the two."""
    moved = np.stack([np.roll(_standardised(templates), tonic, axis=1) for tonic in range(12)], -1)
    major, minor = (profiles @ moved).max(axis=-1)
    return major - minor, np.maximum(major, minor)


def _mean(values: np.ndarray, sounding: np.ndarray, *, parts: int) -> np.ndarray:
    weights = sounding.reshape(parts, -1, 1)
    sums = (values.reshape(parts, -1, values.shape[1]) * weights).sum(axis=1)
    return (sums / np.maximum(weights.sum(axis=1), 1)).astype(np.float32)
