"""From a manifest's ``file``, ``start``, ``end`` and ``channel`` to each row's sound."""

import os
import re
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path, PureWindowsPath

import numpy as np
import pandas as pd

from jaxemo import audio
from jaxemo.corpora.columns import Columns
from jaxemo.corpora.corpus import how_to_name, listed, printable
from jaxemo.corpora.labels import plain
from jaxemo.corpora.table import Table, key
from jaxemo.errors import JaxemoError
from jaxemo.progress import say

OVERRUN_SECONDS = 2.0  # rating tools run on a little after the sound has ended

Located = Mapping[str, tuple[str, Path]]  # for each cell of ``file``, a name and a path

_PARTS = ("start", "end", "duration", "channel")
_TRIED = 10  # of a table's files, in each place where they might lie
_BYTE = re.compile(rb"\\x([89a-f][0-9a-f])")
_SIDES = {"left": "0", "l": "0", "a": "0", "right": "1", "r": "1", "b": "1"}
_COUNTED = {
    f"{edge}{unit}" for edge in ("start", "begin") for unit in ("sample", "samples", "frame")
}


def settle_roles(table: Table, roles: Mapping[str, str], columns: Columns) -> dict[str, str]:
    """Returns the roles without those that cut no file, or refuses times that are not seconds."""
    roles = dict(roles)
    if "file" not in roles:
        columns.allow_only(set(roles) - set(_PARTS), "a table without a file column")
        return {role: header for role, header in roles.items() if role not in _PARTS}
    if "start" not in roles and "start" not in columns.given:
        if counted := [header for header in table.cells if key(header) in _COUNTED]:
            raise JaxemoError(
                f"{table.path}: its {counted[0]!r} is not seconds. Give start and end in seconds, "
                "or say columns.start=null to use whole files."
            )
        if table.path.suffix.lower() == ".jsonl" and "offset" in table:  # as NeMo writes a start
            roles["start"] = "offset"
    if "end" in roles or not ("start" in roles or "duration" in columns.given):
        roles.pop("duration", None)
    edges = {"start" if role == "start" else "end" for role in _PARTS[:3] if role in roles}
    if len(edges) == 1 and (other := ({"start", "end"} - edges).pop()) not in columns.given:
        cuts = table.cells[
            [roles[r] for r in ("file", *_PARTS[:3]) if r in roles]
        ].drop_duplicates()
        if cuts[roles["file"]].duplicated().any():
            raise JaxemoError(
                f"{table.path}: has no column {other}, so the segments of a file would overlap; it "
                f"has {listed(table.cells)}. {how_to_name(other)} If there is none, set it to null."
            )
    if "channel" in roles and "channel" not in columns.given:  # it may say phone, studio or song
        values = table.text(roles["channel"], _channel)
        if not values.str.isdecimal().any():
            del roles["channel"]
    return roles


def read_segments(
    table: Table, roles: Mapping[str, str], located: Located, *, measured: bool
) -> pd.DataFrame:
    """Returns each row's ``file``, ``segment``, ``name`` and length in ``seconds``, if known.

    A row whose segment cannot be has no name, and its problem is recorded.

    Args:
        table: Has a column for each role.
        roles: The headers as written, which may say that times are milliseconds.
        located: Where the files are.
        measured: Whether the lengths of whole files are needed.
    """
    cells = table.cells["file"]
    table.flag(cells == "", "file", "is blank")
    before = len(table.problems)
    parts = _parts(table, roles)
    wrong = {row for row, _ in table.problems[before:]} | set(cells.index[cells == ""])
    # A table of ratings over time repeats each segment in many rows.
    codes, distinct = pd.factorize(pd.Series(list(zip(cells, *parts, strict=True)), dtype=object))
    files = [located[cell][0] if cell else "" for cell, *_ in distinct]
    segments = [audio.Segment(located[cell][1], *part) for cell, *part in distinct]
    names = [file + each.part for file, each in zip(files, segments, strict=True)]
    rows = pd.DataFrame({"file": files, "name": names, "segment": segments}, dtype=object)
    rows = rows.iloc[codes].set_axis(cells.index)
    rows.loc[sorted(wrong), "name"] = None
    return rows.assign(seconds=rows.name.map(_lengths(table, rows, measured)).astype(float))


def locate(cell: str, folder: Path) -> tuple[str, Path]:
    """Returns the name and the path of a file, as written on any system."""
    written = PureWindowsPath(cell)
    endings = [written.as_posix()]
    if written.drive:  # from another machine: the longest end of it that lies beside the manifest
        endings += ["/".join(written.parts[n:]) for n in range(1, len(written.parts))]
    endings.append(endings[0].removeprefix("'"))  # with which jaxemo's tables guard text
    # macOS stores accents decomposed, and spreadsheets composed.
    forms = [
        each
        for end in endings
        for each in (end, unicodedata.normalize("NFC", end), unicodedata.normalize("NFD", end))
    ]
    # Names on disk are UTF-8 even where a batch job's locale is ASCII.
    forms = [os.fsdecode(each.encode()) for each in forms] + forms
    # A backslash may also be part of a name, or stand for a byte that `printable` could not show.
    spelled = cell.removeprefix("'").encode()
    forms += [cell, os.fsdecode(_BYTE.sub(lambda byte: bytes.fromhex(byte[1].decode()), spelled))]
    choices = [folder / each for each in dict.fromkeys(forms)]
    path = next(filter(os.path.isfile, choices), choices[0])
    name = os.path.relpath(path, folder) if path.drive == folder.drive else str(path)
    return printable(Path(name).as_posix()), path


