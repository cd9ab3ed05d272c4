"""Manifests: tables that list recordings with their labels, ratings or features."""

import dataclasses
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxemo import audio
from jaxemo.corpora import ratings
from jaxemo.corpora.corpus import DIMENSIONS, Corpus, Recording, how_to_name, listed, numbered
from jaxemo.corpora.labels import plain, spell_alike
from jaxemo.corpora.patterns import Pattern
from jaxemo.corpora.tables import leaks, predicted, segments
from jaxemo.corpora.tables.columns import RATINGS, USUAL, Columns, describe, is_reserved
from jaxemo.corpora.tables.locating import Located, check_found, find_files, locate
from jaxemo.corpora.tables.rated import bounded, stamps
from jaxemo.corpora.tables.table import Table, key, mostly_numbers, read_cells
from jaxemo.errors import JaxemoError
from jaxemo.output.spreadsheet import unguarded

Scale = tuple[float, float]


class _Features(NamedTuple):
    names: tuple[str, ...] = ()
    values: np.ndarray | None = None  # (rows, features)
    bad_cells: Sequence[tuple[int, str]] = ()
    problems: Sequence[str] = ()


def read_manifest(
    path: Path, corpus: Corpus, columns: Columns, pattern: Pattern | None, *, delay: float
) -> Corpus:
    """Fills a corpus with the recordings that a manifest lists.

    Faults of the audio alone raise nothing here: they matter only where audio is read, and there
    the good files can still be used. Beside faults of the table they are named at once.

    Args:
        path: The manifest. Its ``file`` column is relative to it.
        corpus: An empty corpus that gives the name, the domain and the ratings' declared scale.
        columns: What the user said about its columns.
        pattern: Where the ``file`` column holds speakers or labels, if it does.
        delay: The seconds by which ratings over time are moved earlier. Features stay in place.
    """
    whole = read_cells(path, columns.known)
    headers, roles = tuple(whole.cells), _roles(whole, columns, pattern)
    of_model, withheld = predicted.model_columns(whole, roles), list[str]()
    if is_predicted := of_model is not None:
        roles, withheld = predicted.settle_roles(whole, roles, columns)
        if "label" in roles:
            whole, corpus = _with_speech(whole, roles["label"], of_model or [], corpus)
    located = find_files(whole.select(roles), search=not is_predicted) if "file" in roles else {}
    is_unnamed = "channel" in roles and "channel" not in columns.given
    if is_unnamed and not segments.names_a_channel(whole, roles, located):
        del roles["channel"]
    table, taken = whole.select(roles), {*roles.values(), *(of_model or ())}
    others = whole.select({h: h for h in headers if h not in taken and not is_reserved(h)})
    rows, rating_problems = _rows(table, roles, located, corpus.scale, pattern)
    features = _features(others, rows)
    if "file" not in table and not (features.names or features.bad_cells or table.problems):
        _check_other_use(whole, features)
    if "file" not in table:
        table.problems.extend(features.bad_cells)
    elif not features.names:
        check_found(located, path, is_predicted=is_predicted)
    if table.problems or not rows.label.any():  # classes are of use without their ratings
        table.problems.extend(rating_problems)
    if table.problems and "file" in table and not features.names:
        table.problems.extend(segments.audio_faults(rows))
    table.raise_problems()

    places = {role: repr(header) for role, header in roles.items()}
    places |= dict.fromkeys(pattern.fields, "the pattern") if pattern else {}
    left = [header for header in headers if header not in roles.values()]
    doubted = "speaker" not in columns.given and not rows.speaker.any()
    corpus = dataclasses.replace(
        corpus,
        scale=corpus.scale if "arousal" in table and not rating_problems else None,
        feature_names=features.names,
        feature_problems=(
            *_with_rows(path, features.bad_cells),
            *(f"{path}: {cause}" for cause in features.problems),
        ),
        rating_problems=(*withheld, *_with_rows(path, rating_problems)),
        possible_speakers=_possible_speakers(others, rows, features) if doubted else (),
        headers=headers,
        reading=describe(corpus.name, places, left),
        feature_reading=describe(corpus.name, places, left, features.names),
    )
    return _filled_with(corpus, rows, features.values, delay)


def _with_speech(
    table: Table, header: str, of_model: list[str], corpus: Corpus
) -> tuple[Table, Corpus]:
    """Leaves out the rows in which ``label`` or ``adapt`` found no speech, and notes that."""
    spoken = predicted.with_speech(table, header, of_model)
    if spoken.cells.empty:
        raise JaxemoError(f"{table.path}: none of its rows has speech")
    count = len(table.cells) - len(spoken.cells)
    notes = [f"{corpus.name}: rows without speech, which are left out: {count}."] if count else []
    return spoken, corpus.with_recordings((), *notes)


