"""The tables of the continuous study: Tables III and IV of Coutinho et al. (2014)."""

from collections.abc import Iterator

import pandas as pd

from jaxemo.corpora.corpus import DIMENSIONS
from jaxemo.report.blocks import Cell, Table
from jaxemo.report.comparison import Comparison, Entry, grouped, selection_of

_METRICS = ("pooled_r", "pooled_ccc", "rmse", "nrmse", "r", "r2", "ccc")
_CAPTION = (
    "The ensemble of the best trials, and in small print the mean ± SD of single trials. Pooled "
    "scores take all test seconds together; the others are means over sequences, and say little "
    "where sequences last a few seconds. r2 is the mean of r squared, which an inverted curve also "
    "earns. 'training mean' always predicts the mean of the training ratings."
)


def system(entry: Entry) -> str:
    """Names what made a run's predictions, and how it was selected."""
    net = entry.model if entry.method == "none" else f"{entry.method} + {entry.model}"
    return f"{net}, {selection_of(entry.run)}"


def tables(comparison: Comparison) -> Iterator[Table]:
    """Yields a table for arousal and one for valence."""
    rows = {}
    for task, entries in grouped(comparison.entries, lambda entry: entry.task).items():
        floor = entries[0].run.table("baseline").set_index("metric").value
        rows[task, "training mean"] = floor.to_frame("ensemble")
        rows |= {(task, system(each)): _scores(each) for each in entries}
    for dimension in DIMENSIONS:
        names = [f"{dimension}_{metric}" for metric in _METRICS]
        parts = {
            key: scores.reindex(index=names, columns=["ensemble", "trial_mean", "trial_sd"])
            for key, scores in rows.items()
        }
        cells = {
            ": ".join(key): [_cell(*each) for each in part.to_numpy()]
            for key, part in parts.items()
        }
        numbers = pd.concat(parts, names=["task", "system", "metric"]).reset_index()
        columns = ["", *(metric.replace("_", " ") for metric in _METRICS)]
        if numbers.ensemble.notna().any():
            yield Table(dimension, dimension.capitalize(), _CAPTION, columns, cells, numbers)


def _scores(entry: Entry) -> pd.DataFrame:
    results = entry.run.table("results").query("fold == 'all'")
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
