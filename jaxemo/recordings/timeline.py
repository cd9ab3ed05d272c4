"""A picture and a page for each labelled recording. A page is one file, with the sound in it."""

import base64
import itertools
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from jaxemo import layouts
from jaxemo.corpora.predicted import NO_SPEECH
from jaxemo.errors import JaxemoError, raise_together
from jaxemo.outputs import Output
from jaxemo.progress import track
from jaxemo.recordings.annotations import Annotated, publish
from jaxemo.recordings.timeline_figure import Lane, Timeline, clock, draw
from jaxemo.recordings.timeline_sound import PEAKS_PER_SECOND, sounds
from jaxemo.report.drawing import COLOURS, save

# Of COLOURS, without the green that colour-blind readers may take for the grey.
_USUAL = {"anger": "#d55e00", "happiness": "#e69f00", "neutral": "#999999", "sadness": "#0072b2"}
_NO_SPEECH = dict(zip(NO_SPEECH, ("#e4e6e9", "#d9d2e9", "#d8d0c0"), strict=True))
_LISTED = 5  # of the most certain stretches, and of the least
_PART = 3 * 2**18  # bytes of sound that are held at a time

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("jaxemo.recordings", "pages"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)
_templates.filters["clock"] = clock


@contextmanager
def claim(
    folder: Path, paths: Mapping[str, Path], *, force: bool = False
) -> Iterator[Callable[[pd.DataFrame], None]]:
    """Claims the files of ``--plot`` before the long work, and yields the function that draws them.

    That function takes ``file,channel,start,end,label``, with any ``p_<class>``, ``arousal`` and
    ``valence``. It raises after the others are written if a recording can no longer be read.

    Args:
        folder: Gets ``NAME.png`` and ``NAME.html`` for each recording, and an index for several.
        paths: The recording behind each ``file`` that the table may have.
        force: Whether to replace files that were edited, or that jaxemo did not write.
    """
    output = layouts.timelines(folder, list(paths.values()), force=force)
    with output.claim():
        yield partial(_write, output, paths)


def _write(output: Output, paths: Mapping[str, Path], table: pd.DataFrame) -> None:
    if table.empty:
        return
    stems = dict(zip(paths, layouts.stems(list(paths.values())), strict=True))
    index = layouts.INDEX if layouts.INDEX in output.names else None
    files, colours = table.groupby("file", sort=False), _colours(table)
    summaries, problems = [], []
    for file, rows in track(files, "Drawing", files.ngroups):
        with tempfile.TemporaryDirectory(dir=output.work) as scratch:
            try:
                timeline = _timeline(file, paths[file], rows, colours, Path(scratch))
            except JaxemoError as error:
                problems.append(str(error))
                continue
            save(partial(draw, timeline), [output.draft / f"{stems[file]}.png"])
            summaries.append(summary := _summary(timeline) | {"stem": stems[file]})
            page = output.draft / f"{stems[file]}.html"
            _render("timeline", page, index=index, **summary, **_contents(timeline))
    if index:
        _render("index", output.draft / index, recordings=summaries)
    drawn = table[table.file.isin([each["file"] for each in summaries])]
    publish(output, drawn, output.folder / output.names[-1])
    raise_together("These could not be drawn", problems)


def _classes(table: pd.DataFrame) -> list[str]:
    return [each.removeprefix("p_") for each in table if each.startswith("p_")]


def _colours(table: pd.DataFrame) -> dict[str, str]:
    """Returns each label's colour. The usual emotions have the same ones in every run."""
    classes = _classes(table)
    fixed = _USUAL | {label: each for label, each in _NO_SPEECH.items() if label not in classes}
    labels = list(dict.fromkeys([*classes, *table.label]))
    free = [each for each in COLOURS if each not in map(fixed.get, labels)]
    spare = itertools.chain(free, itertools.cycle(COLOURS))
    return {label: fixed.get(label) or next(spare) for label in labels}


def _timeline(
    file: str, path: Path, rows: pd.DataFrame, colours: Mapping[str, str], scratch: Path
) -> Timeline:
    recording = Annotated.of(path, rows)
    rows = rows.assign(
        end=[each.end for each in recording.intervals],
        certainty=[row.get(f"p_{row['label']}") for row in rows.to_dict("records")],
    ).astype({"certainty": float})
    tiers = recording.tiers()
    channels = {name: recording.intervals[tier[0]].channel for name, tier in tiers.items()}
    sound = sounds(path, list(dict.fromkeys(channels.values())), scratch)
    lanes = [Lane(name, rows.iloc[tier], sound[channels[name]]) for name, tier in tiers.items()]
    return Timeline(file, recording.seconds, lanes, colours)


def _summary(timeline: Timeline) -> dict[str, Any]:
    """Returns what the index shows too: how long each label lasts."""
    rows = timeline.rows
    times = (rows.end - rows.start).groupby(rows.label).sum()
    shares = [
        {"label": label, "colour": colour, "seconds": times[label], "index": index}
        for index, (label, colour) in enumerate(timeline.colours.items())
        if label in times
    ]
    count = int((rows.certainty.notna() | ~rows.label.isin(NO_SPEECH)).sum())
    return {"file": timeline.file, "seconds": timeline.seconds, "shares": shares, "count": count}


def _contents(timeline: Timeline) -> dict[str, Any]:
    """Returns the stretches in the order of their starts, and all else that the player needs."""
    rows = pd.concat(lane.rows.assign(lane=at) for at, lane in enumerate(timeline.lanes))
    rows = rows.sort_values("start", kind="stable").reset_index(drop=True)
    classes, labels = _classes(rows), list(timeline.colours)
    numbers = rows[[*(f"p_{each}" for each in classes), *timeline.dimensions]].astype(float)
    values = numbers.round(3).astype(object).where(numbers.notna(), None).to_numpy().tolist()
    stretches = [
        {"start": start, "end": end, "lane": lane, "label": labels.index(label)}
        | {"p": row[: len(classes)], "values": row[len(classes) :]}
        for start, end, lane, label, row in zip(
            rows.start, rows.end, rows.lane, rows.label, values, strict=True
        )
    ]
    ranked = rows.certainty.dropna().sort_values(ascending=False, kind="stable").index.tolist()
    half = (len(ranked) + 1) // 2
    files = list(dict.fromkeys(lane.sound.mp3 for lane in timeline.lanes))
    lanes = [
        {"name": name, "sound": files.index(mp3), "peaks": base64.b64encode(peaks.data).decode()}
        for name, _, (mp3, peaks) in timeline.lanes
    ]
    data = {
        "seconds": timeline.seconds,
        "labels": labels,
        "colours": list(timeline.colours.values()),
        "dimensions": timeline.dimensions,
        "reach": timeline.reach,
        "peaksPerSecond": PEAKS_PER_SECOND,
        "lanes": lanes,
        "stretches": stretches,
    }
    lists = {
        "Most certain": ranked[:half][:_LISTED],
        "Least certain": ranked[half:][::-1][:_LISTED],
    }
    return {"data": data, "lists": lists, "sounds": map(_parts, files)}


def _parts(path: Path) -> Iterator[str]:
    with path.open("rb") as file:
        while part := file.read(_PART):
            yield base64.b64encode(part).decode()


def _render(template: str, path: Path, **context: Any) -> None:
    stream = _templates.get_template(f"{template}.html.jinja").stream(**context)
    stream.dump(str(path), "utf-8", "backslashreplace")
