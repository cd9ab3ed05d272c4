"""The figures of classes: Figs. 2 to 4 of Jiang et al. (2023), and three more."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from threadpoolctl import threadpool_limits

from jaxemo.report.blocks import Detail, Picture
from jaxemo.report.comparison import Comparison, Entry, grouped
from jaxemo.report.drawing import COLOURS, WIDTH, legend, panels, wrapped
from jaxemo.report.ratings_figures import learning
from jaxemo.report.scores import Scores, best_first

_ABLATIONS = {f"utcl_no_{weight}": f"{weight} = 0" for weight in ("alpha", "beta", "gamma")}
_FEATURES_SHOWN = 20
_MOST_LINES = 6
# The figure of kept features shows nothing unless its longest bar is so many times its shortest.
_UNEVEN = 1.2


def pictures(comparison: Comparison, tables: Sequence[Scores], detail: Detail) -> Iterator[Picture]:
    """Yields the figures that the runs allow. Each shows the best row, or UTCL in its ablation."""
    entries = best_first(comparison, tables)
    methods = {each.settings["method"] for each in entries}
    if ablated := "utcl" in methods and methods & _ABLATIONS.keys():
        entries.sort(key=lambda entry: entry.settings["method"] != "utcl")

    def featured(needed: str) -> tuple[str, list[Entry]]:
        rows = grouped((each for each in entries if needed in each.run.details), comparison.row)
        return next(((comparison.name(row), own) for row, own in rows.items()), ("", []))

    name, own = featured("recordings")
    if confusions := dict(_confusions(comparison, own)):
        caption = "A row for each true class, in % of its recordings, over all trials."
        yield Picture(
            "confusion", f"Confusions with {name}", caption, partial(_matrices, confusions)
        )
    if tables and ablated and comparison.swept == ["method"]:
        caption = "UTCL with each term of its objective removed, with the tables' intervals."
        yield Picture("ablation", "Ablation", caption, partial(_ablation, tables[0]))
    solved = [e for e in entries if "history" in e.run.details]
    if solved := [each for each in solved if each.settings["method"] not in _ABLATIONS]:
        caption = "The objective at each iteration: the median over trials, and their range."
        yield Picture(
            "convergence", "Convergence", caption, partial(_convergence, comparison, solved)
        )
    yield from learning(comparison)
    name, own = featured("feature_weights")
    if own and (top := _top_features(own)).max() > _UNEVEN * top.min():
        caption = (
            "The features with the longest rows in the projection, as a multiple of the median "
            "feature's, averaged over trials and tasks. Each run's details list them all."
        )
        yield Picture("features", f"Features kept by {name}", caption, partial(_kept, top))
    name, own = featured("embedding")
    if detail == "full" and own:
        title = f"t-SNE of {own[0].task}, before and after {name}"
        caption = "A sample of each corpus in the first trial. Dots are the source's recordings."
        yield Picture("tsne", title, caption, partial(_tsne, own[0]))


def _ablation(scores: Scores, figure: Figure) -> None:
    numbers = scores.cells
    methods = numbers.row.str[scores.comparison.keys.index("method")]
    figure.set_size_inches(WIDTH, 3.4)
    axes, tasks = figure.add_subplot(ylabel="UAR (%)"), pd.Index(numbers.task.unique())
    variants = {"none": "no transfer", **_ABLATIONS, "utcl": "UTCL"}
    for place, (method, label) in enumerate(variants.items()):
        if len(rows := numbers[methods == method]):
            at = tasks.get_indexer(rows.task) + 0.16 * (place - 2)
            axes.bar(at, 100 * rows.value, 0.15, label=label, color=COLOURS[(6, 4, 2, 3, 0)[place]])
            axes.vlines(at, 100 * rows.low, 100 * rows.high, "black", linewidth=0.7)
    names = ["\n→ ".join(wrapped(each, 16) for each in task.split(" → ")) for task in tasks]
    axes.set_xticks(range(len(tasks)), names, fontsize=7)
    legend(figure)


def _convergence(comparison: Comparison, entries: Sequence[Entry], figure: Figure) -> None:
    tasks = grouped(entries, lambda entry: entry.task)
    rows = list(grouped(entries, comparison.row))[:_MOST_LINES]
    for axes, of_task in zip(panels(figure, list(tasks)), tasks.values(), strict=True):
        for entry in (each for each in of_task if comparison.row(each) in rows):
            colour = COLOURS[rows.index(row := comparison.row(entry))]
            steps = entry.run.table("history").groupby("iteration").objective
            axes.plot(steps.median(), color=colour, label=comparison.name(row))
            axes.fill_between(steps.min().index, steps.min(), steps.max(), fc=colour, alpha=0.2)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.set(xlabel="iteration", ylabel="objective")
    legend(figure)


def _confusions(
    comparison: Comparison, entries: Sequence[Entry]
) -> Iterator[tuple[str, pd.DataFrame]]:
    for entry in entries:
        classes = [str(each) for each in entry.run.config["study"]["classes"]]
        rows = entry.run.table("predictions").query("trial != 'ensemble'").dropna(subset="label")
        for task, part in comparison.parts(entry, entry.run.table("recordings")).items():
            if len(own := rows[rows.file.isin(part.file)]):
                shares = 100 * pd.crosstab(own.label, own.prediction, normalize="index")
                yield task, shares.reindex(index=classes, columns=classes, fill_value=0)


def _matrices(confusions: Mapping[str, pd.DataFrame], figure: Figure) -> None:
    all_axes = panels(figure, list(confusions))
    for axes, shares in zip(all_axes, confusions.values(), strict=True):
        classes = list(shares)
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=100, aspect="auto")
        for (row, column), share in np.ndenumerate(shares):
            if share >= 0.5:
                style = {
                    "color": "white" if share > 55 else "black",
                    "ha": "center",
                    "va": "center",
                }
                axes.text(column, row, f"{share:.0f}", style, size=min(9, 56 / len(classes)))
        slant, end = (30, "right") if len(classes) * len(all_axes) > 12 else (0, "center")
        axes.set_xticks(range(len(classes)), classes, rotation=slant, ha=end)
        axes.set_xlabel("prediction")
        axes.set_yticks(range(len(classes)), classes)


def _top_features(entries: Sequence[Entry]) -> pd.Series:
    weights = pd.concat(each.run.table("feature_weights") for each in entries)
    means = weights.groupby("feature").weight.mean()
    return (means / (means.median() or 1)).nlargest(_FEATURES_SHOWN)[::-1]


def _kept(top: pd.Series, figure: Figure) -> None:
    figure.set_size_inches(WIDTH, 0.19 * len(top) + 0.8)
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