def _with_rows(path: Path, problems: Sequence[tuple[int, str]]) -> tuple[str, ...]:
    return tuple(f"{path}, row {row}: {cause}" for row, cause in sorted(problems))


def _roles(table: Table, columns: Columns, pattern: Pattern | None) -> dict[str, str]:
    """Returns the header of each role that is used, or refuses a table that lacks one."""
    headers = list(table.cells)
    try:
        roles = columns.assign(headers)
    except JaxemoError as error:
        raise JaxemoError(f"{table.path}: {error}") from None
    if not roles and mostly_numbers(headers):
        raise JaxemoError(
            f"{table.path}: needs a header that names its columns, not {listed(headers)}"
        )
    if "file" not in columns.given and (found := _audio_column(table, roles)):
        roles = {"file": found} | {role: h for role, h in roles.items() if role != "file"}
    roles = segments.settle_roles(table, roles, columns)
    for field in pattern.fields if pattern else ():
        if field in columns.given:
            raise JaxemoError(f"Both the pattern and columns.{field} say what the {field} is.")
        roles.pop(field, None)
    if "time" not in roles:
        roles.pop("rater", None)
    needed = {"file"} if pattern or "time" in roles else set()
    needed |= set(DIMENSIONS) if set(DIMENSIONS) & set(roles) else set()
    if missing := sorted(needed - set(roles)):
        raise _lacks(table, missing)
    return roles


def _lacks(table: Table, roles: Sequence[str], *causes: str) -> JaxemoError:
    found = f"{table.path}: has no column {', '.join(roles)}; it has {listed(table.cells)}."
    return JaxemoError(" ".join([found, how_to_name(*roles), *causes]))


def _check_other_use(whole: Table, features: _Features) -> None:
    """Refuses a table that has neither files nor anything that could be a feature."""
    if not features.problems:
        raise _lacks(whole, ["file"])
    if len(features.problems) == 1 and features.problems[0].startswith(leaks.ONLY_IDS):
        raise _lacks(whole, ["file"], f"It has no features either, as {features.problems[0]}.")


def _audio_column(table: Table, roles: Mapping[str, str]) -> str | None:
    """Returns the column that leads to audio files, if one does and the usual one does not."""
    suffixes = tuple(audio.SUFFIXES)

    def exists(cell: str) -> bool:
        named = cell.lower().endswith(suffixes)
        return named and os.path.isfile(locate(cell, table.path.parent)[1])  # noqa: PTH113

    firsts = zip(table.cells, table.cells.to_numpy()[:20].T, strict=True)
    found = [header for header, cells in firsts if any(map(exists, cells))]
    found = [header for header in found if key(header) in USUAL["file"]] or found
    return found[0] if len(found) == 1 and found[0] not in roles.values() else None


def _rows(
    table: Table,
    roles: Mapping[str, str],
    located: Located,
    scale: Scale | None,
    pattern: Pattern | None,
) -> tuple[pd.DataFrame, list[tuple[int, str]]]:
    """Returns the roles' values with each row's recording, and the problems of the ratings."""
    apart = dataclasses.replace(table, problems=[])
    rows = bounded(apart, [each for each in RATINGS if each in table], scale)
    unrated = [each for each in DIMENSIONS if each in table and not any(table.cells[each])]
    if len(unrated) == 1:
        raise JaxemoError(f"{table.path}: its {unrated[0]} is blank throughout; both are needed")
    for column in ("speaker", "rater"):
        rows[column] = table.text(column, plain)
    rows["label"] = spell_alike(table.text("label", unguarded))
    if "time" in table:
        rows["time"] = stamps(table)
    if "rater" in table:
        table.flag(rows.rater == "", "rater", "is blank")
    if "file" not in table:
        names = numbered(len(rows))
        return rows.assign(name=names, file=names, segment=None, seconds=1.0), apart.problems

    rows = rows.join(segments.read_segments(table, roles, located, measured="arousal" in table))
    named = rows[rows.file != ""]
    if pattern:
        found = pattern.require(named.file.unique())
        table.flag(~named.file.isin(found), "file", f"does not fit the pattern {pattern.text}")
        for field in pattern.fields:
            cells = [found.get(file, {}).get(field, "") for file in rows.file]
            rows[field] = spell_alike(cells) if field == "label" else list(map(plain, cells))
    _flag_repeats(table, named)
    if "time" in table:
        segments.flag_stray_times(table, named)
    return rows, apart.problems


def _flag_repeats(table: Table, rows: pd.DataFrame) -> None:
    """Records rows that repeat an earlier one, or give its file to another speaker."""
    timed = "time" in table
    rows = rows.assign(row=rows.index).dropna(subset=["name", "time"] if timed else ["name"])
    first = rows.groupby(["name", "time", "rater"] if timed else "name").row.transform("first")
    hint = "" if timed or "arousal" not in table else " (ratings over time need a column `time`)"
    for row, earlier in first[first != rows.row].items():
        table.problems.append((row, f"repeats row {earlier}, for {rows.name[row]}{hint}"))
    if timed and "speaker" in table:
        named = rows[rows.speaker != ""].drop_duplicates(["name", "speaker"])
        table.flag(named.duplicated("name"), "speaker", "is not the speaker of this file above")


