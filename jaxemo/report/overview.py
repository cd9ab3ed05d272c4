"""The main scores as figures: a curve over each number that was swept, or else a dot for each."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxemo.report.blocks import Picture
from jaxemo.report.comparison import Comparison
from jaxemo.report.drawing import COLOURS, WIDTH, legend, wrapped
from jaxemo.report.findings import where
from jaxemo.report.scores import MEAN, Scores

_CAPTION = "Bars are 95% intervals."
_MOST_LINES = 8
_MOST_TASKS = 8
# Values that span more than this factor are spaced evenly, or the small ones would be one heap.
_WIDE_RANGE = 50

Columns = Sequence[tuple[Scores, pd.DataFrame]]


def pictures(comparison: Comparison, tables: Sequence[Scores]) -> Iterator[Picture]:
    """Yields the curves, the longest first, or the dots. One score alone makes no figure."""
    columns = [(scores, column) for scores in tables for column in scores.headlines()]
    if not columns:
        return
    scores, column = columns[0]
    what = f"{'UAR' if scores.percent else 'CCC'} {where(scores, column)}"
    curves = {key: ticks for key in comparison.swept if len(ticks := _ticks(columns, key)) > 1}
    for key in sorted(curves, key=lambda key: -len(curves[key])):
        crowded = len(set(_lines(comparison, column, key))) > _MOST_LINES
        caption = (
            _CAPTION + f" Only the {_MOST_LINES} lines that reach highest are drawn." * crowded
        )
        name = "".join(each if each.isalnum() else "-" for each in key)
        yield Picture(name, f"{what}, by {key}", caption, partial(_curves, columns, key))
    if not curves and (scores.cells.measure == column.measure.iloc[0]).sum() > 1:
        yield Picture("scores", what, _CAPTION, partial(_dots, columns))


def _ticks(columns: Columns, key: str) -> np.ndarray:
    """Returns a key's values, if they are all numbers that have an order."""
    place = columns[0][0].comparison.keys.index(key)
    numbers = [_number(row[place]) for _, column in columns for row in column.row if row[place]]
    return np.unique(numbers if key != "seed" and not np.isnan(numbers).any() else [])


def _lines(comparison: Comparison, column: pd.DataFrame, key: str) -> list[str]:
    return [comparison.name(row, [e for e in comparison.swept if e != key]) for row in column.row]


def _number(label: str) -> float:
    """Reads a number, or a list of one, as ``features.layers=[3]`` is."""
    with suppress(ValueError):
        if math.isfinite(number := float(label.strip("[]"))):
            return number
    return math.nan


def _panels(figure: Figure, columns: Columns, height: float) -> list[Axes]:
    figure.set_size_inches(WIDTH, height)
    return list(figure.subplots(1, len(columns), sharey=True, squeeze=False)[0])


def _scaled(scores: Scores, cells: pd.DataFrame) -> pd.DataFrame:
    numbers = cells[["value", "low", "high", "chance"]]
    return cells.assign(**numbers * (100 if scores.percent else 1))


def _curves(columns: Columns, key: str, figure: Figure) -> None:
    comparison, ticks = columns[0][0].comparison, _ticks(columns, key)
    positive = ticks[ticks > 0]
    even = len(positive) and positive[-1] > _WIDE_RANGE * positive[0]
    places = np.arange(len(ticks)) if even else ticks
    first = columns[0][1]
    peaks = first.value.groupby(_lines(comparison, first, key), sort=False).max()
    names = peaks.index[peaks.rank(method="first", ascending=False) <= _MOST_LINES]
    for axes, (scores, column) in zip(_panels(figure, columns, 3.6), columns, strict=True):
        x = column.row.str[comparison.keys.index(key)].map(_number)
        cells = _scaled(scores, column).assign(
            x=x.map(dict(zip(ticks, places, strict=True))), line=_lines(comparison, column, key)
        )
        for number, (name, colour) in enumerate(zip(names, COLOURS, strict=False)):
            line = cells[cells.line == name].sort_values("x")
            for level in line.value[line.x.isna()]:  # such as no transfer, in a sweep of a weight
                axes.axhline(level, color=colour, linestyle="--", linewidth=1.2, label=name)
            if len(line := line.dropna(subset="x")):
                aside = line.x + 0.006 * np.ptp(places) * (number - (len(names) - 1) / 2)
                axes.plot(aside, line.value, "o-", ms=5, color=colour, label=name)
                axes.vlines(aside, line.low, line.high, colour, alpha=0.4)
        axes.axhline(cells.chance.iloc[0], color="0.4", linestyle=":", label="chance")
        axes.set_xticks(places, [f"{each:g}" for each in ticks])
        axes.set(xlabel=key, ylabel=_heading(scores, column))
    legend(figure)


def _dots(columns: Columns, figure: Figure) -> None:
    comparison = columns[0][0].comparison
    rows = list(dict.fromkeys(row for scores, _ in columns for row in scores.cells.row))
    all_axes = _panels(figure, columns, 1.2 + 0.3 * len(rows))
    for axes, (scores, column) in zip(all_axes, columns, strict=True):
        cells = _scaled(scores, scores.cells[scores.cells.measure == column.measure.iloc[0]])
        cells["y"] = [rows.index(row) for row in cells.row]
        main, rest = cells.loc[column.index], cells.drop(column.index)
        tasks = list(rest[rest.task != MEAN].groupby("task", sort=False))
        for (task, own), colour in zip(tasks * (len(tasks) <= _MOST_TASKS), COLOURS, strict=False):
            axes.plot(own.value, own.y + 0.25, "^", ms=4, color=colour, label=task)
        axes.hlines(main.y, main.low, main.high, "black", linewidth=1.2)
        axes.plot(main.value, main.y, "ko", ms=6, label=main.task.iloc[0] if tasks else None)
        for baseline in main.value[main.row.isin([comparison.baseline]) & (len(main) > 1)]:
            axes.axvline(baseline, color="0.6", linestyle="--", linewidth=1, label="baseline")
        axes.axvline(main.chance.iloc[0], color="0.4", linestyle=":", label="chance")
        axes.set_yticks(range(len(rows)), [wrapped(comparison.name(row), 40) for row in rows])
        axes.set(xlabel=_heading(scores, column), ylim=(len(rows) - 0.4, -0.6))
    legend(figure)


def _heading(scores: Scores, column: pd.DataFrame) -> str:
    return column.measure.iloc[0] + " (%)" * scores.percent
