"""The score as a curve over the number of labelled target segments."""

from collections.abc import Iterator
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from jaxemo.report.blocks import Picture
from jaxemo.report.comparison import Comparison
from jaxemo.report.drawing import legend, panels

_HEADLINE = r"uar|\w+_pooled_ccc"


def pictures(comparison: Comparison) -> Iterator[Picture]:
    """Yields the curve, if the runs differ in their shots."""
    if len({each.shots for each in comparison.entries}) < 2:
        return
    results = pd.concat(
        each.run.table("results").assign(
            task=each.task,
            shots=each.shots,
            line=f"{each.method}, {each.model}, {each.run.keys['selection']}",
        )
        for each in comparison.entries
    ).query("fold == 'all' and trial != 'ensemble'")
    if len(results := results[results.metric.astype(str).str.fullmatch(_HEADLINE)]):
        caption = "The mean over trials, within a band of their SD."
        yield Picture("shots", "Labelled target examples", caption, partial(_draw, results))


def _draw(results: pd.DataFrame, figure: Figure) -> None:
    parts = list(results.groupby(["task", "metric"], sort=False))
    for axes, ((_, metric), rows) in zip(
        panels(figure, [task for (task, _), _ in parts], height=3), parts, strict=True
    ):
        for label, line in rows.groupby("line"):
            mean, sd = (line.groupby("shots").value.agg(each) for each in ("mean", "std"))
            (drawn,) = axes.plot(mean, "o-", ms=4, label=label)
            axes.fill_between(mean.index, mean - sd, mean + sd, fc=drawn.get_color(), alpha=0.2)
        axes.set(xlabel="shots", ylabel=metric.replace("_", " "), xticks=rows.shots.unique())
    legend(figure)
