"""A waveform in memory, and changes of its rate."""

import numbers
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np
import soxr
from numpy.typing import ArrayLike

from jaxemo.audio.limits import MAX_CHANNELS
from jaxemo.audio.mixing import mix
from jaxemo.errors import JaxemoError

# The zero and the full scale of each type of integer PCM.
_PCM = {"uint8": (128, 2**7), "int8": (0, 2**7), "int16": (0, 2**15), "int32": (0, 2**31)}


class _Fields(NamedTuple):
    samples: np.ndarray
    rate: int


class Audio(_Fields):
    """A mono waveform, made from floats or integer PCM.

    An array gives the samples that the same sound gives as a file. Integers are divided by their
    type's full scale, and the channels of a matrix, which lie on its shorter axis, are mixed.

    Attributes:
        samples: (time,) float32, with full scale at 1.
        rate: Samples per second.

    Raises:
        JaxemoError: The samples are not finite floats or PCM, or the rate is not a whole number.

    Example:
        >>> Audio(np.array([16384, -32768], np.int16), 16000).samples.tolist()
        [0.5, -1.0]
    """

    __slots__ = ()

    def __new__(cls, samples: ArrayLike, rate: int) -> Self:
        """Checks the rate, and brings the samples to mono float32."""
        rate, floats = whole_rate(rate), as_floats(as_array(samples))
        mono = floats if floats.ndim == 1 else mix(by_channel(floats), rate)
        return super().__new__(cls, mono, rate)

    @classmethod
    def unchecked(cls, samples: np.ndarray, rate: int) -> Self:
        """Wraps (time,) float32 samples that have been checked already, with no pass over them."""
        return tuple.__new__(cls, (samples, rate))

    @classmethod
    def _make(cls, fields: Iterable[Any]) -> Self:  # type: ignore[override]
        return cls(*fields)  # so that `_replace` converts its samples too

    @property
    def duration(self) -> float:
        """The length in seconds."""
        return len(self.samples) / self.rate

    @property
    def seconds(self) -> int:
        """The number of rows at 1 Hz. A last part counts if it is half a second or all there is."""
        return whole_seconds(self.duration)


def whole_rate(rate: object) -> int:
    """Returns a sample rate as an integer, or refuses it."""
    if not isinstance(rate, numbers.Real) or not float(rate) > 0 or rate % 1:
        raise JaxemoError(f"A sample rate is a positive whole number of Hz, not {rate!r}")
    return int(float(rate))


def as_array(samples: ArrayLike) -> np.ndarray:
    """Returns a NumPy array of the samples, without a copy if they are one."""
    try:
        return np.asarray(samples)
    except (TypeError, ValueError) as error:
        raise JaxemoError(f"Samples must be an array of numbers ({error})") from None


def as_floats(array: np.ndarray) -> np.ndarray:
    """Returns finite float32 with full scale at 1. Such an array is not copied."""
    if array.dtype.name in _PCM:
        zero, scale = _PCM[array.dtype.name]
        return (array.astype(np.float32) - zero) / np.float32(scale)
    if "float" not in array.dtype.name:  # which holds for JAX's bfloat16 too
        raise JaxemoError(
            f"Samples must be floats with full scale at 1, or PCM as one of {', '.join(_PCM)}, "
            f"not {array.dtype.name}"
        )
    array = array.astype(np.float32, copy=False)
    if array.size and not np.isfinite([array.min(), array.max()]).all():
        raise JaxemoError("Samples must be finite, but some are NaN or infinite")
    return array


def by_channel(samples: np.ndarray) -> np.ndarray:
    """Returns a (time, channels) view. The channels of a matrix lie on its shorter axis."""
    if samples.ndim == 1:
        return samples[:, None]
    if samples.ndim != 2 or not 0 < min(samples.shape) <= MAX_CHANNELS:
        raise JaxemoError(
            f"Samples must be (time,) or a matrix of 1 to {MAX_CHANNELS} channels, "
            f"not an array of shape {samples.shape}"
        )
    return samples if samples.shape[0] >= samples.shape[1] else samples.T


def whole_seconds(duration: float) -> int:
    """Returns `Audio.seconds` for a length in seconds."""
    return max(1, int(duration + 0.5))


def resample(audio: Audio, rate: int) -> Audio:
    """Returns the same sound at another rate."""
    if rate == audio.rate:
        return audio
    return Audio.unchecked(soxr.resample(audio.samples, audio.rate, rate), rate)


def limit_bandwidth(audio: Audio, hertz: float | None) -> Audio:
    """Removes everything above a frequency, by lowering the rate to twice that frequency."""
    return audio if hertz is None else resample(audio, min(audio.rate, round(2 * hertz)))
