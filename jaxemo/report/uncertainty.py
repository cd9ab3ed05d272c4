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
# Recordings without speakers are hashed into at most this many units, which bounds the memory.
_MOST_UNITS = 2000
_RECORDING = "/recording "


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
        """The 95% percentile interval, of which one unit has none."""
        if len(self.parts) < 2:
            return np.nan, np.nan
        low, high = np.nanpercentile(self.draws, [2.5, 97.5])
        return float(low), float(high)

    @property
    def unit(self) -> str:
        """What was resampled."""
        return "recordings" if self.parts.index.str.contains(_RECORDING).any() else "speakers"


def tally(predictions: pd.DataFrame, recordings: pd.DataFrame, cast: str) -> Tally:
    """Counts the labelled rows of ``file,trial,prediction,label``, leaving out the ensemble's."""
    rows = predictions[predictions.label.notna() & (predictions.trial != "ensemble")]
    unit_of = _units(recordings, cast)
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
    return Tally(hits, totals, list(names[2]))


def estimate(counts: Tally, metric: str) -> Estimate:
    """Returns the mean ``accuracy`` or ``uar`` over trials."""
    hits, totals, units = counts
    if metric == "accuracy":  # which is the recall of all classes taken as one
        hits, totals = hits.sum(axis=1, keepdims=True), totals.sum(axis=1, keepdims=True)
    drawn = _drawn(units)
    draws = (_worth(totals @ drawn) * (hits @ drawn)).sum(axis=(0, 1))
    parts = (_worth(totals.sum(axis=2, keepdims=True)) * hits).sum(axis=(0, 1))
    return Estimate(pd.Series(parts, units), draws)


def concordance(table: pd.DataFrame, dimension: str, cast: str) -> Estimate:
    """Returns the pooled CCC of a dimension's column against its column of ratings.

    It is no sum over units, so its parts are their jackknife pseudo-values.
    """
    centre = table[f"{dimension}_rating"].mean()
    x, y = table[f"{dimension}_rating"] - centre, table[dimension] - centre
    terms = pd.DataFrame({"count": 1, "x": x, "y": y, "squares": x**2 + y**2, "products": x * y})
    of_unit = terms.groupby(table.file.map(_units(table, cast))).sum()
    sums, units = of_unit.to_numpy().T, list(of_unit.index)
    total = sums.sum(axis=1, keepdims=True)
    without = _ccc(total - sums)
    parts = (_ccc(total) + (len(units) - 1) * (without.mean() - without)) / len(units)
    return Estimate(pd.Series(parts, units), _ccc(sums @ _drawn(units)))


def mean(estimates: Sequence[Estimate]) -> Estimate:
    """Averages over tasks. A speaker who is in several of them stays one unit."""
    parts = pd.concat([each.parts for each in estimates]).groupby(level=0).sum() / len(estimates)
    return Estimate(parts, np.mean([each.draws for each in estimates], axis=0))


def paired_p(estimates: Sequence[Estimate], baseline: Estimate, rounds: int = 1) -> np.ndarray:
    """Returns each one's two-sided p, by swapping each unit's result with its baseline's.

    No p is below one in ``rounds * RESAMPLES``.
    """
    differences = [each.parts.sub(baseline.parts, fill_value=0) for each in estimates]
    gains, rng = pd.concat(differences, axis=1).fillna(0).to_numpy(), np.random.default_rng(0)
    as_large = np.zeros(len(estimates))
    for _ in range(rounds):
        signs = rng.choice([-1.0, 1.0], (RESAMPLES, len(gains)))
        as_large += (np.abs(signs @ gains) >= np.abs(gains.sum(axis=0)) - 1e-12).sum(axis=0)
    return (1 + as_large) / (1 + rounds * RESAMPLES)


def holm(p: pd.Series) -> pd.Series:
    """Corrects p values for their number, by the step-down method of Holm (1979).

    >>> holm(pd.Series([0.04, 0.01, 0.03])).round(2).tolist()
    [0.06, 0.03, 0.06]
    """
    rising = p.dropna().sort_values()
    return (rising * np.arange(len(rising), 0, -1)).cummax().clip(upper=1).reindex(p.index)


def _units(table: pd.DataFrame, cast: str) -> pd.Series:
    """Returns the unit of each file."""
    files = table.drop_duplicates("file").set_index("file", drop=False)
    speakers = files.reindex(columns=["speaker"]).speaker
    # The run folders of earlier releases have no column of recordings.
    alone = files.get("recording", files.file).astype(str)
    speakers = speakers.where(speakers.notna(), speakers.groupby(alone).transform("first"))
    if alone.nunique() > _MOST_UNITS:
        alone = alone.map(lambda name: str(zlib.crc32(name.encode()) % _MOST_UNITS))
    named = speakers.notna() & (speakers.nunique() > 1)
    return (f"{cast}/" + speakers.astype(str)).where(named, cast + _RECORDING + alone)


def _drawn(units: Sequence[str]) -> np.ndarray:
    """Returns (units, RESAMPLES) counts. Tasks with one target draw alike, and so move together."""
    rng = np.random.default_rng(zlib.crc32("\n".join(units).encode()))
    return rng.multinomial(len(units), np.full(len(units), 1 / len(units)), RESAMPLES).T


def _ccc(sums: np.ndarray) -> np.ndarray:
    x, y, squares, products = sums[1:] / np.maximum(sums[0], 1)
    return 2 * (products - x * y) / np.maximum(squares - 2 * x * y, 1e-12)


def _worth(totals: np.ndarray) -> np.ndarray:
    """Returns what one hit adds to the score, given (trials, classes, draws) totals."""
    occurs = totals > 0
    classes = occurs.sum(axis=1, keepdims=True)
    trials = (classes > 0).sum(axis=0, keepdims=True)
    return occurs / np.maximum(totals * classes * trials, 1)
