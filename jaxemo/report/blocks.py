"""What a report is made of."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, NamedTuple

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# No figures, those that take a moment to draw, or all.
Detail = Literal["tables", "quick", "full"]

OPTIMISTIC = "oracle (optimistic)"


class Cell(NamedTuple):
    """A table's entry, with a line of smaller print beneath it."""

    text: str
    small: str = ""


class Table(NamedTuple):
    """A table.

    Attributes:
        name: The stem of its files.
        title: Its heading.
        caption: How to read it.
        columns: The heading of the row labels, and then of each column.
        rows: Each row's label and its cells.
        numbers: The same in long form and unrounded, for CSV.
    """

    name: str
    title: str
    caption: str
    columns: list[str]
    rows: dict[str, list[Cell]]
    numbers: pd.DataFrame


class Picture(NamedTuple):
    """A figure, as the stem of its files, its heading, how to read it and how to draw it."""

    name: str
    title: str
    caption: str
    draw: Callable[["Figure"], None]


class Section(NamedTuple):
    """Runs that can be compared, with the settings that they share and their caveats."""

    title: str
    settings: str
    notes: list[str]
    tables: list[Table]
    pictures: list[Picture]


class Page(NamedTuple):
    """A report: its sections, why any jobs gave no result, the corpora, and the software."""

    sections: list[Section]
    failures: dict[str, str]
    corpora: list[str]
    versions: list[str]
