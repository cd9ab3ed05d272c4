"""The psychoacoustic features of a recording whose gain is unknown."""

import dataclasses
from typing import ClassVar, Self

import numpy as np

from jaxemo.audio import Audio
from jaxemo.features.level import at_one_level
from jaxemo.features.psychoacoustic.extractor import Psychoacoustic
from jaxemo.features.psychoacoustic.series import TimeSeries

# These span orders of magnitude. Below its knee a value counts as about 0.
_KNEES = {"dissonance": 0.05, "flux": 1e-5, "centroid": 100.0}


@dataclasses.dataclass(frozen=True)
class Levelled(Psychoacoustic):
    """The features after each file is brought to one level, the same for music and speech.

    A corpus is recorded at one gain, so its loudness tells emotion. Files from anywhere are not,
    and a model for them must be given only how loudness changes within a file. Dissonance, flux and
    the centroid are on log scales.
    """

    version: ClassVar[int] = Psychoacoustic.version + 1  # so that a change to either counts

    def frames(self, audio: Audio) -> dict[str, TimeSeries]:
        """Returns each feature at its own rate, with the mask of where it is defined."""
        frames = super().frames(Audio(at_one_level(audio.samples), audio.rate))
        for name in _KNEES.keys() & frames.keys():
            frames[name] = frames[name]._replace(
                values=np.log1p(frames[name].values / _KNEES[name])
            )
        return frames

    def for_domain(self, domain: str) -> Self:
        """Keeps all features, since nobody says which domain a file is of."""
        return self
