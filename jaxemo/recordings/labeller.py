"""A summary of labelled corpora, which adapts to the utterances that it is given."""

import dataclasses
import hashlib
import math
from collections.abc import Hashable, Mapping, Sequence

import jax
import numpy as np
import pandas as pd

from jaxemo.corpora.corpus import DIMENSIONS
from jaxemo.corpora.labels import canonical
from jaxemo.features.cache import Recipe
from jaxemo.studies.categorical import Classes
from jaxemo.studies.normalise import Scaler, fit_scaler
from jaxemo.transfer.base import Domain
from jaxemo.transfer.recommended import Adapted, Recommended, Summary

# Targets are padded to one of a few sizes, each compiled once.
_FEWEST_ROWS, _GROWTH, _STEP = 8, 4, 256
# Adapting holds about ten copies of its rows, so a target with more values is dealt into groups.
_MOST_VALUES = 1536 * 4608
_HAND = 64  # rows that are dealt together, which keeps enough of a speaker's for their mean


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
        features: np.ndarray | Sequence[np.ndarray],
        speakers: Sequence[Hashable] | None = None,
        shares: Mapping[str, float] | None = None,
    ) -> tuple[pd.DataFrame, Adapted]:
        """Adapts to (rows, features) of one domain, or to each of a few random groups if many.

        Args:
            features: Copies of a row count once.
            speakers: Each row's, or None where that is not known.
            shares: The share that the rows are expected to have of some or all classes.

        Returns:
            ``label,p_<class>...``, with ``arousal,valence`` if it has `points`, and the fit, which
            takes the rows of `scaler`. Of several groups, it is the first's.
        """
        originals = _ids([hashlib.sha256(each.tobytes()).digest() for each in features])
        kept = np.unique(originals, return_index=True)[1]
        ids = _ids([None] * len(features) if speakers is None else speakers)
        method = Recommended(shares=dict(shares or {})).for_classes(self.classes, canonical)
        # With an entry for every class, all shares take one compiled program.
        stated = {each: float(method.shares.get(each, math.nan)) for each in method.classes}
        method = method.replace(shares=stated)
        varies = np.asarray(self.scaler.gain[-1] != 0)
        used = varies | ~varies.any()  # the others would only take memory
        groups = _groups(ids[kept], _MOST_VALUES // used.sum())
        size, (scaler, summary) = _padded_size(max(map(len, groups))), self._of_features(used)
        outputs = np.empty((2, len(kept), len(self.classes)), np.float32)
        for group in reversed(groups):
            padded = np.resize(kept[group], size)
            rows = np.stack([features[at][used] for at in padded])
            target = Domain(rows, np.arange(size) < len(group), ids[padded])  # type: ignore[arg-type]
            fit, *found = jax.device_get(_adapt(method, scaler, summary, target))
            outputs[:, group] = np.array(found)[:, : len(group)]
        logits, scores = outputs[:, originals]
        table = Classes(self.classes).table(logits[None], np.ones((1, len(logits)), bool))
        if self.points is not None:
            # The ridge's own estimate of the probabilities keeps degrees within a sure class apart.
            graded = (table.iloc[:, 1:].to_numpy() + scores + 1 / len(self.classes)) / 2
            table[list(DIMENSIONS)] = (graded @ self.points).clip(-1, 1)
        return table, _widened(fit, used)

    def _of_features(self, used: np.ndarray) -> tuple[Scaler, Summary]:
        source = self.summary
        return jax.tree.map(lambda each: each[:, used], self.scaler), source._replace(
            scaling=jax.tree.map(lambda each: each[used], source.scaling),
            variances=source.variances[used],
            classifier=source.classifier[used],
            class_means=source.class_means[:, used],
        )


def _widened(fit: Adapted, used: np.ndarray) -> Adapted:
    """Returns a fit on some features as one on all, which gives the others no weight."""

    def widen(values: np.ndarray) -> np.ndarray:
        wide = np.zeros((len(used), *values.shape[1:]), values.dtype)
        wide[used] = values
        return wide

    return jax.tree.map(widen, fit.replace(offsets=None)).replace(offsets=fit.offsets)


def _groups(speakers: np.ndarray, most: int) -> list[np.ndarray]:
    """Deals the rows' indices at random into as few groups of about ``most`` as will do."""
    rng, rows = np.random.default_rng(0), len(speakers)
    count = math.ceil(rows / most)
    turns = rng.permutation(math.ceil(rows / _HAND)).repeat(_HAND)[:rows] % count
    order = np.lexsort((rng.random(rows), speakers))
    return [np.sort(order[turns == each]) for each in np.unique(turns)]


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