def in_a_subfolder(located: Located, table: Path) -> Located:
    """Finds files that a corpus's table names without their folder, their suffix, or both.

    That is only if none is where the table says, and just one such reading leads to any.
    """
    folder = table.parent
    names = [name for name, _ in located.values() if not name.startswith(".")]
    if any(map(os.path.isfile, (path for _, path in located.values()))):
        return located
    readings = [
        (place, suffix)
        for place in (folder, *filter(os.path.isdir, folder.glob("[!.]*")))
        for suffix in ("", ".wav", ".flac", ".mp3")
        if any(map(os.path.isfile, (place / f"{name}{suffix}" for name in names[:_TRIED])))
    ]
    if len(readings) != 1:
        return located
    [(place, suffix)] = readings
    say(f"{table.name}: each file is taken to be {place / 'FILE'}{suffix}.")
    return {cell: (name, locate(name + suffix, place)[1]) for cell, (name, _) in located.items()}


def _parts(table: Table, roles: Mapping[str, str]) -> tuple[list, list, list]:
    """Returns each row's start, its end or None, and its channel or None."""

    def seconds(role: str) -> pd.Series:
        if role not in table:
            return pd.Series(np.nan, table.cells.index)
        return table.seconds(role, per_second=1000 if key(roles[role]).endswith("ms") else 1)

    start = seconds("start").fillna(0).round(6) + 0.0  # the sum turns -0 into 0
    last = "duration" if "duration" in table else "end"
    end = (start + seconds(last) if last == "duration" else seconds(last)).round(6)
    longest = audio.MAX_HOURS * 3600
    outside = f"is not seconds between 0 and {audio.MAX_HOURS} hours"
    if "start" in table:
        table.flag((start < 0) | (start > longest), "start", outside)
    if "start" in table and "end" in table:
        lost = (table.text("start") == "") | (table.cells.start.str.casefold() == "nat")
        table.flag(lost & end.notna(), "start", "is blank, but the segment has an end")
    if last in table:
        table.flag(end > longest, last, outside)
        table.flag(end <= start, last, "does not end the segment after its start")
    channel = table.text("channel", _channel)
    numbers = {each: int(each) for each in set(channel) if each.isdecimal() and len(each) < 4}
    if "channel" in table:
        cause = (
            "is not left, right or a number from 0: if it is no channel, say columns.channel=null"
        )
        table.flag(~channel.isin(["", *numbers]), "channel", cause)
    ends = end.astype(object).where(end.notna(), None)
    return start.tolist(), ends.tolist(), [numbers.get(each) for each in channel]


def _channel(cell: str) -> str:
    return _SIDES.get(plain(cell), plain(cell))


def _lengths(table: Table, rows: pd.DataFrame, measured: bool) -> dict[str, float]:
    """Returns the recordings' seconds, and records the segments that good files do not hold."""
    rows = rows.dropna(subset="name").drop_duplicates("name")
    wanted = [each for each in rows.segment if measured or each.part]
    found = audio.inspect([*wanted, *{each.path for each in wanted}])
    lengths = {}
    for row, name, segment in zip(rows.index, rows.name, rows.segment, strict=True):
        extent = found.get(segment)
        if isinstance(extent, audio.Extent):
            lengths[name] = extent.duration
        elif extent and isinstance(found[audio.Segment(segment.path)], audio.Extent):
            table.problems.append((row, str(extent)))
        elif segment.end is not None:
            lengths[name] = segment.end - segment.start
    return lengths


def flag_stray_times(table: Table, rows: pd.DataFrame) -> None:
    """Records, for each recording, a ``time`` before its start or well past its end."""
    rows = rows.assign(start=[each.start for each in rows.segment]).sort_values("time")
    early = rows[(rows.time < rows.start) & (rows.time >= 0)].drop_duplicates("name")
    for row, name in early.name.dropna().items():
        cause = f"is before the start of {name}: times count from the start of the file"
        table.problems.append((row, f"time {rows.time[row]:g} {cause}"))
    late = rows[rows.time > rows.start + rows.seconds + OVERRUN_SECONDS]
    for row, name in late.drop_duplicates("name", keep="last").name.items():
        cause = f"is past the end of {name}, which lasts {rows.seconds[row]:.1f} s"
        table.problems.append((row, f"time {rows.time[row]:g} {cause}"))


def audio_faults(rows: pd.DataFrame) -> Iterator[tuple[int, str]]:
    """Yields the first row of each file that cannot be read, with the cause."""
    for row, segment in rows[rows.file != ""].drop_duplicates("file").segment.items():
        if fault := audio.fault(segment.path):
            yield row, fault
