"""The features of files and folders, as a table."""

import numpy as np
import pandas as pd

from jaxemo.features.cache import Recipe
from jaxemo.features.extractor import Extractor, Unit
from jaxemo.recordings.batch import Batch, Places, extract_good, gather, stack


def features(
    audio: Places,
    extractor: Extractor,
    *,
    per: Unit = "second",
    bandwidth: float | None = None,
    track: int | None = None,
) -> Batch:
    """Returns ``file,time,<names>`` for each second, or ``file,<names>`` for each utterance.

    Args:
        audio: A file or a folder to search, or several.
        extractor: The features.
        per: What a row describes. ``time`` is the start of its second.
        bandwidth: The frequency in Hz to which audio is limited first, if any.
        track: The sound track of each file, from 0. By default the one that a player would pick.
            If one is chosen, the table has ``track`` after ``file``.
    """
    recipe = Recipe(extractor, per, bandwidth)
    files = gather(audio)
    good, bad, notes = extract_good(files.sources(track), recipe)
    names = pd.Index(recipe.names)
    table = stack({at: pd.DataFrame(np.atleast_2d(v), columns=names) for at, v in good.items()})
    if per == "second":
        table.insert(1 + ("track" in table), "time", table.groupby("file").cumcount())
    return Batch(table, (*files.problems, *bad), tuple(notes))
