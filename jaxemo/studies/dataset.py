"""What goes into a study and what comes out of it."""

import dataclasses
import hashlib
from typing import Protocol

import numpy as np
import pandas as pd

from jaxemo.corpora.corpus import Corpus
from jaxemo.features.cache import Recipe, extract_all

_FEW_VALUES = 16


@dataclasses.dataclass(frozen=True, eq=False)
class Dataset:
    """A corpus with its features.

    Attributes:
        corpus: The recordings, with their labels or ratings.
        features: For each recording, (features,) in a categorical study and (seconds, features) in
            a continuous one. The ratings may be shorter or longer than that.
        names: The name of each feature.
        sets: The number of features in each set, if they are several sets side by side.
    """

    corpus: Corpus
    features: tuple[np.ndarray, ...]
    names: tuple[str, ...]
    sets: tuple[int, ...] = ()

    def speaker_ids(self) -> np.ndarray:
        """Returns (recordings,) int32 ids from 0, or -1 where the speaker is unknown."""
        speakers = pd.Series([each.speaker for each in self.corpus.recordings], dtype=object)
        return pd.factorize(speakers, sort=True)[0].astype(np.int32)

    def contents(self) -> list[tuple[bytes, str]]:
        """Returns a key for each recording, which only a copy of it shares."""
        keys = []
        for recording, features in zip(self.corpus.recordings, self.features, strict=True):
            values = np.asarray(features, np.float32) + 0  # which makes -0 into 0
            # A few whole numbers may be equal by chance, so there the name must match too.
            coarse = values.size <= _FEW_VALUES and (values == values.round()).all()
            keys.append((hashlib.sha1(values.tobytes()).digest(), recording.name * bool(coarse)))
        return keys


def with_features(corpus: Corpus, recipe: Recipe) -> Dataset:
    """Extracts a corpus's features through the cache, or names every file that has none."""
    features = extract_all([each.segment for each in corpus.recordings if each.segment], recipe)
    sets = tuple(len(part.names) for part in recipe.parts)
    return Dataset(corpus, tuple(features), recipe.names, sets)


class Predictor(Protocol):
    """A fitted pipeline from features to emotion: a pytree of dataclasses, dicts and arrays."""

    def predict(self, name: str, features: np.ndarray) -> pd.DataFrame:
        """Returns the rows of ``jaxemo predict`` for one recording, without the ``file`` column.

        A recording that the study scored is known by its name, and gets the study's prediction.
        """


@dataclasses.dataclass(frozen=True, eq=False)
class Outcome:
    """The result of a study.

    Attributes:
        scores: The columns ``fold``, ``trial``, ``metric`` and ``value``.
        predictions: The content of predictions.csv.
        predictor: The ensemble that made the predictions.
        details: Further tables by name, from which reports draw their figures.
        notes: Sentences that a reader of the scores must see.
    """

    scores: pd.DataFrame
    predictions: pd.DataFrame
    predictor: Predictor
    details: dict[str, pd.DataFrame]
    notes: tuple[str, ...]
