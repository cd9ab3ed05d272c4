"""The mean and standard deviation over time of the units in some of the encoder's layers."""

import dataclasses
import functools
import itertools
import math
import threading
from collections.abc import Iterator
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy import ndimage

from jaxemo.audio import Audio, limit_bandwidth, resample, whole_seconds
from jaxemo.errors import JaxemoError
from jaxemo.features.extractor import Extractor, Unit
from jaxemo.features.level import LEVEL, at_one_level
from jaxemo.features.whisper import weights
from jaxemo.features.whisper.encoder import STRIDE, Encoder
from jaxemo.features.whisper.spectrogram import HOP, RATE, cut_frames, log_mel

_FRAMES_PER_SECOND = RATE // HOP
_PADDED_SECONDS = (2, 3, 4, 6, 8, 11, 16, 22, 30)  # each is one compilation, when first needed
_LONGEST_WINDOW = _PADDED_SECONDS[-1]
_BANDWIDTH = 7500  # above it, what is left at 16 kHz tells the resampler and not the sound
# A floor 35 dB down hides the recorder's own noise, and the rounding of a quiet 16-bit file.
_NOISE = LEVEL * 10 ** (-35 / 20)
_PAUSE = 0.03 * LEVEL  # the RMS of a frame in a pause, at most
_PAUSE_MARGIN = _FRAMES_PER_SECOND // 10  # kept at each end of a pause
_ONE_READER = threading.Lock()  # or each thread would read its own copy of the weights


class Moments(NamedTuple):
    """The encoder's states in each second.

    Attributes:
        steps: (seconds, 1, 1) how many states there are.
        mean: (seconds, layers, width).
        variance: (seconds, layers, width).
    """

    steps: np.ndarray
    mean: np.ndarray
    variance: np.ndarray


@dataclasses.dataclass(frozen=True)
class Whisper(Extractor):
    """Statistics of Whisper's encoder, on audio that is first brought to one level.

    Making one downloads the model unless it is on this machine, so a run fails before long work.

    Attributes:
        model: ``openai/whisper-tiny``, ``-base`` or ``-small``, or a folder that holds a model's
            config.json and model.safetensors.
        layers: As in `Encoder`: 0 is the input of the first block, and k the output of the k-th.
        window: Seconds that the encoder hears at once, from 1 to 30. A longer recording is cut into
            nearly equal windows.
        fingerprint: Identifies the weights in cache keys and checkpoints, and is filled in. If one
            is given, other weights are refused.
    """

    version: ClassVar[int] = 2
    model: str = "openai/whisper-base"
    layers: tuple[int, ...] = (2, 3, 4, 5)
    window: int = 10
    fingerprint: str = ""

    def __post_init__(self) -> None:
        if type(self.window) is not int or not 1 <= self.window <= _LONGEST_WINDOW:
            raise JaxemoError(
                f"window must be 1 to {_LONGEST_WINDOW} whole seconds, not {self.window!r}"
            )
        if not np.iterable(self.layers):
            raise JaxemoError(f"layers must be a list, such as [2,3], not {self.layers!r}")
        files = self._files
        if self.fingerprint not in ("", files.fingerprint):
            raise JaxemoError(f"{files.name} no longer holds the weights that made these features")
        settings = {
            "model": files.name,
            "layers": (*self.layers,),
            "fingerprint": files.fingerprint,
        }
        for name, value in settings.items():
            object.__setattr__(self, name, value)
        _ = self._encoder  # refuses layers that the model lacks

    @functools.cached_property
    def _files(self) -> weights.Model:
        return weights.find(str(self.model))

    @functools.cached_property
    def _encoder(self) -> Encoder:
        return weights.read_encoder(self._files, self.layers)

    def names(self, unit: Unit) -> tuple[str, ...]:
        """Returns names such as ``layer2_mean_0``: by layer, then by statistic, then by unit."""
        parts = itertools.product(self.layers, ("mean", "sd"), range(self._encoder.width))
        return tuple(f"layer{layer}_{statistic}_{index}" for layer, statistic, index in parts)

    def per_second(self, audio: Audio) -> np.ndarray:
        """Returns (audio.seconds, layers * 2 * width)."""
        frames = _frames(audio)
        _, mean, variance = self._moments(frames, np.arange(len(frames)), audio.seconds)
        return _columns(mean, variance)[: audio.seconds]

    def per_utterance(self, audio: Audio) -> np.ndarray:
        """Returns (layers * 2 * width,). Pauses are cut out before the encoder hears the rest."""
        frames = _frames(audio)
        kept = _outside_pauses(frames)
        seconds = whole_seconds(len(kept) / _FRAMES_PER_SECOND)
        count, mean, variance = self._moments(frames, kept, seconds)
        share = count / count.sum()
        overall = (share * mean).sum(axis=0, dtype=float)
        return _columns(overall, (share * (variance + (mean - overall) ** 2)).sum(axis=0))

    def _moments(self, frames: np.ndarray, kept: np.ndarray, seconds: int) -> Moments:
        """Encodes the frames with the kept indices. Has a row for every second that is begun."""
        with _ONE_READER:
            parameters = weights.read_parameters(self._files, self._encoder)
        parts = []
        for window in _windows(kept, seconds, self.window):
            begun = math.ceil(len(window) / _FRAMES_PER_SECOND)
            size = _FRAMES_PER_SECOND * next(each for each in _PADDED_SECONDS if each >= begun)
            padded = np.pad(frames[window], ((0, size - len(window)), (0, 0)))
            moments = _encode(self._encoder, parameters, padded, np.arange(size) < len(window))
            parts.append([np.asarray(each)[:begun] for each in moments])
        return Moments(*map(np.concatenate, zip(*parts, strict=True)))


