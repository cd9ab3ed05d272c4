"""A table's ratings and their time stamps, checked against their bounds."""

from collections.abc import Sequence

import pandas as pd

from jaxemo import audio
from jaxemo.corpora.tables.table import Table


def stamps(table: Table) -> pd.Series:
    """Returns a table's ``time``, and records what is out of bounds."""
    times = table.numbers(["time"], required=["time"]).time.round(6)  # a summed 2.9999999999 is 3
    outside = (times < 0) | (times > audio.MAX_HOURS * 3600)
    table.flag(outside, "time", f"is not seconds between 0 and {audio.MAX_HOURS} hours")
    return times


def bounded(
    table: Table, columns: Sequence[str], scale: tuple[float, float] | None
) -> pd.DataFrame:
    """Returns a table's ratings, and records those that are outside the scale."""
    rows = table.numbers(columns)
    if scale:
        low, high = scale
        for column in columns:
            outside = (rows[column] < low) | (rows[column] > high)
            table.flag(outside, column, f"is outside the declared scale=[{low:g},{high:g}]")
    return rows