def _features(others: Table, rows: pd.DataFrame) -> _Features:
    """Returns the columns that are mostly numbers and give nothing away, or why there are none.

    One bad cell withholds all the features, so that no run quietly goes on without its column.
    """
    names = others.numeric_columns()
    apart = dataclasses.replace(others, problems=[])
    values = apart.numbers(names, required=names).to_numpy()
    targets = rows[rows.columns.intersection(["name", "label", *RATINGS])]
    kept, problems = leaks.screen(names, values, targets)
    if len(kept) < len(names):
        names, values = [names[place] for place in kept], values[:, kept]
        if apart.problems:  # those of the ids do not count
            apart.problems.clear()
            apart.numbers(names, required=names)
    if apart.problems or problems or not names:
        return _Features(bad_cells=apart.problems, problems=problems)
    return _Features(tuple(names), values)


def _possible_speakers(others: Table, rows: pd.DataFrame, features: _Features) -> tuple[str, ...]:
    candidates = {h: others.text(h, plain) for h in leaks.may_name_people(others.cells)}
    return leaks.possible_speakers(candidates, rows[["name", "file", "label"]], features.values)


def _filled_with(
    corpus: Corpus, rows: pd.DataFrame, features: np.ndarray | None, delay: float
) -> Corpus:
    if "time" in rows:
        rows["time"] = (rows.time - [each.start for each in rows.segment]).round(6)
        rows["onset"] = ratings.earlier(rows.time.to_numpy(), delay)
    recordings = list(_recordings(rows, features))
    if rows.rater.any() and "arousal" in rows:
        averages = ratings.average_raters(_traces(rows))
        recordings = [
            dataclasses.replace(each, ratings=averages[each.name], dominance=None)
            for each in recordings
        ]
        note = f"{corpus.name}: each rater was standardised, so the ratings have no fixed scale."
        corpus = dataclasses.replace(corpus, scale=None, notes=(*corpus.notes, note))
    return corpus.with_recordings(map(_cropped, recordings))


def _recordings(rows: pd.DataFrame, features: np.ndarray | None) -> Iterator[Recording]:
    column = {name: rows[name].to_numpy() for name in rows}
    rated = rows[list(DIMENSIONS)].to_numpy() if "arousal" in rows else None
    for name, at in rows.groupby("name").indices.items():
        curves = values = dominance = None
        if rated is not None and "time" in column:
            curves = ratings.both_per_second(column["onset"][at], rated[at])
        elif rated is not None:
            curves = ratings.constant(rated[at[0]], np.nan_to_num(column["seconds"][at[0]], nan=1))
        if "dominance" in column and np.isfinite(column["dominance"][at]).any():
            dominance = float(np.nanmean(column["dominance"][at]))
        if features is not None and "time" in column:
            values = _every_second(column["time"][at], features[at]).astype(np.float32)
        elif features is not None:
            values = features[at[0]].astype(np.float32)
        path, *part = column["segment"][at[0]] or [None]
        speaker, label = _sole(column["speaker"][at]), _sole(column["label"][at])
        yield Recording(name, path, speaker, label, curves, values, dominance, *part)


def _cropped(recording: Recording) -> Recording:
    """Drops the rows that run on after a segment, since they are of other sound."""
    if recording.end is None:
        return recording
    seconds = audio.whole_seconds(recording.end - recording.start)
    curves, features = (
        each if each is None or each.ndim == 1 else each[:seconds]
        for each in (recording.ratings, recording.features)
    )
    return dataclasses.replace(recording, ratings=curves, features=features)


def _sole(cells: np.ndarray) -> str | None:
    distinct = set(cells) - {""}
    return distinct.pop() if len(distinct) == 1 else None


def _every_second(times: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Returns features at 1 Hz. A second without a row takes the one before it, or the first."""
    times, first = np.unique(times, return_index=True)  # raters repeat a moment's features
    rows = ratings.per_second(times, features[first])
    stamped = ~np.isnan(rows[:, 0])
    return rows[stamped][np.maximum(stamped.cumsum() - 1, 0)]


def _traces(rows: pd.DataFrame) -> Iterator[ratings.Trace]:
    times = rows.onset.to_numpy()
    values = {dimension: rows[dimension].to_numpy() for dimension in DIMENSIONS}
    for (name, rater), at in rows.groupby(["name", "rater"]).indices.items():
        for dimension in DIMENSIONS:
            yield ratings.Trace(name, rater, dimension, times[at], values[dimension][at])
