"""The contract between the feature cache and whatever it computes."""

import abc
import hashlib
import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxemo import audio
from jaxemo.audio import Audio, Source
from jaxemo.errors import JaxemoError


class SoundFunction(abc.ABC):
    """A function from a sound to an array, with a key for all else that the array depends on.

    A `Recipe` of features is one. So are the detector, the fingerprints and the hidden states.

    Attributes:
        bandwidth: The frequency in Hz to which the sound is limited first, if any.
    """

    bandwidth: float | None = None

    @abc.abstractmethod
    def each(self, sounds: Sequence[Audio]) -> list[np.ndarray]:
        """Returns the array of each sound. It is called from several threads at once."""

    @property
    @abc.abstractmethod
    def code(self) -> tuple[str, int]:
        """The name of the code, and a version that rises when a change to it changes the values."""

    @property
    def settings(self) -> Any:
        """All else that decides the values, as JSON."""
        return None

    @property
    def batch_seconds(self) -> float:
        """About how much sound the cache hands to `each` at once. With 0 it is one sound."""
        return 0

    @property
    def parts(self) -> Sequence["SoundFunction"]:
        """The functions whose columns, side by side, are this one's. Each is cached alone."""
        return (self,)

    def prepare(self) -> None:  # noqa: B027, since most functions need nothing
        """Fetches any weights, so that a failure is reported once and before any work."""

    def compute(self, source: Source, sound: Audio | None = None) -> np.ndarray:
        """Returns a file's or a segment's array without the cache. Pass its sound if it is read."""
        sound = audio.limit_bandwidth(sound or audio.read(source), self.bandwidth)
        return self.checked(source, self.each([sound])[0])

    def checked(self, source: Source, values: np.ndarray) -> np.ndarray:
        """Returns a source's values as float32, if they are finite."""
        values = np.asarray(values, np.float32)
        if not np.isfinite(values).all():
            name = self.code[0].rpartition(":")[2]
            raise JaxemoError(f"{source}: {name} gave values that are not finite")
        return values

    def key(self, content: str) -> str:
        """Returns the cache key of audio that has the given `identity`."""
        name, version = self.code
        code = [*name.split(":"), version, audio.VERSION]
        described = json.dumps([content, code, self.settings], sort_keys=True)
        return hashlib.sha256(described.encode()).hexdigest()
