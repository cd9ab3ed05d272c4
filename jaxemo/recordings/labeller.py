"""A summary of labelled corpora, which adapts to the utterances that it is given."""

import dataclasses
from collections.abc import Hashable, Mapping, Sequence

import jax
import numpy as np
import pandas as pd
import scipy  # loads its parts on first use

from jaxemo.corpora.corpus import DIMENSIONS
from jaxemo.features.cache import Recipe
from jaxemo.studies.normalise import Scaler, fit_scaler
from jaxemo.transfer.base import Domain
from jaxemo.transfer.recommended import Adapted, Recommended, Summary

# Targets are padded to one of a few sizes, each compiled once.
_FEWEST_ROWS, _GROWTH, _STEP = 8, 4, 256


@dataclasses.dataclass(frozen=True, eq=False)
class Labeller:
    """The model of ``label``, and the one that ``adapt`` makes of its sources.

    Attributes:
        recipe: The features.
        extractor_version: The version of the extractor that made the sources'.
        classes: In the order of the outputs.
        scaler: To z-scores by the sources' statistics.
        summary: Of the sources' z-scores.
        points: (classes, 2), each class's arousal and valence, if it has any.
    """

    recipe: Recipe
    extractor_version: int
    classes: tuple[str, ...]
    scaler: Scaler
    summary: Summary
    points: np.ndarray | None = None

    @classmethod
    def fit(
        cls,
        recipe: Recipe,
        features: np.ndarray,
        labels: Sequence[str | None],
        speakers: Sequence[Hashable],
        *,
        classes: Sequence[str],
        method: Recommended | None = None,
    ) -> "Labeller":
        """Summarises (rows, features), given each row's class, and its speaker or None."""
        rows = Domain(features, np.ones(len(features), bool), _ids(speakers))  # type: ignore[arg-type]
        scaler = fit_scaler(rows)
        one_hot = np.float32(np.array(labels)[:, None] == np.array(classes))
        scaled = rows._replace(features=scaler(rows.features))
        summary = (method or Recommended()).summarise(scaled, one_hot)
        return cls(recipe, recipe.extractor.version, tuple(classes), scaler, summary)

    @property
    def columns(self) -> list[str]:
        """Those of the table that `label` returns."""
        ratings = () if self.points is None else DIMENSIONS
        return ["label", *(f"p_{each}" for each in self.classes), *ratings]

    def label(
        self,
        features: np.ndarray,
        speakers: Sequence[Hashable] | None = None,
        shares: Mapping[str, float] | None = None,
    ) -> tuple[pd.DataFrame, Adapted]:
        """Adapts to (rows, features) of one domain.

        Args:
            features: Copies of a row count once.
            speakers: Each row's, or None where that is not known.
            shares: The share that the rows are expected to have of some or all classes.

        Returns:
            ``label,p_<class>...``, with ``arousal,valence`` if it has `points`, and the fit, which
            takes the rows of `scaler`.
        """
        originals = _ids([each.tobytes() for each in features])
        kept = np.unique(originals, return_index=True)[1]
        padded = np.resize(kept, _padded_size(len(kept)))
        ids = _ids([None] * len(features) if speakers is None else speakers)
        target = Domain(features[padded], np.arange(len(padded)) < len(kept), ids[padded])  # type: ignore[arg-type]
        method = Recommended(shares=dict(shares or {})).for_classes(self.classes)
        fit, logits, scores = jax.device_get(_adapt(method, self.scaler, self.summary, target))
        values = probabilities = scipy.special.softmax(logits[originals].astype(float), axis=1)
        if self.points is not None:
            # The ridge's own estimate of the probabilities keeps degrees within a sure class apart.
            graded = (probabilities + scores[originals] + 1 / len(self.classes)) / 2
            values = np.hstack([probabilities, (graded @ self.points).clip(-1, 1)])
        table = pd.DataFrame(values, columns=self.columns[1:])
        table.insert(0, "label", np.array(self.classes)[probabilities.argmax(axis=1)])
        return table, fit


@jax.jit
def _adapt(
    method: Recommended, scaler: Scaler, summary: Summary, target: Domain
) -> tuple[Adapted, jax.Array, jax.Array]:
    """Returns the fit, its (rows, classes) logits, and the unadapted scores."""
    rows = scaler(target.features)
    fit = method.adapt(summary, target._replace(features=rows))
    return fit, fit.scores(rows), summary.scores(rows)


def _ids(names: Sequence[Hashable]) -> np.ndarray:
    return pd.factorize(pd.Series(names, dtype=object))[0].astype(np.int32)


def _padded_size(count: int) -> int:
    size = _FEWEST_ROWS
    while size < count:
        size = min(size * _GROWTH, size + _STEP)
    return size
