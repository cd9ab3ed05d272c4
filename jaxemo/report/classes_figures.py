"""The figures of classes: Figs. 2 to 4 of Jiang et al. (2023), and two more."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from threadpoolctl import threadpool_limits

from jaxemo.report.blocks import Detail, Picture, Table
from jaxemo.report.comparison import Comparison, Entry, grouped
from jaxemo.report.drawing import COLOURS, WIDTH, legend, panels, wrapped

_ABLATIONS = {f"utcl_no_{weight}": f"{weight} = 0" for weight in ("alpha", "beta", "gamma")}
_FEATURES_SHOWN = 20
_MOST_LINES = 6


def pictures(comparison: Comparison, tables: Sequence[Table], detail: Detail) -> Iterator[Picture]:
    """Yields the figures that the runs allow. Those of one method show UTCL if it is there."""
    rows = grouped(comparison.entries, lambda entry: comparison.row(entry))
    name = min(rows, key=lambda row: (rows[row][0].method != "utcl", rows[row][0].method == "none"))
    featured = rows[name]
    if tables and "utcl" in rows and rows.keys() & _ABLATIONS:
        caption = "UTCL with each term of its objective removed, with the tables' intervals."
        yield Picture("ablation", "Ablation", caption, partial(_ablation, tables[0].numbers))
    solved = [e for e in comparison.entries if "history" in e.run.details]
    if solved := [each for each in solved if each.method not in _ABLATIONS]:
        caption = "The objective at each iteration: the median over trials, and their range."
        yield Picture("convergence", "Convergence", caption, partial(_convergence, solved))
    if labelled := [each for each in featured if each.run.table("predictions").label.notna().any()]:
        caption = "A row for each true class, in % of its recordings, over all trials."
        yield Picture("confusion", f"Confusions of {name}", caption, partial(_confusion, labelled))
    if weighed := [each for each in featured if "feature_weights" in each.run.details]:
        caption = (
            "The features with the longest rows in the projection, as a multiple of the median "
            "feature's, averaged over trials and tasks. Each run's details list them all."
        )
        yield Picture("features", f"Features that {name} keeps", caption, partial(_kept, weighed))
    if detail == "full" and "embedding" in featured[0].run.details:
        title = f"t-SNE of {featured[0].task}, before and after {name}"
        caption = "A sample of each corpus in the first trial. Dots are the source's recordings."
        yield Picture("tsne", title, caption, partial(_tsne, featured[0]))


def _ablation(numbers: pd.DataFrame, figure: Figure) -> None:
    figure.set_size_inches(WIDTH, 3.4)
    axes, tasks = figure.add_subplot(ylabel="UAR (%)"), pd.Index(numbers.task.unique())
    variants = {"none": "no transfer", **_ABLATIONS, "utcl": "UTCL"}
    for place, (method, label) in enumerate(variants.items()):
        if len(rows := numbers[numbers.method == method]):
            at = tasks.get_indexer(rows.task) + 0.16 * (place - 2)
            axes.bar(at, 100 * rows.uar, 0.15, label=label, color=COLOURS[(6, 4, 2, 3, 0)[place]])
            axes.vlines(at, 100 * rows.low, 100 * rows.high, "black", linewidth=0.7)
    names = ["\n→ ".join(wrapped(each, 16) for each in task.split(" → ")) for task in tasks]
    axes.set_xticks(range(len(tasks)), names, fontsize=7)
    legend(figure)


def _convergence(entries: Sequence[Entry], figure: Figure) -> None:
    tasks = grouped(entries, lambda entry: entry.task)
    methods = list(grouped(entries, lambda entry: entry.method))[:_MOST_LINES]
    for axes, of_task in zip(panels(figure, list(tasks)), tasks.values(), strict=True):
        for entry in (each for each in of_task if each.method in methods):
            colour = COLOURS[methods.index(entry.method)]
            steps = entry.run.table("history").groupby("iteration").objective
            axes.plot(steps.median(), color=colour, label=entry.method)
            axes.fill_between(steps.min().index, steps.min(), steps.max(), fc=colour, alpha=0.2)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.set(xlabel="iteration", ylabel="objective")
    legend(figure)


def _confusion(entries: Sequence[Entry], figure: Figure) -> None:
    for axes, entry in zip(panels(figure, [each.task for each in entries]), entries, strict=True):
        classes = [str(each) for each in entry.run.config["study"]["classes"]]
        rows = entry.run.table("predictions").query("trial != 'ensemble'")
        counts = rows.value_counts(["label", "prediction"]).unstack(fill_value=0)
        counts = counts.reindex(index=classes, columns=classes, fill_value=0)
        shares = 100 * counts.div(counts.sum(axis=1), axis=0).to_numpy()
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=100)
        for (row, column), share in np.ndenumerate(shares):
            if share >= 0.5:
                style = {
                    "color": "white" if share > 55 else "black",
                    "ha": "center",
                    "va": "center",
                }
                axes.text(column, row, f"{share:.0f}", style, size=min(9, 56 / len(classes)))
        axes.set_xticks(range(len(classes)), classes, rotation=30, ha="right")
        axes.set_yticks(range(len(classes)), classes)


def _kept(entries: Sequence[Entry], figure: Figure) -> None:
    weights = pd.concat(each.run.table("feature_weights") for each in entries)
    means = weights.groupby("feature").weight.mean()
    top = (means / (means.median() or 1)).nlargest(_FEATURES_SHOWN)[::-1]
    figure.set_size_inches(7, 0.19 * len(top) + 0.8)
    axes = figure.add_subplot(xlabel="row norm, against the median")
    axes.barh(range(len(top)), top, tick_label=top.index)
    axes.margins(y=0.01)


def _tsne(entry: Entry, figure: Figure) -> None:
    from sklearn.manifold import TSNE  # slow to import

    stages = dict(list(entry.run.table("embedding").groupby("stage", sort=False)))
    for axes, stage in zip(
        panels(figure, ["before", "after"], height=4), ("before", "after"), strict=True
    ):
        rows = stages[stage].fillna({"label": "unlabelled"})
        values = rows.filter(regex=r"^x\d+$").to_numpy()
        perplexity = min(30, (len(values) - 1) / 3)
        embedding = TSNE(perplexity=perplexity, max_iter=500, init="random", random_state=0)
        with threadpool_limits(1):  # on a busy machine its threads spin for longer than they work
            points = embedding.fit_transform(values)
        for place, label in enumerate(sorted(set(rows.label))):
            for side, marker in (("source", "."), ("target", "x")):
                if len(shown := points[(rows.label == label) & (rows.side == side)]):
                    colour = COLOURS[place % len(COLOURS)]
                    axes.plot(*shown.T, marker, label=f"{label}, {side}", color=colour, ms=4)
        axes.set(xticks=[], yticks=[])
    legend(figure)
