"""DEAM: music rated for arousal and valence twice a second, from its 15th second on.

Aljanaki, Yang and Soleymani, PLoS ONE 12(3), 2017. CC BY-NC.
"""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from jaxemo.corpora import ratings
from jaxemo.corpora.corpus import DIMENSIONS, Corpus
from jaxemo.corpora.layout import Layout
from jaxemo.corpora.table import Table, read_table

_AVERAGED = "annotations averaged per song/dynamic*/{}.csv"
_PER_RATER = "annotations per each rater/dynamic*/{}/*.csv"
_COLUMNS = {"song_id": (), "WorkerId": (), "sample_15000ms": ()}
_POOLED = "deam: raters without an id were standardised together, as if they were one."


def load(root: str | Path, *, per_rater: bool = False) -> Corpus:
    """Returns the songs in ``root/deam`` that have both audio and ratings.

    Args:
        root: The data root.
        per_rater: Whether to standardise and average the raters' own traces, in place of taking
            the published averages. The result then has no fixed scale.
    """
    layout = Layout.under(root, "deam", "Run `jaxemo download deam`.")
    if not per_rater:
        return layout.rated(Corpus("deam", "music", (), (-1.0, 1.0)), _averages(layout))
    traces = [trace for dimension in DIMENSIONS for trace in _traces(layout, dimension)]
    notes = () if all(trace.rater for trace in traces) else (_POOLED,)
    corpus = Corpus("deam", "music", (), notes=notes)
    return layout.rated(corpus, ratings.average_raters(traces))


def _averages(layout: Layout) -> dict[str, np.ndarray]:
    arousal, valence = (_published(layout.files(_AVERAGED.format(each))[0]) for each in DIMENSIONS)
    return {
        song: ratings.paired([arousal[song], valence[song]]) for song in arousal if song in valence
    }


def _published(path: Path) -> dict[str, np.ndarray]:
    table = read_table(path, _COLUMNS, required=["song_id", "sample_15000ms"])
    table.flag(table.cells.song_id.duplicated(), "song_id", "repeats an earlier row")
    times, values = _samples(table)
    return dict(zip(table.cells.song_id, ratings.per_second(times, values.T).T, strict=True))


def _traces(layout: Layout, dimension: str) -> Iterator[ratings.Trace]:
    paths = {path.stem: path for path in layout.files(_PER_RATER.format(dimension))}
    for song, path in paths.items():
        table = read_table(path, _COLUMNS, required=["sample_15000ms"])
        times, values = _samples(table)
        for rater, row in zip(table.text("WorkerId"), values, strict=True):
            yield ratings.Trace(song, rater, dimension, times, row)


def _samples(table: Table) -> tuple[np.ndarray, np.ndarray]:
    """Returns the seconds that the header names, and (rows, stamps) of ratings."""
    matches = (re.fullmatch(r"sample_(\d+)ms", name, re.IGNORECASE) for name in table.cells)
    times = {match[0]: int(match[1]) / 1000 for match in matches if match}
    values = table.numbers(list(times))
    table.raise_problems()
    return np.array(list(times.values())), values.to_numpy()
