"""The one reader of tables: named columns of text or numbers, and what is wrong in them."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from jaxemo.corpora.formats import Rows, read_rows
from jaxemo.errors import JaxemoError, raise_together

_BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "?")
_THOUSANDS = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"


@dataclasses.dataclass(frozen=True)
class Table:
    """A table's cells as text, and the problems found in them so far.

    Attributes:
        path: The file.
        cells: Stripped text under the header's names, indexed by the row that an editor shows.
        delimiter: What separated the cells, if the file is text.
        problems: Each as its row and its cause.
    """

    path: Path
    cells: pd.DataFrame
    delimiter: str | None = None
    problems: list[tuple[int, str]] = dataclasses.field(default_factory=list)

    def __contains__(self, column: str) -> bool:
        return column in self.cells.columns

    def flag(self, wrong: pd.Series, column: str, cause: str) -> None:
        """Records a problem with a column's cell in each row where ``wrong`` is true."""
        for row, cell in self.cells.loc[wrong.index[wrong], column].items():
            self.problems.append((row, f"{column} {cell[:80]!r} {cause}"))

    def described(self) -> list[str]:
        """Returns the problems in words, by row."""
        return [f"row {row}: {cause}" for row, cause in sorted(self.problems)]

    def raise_problems(self) -> None:
        """Raises one error with all the problems, if there are any."""
        raise_together(f"Cannot use {self.path}", self.described())

    def text(self, column: str) -> pd.Series:
        """Returns a column, which is empty where it is absent or says NA or the like."""
        cells = self.cells[column] if column in self else pd.Series("", self.cells.index, object)
        return cells.mask(cells.str.casefold().isin(_BLANKS), "")

    def numbers(self, columns: Sequence[str], *, required: Sequence[str] = ()) -> pd.DataFrame:
        """Returns columns as float64, with a point or a comma for decimals, and NaN for blanks.

        Text, infinities, blanks in the ``required`` columns and numbers such as ``1,234`` whose
        mark could also group thousands are recorded as problems.
        """
        # One pass over all the cells, since a table may have thousands of columns.
        cells = self.cells[list(columns)].to_numpy(object)
        values, blank = np.full(cells.shape, np.nan), cells == ""
        values[~blank] = _floats(cells[~blank])
        odd = np.isnan(values) & ~blank
        texts = pd.Series(cells[odd], dtype="string")
        values[odd] = _floats(texts.str.replace(",", ".").str.replace("\N{MINUS SIGN}", "-"))
        blank[odd] = texts.str.casefold().isin(_BLANKS)
        wrong = {
            "is not a number": np.isnan(values) & ~blank,
            "is blank, but a number is needed": blank & pd.Index(columns).isin(required),
        }
        if texts.str.contains(",").any():
            cause = "could be decimals or thousands: save numbers without thousands separators"
            wrong[cause] = self._maybe_thousands(np.where(np.isnan(values), "", cells))
        rows = self.cells.index.tolist()
        for cause, where in wrong.items():
            for row, column in np.argwhere(where).tolist():
                problem = f"{columns[column]} {cells[row, column][:80]!r} {cause}"
                self.problems.append((rows[row], problem))
        return pd.DataFrame(values, self.cells.index, columns)

    def _maybe_thousands(self, cells: np.ndarray) -> np.ndarray:
        """Marks 1,234 and 1.234 unless the other numbers show which mark the decimals take."""
        texts = pd.Series(cells.ravel(), dtype="string")
        unclear = texts.str.fullmatch(_THOUSANDS)
        shown = {mark for mark in ",." if texts[~unclear].str.contains(mark, regex=False).any()}
        marks = shown or ({","} if self.delimiter == ";" else set())
        if len(marks) == 1:
            unclear &= ~texts.str.contains(marks.pop(), regex=False)
        return unclear.to_numpy(bool).reshape(cells.shape)


def _floats(cells: np.ndarray | pd.Series) -> np.ndarray:
    values = pd.to_numeric(np.asarray(cells, object), errors="coerce").astype(float)
    return np.where(np.isfinite(values), values, np.nan)


def read_table(
    path: Path, names: Mapping[str, Sequence[str]], *, required: Sequence[str] = ()
) -> Table:
    """Reads a table whose header may lie under a title.

    Args:
        path: A text table, a workbook or an ARFF file.
        names: The columns that the caller knows, each with its other spellings. Case, spaces and
            underscores do not matter. They tell the header from a title, and the sheet.
        required: Those of the names that must be present.
    """
    spellings = spellings_of(names)
    try:
        rows, delimiter = read_rows(path, lambda row: len(spellings & set(map(key, row))))
        _, header = next(rows)
        table = _tabulate(path, _renamed([cell.strip() for cell in header], names), rows)
    except OSError as error:
        raise JaxemoError(f"{path}: cannot be read ({error.strerror})") from None
    except JaxemoError as error:
        raise JaxemoError(f"{path}: {error}") from None
    if missing := [name for name in required if name not in table]:
        found = ", ".join(map(repr, table.cells.columns[:12]))
        raise JaxemoError(f"{path}: has no column {', '.join(missing)}; its header is {found}")
    return dataclasses.replace(table, delimiter=delimiter)


def spellings_of(names: Mapping[str, Sequence[str]]) -> set[str]:
    """Returns the `key` of every way to spell some columns."""
    return {key(each) for name, others in names.items() for each in (name, *others)}


def key(cell: str) -> str:
    """Returns a column's name without what does not matter in it."""
    return re.sub(r"[\s_]", "", cell).casefold()


def _renamed(header: Sequence[str], names: Mapping[str, Sequence[str]]) -> list[str]:
    """Gives each known column its name. Of several spellings, the first that is present counts."""
    keys = [key(cell) for cell in header]
    known = {}
    for name, others in names.items():
        if present := [each for each in map(key, (name, *others)) if each in keys]:
            known[present[0]] = name
    return [known.get(each, cell) for each, cell in zip(keys, header, strict=True)]


def _tabulate(path: Path, header: Sequence[str], rows: Rows) -> Table:
    """Drops empty rows and nameless columns, such as the index that pandas writes."""
    named = pd.Index([name for name in header if name])
    if named.has_duplicates:
        raise JaxemoError(f"has the column {named[named.duplicated()][0]!r} twice")
    width, kept, problems = len(header), {}, []
    for number, row in rows:
        cells = list(map(str.strip, row))
        if any(cells[width:]):
            cause = "put quotes around a cell that holds the delimiter"
            problems.append((number, f"has {len(cells)} cells under {width} names: {cause}"))
        elif any(cells):
            kept[number] = cells[:width] + [""] * (width - len(cells))
    if not kept and not problems:
        raise JaxemoError("has a header but no rows")
    grid = np.array(list(kept.values()), object).reshape(len(kept), width)
    frame = pd.DataFrame(grid, list(kept), list(header), dtype=object)
    return Table(path, frame[named], problems=problems)
