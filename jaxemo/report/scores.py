"""A table of scores with intervals, each tested against the one baseline."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from jaxemo.report import uncertainty
from jaxemo.report.blocks import Cell, Row, Table
from jaxemo.report.comparison import Comparison, Entry, grouped, selection_of
from jaxemo.report.uncertainty import Estimate

MEAN = "mean"
SIGNIFICANT = 0.05

# Each round of permutations is enough for so many tests to reach a corrected p of 0.005.
_TESTS_IN_A_ROUND = 10


class Score(NamedTuple):
    """One cell: its row, its task, what it measures, its value, and what guessing would give."""

    row: Row
    task: str
    measure: str
    estimate: Estimate
    chance: float


class Scores(NamedTuple):
    """The cells of one table.

    Attributes:
        comparison: The runs.
        cells: The fields of `Score`, and ``value``, ``low``, ``high``, ``gain`` over the baseline,
            ``p`` after the correction, ``p_uncorrected`` and ``best``.
    """

    comparison: Comparison
    cells: pd.DataFrame

    @property
    def percent(self) -> bool:
        """Whether they are shown in %."""
        return self.comparison.run.task == "classes"

    def shown(self, value: float) -> str:
        """Rounds a score."""
        return f"{100 * value:z.1f}" if self.percent else f"{value:z.3f}"

    def interval(self, cell: pd.Series) -> str:
        """Returns a cell's interval, if it has one."""
        return "" if pd.isna(cell.low) else f"{self.shown(cell.low)} to {self.shown(cell.high)}"

    def headlines(self) -> list[pd.DataFrame]:
        """Returns for each measure the one column that speaks for it: the mean, where it can."""
        found = []
        for _, cells in self.cells.groupby("measure", sort=False):
            counts = cells.groupby("task", sort=False).size()
            task = MEAN if counts.get(MEAN, 0) > counts.max() / 2 else counts.idxmax()
            found.append(cells[cells.task == task])
        return found

    def table(self, name: str, title: str, metric: str, caption: str) -> Table:
        """Lays them out. The CSV has the scores in a column named ``metric``."""
        cells, comparison = self.cells, self.comparison
        headings = cells.measure if cells.measure.nunique() > 1 else cells.task
        columns = sorted(headings.unique(), key=lambda heading: heading == MEAN)
        found = {(cell.row, headings[at]): self._cell(cell) for at, cell in cells.iterrows()}
        rows = {row: [found.get((row, each), Cell("")) for each in columns] for row in cells.row}
        labels = pd.DataFrame(cells.row.tolist(), columns=comparison.keys)
        shared = {"method": comparison.entries[0].settings["method"]} | dict(labels.items())
        selection = selection_of(comparison.run)
        numbers = pd.DataFrame(shared | {"task": cells.task, "selection": selection}).assign(
            **{metric: cells.value}, **cells[["low", "high", "p", "p_uncorrected", "best"]]
        )
        numbers["baseline"] = [row == comparison.baseline for row in cells.row]
        if not self.percent:
            numbers.insert(len(shared), "measure", cells.measure)
        caption = f"{caption} {self._legend()}"
        return Table(
            name, f"{title}, {selection}", caption, comparison.keys, columns, rows, numbers
        )

    def _cell(self, cell: pd.Series) -> Cell:
        mark = ("*" if cell.gain > 0 else "†") if cell.p < SIGNIFICANT else ""
        is_baseline = cell.row == self.comparison.baseline and self.cells.p.notna().any()
        test = "baseline" if is_baseline else stated(cell.p)
        small = ", ".join(filter(None, [self.interval(cell), test]))
        return Cell(self.shown(cell.value) + mark, small, bool(cell.best))

    def _legend(self) -> str:
        unit = " or ".join(sorted({each.unit for each in self.cells.estimate}))
        said = f"Beneath is a 95% interval from resampling the scored {unit}."
        if tests := int(self.cells.p.count()):
            baseline = self.comparison.name(self.comparison.baseline, self.comparison.keys)
            said += f" The baseline is {baseline}. p is from a paired permutation test against it"
            said += f", with Holm's correction for the table's {tests} tests" * (tests > 1)
            said += f"; * is above it and † below it at p < {SIGNIFICANT}."
        return said + " The best of each column is bold." * bool(self.cells.best.any())


def tested(comparison: Comparison, scores: Iterable[Score]) -> Scores:
    """Adds the mean of each row that has every task, and tests all cells as one family."""
    scores = list(scores)
    tasks = {each.task for each in scores}
    for (row, measure), own in grouped(scores, lambda each: (each.row, each.measure)).items():
        if len(own) == len(tasks) > 1:
            mean = uncertainty.mean([each.estimate for each in own])
            scores.append(Score(row, MEAN, measure, mean, sum(e.chance for e in own) / len(own)))
    cells = pd.DataFrame(scores).assign(gain=math.nan, p_uncorrected=math.nan, best=False)
    cells[["value", "low", "high"]] = [(e.value, *e.interval) for e in cells.estimate]
    rounds = math.ceil(len(cells) / _TESTS_IN_A_ROUND)
    for _, column in cells.groupby(["measure", "task"]):
        if len(column) == 1:
            continue
        cells.loc[column.index, "best"] = column.value.round(3) == column.value.round(3).max()
        is_baseline = column.row.isin([comparison.baseline])
        others = column[~is_baseline]
        for baseline in column.estimate[is_baseline]:
            p = uncertainty.paired_p(others.estimate.tolist(), baseline, rounds)
            cells.loc[others.index, "p_uncorrected"] = p
            cells.loc[others.index, "gain"] = others.value - baseline.value
    return Scores(comparison, cells.assign(p=uncertainty.holm(cells.p_uncorrected)))


def best_first(comparison: Comparison, tables: Iterable[Scores]) -> list[Entry]:
    """Returns the entries that are no controls, by the mean of their row's main scores."""
    cells = [cell for each in tables for column in each.headlines() for cell in column.itertuples()]
    rows = grouped(cells, lambda cell: cell.row)
    merit = {row: sum(cell.value for cell in own) / len(own) for row, own in rows.items()}
    ran = [each for each in comparison.entries if not each.control]
    return sorted(ran, key=lambda entry: -merit.get(comparison.row(entry), -math.inf))


def stated(p: float) -> str:
    """Rounds a p value, though never across the level of significance."""
    if pd.isna(p):
        return ""
    if p < 0.01:
        return "p<0.01"
    return f"p={min(p, 0.049):.3f}" if 0.045 <= p < SIGNIFICANT else f"p={p:.2f}"
