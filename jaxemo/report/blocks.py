"""What a report is made of."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, NamedTuple

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# No figures, those that take a moment to draw, or all.
Detail = Literal["tables", "quick", "full"]
Row = tuple[str, ...]

OPTIMISTIC = "oracle (optimistic)"


class Cell(NamedTuple):
    """A table's entry, the smaller print beneath it, and whether it is the best of its column."""

    text: str
    small: str = ""
    best: bool = False


class Table(NamedTuple):
    """A table.

    Attributes:
        name: The stem of its files.
        title: Its heading.
        caption: How to read it.
        keys: The headings of the columns that label the rows.
        columns: The headings of the others.
        rows: Each row's labels and its cells.
        numbers: The same in long form and unrounded, for CSV.
    """

    name: str
    title: str
    caption: str
    keys: list[str]
    columns: list[str]
    rows: dict[Row, list[Cell]]
    numbers: pd.DataFrame


class Picture(NamedTuple):
    """A figure, as the stem of its files, its heading, how to read it and how to draw it."""

    name: str
    title: str
    caption: str
    draw: Callable[["Figure"], None]


class Section(NamedTuple):
    """Runs that can be compared.

    Attributes:
        title: What sets them apart from other sections.
        findings: A few sentences on what their scores show.
        commands: Those that ran them.
        setup: Their features, split, seed and so on, under short headings.
        notes: What else a reader must know.
        tables: The main one first.
        pictures: The main one first.
    """

    title: str
    findings: list[str]
    commands: list[str]
    setup: dict[str, str]
    notes: list[str]
    tables: list[Table]
    pictures: list[Picture]


class Page(NamedTuple):
    """A report: its sections and their terms, why any jobs failed, the corpora, the software."""

    sections: list[Section]
    terms: list[str]
    failures: dict[str, str]
    corpora: list[str]
    versions: list[str]
