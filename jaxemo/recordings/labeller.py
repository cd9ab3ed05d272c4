"""The predictor of ``label`` and ``adapt``: a summary of labelled corpora that can adapt."""

import dataclasses
import functools
import hashlib
import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from jaxemo.corpora.corpus import DIMENSIONS
from jaxemo.corpora.labels import canonical, class_of
from jaxemo.errors import JaxemoError
from jaxemo.features.programs import traced_once
from jaxemo.studies.categorical import Classes
from jaxemo.studies.normalise import Scaler, fit_scaler
from jaxemo.transfer.base import Domain
from jaxemo.transfer.recommended import Adapted, Recommended
from jaxemo.transfer.summary import Summary, nearness

# Targets are padded to one of a few sizes, each compiled once.
_FEWEST_ROWS, _GROWTH, _STEP = 8, 4, 256
# Adapting holds about ten copies of its rows, so a target with more values is dealt into groups.
MOST_VALUES = 1536 * 4608
_BLOCK_SIZE = 64  # rows that are dealt together, which keeps enough of a speaker's for their mean
_LEAST_NEARNESS = 0.2


@dataclasses.dataclass(frozen=True, eq=False)
class Labeller:
    """Classifies utterances, after it has adapted to their domain.

    Attributes:
        classes: All that it knows, in the order of its summary.
        scaler: To z-scores by the sources' statistics.
        summary: Of the sources' z-scores.
        points: (classes, 2), each class's arousal and valence, if it has any.
        adapted: The classifier for one domain, on the features that vary. `adapt` fits it.
        unused: The classes that it is not to give.
        talk_offset: (features,), how far the z-scores of real conversation are expected to lie from
            those of the sources' acted and read speech, if that is known.
    """

    classes: tuple[str, ...]
    scaler: Scaler
    summary: Summary
    points: np.ndarray | None = None
    adapted: Adapted | None = None
    unused: tuple[str, ...] = ()
    talk_offset: np.ndarray | None = None

    @classmethod
    def fit(
        cls,
        features: np.ndarray,
        labels: Sequence[str | None],
        speakers: Sequence[Hashable],
        *,
        classes: Sequence[str],
        method: Recommended | None = None,
        weights: np.ndarray | float = 1.0,
        prior: "Labeller | None" = None,
    ) -> Self:
        """Summarises labelled rows.

        Args:
            features: (rows, features).
            labels: Each row's class.
            speakers: Each row's speaker, or None where that is not known.
            classes: The classes to give.
            method: The settings of the classifier.
            weights: (rows,), how much each row counts, where an ordinary row counts 1.
            prior: A labeller of the same features to start from. A class that it knows needs no
                rows.
        """
        known = prior.respelled(classes) if prior else ()
        every = (*known, *(each for each in classes if each not in known))
        rows = Domain(features, np.ones(len(features), bool), _ids(speakers))  # type: ignore[arg-type]
        scaler = prior.scaler if prior else fit_scaler(rows)
        is_member = np.array(labels)[:, None] == np.array(every)
        one_hot = np.float32(is_member * np.reshape(weights, (-1, 1)))
        scaled = rows._replace(features=scaler(rows.features))
        summary = (method or Recommended()).summarise(scaled, one_hot, prior and prior.summary)
        unused = tuple(each for each in every if each not in classes)
        return cls(
            every, scaler, summary, unused=unused, talk_offset=prior.talk_offset if prior else None
        )

    def relevance(self, features: np.ndarray, target: np.ndarray) -> float:
        """Returns the weight of labelled (rows, features) in a fit that starts from this labeller.

        Rows from the domain of the (rows, features) of the target count in full. Those of another
        domain count for little, since the labeller has met many other domains already.
        """
        return float(np.clip(self._nearness(features, target), _LEAST_NEARNESS, 1) ** 2)

    def without_offset(self, features: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Takes from (rows, features) the offset that they share with a target's rows."""
        near = np.clip(self._nearness(features, target), 0, 1)
        return features - near * (target.mean(axis=0) - self.scaler.mean[-1])

    @property
    def in_use(self) -> tuple[str, ...]:
        """The classes that it gives."""
        return tuple(each for each in self.classes if each not in self.unused)

    def respelled(self, names: Sequence[str]) -> tuple[str, ...]:
        """Returns its `classes`, each under any of the names that means it, such as ``Angry``."""
        spelling = {key(each): each for key in (class_of, canonical) for each in names}
        return tuple(spelling.get(canonical(each), each) for each in self.classes)

    def using(self, names: Sequence[str]) -> Self:
        """Returns the labeller that gives only some of its classes, under those names."""
        classes = self.respelled(names)
        if len({*names} & {*classes}) < max(2, len({*map(canonical, names)})):
            raise JaxemoError(
                f"The classes must be two or more of {', '.join(self.classes)}, or all, "
                f"not {', '.join(map(str, names))}. For other classes, use adapt."
            )
        unused = tuple(each for each in classes if each not in names)
        return dataclasses.replace(self, classes=classes, unused=unused, adapted=None)

    def adapt(
        self,
        features: np.ndarray | Sequence[np.ndarray],
        speakers: Sequence[Hashable] | None = None,
        shares: Mapping[str, float] | None = None,
        *,
        labels: Sequence[str | None] | None = None,
        talk: float = 0,
        most_values: int = MOST_VALUES,
    ) -> tuple[pd.DataFrame, Self]:
        """Adapts to the (rows, features) of one domain, and labels them.

        Args:
            features: Copies of a row count once.
            speakers: Each row's, or None where that is not known.
            shares: The share that the rows are expected to have of some or all classes.
            labels: The class of each row that the user has labelled, which it keeps, or None.
            talk: The share of the rows that come from conversations, and not from single
                utterances.
            most_values: Rows with more values than this are dealt into groups that adapt apart.

        Returns:
            ``label,p_<class>...``, with ``arousal,valence`` if it has `points`, and the labeller
            for later rows of that domain. Of several groups, it has adapted to the first.
        """
        if not len(features):
            return self._table(*np.zeros((2, 0, len(self.classes)))), self
        originals = _ids([hashlib.sha256(each.tobytes()).digest() for each in features])
        kept = np.unique(originals, return_index=True)[1]
        ids = _ids([None] * len(features) if speakers is None else speakers)
        given = np.array(labels or [None] * len(features))[:, None] == np.array(self.classes)
        shares = dict(shares or {}) | dict.fromkeys(self.unused, 0.0)
        method = Recommended(shares=shares).for_classes(self.classes, canonical)
        # With an entry for every class, all shares take one compiled program.
        stated = {each: float(method.shares.get(each, math.nan)) for each in method.classes}
        method = method.replace(shares=stated)
        used, scaler, summary = self._varying
        if self.talk_offset is not None:
            mean = summary.scaling.mean + np.float32(talk) * self.talk_offset[used]
            summary = summary._replace(scaling=summary.scaling._replace(mean=mean))
        groups = deal(ids[kept], most_values // used.sum())
        size = _padded_size(max(map(len, groups)))
        outputs = np.empty((2, len(kept), len(self.classes)), np.float32)
        for group in reversed(groups):
            padded = np.resize(kept[group], size)
            rows = np.stack([features[at][used] for at in padded])
            target = Domain(rows, np.arange(size) < len(group), ids[padded])  # type: ignore[arg-type]
            known = np.float32(given[padded] & target.mask[:, None])
            fit, *found = jax.device_get(_adapt(method, scaler, summary, target, known))
            outputs[:, group] = np.array(found)[:, : len(group)]
        logits, scores = outputs[:, originals]
        logits = np.where(given.any(axis=1)[:, None], np.where(given, 0, -np.inf), logits)
        return self._table(logits, scores), dataclasses.replace(self, adapted=fit)

    def predict(self, name: str, features: np.ndarray, states: object = None) -> pd.DataFrame:
        """Labels (features,) or (rows, features) without adapting, as `Ensemble.predict` does."""
        if self.adapted is None:
            raise JaxemoError("This model must adapt to its recordings: use label, not predict")
        used, *parts = self._varying
        rows = np.atleast_2d(features)[:, None, used]  # one at a time, so one program serves all
        return self._table(*np.hstack([_scores(self.adapted, *parts, each) for each in rows]))

    def _nearness(self, features: np.ndarray, target: np.ndarray) -> jax.Array:
        return nearness(self.summary, *(self.scaler(jnp.asarray(e)) for e in (features, target)))

    def _table(self, logits: np.ndarray, scores: np.ndarray) -> pd.DataFrame:
        columns = np.isin(self.classes, self.in_use)
        table = Classes(self.in_use).table(
            logits[None][..., columns], np.ones((1, len(logits)), bool)
        )
        if self.points is not None:
            # The ridge's own estimate of the probabilities keeps degrees within a sure class apart.
            scores = scores[:, columns] - scores[:, columns].mean(axis=1, keepdims=True)
            graded = (table.iloc[:, 1:].to_numpy() + scores + 1 / columns.sum()) / 2
            table[list(DIMENSIONS)] = (graded @ self.points[columns]).clip(-1, 1)
        return table

    @functools.cached_property
    def _varying(self) -> tuple[np.ndarray, Scaler, Summary]:
        """The mask of the features that vary in the sources, with their scaler and summary."""
        varies, source = np.asarray(self.scaler.gain[-1] != 0), self.summary
        used = varies | ~varies.any()  # the others would only take memory
        summary = source._replace(
            scaling=jax.tree.map(lambda each: each[used], source.scaling),
            variances=source.variances[used],
            classifier=source.classifier[used],
            class_means=source.class_means[:, used],
            centred_bonus=jax.tree.map(lambda each: each[used], source.centred_bonus),
        )
        return used, jax.tree.map(lambda each: each[:, used], self.scaler), summary


def deal(speakers: np.ndarray, most: int) -> list[np.ndarray]:
    """Deals the rows' indices at random into as few groups of about ``most`` as will do."""
    rng, rows = np.random.default_rng(0), len(speakers)
    count = math.ceil(rows / most)
    turns = rng.permutation(math.ceil(rows / _BLOCK_SIZE)).repeat(_BLOCK_SIZE)[:rows] % count
    order = np.lexsort((rng.random(rows), speakers))
    return [np.sort(order[turns == each]) for each in np.unique(turns)]


@jax.jit
@traced_once
def _adapt(
    method: Recommended, scaler: Scaler, summary: Summary, target: Domain, labels: jax.Array
) -> tuple[Adapted, jax.Array, jax.Array]:
    """Returns the fit, and its `_scores` of the target."""
    fit = method.adapt(summary, target._replace(features=scaler(target.features)), labels)
    return fit, *_scores(fit, scaler, summary, target.features)


@jax.jit
def _scores(
    fit: Adapted, scaler: Scaler, summary: Summary, features: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """Returns the (rows, classes) logits of the fit, and the scores of the sources' classifier."""
    rows = scaler(features)
    return fit.scores(rows), summary.scores(rows)


def _ids(names: Sequence[Hashable]) -> np.ndarray:
    return pd.factorize(pd.Series(names, dtype=object))[0].astype(np.int32)


def _padded_size(count: int) -> int:
    size = _FEWEST_ROWS
    while size < count:
        size = min(size * _GROWTH, size + _STEP)
    return size
