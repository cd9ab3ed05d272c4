"""The tables of ratings, such as Tables III and IV of Coutinho et al. (2014)."""

from collections.abc import Iterator

import pandas as pd

from jaxemo.report.blocks import Cell, Table
from jaxemo.report.comparison import Comparison, Entry, grouped, selection_of

_DIMENSIONS = ("arousal", "valence", "dominance")
_METRICS = ("pooled_r", "pooled_ccc", "rmse", "nrmse", "r", "r2", "ccc")
_CAPTION = (
    "The ensemble of the best trials, and in small print the mean ± SD of single trials. Pooled "
    "scores take the whole test set together. 'training mean' always predicts the mean of the "
    "training ratings."
)
_OF_SEQUENCES = (
    " The other scores are means over sequences, and say little where those last a few seconds. r2 "
    "is the mean of r squared, which an inverted curve also earns."
)


def system(entry: Entry) -> str:
    """Names what made a run's predictions, and how it was selected."""
    net = entry.model if entry.method == "none" else f"{entry.method} + {entry.model}"
    return f"{net}{entry.with_shots if entry.shots else ''}, {selection_of(entry.run)}"


def tables(comparison: Comparison) -> Iterator[Table]:
    """Yields a table for each dimension that was scored."""
    rows = {}
    for task, entries in grouped(comparison.entries, lambda entry: entry.task).items():
        floor = entries[0].run.table("baseline").set_index("metric").value
        rows[task, "training mean"] = floor.to_frame("ensemble")
        for entry in entries:
            rows[task, system(entry)] = _scores(entry, "all")
            for fold in entry.corpus_folds:
                rows[f"others → {fold}", system(entry)] = _scores(entry, fold)
    found = dict.fromkeys(name for scores in rows.values() for name in scores.index)
    for dimension in sorted({name.partition("_")[0] for name in found}, key=_DIMENSIONS.index):
        shown = [metric for metric in _METRICS if f"{dimension}_{metric}" in found]
        names = [f"{dimension}_{metric}" for metric in shown]
        parts = {
            key: scores.reindex(index=names, columns=["ensemble", "trial_mean", "trial_sd"])
            for key, scores in rows.items()
        }
        cells = {
            ": ".join(key): [_cell(*each) for each in part.to_numpy()]
            for key, part in parts.items()
        }
        numbers = pd.concat(parts, names=["task", "system", "metric"]).reset_index()
        columns = ["", *(metric.replace("_", " ") for metric in shown)]
        if numbers.ensemble.notna().any():
            caption = _CAPTION + _OF_SEQUENCES * ("r2" in shown)
            yield Table(dimension, dimension.capitalize(), caption, columns, cells, numbers)


def _scores(entry: Entry, fold: str) -> pd.DataFrame:
    results = entry.run.table("results")
    results = results[results.fold == fold]
    together = results.trial == "ensemble"
    trials = results[~together].groupby("metric").value
    ensemble = results[together].set_index("metric").value
    return pd.DataFrame(
        {"ensemble": ensemble, "trial_mean": trials.mean(), "trial_sd": trials.std()}
    )


def _cell(ensemble: float, mean: float, sd: float) -> Cell:
    if pd.isna(ensemble):
        return Cell("")
    return Cell(f"{ensemble:z.2f}", "" if pd.isna(sd) else f"{mean:z.2f} ± {sd:.2f}")
