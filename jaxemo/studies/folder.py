"""A run's folder: what marks it as finished or failed, and how it is read."""

import dataclasses
import json
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from jaxemo.errors import JaxemoError
from jaxemo.files import check_writable, write_text
from jaxemo.spreadsheet import read_csv

FORMAT = 1
KEYS = ("study", "source", "target", "features", "normalise", "method", "model", "selection")
RECORD, FAILURE = "run.json", "error.txt"

_CLAIM = ".jaxemo"
_WRITTEN = (RECORD, FAILURE, "config.yaml", "results.csv", "predictions.csv", "report.html")
_WRITTEN_FOLDERS = ("checkpoint", "details", "tables", "figures")
_TEXT = (*KEYS, "file", "speaker", "label", "prediction", "feature", "fold", "trial")


@dataclasses.dataclass(frozen=True, eq=False)
class Run:
    """A finished run.

    Attributes:
        folder: Where it lies.
        keys: The first columns of its results.csv, from ``study`` to ``selection``.
        config: Its resolved config.
        corpora: A line of counts for each corpus.
        data: For ``source`` and any ``target``, a hash that tells namesakes apart.
        cast: Runs of one cast mean the same person by a speaker id in the corpus that they score.
        bandwidth: The frequency in Hz to which audio was limited, if any.
        notes: What a reader of its scores must know.
        details: The names of its further tables.
        versions: Those of Python and the main packages, and the kind of device.
    """

    folder: Path
    keys: dict[str, str]
    config: dict[str, Any]
    corpora: list[str]
    data: dict[str, str]
    cast: str
    bandwidth: float | None
    notes: list[str]
    details: list[str]
    versions: dict[str, str]

    def table(self, name: str) -> pd.DataFrame:
        """Reads ``results``, ``predictions``, or one of the details."""
        folder = self.folder / "details" if name in self.details else self.folder
        try:
            return read_csv(folder / f"{name}.csv", _TEXT)
        except (OSError, ValueError) as error:
            raise JaxemoError(f"{self.folder} is not a whole run: {error}") from error


def claim(folder: Path) -> None:
    """Takes a folder for a run or a report, unless that would replace files of the user's own."""
    check_writable(folder, folder=True)
    in_the_way = [name for name in _WRITTEN + _WRITTEN_FOLDERS if (folder / name).exists()]
    if in_the_way and not (folder / _CLAIM).exists():
        raise JaxemoError(
            f"{folder} holds {', '.join(in_the_way)}, which jaxemo did not write and would "
            "replace: name another folder"
        )
    write_text(folder / _CLAIM, "Runs and reports may replace their own files here.\n")


def begin(folder: Path) -> None:
    """Marks a folder as unfinished, so that an earlier run's files cannot pass for the next's."""
    claim(folder)
    for mark in (RECORD, FAILURE):
        (folder / mark).unlink(missing_ok=True)


def write_failure(folder: Path, message: str) -> None:
    """Records why a run failed, for the merged report."""
    write_text(folder / FAILURE, message)


def read(folder: Path) -> Run:
    """Opens a finished run."""
    try:
        record = json.loads((folder / RECORD).read_bytes())
        if record.pop("format") > FORMAT:
            raise JaxemoError(f"{folder} has a later format: upgrade jaxemo")
        return Run(folder, config=yaml.safe_load((folder / "config.yaml").read_bytes()), **record)
    except (OSError, ValueError, KeyError, TypeError, yaml.YAMLError) as error:
        raise JaxemoError(f"{folder} is not a whole run: {error}") from error


def find(folder: Path) -> tuple[list[Run], dict[Path, str]]:
    """Returns the finished runs in or under a folder, and why any others are not finished."""
    if not folder.is_dir():
        raise JaxemoError(f"{folder}: no such folder")
    started = {path.parent for mark in (RECORD, FAILURE, ".hydra") for path in folder.rglob(mark)}
    runs, failures = [], {}
    # A multirun numbers its folders, and the shorter number is the earlier job.
    for each in sorted(started, key=lambda path: (path.parent, len(path.name), path.name)):
        if (each / FAILURE).exists():
            failures[each] = (each / FAILURE).read_text("utf-8")
        elif (each / RECORD).exists():
            try:
                runs.append(read(each))
            except JaxemoError as error:
                failures[each] = str(error)
        else:
            failures[each] = "It has not finished."
    return runs, failures
