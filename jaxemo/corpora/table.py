"""The one reader of tables: CSV and its dialects, .xlsx and .arff, as people save them."""

import csv
import dataclasses
import io
import itertools
import re
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import charset_normalizer
import numpy as np
import pandas as pd

from jaxemo.errors import JaxemoError, raise_together

MAX_BYTES = 256 * 2**20

_HEADER_WITHIN = 100  # rows
_DELIMITERS = ",;\t|"
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_WORKBOOKS = (".xlsx", ".xlsm")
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
            underscores do not matter. They tell the header, the delimiter and the sheet.
        required: Those of the names that must be present.
    """
    try:
        readings = _readings(path)
        spellings = spellings_of(names)
        tops = {how: list(itertools.islice(rows, _HEADER_WITHIN)) for how, rows in readings.items()}
        how, start = _find_header(tops, spellings)
        rows = itertools.chain(tops[how][start + 1 :], readings[how])
        header = _renamed([cell.strip() for cell in tops[how][start]], names)
        table = _tabulate(path, header, enumerate(rows, start=start + 2))
    except OSError as error:
        raise JaxemoError(f"{path}: cannot be read ({error.strerror})") from None
    except (csv.Error, JaxemoError) as error:
        raise JaxemoError(f"{path}: {error}") from None
    if missing := [name for name in required if name not in table]:
        found = ", ".join(map(repr, table.cells.columns[:12]))
        raise JaxemoError(f"{path}: has no column {', '.join(missing)}; its header is {found}")
    return dataclasses.replace(table, delimiter=how)


def spellings_of(names: Mapping[str, Sequence[str]]) -> set[str]:
    """Returns the `key` of every way to spell some columns."""
    return {key(each) for name, others in names.items() for each in (name, *others)}


def key(cell: str) -> str:
    """Returns a column's name without what does not matter in it."""
    return re.sub(r"[\s_]", "", cell).casefold()


def _readings(path: Path) -> Mapping[str, Iterable[Sequence[str]]]:
    """Returns an iterator of rows for each way to read the file: each sheet, or each delimiter."""
    if path.suffix.lower() in _WORKBOOKS:
        return _sheets(path)
    _check_size(path.stat().st_size)
    decoded = charset_normalizer.from_path(path, cp_isolation=_ENCODINGS, threshold=1).best()
    if decoded is None or "\0" in str(decoded):
        raise JaxemoError("is not a table: save it as .csv in UTF-8, or as .xlsx")
    lines = io.StringIO(str(decoded).lstrip("\N{BOM}"), newline=None).readlines()
    if path.suffix.lower() == ".arff":
        return {",": iter(_arff_rows(lines))}
    return {mark: csv.reader(lines, delimiter=mark, skipinitialspace=True) for mark in _DELIMITERS}


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise JaxemoError(f"holds {size >> 20} MiB; the limit for a table is {MAX_BYTES >> 20} MiB")


def _sheets(path: Path) -> dict[str, Iterable[Sequence[str]]]:
    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(sum(member.file_size for member in archive.infolist()))
        sheets = pd.read_excel(path, None, header=None, dtype=str, na_filter=False)
    except (zipfile.BadZipFile, KeyError, SyntaxError, ValueError) as error:
        raise JaxemoError(f"is damaged, or is not a workbook ({error})") from None
    return {f"sheet {name}": iter(each.fillna("").values.tolist()) for name, each in sheets.items()}


def _arff_rows(lines: Sequence[str]) -> list[list[str]]:
    """Returns a row for each line. SciPy's reader refuses the text column that openSMILE writes."""
    header: list[str] = []
    for number, line in enumerate(lines):
        if match := re.match(r"""\s*@attribute\s+(?:(['"])(.*?)\1|(\S+))""", line, re.IGNORECASE):
            header.append(match[2] or match[3])
        elif line.strip().casefold() == "@data":
            data = ["" if each.lstrip().startswith("%") else each for each in lines[number + 1 :]]
            if any(each.lstrip().startswith("{") for each in data):
                raise JaxemoError("is sparse ARFF: save it in the dense form")
            rows = csv.reader(data, quotechar="'", escapechar="\\", skipinitialspace=True)
            unquoted = [[cell.strip('"') for cell in row] for row in rows]
            return [*[[]] * number, header, *unquoted]
    raise JaxemoError("is not ARFF: it has no @data line")


def _find_header(tops: Mapping[str, list[Sequence[str]]], spellings: set[str]) -> tuple[str, int]:
    """Returns the reading and the row with the most known names, or else the first row."""
    ranks = {
        (how, number): (len(spellings & set(map(key, row))), -number, len(row))
        for how, rows in tops.items()
        for number, row in enumerate(rows)
        if any(map(str.strip, row))
    }
    if not ranks:
        raise JaxemoError("is empty")
    best = max(ranks, key=ranks.__getitem__)
    rivals = {how for (how, _), rank in ranks.items() if rank[0] == ranks[best][0] > 0}
    if len(rivals) > 1 and not rivals <= set(_DELIMITERS):
        raise JaxemoError(f"has a table on each of {', '.join(sorted(rivals))}: keep one")
    return best


def _renamed(header: Sequence[str], names: Mapping[str, Sequence[str]]) -> list[str]:
    """Gives each known column its name. Of several spellings, the first that is present counts."""
    keys = [key(cell) for cell in header]
    known = {}
    for name, others in names.items():
        if present := [each for each in map(key, (name, *others)) if each in keys]:
            known[present[0]] = name
    return [known.get(each, cell) for each, cell in zip(keys, header, strict=True)]


def _tabulate(
    path: Path, header: Sequence[str], rows: Iterable[tuple[int, Sequence[str]]]
) -> Table:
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
        elif _swallows_rows("".join(row), width):
            problems.append((number, "has a quotation mark that swallows the rows below it"))
        elif any(cells):
            kept[number] = cells[:width] + [""] * (width - len(cells))
    if not kept and not problems:
        raise JaxemoError("has a header but no rows")
    grid = np.array(list(kept.values()), object).reshape(len(kept), width)
    frame = pd.DataFrame(grid, list(kept), list(header), dtype=object)
    return Table(path, frame[named], problems=problems)


def _swallows_rows(text: str, width: int) -> bool:
    """Tells an unclosed quotation mark from a comment of several lines, by the lines' widths."""
    lines = text.split("\n")[1:]
    return any(line.count(mark) == width - 1 for line in lines for mark in _DELIMITERS)
