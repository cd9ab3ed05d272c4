"""From a table's starts and ends, in the units that they have, to seconds."""

import dataclasses
import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from jaxemo import audio
from jaxemo.corpora.corpus import listed
from jaxemo.corpora.tables.locating import Located
from jaxemo.corpora.tables.table import Table, key
from jaxemo.errors import JaxemoError

ROLES = ("start", "end", "duration")

# The unit that the end of a header's key states. The first that fits counts.
_UNITS = {
    "seconds": r"ssms(ec)?",
    "ms": r"ms|msecs?|millis|milliseconds?",
    "samples": r"samples?",
    "frames": r"frames?",
    "minutes": r"(?<![tx])mins?|minutes?",
    "pal": r"pal",
    "ntsc": r"ntsc",
}
_PER_SECOND = {"seconds": 1, "ms": 1000, "minutes": 1 / 60}
COUNTED = ("samples", "frames", "ntsc")
_PAL = re.compile(r"^(\d+:\d\d:\d\d):([01]\d|2[0-4])$")  # with 25 frames a second
_RATES = (1000, 8000, 11025, 16000, 22050, 24000, 32000, 44100, 48000, 88200, 96000)


def read_times(table: Table, roles: Mapping[str, str], located: Located) -> tuple[list, list]:
    """Returns each row's start and its end or None, in seconds, and records their problems.

    Args:
        table: Has a column for each role. Beside an end, a duration only tells the unit.
        roles: The headers as written, which may state a unit.
        located: Where the files are, whose sample rates may be needed.
    """
    last = "end" if "end" in table else "duration"
    times = pd.DataFrame(np.nan, table.cells.index, ROLES)
    for role in filter(table.__contains__, ROLES):
        own = table if role in ("start", last) else dataclasses.replace(table, problems=[])
        times[role] = in_units(own, role, roles[role])
    headers = {role: roles[role] for role in ("start", last) if role in table}
    if headers:
        paths = table.cells["file"].map({cell: path for cell, (_, path) in located.items()})
        times = _in_seconds(times, headers, roles.get("duration"), paths, table.path)
    start = times.start.fillna(0).round(6) + 0.0  # the sum turns -0 into 0
    end = (times.end if last == "end" else start + times.duration).round(6)

    longest = audio.MAX_HOURS * 3600
    outside = f"is not seconds between 0 and {audio.MAX_HOURS} hours"
    if "start" in table:
        table.flag((start < 0) | (start > longest), "start", outside)
        lost = (table.text("start") == "") | (table.cells.start.str.casefold() == "nat")
        lost &= (last == "end") | (table.cells.start != "")  # NeMo leaves out an offset of 0
        table.flag(lost & end.notna(), "start", "is blank, but the segment has an end")
    if last in table:
        table.flag(end > longest, last, outside)
        table.flag(end <= start, last, "does not end the segment after its start")
    return start.tolist(), end.astype(object).where(end.notna(), None).tolist()


def unit_of(header: str) -> str | None:
    """Returns the unit that a header states, if it states one.

    >>> unit_of("Begin Time - msec"), unit_of("Begin Time - ss.msec"), unit_of("tmin")
    ('ms', 'seconds', None)
    """
    fitting = (unit for unit, ending in _UNITS.items() if re.search(f"({ending})$", key(header)))
    return next(fitting, None)


def in_units(table: Table, column: str, header: str) -> pd.Series:
    """Returns seconds if the header's unit has a fixed length, and otherwise the bare numbers."""
    if (unit := unit_of(header)) == "pal":
        cells = table.cells[column].map(
            lambda cell: _PAL.sub(lambda match: f"{match[1]}.{4 * int(match[2]):02}", cell)
        )
        table = dataclasses.replace(table, cells=cells.to_frame())
    return table.seconds(column, _PER_SECOND.get(unit or "", 1))


def _in_seconds(
    times: pd.DataFrame,
    headers: Mapping[str, str],
    duration: str | None,
    paths: pd.Series,
    table: Path,
) -> pd.DataFrame:
    """Converts times that count samples, or refuses in one message times that are not seconds."""
    counted = [role for role, h in headers.items() if unit_of(h) in COUNTED]
    bare = [role for role, header in headers.items() if role != "duration" and not unit_of(header)]
    in_seconds = duration is not None and unit_of(duration) not in COUNTED
    durations = times.duration if in_seconds else pd.Series(np.nan, times.index)
    if not counted and not (bare and _are_counts(times[bare], durations, paths)):
        return times
    roles = counted or bare
    are_samples = all(unit_of(headers[role]) == "samples" for role in roles)
    rates = {
        path: _rate(path, times.loc[at].assign(duration=durations[at]), are_samples)
        for path, at in times.groupby(paths, sort=False).groups.items()
    }
    known = [rate for rate in rates.values() if rate]
    if not known or any(not rate and not audio.fault(path) for path, rate in rates.items()):
        raise JaxemoError(
            f"{table}: its times in {listed(headers[role] for role in roles)} are not seconds "
            "within the audio. If they are samples or milliseconds, name the columns start_sample "
            "and end_sample, which needs the audio, or start_ms and end_ms. Convert frames to "
            "seconds. To use whole files, set columns.start=null."
        )
    # A file that cannot be read is named where its audio is needed.
    per_second = paths.map({path: rate or known[0] for path, rate in rates.items()})
    return times.assign(**{role: times[role] / per_second for role in roles})


def _are_counts(times: pd.DataFrame, durations: pd.Series, paths: pd.Series) -> bool:
    """Says whether times are whole numbers, and in most rows far too large for seconds."""
    if (times.fillna(0) % 1 != 0).any(axis=None):
        return False
    if {"start", "end"} <= {*times} and (times.end - times.start > 100 * durations).mean() > 0.5:
        return True
    largest = times.max(axis=1).dropna()
    if not largest.median() > 100:  # which spares most tables a look at their audio
        return False
    extents = audio.inspect(paths[largest.index].unique())
    lengths = {at.path: e.duration for at, e in extents.items() if isinstance(e, audio.Extent)}
    limits = (20 * paths[largest.index].map(lengths)).fillna(audio.MAX_HOURS * 3600)
    return bool((largest > limits).mean() > 0.5)


def _rate(path: Path, rows: pd.DataFrame, are_samples: bool) -> float | None:
    """Returns how many of one file's counts make a second, if its durations or headers say so."""
    extent = audio.inspect([path])[audio.Segment(path)]
    own = [extent] if isinstance(extent, audio.Extent) else []
    rated = rows.assign(span=rows.end - rows.start).dropna(subset=["span", "duration"])
    for rate in (*(each.rate for each in own), *_RATES) if len(rated) else ():
        # A duration may be rounded to a tenth of a second.
        errors = abs(rated.span / rate - rated.duration)
        if (errors <= np.minimum(0.051, rated.duration / 25)).mean() > 0.5:
            return rate
    for each in own:
        # SpeechBrain's chunks may have the duration of their whole file, and outlast it as ms.
        is_chunked = len(rated) and (abs(rated.duration - each.duration) < 0.1).all()
        if are_samples or (is_chunked and rows.end.max() > 1100 * each.duration):
            return each.rate
    return None
