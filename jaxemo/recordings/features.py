"""The features of whole recordings, as a table."""

import typing

import numpy as np
import pandas as pd

from jaxemo.errors import JaxemoError
from jaxemo.features.cache import Recipe, extract_each
from jaxemo.features.extractor import Extractor, Unit
from jaxemo.recordings.batch import Batch, Inputs, Sounds, gather
from jaxemo.recordings.keys import by_second


def features(
    audio: Sounds | Inputs,
    extractor: Extractor,
    *,
    per: Unit = "second",
    bandwidth: float | None = None,
    track: int | None = None,
) -> Batch:
    """Does what `jaxemo.extract` does, but returns any problems with the table."""
    if per not in typing.get_args(Unit):
        raise JaxemoError(f"per is 'second' or 'utterance', not {per!r}")
    recipe = Recipe(extractor, per, bandwidth)
    sources, log = gather(audio).start(track)
    results = extract_each(sources, recipe, on_note=log.notes.append)
    found = log.good(dict(zip(sources, results, strict=True)))
    values = [np.atleast_2d(each) for each in found.values()]
    table = by_second(list(found), values)
    table = table if per == "second" else table.drop(columns="time")
    rows = pd.DataFrame(np.vstack(values) if values else None, columns=pd.Index(recipe.names))
    return log.batch(pd.concat([table, rows], axis=1))
