"""Which columns give a segment's start and end.

Columns with usual names are used. Others that look like times are asked about, since whole files
would otherwise be labelled in place of their segments.
"""

import dataclasses
import itertools
import re
from collections.abc import Mapping

from jaxemo.corpora.corpus import how_to_name, listed
from jaxemo.corpora.tables import formats
from jaxemo.corpora.tables.columns import USUAL, Columns
from jaxemo.corpora.tables.table import Table, key, words
from jaxemo.corpora.tables.times import COUNTED, ROLES, in_units, unit_of
from jaxemo.errors import JaxemoError

_EDGE_WORDS = {
    "start": "start starts begin beg beginning onset from offset tmin xmin st anfang beginn von "
    "inicio debut début inizio 开始 开始时间",
    "end": "end ends ending stop finish offset to until till tmax xmax et ende bis fin fine "
    "结束 结束时间",
    "duration": "duration dur length len delta",
}
_EDGES = {role: set(text.split()) for role, text in _EDGE_WORDS.items()}
# Beside any other word, as in `onset_strength`, one of those words alone does not suggest a time.
_TIME_WORDS = re.compile(
    r"time(s|stamp|code)?|ts?|tc|at|in|of|pos(ition)?|point|idx|index|seg(ment)?|utt(erance)?|turn"
    r"|clip|chunk|region|interval|span|window|event|excerpt|speech|audio|wav|file|hh|mm|ss|[mun]?s"
    r"|m?secs?|(milli)?seconds?|millis|min(ute)?s?|samples?|frames?|pal|ntsc|smpte|fps"
)
_SHORT_PAIRS = [("in", "out"), ("0", "1"), ("1", "2")]  # as in `time_in`, `t1` and `timestamp.0`
# In Raven's tables of several files, only `File Offset (s)` counts from a file's start.
_RIVAL_STARTS = {*USUAL["start"], "fileoffsets"}
_TIME = r"\d+(?:[:;]\d+)*(?:[.,]\d+)?\s?(?:m?s|sec)?"
_LIKE_A_TIME = re.compile(rf"(?:\d+ days? )?{_TIME}")
_LIKE_A_SPAN = re.compile(
    rf"(?=.*\d[.:]\d)[\[(]?{_TIME}\s*(?:-+>?|\N{{EN DASH}}|to|, )\s*{_TIME}[\])]?"
)
_SAMPLED_ROWS = 100

Unused = Mapping[tuple[str, ...], str]  # the headers that have no role, by their `words`


def settle_roles(table: Table, roles: Mapping[str, str], columns: Columns) -> dict[str, str]:
    """Returns the roles with the times that cut the files, or asks about those in doubt."""
    roles, given = dict(roles), columns.given
    sample = dataclasses.replace(table, cells=table.cells.head(_SAMPLED_ROWS), problems=[])
    if "start" not in {*roles, *given} and (header := _start_by_custom(table, roles)):
        roles["start"] = header
    if "start" not in roles and not given.get("duration"):
        roles.pop("duration", None)
    unused = {
        tuple(words(header)): header for header in table.cells if header not in roles.values()
    }
    # An end that was found by its name goes with a start that was set aside, or a named duration.
    is_set_aside = "start" in given and "start" not in roles and _look_like(sample, unused, "start")
    if "end" not in given and (is_set_aside or given.get("duration")):
        roles.pop("end", None)
    edges = {"start" if role == "start" else "end" for role in ROLES if role in roles}
    if len(edges) == 1 and (other := ({"start", "end"} - edges).pop()) not in given:
        _check_overlap(table, roles, other)
    if "start" not in given and (headers := _doubtful_start(sample, unused, roles)):
        naming = f"{how_to_name('start', 'end')} A length is columns.duration."
        raise _question(table, headers, naming, "start")
    if edges == {"start"} and not {"end", "duration"} & {*given}:
        for role in ("end", "duration"):
            if headers := _look_like(sample, unused, role):
                raise _question(table, headers, how_to_name(role), "end")
    return roles


