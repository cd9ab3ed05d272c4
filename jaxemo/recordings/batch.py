"""Work on many recordings, in which a bad one costs only its own rows."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd

from jaxemo import audio
from jaxemo.errors import JaxemoError
from jaxemo.features.cache import Recipe, extract_each
from jaxemo.output.paths import as_text, location
from jaxemo.progress import say

S = TypeVar("S", Path, audio.Segment)


class Batch(NamedTuple):
    """The result for many recordings.

    Attributes:
        table: The rows of the good ones, with ``file`` as the first column.
        problems: What is wrong with each of the others.
        notes: What a reader of the table must know.
    """

    table: pd.DataFrame
    problems: tuple[str, ...]
    notes: tuple[str, ...] = ()


class Files(NamedTuple):
    """The recordings that were asked for, and what is wrong with the places that gave none."""

    paths: list[Path]
    problems: list[str]

    @property
    def named(self) -> dict[str, Path]:
        """Each path by its ``file`` in a table."""
        return {as_text(each): each for each in self.paths}

    def sources(self, track: int | None) -> list[audio.Segment]:
        """Returns one sound track of each file. None is the one that a player would pick."""
        check_track(track)
        return [audio.Segment(each, track=track) for each in self.paths]


Place = str | os.PathLike[str]
Places = Place | Iterable[Place] | Files


def gather(places: Places) -> Files:
    """Returns each named file and the audio under each named folder, once."""
    if isinstance(places, Files):
        return places
    places = [places] if isinstance(places, str | os.PathLike) else list(places)
    if "" in places:  # which `Path` takes for the whole working directory
        raise JaxemoError("The path of a recording is empty")
    paths, problems = [], []
    for place in map(Path, places):
        paths += (found := audio.find_audio(place) if place.is_dir() else [place])
        for note in audio.passed_over(place) if place.is_dir() else ():
            say(note)
        if not found:
            problems.append(f"{place}: holds no audio")
    firsts: dict[Path, Path] = {}
    for path in paths:
        firsts.setdefault(location(path), path)
    return Files(list(firsts.values()), problems)


def check_track(track: int | None) -> None:
    """Refuses what cannot be the number of a sound track."""
    if track is not None and not (isinstance(track, int | np.integer) and track >= 0):
        raise JaxemoError(f"The track must be a whole number from 0, not {track!r}")


def extract_good(
    sources: Sequence[S], recipe: Recipe
) -> tuple[dict[S, np.ndarray], list[str], list[str]]:
    """Returns `extract_each`'s features, the problems of those that have none, and any notes."""
    notes: list[str] = []
    found = extract_each(sources, recipe, on_note=notes.append)
    results = dict(zip(sources, found, strict=True))
    good = {source: each for source, each in results.items() if isinstance(each, np.ndarray)}
    problems = (str(each) for each in results.values() if isinstance(each, JaxemoError))
    return good, list(dict.fromkeys(problems)), notes


def stack(tables: Mapping[audio.Segment, pd.DataFrame]) -> pd.DataFrame:
    """Joins the rows of each source into one table, behind ``file`` and any ``track``."""
    if not tables:
        return pd.DataFrame(columns=["file"])
    sources = pd.DataFrame({"file": [as_text(each.path) for each in tables]})
    sources = with_tracks(sources, [each.track for each in tables])
    repeated = sources.loc[sources.index.repeat([len(each) for each in tables.values()])]
    rows = pd.concat(tables.values(), ignore_index=True)
    return pd.concat([repeated.reset_index(drop=True), rows], axis=1)


def with_tracks(table: pd.DataFrame, tracks: Sequence[int | None]) -> pd.DataFrame:
    """Adds each row's ``track`` after ``file``, if any row's was chosen."""
    if all(each is None for each in tracks):
        return table
    return table.assign(track=pd.array(tracks, "Int64"))[["file", "track", *table.columns[1:]]]
