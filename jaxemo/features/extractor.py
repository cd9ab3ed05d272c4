"""The contract of a feature extractor."""

import abc
import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, Literal, Self

import numpy as np

from jaxemo.audio import Audio

Unit = Literal["second", "utterance"]


@dataclasses.dataclass(frozen=True)
class Extractor(abc.ABC):
    """Turns a waveform of any rate and length into finite float32 features.

    A subclass is a frozen dataclass whose fields are all of its settings, as plain numbers,
    strings and tuples: the cache keys on them and a checkpoint stores them. Its methods are called
    from several threads at once.

    Attributes:
        version: Raise it when a change to the code changes the values, to retire cached ones.
        batch_seconds: About how much audio the cache hands to `each` at once. With 0 it is one
            recording.
    """

    version: ClassVar[int]
    batch_seconds: ClassVar[float] = 0

    @abc.abstractmethod
    def names(self, unit: Unit) -> tuple[str, ...]:
        """Returns the name of each column of `per_second` or of `per_utterance`."""

    @abc.abstractmethod
    def per_second(self, audio: Audio) -> np.ndarray:
        """Returns (audio.seconds, features). Row k describes the time from k to k + 1 s."""

    @abc.abstractmethod
    def per_utterance(self, audio: Audio) -> np.ndarray:
        """Returns (features,), which describe the whole recording."""

    def each(self, sounds: Sequence[Audio], unit: Unit) -> list[np.ndarray]:
        """Returns each recording's features. Override it where many are quicker together."""
        return list(map(self.per_second if unit == "second" else self.per_utterance, sounds))

    def for_domain(self, domain: str) -> Self:
        """Returns the extractor for a study of ``music`` or ``speech``. Both give equal widths."""
        return self

    def with_weights(self, folder: Path) -> Self:
        """Returns one that reads its pretrained weights from a folder, or itself if it cannot."""
        return self

    def parts(self) -> tuple["Extractor", ...]:
        """Returns the extractors whose columns, side by side, are this one's. Most are just one."""
        return (self,)
