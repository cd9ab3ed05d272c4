"""The mean and standard deviation over time of the units in some of the encoder's layers."""

import dataclasses
import functools
import itertools
import math
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np

from jaxemo.audio import Audio, limit_bandwidth, resample, whole_seconds
from jaxemo.errors import JaxemoError
from jaxemo.features.extractor import Extractor, Unit
from jaxemo.features.level import LEVEL, at_one_level
from jaxemo.features.pretrained import hub, packing
from jaxemo.features.whisper import weights
from jaxemo.features.whisper.encoder import STRIDE, Encoder
from jaxemo.features.whisper.spectrogram import HOP, RATE, cut_frames, log_mel

_SPEEDS = (1, 2)  # at which a second is a whole number of the encoder's steps
_LONGEST_WINDOW = 30
_BANDWIDTH = 7500  # above it, what is left at 16 kHz tells the resampler and not the sound
_PAUSE = 0.03 * LEVEL  # the RMS of a frame in a pause, at most
_PAUSE_MARGIN = 0.1  # seconds that are kept at each end of a pause
_ONE_READER = threading.Lock()  # or each thread would read its own copy of the weights


@dataclasses.dataclass(frozen=True)
class _Network:
    """All that runs on the device, as `packing.Network` describes."""

    encoder: Encoder
    rate: int
    noise: float
    unit_states: bool
    stride: int = STRIDE

    def __call__(
        self, parameters: weights.Parameters, frames: jax.Array, clips: jax.Array
    ) -> jax.Array:
        mel = log_mel(frames, self.encoder.bands, noise=self.noise, clips=clips)
        states = jnp.asarray(self.encoder.apply(parameters, mel, clips))
        if self.unit_states:
            states /= jnp.sqrt((states**2).mean(axis=-1, keepdims=True))
        return states


