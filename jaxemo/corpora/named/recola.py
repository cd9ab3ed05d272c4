"""RECOLA: spontaneous French speech, with the traces of six raters at 25 Hz.

The raters' own traces are read, and never a ``gold_standard`` folder.
"""

import dataclasses
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from jaxemo.corpora import ratings
from jaxemo.corpora.corpus import DIMENSIONS, Corpus
from jaxemo.corpora.labels import select_speakers
from jaxemo.corpora.named.layout import Layout
from jaxemo.corpora.tables.rows import stamps
from jaxemo.corpora.tables.table import key, read_table
from jaxemo.errors import JaxemoError

_ADVICE = "Its authors give it out under a signed agreement."
# The first release, and that of the AVEC challenges. They hold the same people, so one is read.
_RELEASES = ("{}/P*.csv", "ratings_individual/{}/*.csv")


def load(
    root: str | Path, *, delay: float = 0.0, speakers: Sequence[str | int] | None = None
) -> Corpus:
    """Returns the recordings in ``root/recola``, with their raters standardised and averaged.

    Args:
        root: The data root.
        delay: The raters' reaction time: the seconds by which the ratings are moved earlier.
        speakers: The speakers to keep. By default all.
    """
    layout = Layout.under(root, "recola", _ADVICE, "*gold_standard*")
    traces = [trace for dimension in DIMENSIONS for trace in _traces(layout, dimension, delay)]
    corpus = layout.rated(
        Corpus("recola", "speech", (), cast="recola"), ratings.average_raters(traces)
    )
    named = (dataclasses.replace(each, speaker=Path(each.name).stem) for each in corpus.recordings)
    return select_speakers(corpus.with_recordings(named), speakers)


def _traces(layout: Layout, dimension: str, delay: float) -> Iterator[ratings.Trace]:
    found = next(filter(None, (layout.find(each.format(dimension)) for each in _RELEASES)), None)
    if not found:
        raise layout.missing(" or ".join(_RELEASES).format(dimension, dimension))
    for speaker, path in {path.stem: path for path in found}.items():
        table = read_table(path, {"time": ()}, required=["time"])
        raters = [name for name in table.cells if re.fullmatch(r"f[fm]\d+", key(name))]
        if not raters:
            raise JaxemoError(f"{path}: has no rater's column, such as FM1 or FF1")
        rows = table.numbers(raters).assign(time=stamps(table))
        table.flag(rows.time.duplicated(), "time", "repeats an earlier row")
        table.raise_problems()
        times = ratings.earlier(rows.time.to_numpy(), delay)
        for rater in raters:
            yield ratings.Trace(speaker, key(rater), dimension, times, rows[rater].to_numpy())
