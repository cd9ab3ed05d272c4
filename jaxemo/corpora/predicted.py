"""The tables of ``label`` and ``adapt``, which come back as manifests once they are corrected.

Their ``file`` is a name as the command was given it, or one within its target, so it need not lead
from the table to the audio. A hidden note beside the table then does.
"""

import dataclasses
import json
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from jaxemo.corpora.labels import canonical, is_emotion
from jaxemo.corpora.segments import Located, in_a_subfolder, locate
from jaxemo.corpora.table import Table
from jaxemo.layouts import PATHS
from jaxemo.outputs import RECORD, record_of
from jaxemo.spreadsheet import unguarded

NO_SPEECH = ("silence", "music", "noise")

_FIRST = ["file", "channel", "start", "end", "label"]
_PROBABILITY = re.compile(r"[pP][_ ]")


def probabilities(table: Table, roles: Mapping[str, str]) -> list[str] | None:
    """Returns the ``p_<class>`` columns of such a table, and None for any other.

    Features may have such names too, but are not both named for classes and like probabilities.
    """
    if not {"file", "label"} <= roles.keys():
        return None
    if not (headers := list(filter(_PROBABILITY.match, table.cells))):  # they may be deleted
        return [] if list(table.cells)[: len(_FIRST)] == _FIRST and _own_note(table.path) else None
    sample = dataclasses.replace(table, cells=table.cells.head(100), problems=[])
    values, classes = sample.numbers(headers), _classes(headers)
    named = any(map(is_emotion, classes)) or table.text(roles["label"], label).isin(classes).any()
    bounded = not (values < 0).any(axis=None) and values.sum(axis=1).median() < 1.1
    return headers if named and bounded else None


def label(cell: str) -> str:
    """Returns the class that a cell names."""
    return canonical(unguarded(cell))


def with_speech(table: Table, header: str, probabilities: list[str]) -> Table:
    """Drops the rows that say there is no speech. A source may have had a class of such a name."""
    labels, classes = table.text(header, label), _classes(probabilities)
    is_class = labels.isin(classes) & (table.cells[probabilities] != "").any(axis=1)
    return dataclasses.replace(table, cells=table.cells[is_class | ~labels.isin(NO_SPEECH)])


def _classes(headers: Iterable[str]) -> set[str]:
    return {canonical(each[2:]) for each in headers}


def note_paths(paths: Mapping[str, Path], folder: Path, note: Path) -> None:
    """Notes the recordings that a manifest in a folder would not lead to, if there are any."""
    folder, astray = folder.resolve(), {}
    for file, path in paths.items():
        path = path.parent.resolve() / path.name
        if os.path.realpath(locate(file.strip(), folder)[1]) != os.path.realpath(path):
            # Relative, so that a project's folder can be moved as a whole.
            near = Path(os.path.relpath(path, folder)) if path.drive == folder.drive else path
            astray[file.strip()] = near.as_posix()
    if astray:
        note.write_text(json.dumps(astray, indent=1))


def find_files(table: Table, *, is_predicted: bool) -> Located:
    """Returns the name and the path for each cell of ``file``, and records those in doubt.

    A table under the name that jaxemo gave it goes by its own note. One that was saved under
    another may be a copy of any in its folder, or have been moved away from the current one.
    """
    folder, cells = table.path.parent, table.cells["file"]
    own = _own_note(table.path)
    others = sorted(folder.glob(f".*{RECORD}{PATHS}")) if is_predicted else []
    notes = list(filter(None, map(_read, [own] if own else others)))
    located = {cell: locate(cell, folder) for cell in cells.unique()}
    for cell, (_, beside) in located.items() if notes or is_predicted else ():
        name = unguarded(cell).strip()
        found = [folder / note[name] for note in notes if name in note]
        found = _distinct(found if own and _distinct(found) else [beside, *found])
        if not found and is_predicted:
            found = _distinct([locate(cell, Path.cwd())[1]])
        if len(found) > 1:
            cause = f"could be {found[0]} or {found[1]}: give the table its first name again"
            table.flag((cells == cell) & ~cells.duplicated(), "file", cause)
        elif found and found[0] != beside:
            located[cell] = name, found[0]
    return located if is_predicted else in_a_subfolder(located, table.path)


def _own_note(table: Path) -> Path | None:
    """Returns where a table's note would be, if jaxemo wrote it or the CSV of the same name."""
    records = (each.with_name(record_of(each)) for each in (table, table.with_suffix(".csv")))
    return next((Path(f"{each}{PATHS}") for each in records if each.exists()), None)


def _distinct(paths: Iterable[Path]) -> list[Path]:
    """Returns the first path to each file that exists."""
    files: dict[str, Path] = {}
    for path in filter(os.path.isfile, paths):
        files.setdefault(os.path.realpath(path), path)
    return list(files.values())


def _read(note: Path) -> dict[str, str]:
    try:
        return {file: str(path) for file, path in json.loads(note.read_bytes()).items()}
    except (OSError, ValueError, AttributeError):
        return {}
