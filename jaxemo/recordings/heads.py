"""The default model of ``predict``: ridge regressions for speech and for music, on one encoder."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import joblib
import numpy as np
import scipy  # loads its parts on first use

from jaxemo.audio import Audio
from jaxemo.features.cache import Recipe
from jaxemo.features.extractor import Extractor, Unit
from jaxemo.studies.checkpoint import Checkpoint
from jaxemo.studies.ensemble import Ensemble

WINDOW = 10  # the most seconds that are levelled and encoded together, as in training
COLUMNS = ("arousal", "valence", "arousal_sd", "valence_sd")
# The SD in seconds of the Gaussian over which each head is averaged, since one second is noisy.
CONTEXT = {"speech": 2.0, "music": 4.0}


class Heads(NamedTuple):
    """A model with no memory for each kind of sound, so that passages can be predicted apart."""

    speech: Checkpoint
    music: Checkpoint


def predicting(recipe: Recipe, predictor: Ensemble) -> Recipe:
    """Returns the recipe whose features are a head's `COLUMNS` for each second."""
    digest = joblib.hash((predictor.folds, recipe.extractor.version))
    return dataclasses.replace(recipe, extractor=_Predictions(recipe.extractor, digest, predictor))


def in_context(values: np.ndarray, kind: str) -> np.ndarray:
    """Averages one passage's (seconds, columns) over time, and holds them to the scale."""
    padded = np.column_stack([values, np.ones(len(values))])
    sums = scipy.ndimage.gaussian_filter1d(padded, CONTEXT[kind], axis=0, mode="constant")
    return np.clip(sums[:, :-1] / sums[:, -1:], -1, 1)


@dataclasses.dataclass(frozen=True)
class _Predictions(Extractor):
    """A head's outputs in place of its thousands of features, which are then never all held."""

    version = 1
    batch_seconds = 120
    features: Extractor
    digest: str
    predictor: dataclasses.InitVar[Ensemble]  # not a field, since a cache key holds no arrays

    def __post_init__(self, predictor: Ensemble) -> None:
        object.__setattr__(self, "_predictor", predictor)

    def names(self, unit: Unit) -> tuple[str, ...]:
        self.features.names(unit)  # fetches the encoder, or says why it cannot, before any work
        return COLUMNS

    def per_second(self, audio: Audio) -> np.ndarray:
        return self.each([audio], "second")[0]

    def per_utterance(self, audio: Audio) -> np.ndarray:
        return self.per_second(audio).mean(axis=0)

    def each(self, sounds: Sequence[Audio], unit: Unit) -> list[np.ndarray]:
        predictor = vars(self)["_predictor"]
        tables = (predictor.predict("", each) for each in self.features.each(sounds, unit))
        return [each[list(COLUMNS)].to_numpy() for each in tables]
