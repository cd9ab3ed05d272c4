"""Which runs belong in one table, and what to call its rows and columns.

Runs that differ in any setting never share a cell, and every such difference is in a label.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from jaxemo.report.blocks import OPTIMISTIC
from jaxemo.studies.folder import KEYS, Run

T = TypeVar("T")
Settings = dict[str, str]

_ALWAYS_SHOWN = ("features", "normalise", "trials")
_IN_LABELS = ("source", "sources", "target", "method", "model", "shots")


class Entry(NamedTuple):
    """A run with its labels: its pair of corpora, its method and its model."""

    run: Run
    task: str
    method: str
    model: str

    @property
    def shots(self) -> int:
        """The number of labelled target segments."""
        return self.run.config["shots"]

    @property
    def with_shots(self) -> str:
        """What a label says of them."""
        return f", {self.shots} shot{'s' * (self.shots != 1)}"

    @property
    def corpus_folds(self) -> list[str]:
        """The corpora that were left out in turn, if any were."""
        several = len(self.run.config.get("sources") or ()) > 1
        return (
            [each for each in self.run.table("results").fold.unique() if each != "all"]
            if several and not self.run.config["target"]
            else []
        )


class Comparison(NamedTuple):
    """Runs of one study that differ only in their corpora, method, model and shots.

    Attributes:
        entries: The runs, of which no two have the same config and data.
        settings: Those that set this comparison apart from others, or that always matter.
        notes: The runs' own, and any setting that one task does not share with the others.
    """

    entries: list[Entry]
    settings: Settings
    notes: list[str]

    @property
    def tasks(self) -> list[str]:
        """The pairs of corpora, in the order in which they ran."""
        return list(grouped(self.entries, lambda entry: entry.task))

    def row(self, entry: Entry) -> str:
        """Names a row by its method, by its model if the models differ, and by any shots."""
        model = f", {entry.model}" * (len({each.model for each in self.entries}) > 1)
        return entry.method + model + entry.with_shots * any(e.shots for e in self.entries)


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> dict[Any, list[T]]:
    """Groups items by a key, keeping their order."""
    groups: dict[Any, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def compare(runs: Sequence[Run], *, mix_selections: bool) -> list[Comparison]:
    """Sorts one study's runs into comparisons. Of equal configs on equal data, the last counts."""
    unique = grouped(
        runs, lambda run: tuple(sorted(_flat(run.config | {"keys": run.keys, "data": run.data})))
    )
    runs = [same[-1] for same in unique.values()]
    entries = [
        Entry(*labelled)
        for labelled in zip(
            runs, _task_labels(runs), _labels(runs, "method"), _labels(runs, "model"), strict=True
        )
    ]
    conditions = {each.run: _conditions(each.run, mix_selections) for each in entries}
    varied: set[str] = set()
    for of_task in grouped(entries, lambda entry: entry.task).values():
        varied.update(_differing([conditions[each.run] for each in of_task]))
    varied.update(_ALWAYS_SHOWN, ["selection"])
    groups = grouped(
        entries, lambda e: tuple(i for i in conditions[e.run].items() if i[0] in varied)
    )
    return [
        Comparison(group, dict(shared), _notes(group, conditions))
        for shared, group in groups.items()
    ]


def swept(runs: Sequence[Run]) -> list[Settings]:
    """Returns each run's values of the settings that differ between runs of the same choices."""
    hidden = ("names", "data_root", "sources")
    flat = {
        run: dict(_flat({k: v for k, v in run.config.items() if k not in hidden})) for run in runs
    }
    alike = grouped(runs, lambda run: tuple(run.keys.values())).values()
    keys = {key for same in alike for key in _differing([flat[run] for run in same])}
    shown = sorted(
        key for key in keys - set(KEYS) if not key.endswith("_target_") and ".grid" not in key
    )
    return [{key: flat[run].get(key, "") for key in shown} for run in runs]


def selection_of(run: Run) -> str:
    """Returns ``blind``, or ``oracle`` with its warning."""
    return OPTIMISTIC if run.keys["selection"] == "oracle" else "blind"


def _flat(config: Any, prefix: str = "") -> Iterator[tuple[str, str]]:
    if not isinstance(config, Mapping):
        yield prefix, str(config)
        return
    for key, value in config.items():
        yield from _flat(value, f"{prefix}.{key}" if prefix else str(key))


def _differing(settings: Sequence[Settings]) -> list[str]:
    keys = dict.fromkeys(key for each in settings for key in each)
    return [key for key in keys if len({each.get(key) for each in settings}) > 1]


def _labels(runs: Sequence[Run], group: str) -> list[str]:
    """Names each run's choice in a config group, with the settings in which namesakes differ."""
    return _distinct([(run.keys[group], dict(_flat(run.config[group]))) for run in runs])


def _distinct(named: Sequence[tuple[str, Settings]]) -> list[str]:
    namesakes = grouped(named, lambda each: each[0])
    keys = {name: _differing([each[1] for each in same]) for name, same in namesakes.items()}
    return [
        " ".join([name, *(f"{key}={settings[key]}" for key in keys[name] if key in settings)])
        for name, settings in named
    ]


def _task_labels(runs: Sequence[Run]) -> list[str]:
    corpora = {(run, side): _corpus(run, side) for run in runs for side in ("source", "target")}
    sides = [key for key, config in corpora.items() if config]
    names = _distinct([(run.keys[side], dict(_flat(corpora[run, side]))) for run, side in sides])
    data = [{"data": run.data[side]} for run, side in sides]
    names = _distinct(list(zip(names, data, strict=True)))
    of_run = grouped(zip(sides, names, strict=True), lambda each: each[0][0])
    return [" → ".join(name for _, name in of_run[run]) for run in runs]


def _corpus(run: Run, side: str) -> Any:
    several = side == "source" and run.config.get("sources")
    return dict(enumerate(several)) if several else run.config[side]


def _conditions(run: Run, mix_selections: bool) -> Settings:
    """Returns the settings that are no part of a row's label or a column's."""
    labelled = (*_IN_LABELS, "names", "data_root", "selection")
    config = {key: value for key, value in run.config.items() if key not in labelled}
    settings = {key: value for key, value in sorted(_flat(config)) if not key.endswith("_target_")}
    settings = {"features": run.keys["features"]} | settings
    return settings if mix_selections else settings | {"selection": selection_of(run)}


def _notes(entries: Sequence[Entry], conditions: Mapping[Run, Settings]) -> list[str]:
    said = [(note, each) for each in entries for note in each.run.notes]
    for key in _differing([conditions[each.run] for each in entries]):
        by_value = grouped(entries, lambda entry, key=key: conditions[entry.run].get(key))  # type: ignore[misc]
        usual = max(by_value.values(), key=len)
        odd = [
            (value, each) for value, same in by_value.items() if same is not usual for each in same
        ]
        said += [(f"Run with {key}={value}.", each) for value, each in odd]
    return [
        _scope([each for _, each in same], entries) + note
        for note, same in grouped(said, lambda each: each[0]).items()
    ]


def _scope(some: Sequence[Entry], entries: Sequence[Entry]) -> str:
    """Says which runs a note is about, unless it is about all."""
    if len(some) == len(entries):
        return ""
    whole = grouped(entries, lambda entry: entry.task)
    parts = [
        task if len(same) == len(whole[task]) else f"{task} ({', '.join(e.method for e in same)})"
        for task, same in grouped(some, lambda entry: entry.task).items()
    ]
    return f"{'; '.join(parts)}: "
