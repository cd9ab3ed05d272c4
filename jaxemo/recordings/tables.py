"""The one CSV file of a command, whose paths work from its own folder."""

import csv
import itertools
import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pandas as pd

from jaxemo.output.paths import as_text, location, relative_paths
from jaxemo.output.publishing import Output, single
from jaxemo.output.spreadsheet import write_csv
from jaxemo.progress import say
from jaxemo.recordings.placing import say_written

# A spreadsheet takes a cell that starts so for a formula, or drops its first character.
_UNSAFE_START = re.compile(r"^(?=[\s'=+\-@])")


@contextmanager
def claim(
    out: Path, paths: Mapping[str, Path], *, force: bool = False
) -> Iterator[Callable[[pd.DataFrame], None]]:
    """Claims a CSV file, and yields the function that writes a table to it.

    An empty table leaves the earlier one alone. If a recording gave no rows and the earlier table
    has files that the new one lacks, the earlier table is kept beside it under another name.

    Args:
        out: The file.
        paths: The recording behind each ``file`` that the table may have.
        force: Whether to replace a file that was edited, or that jaxemo did not write.
    """
    output = single(out, force=force)
    if output.folder.resolve() == out.parent.resolve():
        routes = relative_paths(paths.values(), output.folder)
    else:  # `out` is a link to another folder, and the table must work from both
        routes = [location(each).as_posix() for each in paths.values()]
    cells = [_UNSAFE_START.sub("./", as_text(each)) for each in routes]
    with output.claim():
        yield partial(_write, output, dict(zip(paths, cells, strict=True)))


def _write(output: Output, cells: Mapping[str, str], table: pd.DataFrame) -> None:
    if table.empty:
        return
    place = output.folder / output.names[0]
    table = table.assign(file=table.file.map(cells))
    write_csv(table, output.draft / place.name)
    written = set(table.file.unique())
    if written != set(cells.values()) and _earlier_files(output) - written:
        names = (place.with_stem(f"{place.stem}.earlier-{number}") for number in itertools.count(1))
        kept = next(each for each in names if not each.exists())
        shutil.copy(place, kept)
        say(f"The earlier table has recordings that the new one lacks, so it is kept as {kept}")
    output.publish()
    say_written(len(written), place)


def _earlier_files(output: Output) -> set[str]:
    """Returns the ``file`` cells of the table that jaxemo wrote before, if it is still there."""
    place = output.folder / output.names[0]
    if not (place.is_file() and place.name in output.recorded()):
        return set()
    with place.open(encoding="utf-8", errors="replace", newline="") as file:
        return {row[0] for row in itertools.islice(csv.reader(file), 1, None) if row}