def _frames(audio: Audio) -> np.ndarray:
    return cut_frames(at_one_level(resample(limit_bandwidth(audio, _BANDWIDTH), RATE).samples))


def _outside_pauses(frames: np.ndarray) -> np.ndarray:
    """The indices of the frames near an audible one, or of all if none is audible."""
    audible = np.einsum("ft,ft->f", frames, frames) > _PAUSE**2 * frames.shape[1]
    near = ndimage.maximum_filter1d(audible, 2 * _PAUSE_MARGIN + 1)
    return np.flatnonzero(near | ~audible.any())


def _windows(kept: np.ndarray, seconds: int, window: int) -> Iterator[np.ndarray]:
    """Cuts at whole seconds. The last window takes what is left over, as far as the encoder can."""
    count = math.ceil(seconds / window)
    cuts = np.arange(1, count) * seconds // count * _FRAMES_PER_SECOND
    return (part[: _LONGEST_WINDOW * _FRAMES_PER_SECOND] for part in np.split(kept, cuts))


@functools.partial(jax.jit, static_argnums=0)
def _encode(
    encoder: Encoder, parameters: weights.Parameters, frames: jax.Array, mask: jax.Array
) -> tuple[jax.Array, jax.Array, jax.Array]:
    """Maps whole seconds of frames to the fields of `Moments`."""
    mel = log_mel(frames, encoder.bands, noise=_NOISE)
    states = jnp.asarray(encoder.apply(parameters, mel, mask))
    real = mask[::STRIDE].reshape(-1, 1, _FRAMES_PER_SECOND // STRIDE, 1)
    states = states.reshape(len(states), len(real), -1, encoder.width).swapaxes(0, 1)
    count = real.sum(axis=2, dtype=states.dtype)
    mean = (states * real).sum(axis=2) / jnp.maximum(count, 1)
    squares = ((states - mean[:, :, None]) ** 2 * real).sum(axis=2)
    return count, mean, squares / jnp.maximum(count, 1)


def _columns(mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Maps two (..., layers, width) arrays to the columns of `Whisper.names`."""
    both = np.concatenate([mean, np.sqrt(variance)], axis=-1, dtype=np.float32)
    return both.reshape(*both.shape[:-2], -1)
