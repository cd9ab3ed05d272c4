"""Manifests: tables that list recordings with their labels, ratings or features."""

import dataclasses
import os
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path, PureWindowsPath

import numpy as np
import pandas as pd

from jaxemo import audio
from jaxemo.corpora import ratings
from jaxemo.corpora.corpus import DIMENSIONS, Corpus, Recording
from jaxemo.corpora.labels import canonical, plain
from jaxemo.corpora.table import Table, key, mostly_numbers, read_table, spellings_of
from jaxemo.errors import JaxemoError

COLUMNS: dict[str, tuple[str, ...]] = {
    "file": ("filename", "filepath", "path", "audio"),
    "label": ("labels", "emotion", "class"),
    "speaker": ("speaker id", "actor"),
    "rater": ("rater id", "annotator"),
    "time": ("time (s)", "time [s]", "time (seconds)", "time s", "seconds"),
    "arousal": ("activation",),
    "valence": (),
}
OVERRUN_SECONDS = 2.0  # rating tools run on a little after the sound has ended
# Row numbers and second copies of the label would give the class away.
_ROW_NUMBERS = {"id", "name", "index", "unnamed:0", "frameindex", "frametime"}
_NEVER_FEATURES = spellings_of(COLUMNS) | _ROW_NUMBERS

Scale = tuple[float, float]


def read_manifest(
    path: Path, corpus: Corpus, *, delay: float, columns: Mapping[str, str | None]
) -> Corpus:
    """Fills a corpus with the recordings that a manifest lists.

    Faults of the audio alone raise nothing here: they matter only where audio is read, and there
    the good files can still be used. Beside faults of the table they are named at once.

    Args:
        path: The manifest. Its ``file`` column is relative to it.
        corpus: An empty corpus that gives the name, the domain and the ratings' declared scale.
        delay: The seconds by which ratings over time are moved earlier. Features stay in place.
        columns: The header of some of the known columns.
    """
    if unknown := sorted(set(columns) - set(COLUMNS)):
        raise JaxemoError(f"columns.{unknown[0]} is not one of {', '.join(COLUMNS)}.")
    named = {name: (header,) for name, header in columns.items() if header}
    table = read_table(path, COLUMNS | named, required=list(named))
    table = dataclasses.replace(
        table, cells=table.cells.drop(columns=list(set(columns) - set(named)), errors="ignore")
    )
    feature_names, features, feature_problems = _features(table)
    _check_columns(table, has_features=bool(feature_names or feature_problems))
    rows = _rows(table, corpus.scale)
    durations = _durations(table, rows) if set(DIMENSIONS) <= set(table.cells) else {}
    if "file" not in table:
        table.problems.extend(feature_problems)
    if table.problems and "file" in table and not feature_names:
        table.problems.extend(_audio_faults(rows))
    table.raise_problems()

    if "time" in table:
        rows["heard"] = ratings.earlier(rows.time.to_numpy(), delay)
    recordings = list(_recordings(table, rows, features, durations))
    if "rater" in table and "time" in table and "arousal" in table:
        averages = ratings.average_raters(_traces(rows))
        recordings = [dataclasses.replace(each, ratings=averages[each.name]) for each in recordings]
        note = f"{corpus.name}: each rater was standardised, so the ratings have no fixed scale."
        corpus = dataclasses.replace(corpus, scale=None, notes=(note,))
    return dataclasses.replace(
        corpus.with_recordings(recordings),
        scale=corpus.scale if "arousal" in table else None,
        feature_names=feature_names,
        feature_problems=tuple(f"{path}, row {row}: {cause}" for row, cause in feature_problems),
    )


def _check_columns(table: Table, *, has_features: bool) -> None:
    header = ", ".join(map(repr, table.cells.columns[:12]))
    if not any(name in table for name in COLUMNS) and mostly_numbers(table.cells.columns):
        raise JaxemoError(f"{table.path}: needs a header that names its columns, not {header}")
    needed = {"file"} if not has_features or "time" in table or "arousal" in table else set()
    if any(name in table for name in DIMENSIONS):
        needed |= set(DIMENSIONS)
    if missing := sorted(needed - set(table.cells)):
        raise JaxemoError(f"{table.path}: has no column {', '.join(missing)}; it has {header}")
    unrated = [name for name in DIMENSIONS if name in table and not any(table.cells[name])]
    if len(unrated) == 1:
        raise JaxemoError(f"{table.path}: its {unrated[0]} is blank throughout; both are needed")


def _features(table: Table) -> tuple[tuple[str, ...], np.ndarray | None, list[tuple[int, str]]]:
    """Returns the names and values of the other columns that are mostly numbers, or why not.

    One bad cell withholds all the features, so that no run quietly goes on without its column.
    """
    names = tuple(name for name in table.numeric_columns() if key(name) not in _NEVER_FEATURES)
    apart = dataclasses.replace(table, problems=[])
    values = apart.numbers(names, required=names).to_numpy()
    if apart.problems or not names:
        return (), None, sorted(apart.problems)
    return names, values, []


