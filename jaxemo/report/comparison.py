"""Which runs share a table, what to call its rows and columns, and which row is the baseline.

A column is a pair of corpora. A row is a value of each key that the sweeps recorded. Separate runs
that would share a cell are told apart by the first setting in which they differ.
Any other difference between runs is in a label or a note.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import pandas as pd

from jaxemo.report.blocks import OPTIMISTIC, Row
from jaxemo.studies.folder import KEYS, Run

T = TypeVar("T")
Settings = dict[str, str]

_GROUPS = ("features", "method", "model")
# A row has one value of each of these in all its columns. They are in the order of the labels.
_CHOICES = (*_GROUPS, "normalise", "shots", "trials")
# The other keys of a config name the corpora or the section, or only pass a value on to these.
SETTINGS = (*_CHOICES, "study", "join", "seed", "bandwidth", "label_map")


class Entry(NamedTuple):
    """A run in a table.

    Attributes:
        run: The run.
        task: The name of its pair of corpora.
        settings: Its settings as text, by their dotted keys.
        control: Whether it stands for the run's trials without transfer, and not for the run.
    """

    run: Run
    task: str
    settings: Settings
    control: bool = False

    @property
    def transfers(self) -> bool:
        """Whether it has a method."""
        return self.settings["method"] != "none"

    def values(self, keys: Iterable[str]) -> Row:
        """Returns some of its settings, with a blank for any that it lacks."""
        return tuple(self.settings.get(key, "") for key in keys)


class Comparison(NamedTuple):
    """Runs of one study, way to split, and selection.

    Attributes:
        entries: In the order of their rows. No two have the same row and task.
        swept: The settings that tell the rows apart.
        keys: Those that label the rows, which include what a method brings with it.
        baseline: The row against which all others are tested.
        notes: The runs' own, and any difference between them that is in no label.
    """

    entries: list[Entry]
    swept: list[str]
    keys: list[str]
    baseline: Row
    notes: list[str]

    @property
    def run(self) -> Run:
        """Any of the runs, for what they all share."""
        return self.entries[0].run

    @property
    def tasks(self) -> list[str]:
        """The pairs of corpora, in the order in which they ran."""
        return list(grouped(self.entries, lambda entry: entry.task))

    def row(self, entry: Entry) -> Row:
        """Returns the labels of an entry's row."""
        return entry.values(self.keys)

    def name(self, row: Row, keys: Iterable[str] | None = None) -> str:
        """Names a row in a sentence or a legend, by default with the fewest of its labels."""
        labels = dict(zip(self.keys, row, strict=True))
        shown = (self.swept or self.keys) if keys is None else keys
        name = " + ".join(_term(key, labels[key]) for key in shown if labels[key])
        return name or "the defaults" * (keys is None)

    def parts(self, entry: Entry, table: pd.DataFrame) -> dict[str, pd.DataFrame]:
        """Divides a table of an entry among the columns: its task, or each corpus left out."""
        if not leaves_out(entry.run):
            return {entry.task: table}
        whose = f"{entry.task}: " * (len(self.tasks) > 1)
        return {f"{whose}others → {fold}": part for fold, part in table.groupby("fold")}


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> dict[Any, list[T]]:
    """Groups items by a key, keeping their order."""
    groups: dict[Any, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def compare(runs: Sequence[Run]) -> Comparison:
    """Arranges runs as rows and columns. Of equal configs on equal data, the last counts."""
    every_entry = map(Entry, runs, _task_labels(runs), map(_settings, runs))
    ran = list({(e.task, frozenset(e.settings.items())): e for e in every_entry}.values())
    entries = ran + list(_controls(ran) if runs[0].task == "classes" else ())
    swept = _swept(entries)
    keys = [
        key
        for key in _differing_in_order(entries)
        if key in (*swept, *_CHOICES) or (not _internal(key) and _among_namesakes(key, ran))
    ] or ["method", "model"]
    orders = [list(dict.fromkeys(each.values([key]) for each in entries)) for key in swept]
    entries.sort(
        key=lambda each: [
            (key == "method" and each.transfers, order.index(each.values([key])))
            for key, order in zip(swept, orders, strict=True)
        ]
    )
    baseline = min(entries, key=lambda entry: _departures(entry, runs[0].sweep.baseline))
    return Comparison(entries, swept, keys, baseline.values(keys), _notes(ran, keys))


def swept_values(runs: Sequence[Run]) -> list[Settings]:
    """Returns the columns that each run's results need in a merged results.csv.

    They are the keys that were swept, and any settings that tell otherwise equal rows apart.
    """
    shown = (*SETTINGS, "source", "target")
    flat = {run: dict(_flat(_only(run.config, shown))) for run in runs}
    alike = grouped(runs, lambda run: tuple(run.keys.values())).values()
    differing = (key for same in alike for key in _differing([flat[run] for run in same]))
    keys = {key for key in differing if not _internal(key)} | _recorded(runs)
    columns = sorted(keys - {*KEYS, "fold", "trial", "metric", "value"})
    return [{key: {**run.sweep.keys, **flat[run]}.get(key, "") for key in columns} for run in runs]


def leaves_out(run: Run) -> bool:
    """Returns whether a run scores each of its corpora in turn."""
    return len(run.config.get("sources") or ()) > 1 and not run.config["target"]


def selection_of(run: Run) -> str:
    """Returns ``blind``, or ``oracle`` with its warning."""
    return OPTIMISTIC if run.keys["selection"] == "oracle" else "blind"


def _flat(config: Any, prefix: str = "") -> Iterator[tuple[str, str]]:
    """Yields a config's dotted keys and their values as text."""
    if isinstance(config, Mapping):
        for key, value in config.items():
            yield from _flat(value, f"{prefix}.{key}" if prefix else str(key))
    elif prefix.endswith("_target_") and str(config).startswith("jaxemo."):
        yield prefix, config.rpartition(".")[2]  # modules move between releases
    else:
        yield prefix, str(config)


def _only(config: Mapping[str, Any], keys: Sequence[str]) -> dict[str, Any]:
    return {key: value for key, value in config.items() if key in keys}


def _differing(settings: Sequence[Mapping[str, str]]) -> list[str]:
    keys = dict.fromkeys(key for each in settings for key in each)
    return [key for key in keys if len({each.get(key) for each in settings}) > 1]


def _recorded(runs: Iterable[Run]) -> set[str]:
    """Returns the keys that the runs' sweeps recorded, and in which their jobs here differ."""
    sweeps = grouped(runs, lambda run: run.sweep_folder).values()
    return {key for jobs in sweeps for key in _differing([run.sweep.keys for run in jobs])}


def _settings(run: Run) -> Settings:
    return dict(_flat(_only(run.config, SETTINGS))) | _only(run.keys, _CHOICES)


def _group(key: str) -> str:
    return key.partition(".")[0]


def _internal(key: str) -> bool:
    return key.endswith("_target_") or ".grid." in key


def _term(key: str, value: str) -> str:
    if key in _GROUPS:
        return "no transfer" if (key, value) == ("method", "none") else value
    return value and f"{key.rpartition('.')[2]}={value}"


def _differing_in_order(entries: Sequence[Entry]) -> list[str]:
    """Puts each choice before its own settings, and those before all the rest."""

    def place(key: str) -> tuple[bool, int, bool]:
        return _internal(key), (*_CHOICES, _group(key)).index(_group(key)), "." in key

    return sorted(_differing([each.settings for each in entries]), key=place)


def _tells_apart(key: str, groups: Mapping[Any, Sequence[Entry]]) -> bool:
    """Returns whether a setting differs within a group. A control may lack it, and fits any."""
    known = ([e for e in same if key in e.settings or not e.control] for same in groups.values())
    return any(len({entry.values([key]) for entry in same}) > 1 for same in known)


def _among_namesakes(key: str, entries: Sequence[Entry]) -> bool:
    """Returns whether a setting differs between runs of one method, model or feature set."""
    choice = _group(key)
    return choice in _GROUPS and _tells_apart(key, grouped(entries, lambda e: e.settings[choice]))


def _swept(entries: Sequence[Entry]) -> list[str]:
    """Returns the recorded keys, and each further setting that is needed to tell entries apart."""
    differing, swept = _differing_in_order(entries), _recorded(entry.run for entry in entries)
    for key in differing:
        by_task = _group(key) not in _CHOICES  # any other setting may be a task's own
        alike = grouped(entries, lambda e, by=by_task: (e.values(swept), by and e.task))  # type: ignore[misc]
        if _tells_apart(key, alike):
            swept.add(key)
    return [key for key in differing if key in swept]


def _unusually_scaled(entry: Entry) -> bool:
    return entry.settings["normalise"] != entry.run.sweep.baseline["normalise"]


def _departures(entry: Entry, baseline: Mapping[str, str]) -> list[bool]:
    """Lists the ways in which an entry may differ from the baseline, the weightiest first."""
    brought_model = entry.control and entry.settings["model"] != "svm"
    others = (key for key in baseline if key not in ("method", "normalise"))
    swept = (entry.run.sweep.keys.get(key, baseline[key]) != baseline[key] for key in others)
    return [entry.transfers, _unusually_scaled(entry), brought_model, *swept]


def _controls(entries: Sequence[Entry]) -> Iterator[Entry]:
    """Yields a row without transfer for each model, among rows that differ in their method alone.

    A method may bring a scaling under which no transfer does badly. Its own control stands only
    where there is no other.
    """
    shared = [key for key in _swept(entries) if _group(key) != "method"]
    plain = [_control(each) if each.transfers else each for each in entries]
    for same in grouped(plain, lambda entry: entry.values(shared)).values():
        usual = min(same, key=lambda each: (each.control, _unusually_scaled(each)))
        like = [each for each in same if each.settings["normalise"] == usual.settings["normalise"]]
        for of_task in grouped(like, lambda entry: (entry.task, entry.settings["model"])).values():
            if all(each.control for each in of_task):
                yield of_task[0]


def _control(entry: Entry) -> Entry:
    """Returns a run's entry without transfer. An SVM replaces a method's own classifier."""
    changed = {"method": "none"} | (
        {} if entry.run.config["model"]["_target_"] else {"model": "svm"}
    )
    kept = {key: value for key, value in entry.settings.items() if _group(key) not in changed}
    return entry._replace(settings=kept | changed, control=True)


def _distinct(named: Sequence[tuple[str, Settings]]) -> list[str]:
    """Returns each name, followed by the settings in which corpora of that name differ."""
    keys = {}
    for name, same in grouped(named, lambda each: each[0]).items():
        corpora = [settings for _, settings in same]
        # A setting that an earlier release lacked is no difference while it is left unset.
        keys[name] = [
            key
            for key in _differing(corpora)
            if {settings.get(key) for settings in corpora} not in ({None, "auto"}, {None, "None"})
        ]
    return [
        " ".join([name, *(f"{key}={settings[key]}" for key in keys[name] if key in settings)])
        for name, settings in named
    ]


def _task_labels(runs: Sequence[Run]) -> list[str]:
    corpora = {(run, side): _corpus(run, side) for run in runs for side in ("source", "target")}
    sides = [(run, side) for run, side in corpora if side == "source" or run.config["target"]]
    names = _distinct([(run.keys[side], corpora[run, side]) for run, side in sides])
    data = [{"data": run.data[side]} for run, side in sides]
    names = _distinct(list(zip(names, data, strict=True)))
    of_run = grouped(zip(sides, names, strict=True), lambda each: each[0][0])
    return [" → ".join(name for _, name in of_run[run]) for run in runs]


def _corpus(run: Run, side: str) -> Settings:
    """Returns the settings of the source or the target, apart from the name that labels it."""
    several = side == "source" and run.config.get("sources")
    config = dict(enumerate(several)) if several else run.config[side] or {}
    return {key: value for key, value in _flat(config) if key.rpartition(".")[2] != "name"}


def _notes(entries: Sequence[Entry], keys: Sequence[str]) -> list[str]:
    said = [(note, each) for each in entries for note in each.run.notes]
    differing = _differing([each.settings for each in entries])
    unlabelled = [key for key in differing if key not in keys and _group(key) not in _GROUPS]
    usual = max(grouped(entries, lambda entry: entry.values(unlabelled)).values(), key=len)[0]
    for each in entries:
        odd = [key for key in unlabelled if each.values([key]) != usual.values([key])]
        if terms := [f"{key}={each.settings[key]}" for key in odd if key in each.settings]:
            said.append((f"Run with {', '.join(terms)}.", each))
    scopes = {
        note: _scope([each for _, each in same], entries, keys)
        for note, same in grouped(said, lambda each: each[0]).items()
    }
    return [scope + note.removeprefix(scope) for note, scope in scopes.items()]


def _scope(some: Sequence[Entry], entries: Sequence[Entry], keys: Sequence[str]) -> str:
    """Says which runs a note is about, by what they alone share if there is such a thing."""
    if len(some) == len(entries):
        return ""
    labels = {each.run: [each.task, *map(_term, keys, each.values(keys))] for each in entries}
    for place in range(len(keys) + 1):
        own = dict.fromkeys(labels[each.run][place] for each in some)
        if all(own) and sum(each[place] in own for each in labels.values()) == len(some):
            return f"{'; '.join(own)}: "
    return f"{'; '.join(', '.join(filter(None, labels[each.run])) for each in some)}: "