def _start_by_custom(table: Table, roles: Mapping[str, str]) -> str | None:
    """Returns NeMo's ``offset`` in JSON, or an ``onset`` that stands beside a duration."""
    custom = ["offset"] * (formats.suffix(table.path) in formats.JSON)
    custom += ["onset"] * ("duration" in roles)
    return next((h for h in table.cells if key(h) in custom and h not in roles.values()), None)


def _check_overlap(table: Table, roles: Mapping[str, str], missing: str) -> None:
    cuts = table.cells[[roles[r] for r in ("file", *ROLES) if r in roles]].drop_duplicates()
    if cuts[roles["file"]].duplicated().any():
        raise JaxemoError(
            f"{table.path}: has no column {missing}, so the segments of a file would overlap; it "
            f"has {listed(table.cells)}. {how_to_name(missing)} If there is none, set it to null."
        )


def _doubtful_start(sample: Table, unused: Unused, roles: Mapping[str, str]) -> list[str]:
    """Returns the columns that look like times if no start is used, or two starts that differ."""
    if "start" not in roles:
        starts = _look_like(sample, unused, "start")
        ends = _look_like(sample, unused, "end") if starts else []
        return (
            list(dict.fromkeys(starts + ends))
            or _ordered_pair(sample, unused)
            or _spans(sample, unused)
            or _event_times(sample, unused, roles)
        )
    headers = [roles["start"], *(each for each in unused.values() if key(each) in _RIVAL_STARTS)]
    starts_in_seconds = {h: in_units(sample, h, h) for h in headers if unit_of(h) not in COUNTED}
    for (first, one), (second, other) in itertools.pairwise(starts_in_seconds.items()):
        if (abs(one - other) > 0.1).any():
            return [first, second]
    return []


def _question(table: Table, headers: list[str], naming: str, role: str) -> JaxemoError:
    return JaxemoError(
        f"{table.path}: {listed(headers)} could be the times of segments. {naming} "
        f"If they cut no file, set columns.{role}=null."
    )


def _mostly(pattern: re.Pattern[str], sample: Table, header: str) -> bool:
    cells = list(filter(None, sample.text(header)))
    return 2 * len(list(filter(pattern.fullmatch, cells))) > len(cells)


def _look_like(sample: Table, unused: Unused, role: str) -> list[str]:
    """Returns the headers that have a word for a role, and otherwise only words of time."""
    return [
        header
        for own, header in unused.items()
        if _EDGES[role].intersection(own)
        and all(word in _EDGES[role] or _TIME_WORDS.fullmatch(word) for word in own)
        and _mostly(_LIKE_A_TIME, sample, header)
    ]


def _ordered_pair(sample: Table, unused: Unused) -> list[str]:
    """Returns headers such as ``laugh_start`` and ``laugh_end``, if each row has them in order."""
    for own, first in unused.items():
        pairs = [(start, end) for start in _EDGES["start"] & {*own} for end in _EDGES["end"]]
        if len(own) == 2 and any(map(_TIME_WORDS.fullmatch, own)):
            is_series = (own[0], "3") in unused or {(own[0], "0"), (own[0], "2")} <= unused.keys()
            pairs += [] if is_series else _SHORT_PAIRS
        for start, end in pairs:
            second = unused.get(tuple(end if word == start else word for word in own), first)
            if second != first and (sample.seconds(first) < sample.seconds(second)).all():
                return [first, second]
    return []


def _spans(sample: Table, unused: Unused) -> list[str]:
    """Returns the headers such as ``segment`` whose cells are like ``1.5-3``."""
    timely = (h for own, h in unused.items() if all(map(_TIME_WORDS.fullmatch, own)))
    return [header for header in timely if _mostly(_LIKE_A_SPAN, sample, header)]


def _event_times(sample: Table, unused: Unused, roles: Mapping[str, str]) -> list[str]:
    """Returns a ``time`` and a length beside labels. Beside ratings, it is the rated moment."""
    moments = list(filter(None, [roles.get("time"), unused.get(("timestamp",))]))
    if not moments or "label" not in roles or "arousal" in roles:
        return []
    lengths = [*filter(None, [roles.get("end")]), *_look_like(sample, unused, "duration")]
    return [moments[0], lengths[0]] if lengths else []
