"""The tables of classes, such as Table 1 of Jiang et al. (2023), with its uncertainty."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from jaxemo.report import uncertainty
from jaxemo.report.blocks import Cell, Table
from jaxemo.report.comparison import Comparison, Entry, selection_of
from jaxemo.report.uncertainty import Estimate, Tally

MEAN = "mean"

_METRICS = {"uar": "Unweighted average recall", "accuracy": "Accuracy"}
_SIGNIFICANT = 0.05
_CAPTION = (
    "In %, the mean over trials, with a 95% interval from resampling the target's speakers (or its "
    "recordings, if it names no speakers). The row 'none' has no transfer, and the same splits and "
    "normalisation. p is from a paired permutation test over speakers against that row, with no "
    f"correction for the number of tests; * marks p < {_SIGNIFICANT}."
)


class _Counts(NamedTuple):
    own: Tally
    baseline: Tally | None


def tables(comparison: Comparison) -> Iterator[Table]:
    """Yields a table for each metric, unless no target has labels."""
    rows: dict[str, dict[str, _Counts]] = {}
    for entry in comparison.entries:
        recordings = entry.run.table("recordings")
        both = entry.run.table("predictions"), entry.run.table("baseline")
        control = comparison.row(entry._replace(method="none", model=_baseline_model(entry)))
        parts = {f"others → {e}": recordings[recordings.fold == e] for e in entry.corpus_folds}
        for task, part in (parts or {entry.task: recordings}).items():
            if part.label.isna().all():
                continue
            task = f"{entry.task}: {task}" if parts and len(comparison.tasks) > 1 else task
            own, base = (
                uncertainty.tally(each[each.file.isin(part.file)], part, entry.run.cast)
                for each in both
            )
            rows.setdefault(control, {})[task] = _Counts(base, None)
            if (row := comparison.row(entry)) != control:
                rows.setdefault(row, {})[task] = _Counts(own, base)
    selection = selection_of(comparison.entries[0].run)
    for metric in _METRICS if rows else ():
        yield _table(rows, metric, selection)


def _baseline_model(entry: Entry) -> str:
    """A method's own classifier is compared with the SVM."""
    return entry.model if entry.run.config["model"]["_target_"] else "svm"


def _table(rows: dict[str, dict[str, _Counts]], metric: str, selection: str) -> Table:
    tasks = list(dict.fromkeys(task for row in rows.values() for task in row))
    columns = [*tasks, MEAN] if len(tasks) > 1 else tasks
    numbers = pd.DataFrame(
        [
            (
                label,
                task,
                selection,
                own.value,
                *own.interval,
                base and uncertainty.paired_p(own, base),
            )
            for label, row in rows.items()
            for task, own, base in _estimates(row, metric, len(tasks))
        ],
        columns=["method", "task", "selection", metric, "low", "high", "p"],
    )
    found = {(each[0], each[1]): _cell(*each[3:]) for each in numbers.itertuples(index=False)}
    cells = {label: [found.get((label, task), Cell("")) for task in columns] for label in rows}
    title = f"{_METRICS[metric]}, {selection}"
    return Table(metric, title, _CAPTION, ["method", *columns], cells, numbers)


def _estimates(
    row: dict[str, _Counts], metric: str, tasks: int
) -> Iterator[tuple[str, Estimate, Estimate | None]]:
    """Yields each task's estimate and its baseline's, then their means if the row is complete."""
    own = [uncertainty.estimate(each.own, metric) for each in row.values()]
    base = [uncertainty.estimate(each.baseline, metric) for each in row.values() if each.baseline]
    yield from itertools.zip_longest(row, own, base)
    if len(row) == tasks > 1:
        yield MEAN, uncertainty.mean(own), uncertainty.mean(base) if base else None


def _cell(value: float, low: float, high: float, p: float | None) -> Cell:
    interval = f"{100 * low:.1f} to {100 * high:.1f}"
    if p is None or pd.isna(p):
        return Cell(f"{100 * value:.1f}", interval)
    test = "p<0.01" if p < 0.01 else f"p={p:.2f}"
    return Cell(f"{100 * value:.1f}{'*' * (p < _SIGNIFICANT)}", f"{interval}, {test}")
