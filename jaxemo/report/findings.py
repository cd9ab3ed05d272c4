"""What the scores show, in a few sentences that claim no more than the tests do."""

from collections.abc import Iterator, Sequence

import pandas as pd

from jaxemo.report.blocks import Row
from jaxemo.report.comparison import Comparison, leaves_out
from jaxemo.report.scores import MEAN, SIGNIFICANT, Scores, stated

# Resampling fewer units than this gives intervals that are clearly too narrow.
_FEW_UNITS = 8


def findings(comparison: Comparison, tables: Sequence[Scores]) -> list[str]:
    """Returns a paragraph for each measure, and one of what qualifies them all."""
    if not tables:
        return ["The test set has no labels or ratings to score the predictions against."]
    columns = [(scores, column) for scores in tables for column in scores.headlines()]
    paragraphs = [" ".join(_result(*each, tables[0].cells.measure.iloc[0])) for each in columns]
    caveats = [*_weak_baseline(comparison), *(e for each in columns for e in _caveats(*each))]
    paragraphs.append(" ".join(dict.fromkeys(caveats)))
    if comparison.run.keys["selection"] == "oracle":
        paragraphs.insert(0, "These scores are optimistic: the test labels could steer each run.")
    return [each for each in paragraphs if each]


def where(scores: Scores, column: pd.DataFrame) -> str:
    """Says what a column was scored on."""
    if (task := column.task.iloc[0]) != MEAN:
        return f"on {task}"
    tasks = "left-out corpora" if leaves_out(scores.comparison.run) else "tasks"
    return f"averaged over {scores.cells.task.nunique() - 1} {tasks}"


def _result(scores: Scores, column: pd.DataFrame, first_measure: str) -> Iterator[str]:
    ranked = column.sort_values("value", ascending=False, kind="stable")
    best = ranked.iloc[0]
    lead = "The" if len(column) == 1 else f"Of {len(column)} systems, the highest"
    interval = scores.interval(best) and f"95% interval {scores.interval(best)}; "
    chance = _value(scores, best.chance) if scores.percent else "0"
    scored, others = _coverage(scores.comparison, best.row, best.task)
    yield (
        f"{lead} {best.measure} {where(scores, column)} is {_value(scores, best.value)} "
        f"({interval}chance is {chance}), with {scores.comparison.name(best.row)}{scored}."
    )
    if others and best.measure == first_measure:
        yield others
    if best.value <= best.chance or best.low <= best.chance:
        yield "It is not clearly better than chance."
    if column.p.notna().any():
        yield _against_baseline(scores, ranked)
        yield from _without_transfer(scores, ranked)


def _coverage(comparison: Comparison, row: Row, task: str) -> tuple[str, str]:
    """Returns a clause on how many segments a score rests on, and a sentence on the others."""
    tables = [
        part
        for entry in comparison.entries
        if comparison.row(entry) == row and "coverage" in entry.run.details
        for name, part in comparison.parts(
            entry, entry.run.table("coverage").rename(columns={"corpus": "fold"})
        ).items()
        if task in (name, MEAN)
    ]
    if not tables:  # a run folder of an earlier release has no counts
        return "", ""
    # A corpus that is the target of several tasks counts once.
    corpora = pd.concat(tables).groupby(["fold", "segments"], as_index=False, dropna=False).mean()
    total, labelled, scored = corpora[["segments", "labelled", "scored"]].sum().round().astype(int)
    if scored == total:
        return f", on all {total} segments", ""
    has_classes, left_out = comparison.run.task == "classes", total - labelled
    lacking = "unlabelled or not in the study's classes" if has_classes else "unrated"
    reasons = {
        f"the study leaves out {left_out}, such as those that are {lacking}": left_out,
        f"the split holds back {labelled - scored}": labelled - scored,
    }
    why = ", and ".join(reason for reason, count in reasons.items() if count)
    each = " in an average trial" * (has_classes and scored < labelled)
    return f", on {scored} of the {total} segments{each}", f"Of the others, {why}."


def _value(scores: Scores, value: float) -> str:
    return scores.shown(value) + "%" * scores.percent


def _against_baseline(scores: Scores, ranked: pd.DataFrame) -> str:
    """Sets the best row but the baseline against that."""
    comparison, other = scores.comparison, ranked.dropna(subset="p").iloc[0]
    gap = "less than " * bool(abs(other.gain) < 0.001) + scores.shown(max(abs(other.gain), 0.001))
    gap += " points" * scores.percent
    verdict = f"which is {'' if other.p < SIGNIFICANT else 'not '}significant ({stated(other.p)})"
    if ranked.row.iloc[0] == comparison.baseline:
        name = comparison.name(other.row)
        return f"That system is the baseline. Next is {name}, {gap} below it, {verdict}."
    name, value = comparison.name(comparison.baseline), _value(scores, other.value - other.gain)
    return f"That is {gap} above the baseline ({name}: {value}), {verdict}."


def _without_transfer(scores: Scores, ranked: pd.DataFrame) -> Iterator[str]:
    """A gain over the baseline may be owed to the features or the scaling, and not the method."""
    comparison = scores.comparison
    plain = ranked[
        ranked.row.isin([comparison.row(e) for e in comparison.entries if not e.transfers])
    ]
    if len(plain) and (rival := plain.iloc[0]).row not in (ranked.row.iloc[0], comparison.baseline):
        name = comparison.name(rival.row, [key for key in comparison.swept if key != "method"])
        yield f"Without transfer the highest is {_value(scores, rival.value)}, with {name}."


def _weak_baseline(comparison: Comparison) -> Iterator[str]:
    baseline = next(e for e in comparison.entries if comparison.row(e) == comparison.baseline)
    if baseline.control and baseline.settings["normalise"] == "source":
        yield (
            "The baseline has normalise=source, like the method, and is often stronger with the "
            "default. Add a run of method=none to compare with that."
        )


def _caveats(scores: Scores, column: pd.DataFrame) -> Iterator[str]:
    if len(column) > 2:
        yield "The highest of several is a little optimistic. All tests are against the baseline."
    if len(column) < scores.cells.row.nunique():
        yield "Not every system ran on every task: the table has the rest."
    count, unit = min((len(each.parts), each.unit) for each in column.estimate)
    # Swapping n units' results gives 2^n outcomes, of which two are always as extreme.
    if scores.cells.p.count() * 2.0 ** (1 - count) >= SIGNIFICANT and column.p.min() >= SIGNIFICANT:
        yield f"Too few {unit} were scored ({count}) for these tests to show any difference."
    if 1 < count < _FEW_UNITS:
        yield f"Intervals from {count} {unit} are likely to be too narrow."
    if unit == "recordings":
        yield "Recordings count as independent here, which is too sure if they share speakers."
