"""Confidence intervals and paired tests that treat the speaker as the unit.

Trials share their recordings, and one speaker's recordings resemble each other, so neither the
spread over trials nor a test over recordings says how a result would carry to other speakers.
"""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

RESAMPLES = 2000
# Recordings without speakers are dealt into at most this many units, which bounds the memory.
_MOST_UNITS = 2000


class Tally(NamedTuple):
    """Counts of (trials, classes, units), where a unit is a speaker or else a recording."""

    hits: np.ndarray
    totals: np.ndarray
    units: list[str]


class Estimate(NamedTuple):
    """A score.

    Attributes:
        parts: What each unit adds to it, by the unit's name. Their sum is the score.
        draws: (RESAMPLES,), the score with the units drawn again with replacement.
    """

    parts: pd.Series
    draws: np.ndarray

    @property
    def value(self) -> float:
        """The score."""
        return float(self.parts.sum())

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% percentile interval."""
        low, high = np.nanpercentile(self.draws, [2.5, 97.5])
        return float(low), float(high)


def tally(predictions: pd.DataFrame, recordings: pd.DataFrame, cast: str) -> Tally:
    """Counts the labelled rows of ``file,trial,prediction,label``, leaving out the ensemble's."""
    rows = predictions[predictions.label.notna() & (predictions.trial != "ensemble")]
    known = recordings.set_index("file").speaker
    alone = pd.Series(np.arange(len(known)) % _MOST_UNITS, known.index).map("recording {}".format)
    unit_of = known.fillna(alone) if known.nunique() > 1 else alone
    codes, names = zip(
        *(
            pd.factorize(each, sort=True)
            for each in (rows.trial, rows.label, rows.file.map(unit_of))
        ),
        strict=True,
    )
    hits, totals = np.zeros((2, *map(len, names)))
    np.add.at(hits, codes, (rows.prediction == rows.label).to_numpy())
    np.add.at(totals, codes, 1)
    return Tally(hits, totals, [f"{cast}/{name}" for name in names[2]])


def estimate(counts: Tally, metric: str) -> Estimate:
    """Returns the mean ``accuracy`` or ``uar`` over trials.

    The same units are always drawn the same way, so that tasks with one target move together.
    """
    hits, totals, units = counts
    if metric == "accuracy":  # which is the recall of all classes taken as one
        hits, totals = hits.sum(axis=1, keepdims=True), totals.sum(axis=1, keepdims=True)
    rng = np.random.default_rng(zlib.crc32("\n".join(units).encode()))
    drawn = rng.multinomial(len(units), np.full(len(units), 1 / len(units)), RESAMPLES).T
    draws = (_worth(totals @ drawn) * (hits @ drawn)).sum(axis=(0, 1))
    parts = (_worth(totals.sum(axis=2, keepdims=True)) * hits).sum(axis=(0, 1))
    return Estimate(pd.Series(parts, units), draws)


def mean(estimates: Sequence[Estimate]) -> Estimate:
    """Averages over tasks. A speaker who is in several of them stays one unit."""
    parts = pd.concat([each.parts for each in estimates]).groupby(level=0).sum() / len(estimates)
    return Estimate(parts, np.mean([each.draws for each in estimates], axis=0))


def paired_p(first: Estimate, second: Estimate) -> float:
    """Returns the two-sided p of a permutation test that swaps each unit's two results."""
    gains = (first.parts - second.parts).to_numpy()
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (RESAMPLES, len(gains)))
    as_large = np.abs(signs @ gains) >= abs(gains.sum()) - 1e-12
    return float((1 + as_large.sum()) / (1 + RESAMPLES))


def _worth(totals: np.ndarray) -> np.ndarray:
    """Returns what one hit adds to the score, given (trials, classes, draws) totals."""
    occurs = totals > 0
    classes = occurs.sum(axis=1, keepdims=True)
    trials = (classes > 0).sum(axis=0, keepdims=True)
    return occurs / np.maximum(totals * classes * trials, 1)