def _rows(table: Table, scale: Scale | None) -> pd.DataFrame:
    """Returns the known columns, tidied and checked, with each row's ``name`` and ``path``."""
    rows = ratings.stamped(table, DIMENSIONS if "arousal" in table else (), scale)
    for column in ("speaker", "rater"):
        rows[column] = table.text(column, plain)
    rows["label"] = table.text("label", canonical)
    if "file" in table:
        files = table.cells["file"]
        table.flag(files == "", "file", "is blank")
        located = {cell: _locate(cell, table.path.parent) for cell in files.unique()}
        rows["name"] = files.map({cell: name for cell, (name, _) in located.items()})
        rows["path"] = files.map({cell: path for cell, (_, path) in located.items()})
        rows = rows[files != ""]
        _flag_repeats(table, rows)
    else:
        rows["name"], rows["path"] = numbered(len(rows)), None
    if "time" in table and "rater" in table:
        table.flag(rows.rater == "", "rater", "is blank")
    return rows


def numbered(count: int) -> list[str]:
    """Returns names for rows that have none, which sort in the rows' order."""
    return [f"{number:0{len(str(count))}}" for number in range(1, count + 1)]


def _locate(cell: str, folder: Path) -> tuple[str, Path]:
    """Returns the name and the path of a file, as written on any system."""
    written = PureWindowsPath(cell)
    endings = [written.as_posix()]
    if written.drive:  # from another machine: the longest end of it that lies beside the manifest
        endings += ["/".join(written.parts[n:]) for n in range(1, len(written.parts))]
    endings.append(endings[0].removeprefix("'"))  # with which jaxemo's tables guard text
    # macOS stores accents decomposed, and spreadsheets composed.
    choices = [
        folder / each
        for end in endings
        for each in (end, unicodedata.normalize("NFC", end), unicodedata.normalize("NFD", end))
    ]
    path = next(filter(os.path.isfile, choices), choices[0])
    name = os.path.relpath(path, folder) if path.drive == folder.drive else str(path)
    return unicodedata.normalize("NFC", Path(name).as_posix()), path


def _flag_repeats(table: Table, rows: pd.DataFrame) -> None:
    """Records rows that repeat an earlier one, or give its file to another speaker."""
    timed = "time" in table
    rows = rows.assign(row=rows.index).dropna(subset=["time"] if timed else [])
    first = rows.groupby(["name", "time", "rater"] if timed else "name").row.transform("first")
    hint = "" if timed or "arousal" not in table else " (ratings over time need a column `time`)"
    for row, earlier in first[first != rows.row].items():
        table.problems.append((row, f"repeats row {earlier}, for {rows.name[row]}{hint}"))
    if timed and "speaker" in table:
        named = rows[rows.speaker != ""].drop_duplicates(["name", "speaker"])
        table.flag(named.duplicated("name"), "speaker", "is not the speaker of this file above")


def _durations(table: Table, rows: pd.DataFrame) -> dict[str, float]:
    """Returns the length of each readable file, and records ratings that run well past it."""
    durations = {}
    for name, path in rows.drop_duplicates("name")[["name", "path"]].itertuples(index=False):
        try:
            durations[name] = audio.duration(path)
        except JaxemoError:
            continue
    if "time" in table:
        ends = rows.name.map(durations).astype(float)
        late = rows[rows.time > ends + OVERRUN_SECONDS].sort_values("time")
        for row, name in late.drop_duplicates("name", keep="last").name.items():
            cause = f"is past the end of {name}, which lasts {durations[name]:.1f} s"
            table.problems.append((row, f"time {rows.time[row]:g} {cause}"))
    return durations


def _audio_faults(rows: pd.DataFrame) -> Iterator[tuple[int, str]]:
    for row, path in rows.drop_duplicates("name").path.items():
        if fault := audio.fault(path):
            yield row, fault


def _recordings(
    table: Table, rows: pd.DataFrame, features: np.ndarray | None, durations: dict[str, float]
) -> Iterator[Recording]:
    paths, speakers, labels = (rows[column].to_numpy() for column in ("path", "speaker", "label"))
    times = rows.time.to_numpy() if "time" in table else None
    heard = rows.heard.to_numpy() if "time" in table else None
    rated = rows[list(DIMENSIONS)].to_numpy() if "arousal" in table else None
    for name, at in rows.groupby("name").indices.items():
        curves = values = None
        if rated is not None and heard is not None:
            curves = ratings.both_per_second(heard[at], rated[at])
        elif rated is not None:
            curves = ratings.constant(rated[at[0]], durations.get(name, 1.0))
        if features is not None:
            values = features[at[0]] if times is None else _filled(times[at], features[at])
            values = values.astype(np.float32)
        yield Recording(name, paths[at[0]], _sole(speakers[at]), _sole(labels[at]), curves, values)


def _sole(cells: np.ndarray) -> str | None:
    distinct = set(cells) - {""}
    return distinct.pop() if len(distinct) == 1 else None


def _filled(times: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Returns features at 1 Hz. A second without a row takes the one before it, or the first."""
    times, first = np.unique(times, return_index=True)  # raters repeat a moment's features
    rows = ratings.per_second(times, features[first])
    stamped = ~np.isnan(rows[:, 0])
    return rows[stamped][np.maximum(stamped.cumsum() - 1, 0)]


def _traces(rows: pd.DataFrame) -> Iterator[ratings.Trace]:
    times = rows.heard.to_numpy()
    values = {dimension: rows[dimension].to_numpy() for dimension in DIMENSIONS}
    for (name, rater), at in rows.groupby(["name", "rater"]).indices.items():
        for dimension in DIMENSIONS:
            yield ratings.Trace(name, rater, dimension, times[at], values[dimension][at])
