"""The columns that say which recording and which second a row of a table belongs to."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from jaxemo.audio import Segment
from jaxemo.output.paths import as_text


def files(sources: Sequence[Segment], counts: Sequence[int]) -> pd.DataFrame:
    """Returns so many rows of each source's ``file``, and of ``track`` if any was chosen."""
    table = pd.DataFrame({"file": [as_text(str(each.path)) for each in sources]})
    if any(each.track is not None for each in sources):
        table["track"] = pd.array([each.track for each in sources], "Int64")
    return table.loc[table.index.repeat(counts)].reset_index(drop=True)


def by_second(sources: Sequence[Segment], values: Sequence[np.ndarray]) -> pd.DataFrame:
    """Returns `files` and ``time`` for the rows of each source's (seconds, columns) values."""
    times = [second for each in values for second in range(len(each))]
    return files(sources, list(map(len, values))).assign(time=times)
