"""Work on many recordings, in which a bad one costs only its own rows."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxemo import audio
from jaxemo.errors import JaxemoError
from jaxemo.features.cache import Recipe, extract_each
from jaxemo.progress import say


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


def gather(places: Iterable[str | Path]) -> tuple[list[Path], list[str]]:
    """Returns each named file and the audio under each named folder, once, and any problems."""
    paths, problems = [], []
    for place in map(Path, places):
        paths += (found := audio.find_audio(place) if place.is_dir() else [place])
        for note in audio.passed_over(place) if place.is_dir() else ():
            say(note)
        if not found:
            problems.append(f"{place}: holds no audio")
    return list(dict.fromkeys(paths)), problems


def extract_good(paths: list[Path], recipe: Recipe) -> tuple[dict[Path, np.ndarray], list[str]]:
    """Returns the features of the files that have them, and the problems of the others."""
    results = dict(zip(paths, extract_each(paths, recipe), strict=True))
    good = {path: each for path, each in results.items() if isinstance(each, np.ndarray)}
    return good, [str(each) for each in results.values() if isinstance(each, JaxemoError)]


def stack(tables: Mapping[Path, pd.DataFrame]) -> pd.DataFrame:
    """Joins the rows of each file into one table, behind a ``file`` column."""
    if not tables:
        return pd.DataFrame(columns=["file"])
    names = np.repeat([str(path) for path in tables], [len(each) for each in tables.values()])
    rows = pd.concat(tables.values(), ignore_index=True)
    return pd.concat([pd.Series(names, name="file"), rows], axis=1)