@dataclasses.dataclass(frozen=True)
class Whisper(Extractor):
    """Statistics of Whisper's encoder, on audio that is first brought to one level.

    Making one downloads the model unless it is on this machine, so a run fails before long work.
    One that is given a fingerprint, as from a checkpoint, looks for its weights on first use.

    Attributes:
        model: Any Whisper's name on the hub, such as ``openai/whisper-large-v3-turbo``, or a folder
            that holds its config.json and its safetensors files.
        layers: As in `Encoder`: 0 is the input of the first block, and k the output of the k-th.
        window: Seconds that the encoder hears at once, from 1 to 30. A longer recording is cut into
            nearly equal windows.
        fingerprint: Identifies the weights in cache keys and checkpoints, and is filled in. If one
            is given, other weights are refused.
        floor: The spectrogram's floor in dB under the level, or None for none. It hides the
            recorder's own noise and the rounding of a quiet 16-bit file, but also soft music's
            overtones.
        speed: 2 plays the audio twice as fast and an octave up, where the encoder's short frames
            resolve more of the low notes. Seconds are still the recording's own.
        unit_states: Whether each state is scaled to an RMS of 1 before pooling. In later layers a
            few states are 50 times as long as the rest, and the least noise changes which.
    """

    version: ClassVar[int] = 2
    batch_seconds: ClassVar[float] = 300
    model: str = "openai/whisper-base"
    layers: tuple[int, ...] = (2, 3, 4, 5)
    window: int = 10
    fingerprint: str = ""
    floor: float | None = 35.0
    speed: int = 1
    unit_states: bool = False

    def __post_init__(self) -> None:
        if type(self.window) is not int or not 1 <= self.window <= _LONGEST_WINDOW:
            raise JaxemoError(
                f"window must be 1 to {_LONGEST_WINDOW} whole seconds, not {self.window!r}"
            )
        if type(self.speed) is not int or self.speed not in _SPEEDS:
            raise JaxemoError(f"speed must be 1 or 2, not {self.speed!r}")
        if self.floor is not None and not (type(self.floor) in (int, float) and self.floor > 0):
            raise JaxemoError(f"floor must be a number of dB above 0, or null, not {self.floor!r}")
        if type(self.unit_states) is not bool:
            raise JaxemoError(f"unit_states must be true or false, not {self.unit_states!r}")
        if not np.iterable(self.layers):
            raise JaxemoError(f"layers must be a list, such as [2,3], not {self.layers!r}")
        object.__setattr__(self, "layers", (*self.layers,))
        object.__setattr__(self, "floor", self.floor and float(self.floor))  # 35 is 35.0 in a key
        if not self.fingerprint:
            object.__setattr__(self, "model", self._files.name)
            object.__setattr__(self, "fingerprint", self._files.fingerprint)
            _ = self._encoder  # refuses layers that the model lacks

    @functools.cached_property
    def _files(self) -> hub.Model:
        files = hub.find(str(self.model), self.fingerprint)
        if self.fingerprint and not files.holds(self.fingerprint):
            raise JaxemoError(f"{files.name} no longer holds the weights that made these features")
        return files

    @functools.cached_property
    def _encoder(self) -> Encoder:
        return weights.read_encoder(self._files, self.layers)

    @property
    def _frame_rate(self) -> int:
        """Frames in a second of the recording."""
        return RATE // HOP // self.speed

    def with_weights(self, folder: Path) -> Self:
        """Returns these features from a folder, if it holds a copy of their weights."""
        files = hub.find(str(folder.expanduser().absolute()))
        return (
            dataclasses.replace(self, model=files.name) if files.holds(self.fingerprint) else self
        )

    def names(self, unit: Unit) -> tuple[str, ...]:
        """Returns names such as ``layer2_mean_0``: by layer, then by statistic, then by unit."""
        parts = itertools.product(self.layers, ("mean", "sd"), range(self._encoder.width))
        return tuple(f"layer{layer}_{statistic}_{index}" for layer, statistic, index in parts)

    def per_second(self, audio: Audio) -> np.ndarray:
        """Returns (audio.seconds, layers * 2 * width)."""
        return self.each([audio], "second")[0]

    def per_utterance(self, audio: Audio) -> np.ndarray:
        """Returns (layers * 2 * width,). Pauses are cut out before the encoder hears the rest."""
        return self.each([audio], "utterance")[0]

    def each(self, sounds: Sequence[Audio], unit: Unit) -> list[np.ndarray]:
        """Returns each recording's features, which the others change by rounding alone."""
        with _ONE_READER:
            parameters = weights.read_parameters(self._files, self._encoder)
        recordings = [self.clips(each, unit) for each in sounds]
        found = packing.encode(self.network, parameters, recordings)
        if unit == "utterance":
            return [each.overall().columns()[0] for each in found]
        return [each.columns()[: sound.seconds] for each, sound in zip(found, sounds, strict=True)]

    @property
    def network(self) -> packing.Network:
        """The function from frames to states."""
        noise = LEVEL * 10 ** (-(self.floor or math.inf) / 20)
        return _Network(self._encoder, self._frame_rate, noise, self.unit_states)

    def clips(self, audio: Audio, unit: Unit) -> list[packing.Clip]:
        """Returns what the encoder hears of a recording, window by window."""
        frames, rate = _frames(audio, self.speed), self._frame_rate
        kept, seconds = np.arange(len(frames)), audio.seconds
        if unit == "utterance":
            kept = _outside_pauses(frames, round(_PAUSE_MARGIN * rate))
            seconds = whole_seconds(len(kept) / rate)
        return [packing.Clip(frames, each) for each in _windows(kept, seconds, self.window, rate)]


def _frames(audio: Audio, speed: int) -> np.ndarray:
    played = Audio(audio.samples, audio.rate * speed)
    return cut_frames(at_one_level(resample(limit_bandwidth(played, _BANDWIDTH), RATE).samples))


def _outside_pauses(frames: np.ndarray, margin: int) -> np.ndarray:
    """The indices of the frames near an audible one, or of all if none is audible."""
    audible = np.einsum("ft,ft->f", frames, frames) > _PAUSE**2 * frames.shape[1]
    near = np.convolve(audible, np.ones(2 * margin + 1))[margin:][: len(frames)] > 0
    return np.flatnonzero(near | ~audible.any())


def _windows(kept: np.ndarray, seconds: int, window: int, rate: int) -> Iterator[np.ndarray]:
    """Cuts at whole seconds. The last window takes what is left over, as far as the encoder can."""
    count = math.ceil(seconds / window)
    cuts = np.arange(1, count) * seconds // count * rate
    return (part[: _LONGEST_WINDOW * rate] for part in np.split(kept, cuts))
