"""The tables of classes, such as Table 1 of Jiang et al. (2023), with its uncertainty."""

from collections.abc import Iterator

from jaxemo.report import uncertainty
from jaxemo.report.blocks import Row, Table
from jaxemo.report.comparison import Comparison
from jaxemo.report.scores import Score, Scores, tested
from jaxemo.report.uncertainty import Tally, estimate

_UAR = "The mean of the classes' recalls, in %, averaged over trials."
_ACCURACY = "In %, averaged over trials."


def tables(comparison: Comparison) -> tuple[list[Scores], list[Table]]:
    """Returns the UAR, and its table and the accuracy's, unless no target has labels."""
    if not (tallies := list(_tallies(comparison))):
        return [], []
    uar, accuracy = (
        tested(
            comparison,
            (
                Score(row, task, measure, estimate(counts, metric), 1 / counts.hits.shape[1])
                for row, task, counts in tallies
            ),
        )
        for metric, measure in (("uar", "UAR"), ("accuracy", "accuracy"))
    )
    return [uar], [
        uar.table("uar", "Unweighted average recall (UAR)", "uar", _UAR),
        accuracy.table("accuracy", "Accuracy", "accuracy", _ACCURACY),
    ]


def _tallies(comparison: Comparison) -> Iterator[tuple[Row, str, Tally]]:
    for entry in comparison.entries:
        predictions = entry.run.table("baseline" if entry.control else "predictions")
        for task, part in comparison.parts(entry, entry.run.table("recordings")).items():
            own = predictions[predictions.file.isin(part.file)]
            if own.label.notna().any():
                yield comparison.row(entry), task, uncertainty.tally(own, part, entry.run.cast)
