"""The tables of ratings, such as Tables III and IV of Coutinho et al. (2014)."""

from collections.abc import Iterator

import pandas as pd

from jaxemo.report import uncertainty
from jaxemo.report.blocks import Cell, Row, Table
from jaxemo.report.comparison import Comparison, grouped, leaves_out, selection_of
from jaxemo.report.scores import Score, Scores, tested

_DIMENSIONS = ("arousal", "valence", "dominance")
_METRICS = ("pooled_r", "pooled_ccc", "rmse", "nrmse", "r", "r2", "ccc")
_CCC = (
    "Lin's concordance of the ensemble's predictions with all test ratings together. 1 is perfect."
)
_CAPTION = (
    "The ensemble of the best trials, and in small print the mean ± SD of single trials. Pooled "
    "scores take the whole test set together. 'training mean' always predicts the mean of the "
    "training ratings. The best on each task is bold."
)
_OF_SEQUENCES = (
    " The other scores are means over sequences, and say little where those last a few seconds. r2 "
    "is the mean of r squared, which an inverted curve also earns."
)


def tables(comparison: Comparison) -> tuple[list[Scores], list[Table]]:
    """Returns the CCC, and its tables followed by one of all metrics for each dimension."""
    scores = list(_concordances(comparison))
    several = len({each.task for each in scores}) > 1
    families = grouped(scores, lambda each: each.measure if several else "CCC")
    main = {name: tested(comparison, same) for name, same in families.items()}
    ccc = [
        each.table(name.lower().replace(" ", "-"), f"Pooled {name}", "pooled_ccc", _CCC)
        for name, each in main.items()
    ]
    return list(main.values()), [*ccc, *_all_metrics(comparison)]


def _concordances(comparison: Comparison) -> Iterator[Score]:
    for entry in comparison.entries:
        for task, part in comparison.parts(entry, entry.run.table(entry.run.task)).items():
            for name in (each for each in _DIMENSIONS if each in part):
                rated = part.dropna(subset=[name, f"{name}_rating"])
                if rated[f"{name}_rating"].nunique() > 1:
                    ccc = uncertainty.concordance(rated, name, entry.run.cast)
                    yield Score(comparison.row(entry), task, f"{name} CCC", ccc, 0)


def _all_metrics(comparison: Comparison) -> Iterator[Table]:
    scores = pd.concat(dict(_summaries(comparison)), names=["task", "system", "metric"])
    scores = scores.reindex(columns=["ensemble", "trial_mean", "trial_sd"]).reset_index()
    errors = scores.metric.astype(str).str.endswith("rmse")
    merit = (
        scores.ensemble.where(~errors, -scores.ensemble)
        .round(2)
        .groupby([scores.task, scores.metric])
    )
    scores["best"] = (merit.rank(method="min", ascending=False) == 1) & (
        merit.transform("count") > 1
    )
    for dimension in _DIMENSIONS:
        shown = [each for each in _METRICS if f"{dimension}_{each}" in set(scores.metric)]
        names = [f"{dimension}_{metric}" for metric in shown]
        numbers = scores[scores.metric.isin(names)]
        if numbers.ensemble.isna().all():
            continue
        rows = {
            labels: [_cell(cell) for _, cell in row.set_index("metric").reindex(names).iterrows()]
            for labels, row in numbers.groupby(["task", "system"], sort=False)
        }
        title = f"All scores for {dimension}, {selection_of(comparison.run)}"
        caption = _CAPTION + _OF_SEQUENCES * ("r2" in shown)
        columns = [metric.replace("_", " ") for metric in shown]
        yield Table(dimension, title, caption, ["task", "system"], columns, rows, numbers)


def _summaries(comparison: Comparison) -> Iterator[tuple[Row, pd.DataFrame]]:
    """Yields each task's floor and its systems, and then the same for any corpus left out."""
    for task, entries in grouped(comparison.entries, lambda entry: entry.task).items():
        floor = entries[0].run.table("baseline").set_index("metric").value
        yield (task, "training mean"), floor.to_frame("ensemble")
        parts = []
        for entry in entries:
            results, name = entry.run.table("results"), comparison.name(comparison.row(entry))
            whole = results.fold == "all"
            yield (task, name), _summary(results[whole])
            folds = comparison.parts(entry, results[~whole]) if leaves_out(entry.run) else {}
            parts += [((fold, name), _summary(part)) for fold, part in folds.items()]
        yield from sorted(parts, key=lambda part: part[0][0])


def _summary(results: pd.DataFrame) -> pd.DataFrame:
    together = results.trial == "ensemble"
    trials = results[~together].groupby("metric").value
    ensemble = results[together].set_index("metric").value
    return pd.DataFrame(
        {"ensemble": ensemble, "trial_mean": trials.mean(), "trial_sd": trials.std()}
    )


def _cell(scores: pd.Series) -> Cell:
    if pd.isna(scores.ensemble):
        return Cell("")
    varies = scores.trial_sd > 1e-9
    spread = f"{scores.trial_mean:z.2f} ± {scores.trial_sd:.2f}" if varies else ""
    return Cell(f"{scores.ensemble:z.2f}", spread, bool(scores.best))
