"""A run's folder: what marks it as finished or failed, and how it is read."""

import dataclasses
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from jaxemo.errors import JaxemoError
from jaxemo.output import layouts
from jaxemo.output.files import write_text
from jaxemo.output.publishing import WORK
from jaxemo.output.spreadsheet import read_csv

FORMAT = 2
KEYS = ("study", "source", "target", "features", "normalise", "method", "model", "selection")
RECORD, FAILURE, COMMAND, SUPERSEDED = "run.json", "error.txt", "command.txt", "superseded.txt"

_NAMES = "file speaker label prediction feature fold trial recording corpus"
_TEXT = (*KEYS, *_NAMES.split())


@dataclasses.dataclass(frozen=True, eq=False)
class Run:
    """A finished run.

    Attributes:
        folder: Where it lies.
        task: The name of its kind of target: ``classes``, ``ratings`` or ``curves``.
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
    task: str
    keys: dict[str, str]
    config: dict[str, Any]
    corpora: list[str]
    data: dict[str, str]
    cast: str
    bandwidth: float | None
    notes: list[str]
    details: list[str]
    versions: dict[str, str]

    def text(self, name: str) -> str:
        """Reads a file that a run may lack, such as `COMMAND`."""
        return (self.folder / name).read_text("utf-8") if (self.folder / name).exists() else ""

    def table(self, name: str) -> pd.DataFrame:
        """Reads ``results``, ``predictions``, or one of the details."""
        folder = self.folder / "details" if name in self.details else self.folder
        try:
            return read_csv(folder / f"{name}.csv", _TEXT)
        except (OSError, ValueError) as error:
            raise JaxemoError(f"{self.folder} is not a whole run: {error}") from error


def write_failure(folder: Path, message: str) -> None:
    """Records why a job failed, if it can. A slip must not hide a run or a report that is there."""
    if not any((folder / each).exists() for each in (RECORD, "report.html")):
        with suppress(JaxemoError, OSError), layouts.failure(folder).replace() as draft:
            write_text(draft / FAILURE, message)


def read(folder: Path) -> Run:
    """Opens a finished run."""
    layouts.run(folder).recover()
    try:
        record = json.loads((folder / RECORD).read_bytes())
        if (version := record.pop("format")) > FORMAT:
            raise JaxemoError(f"{folder} has a later format: upgrade jaxemo")
        config = yaml.safe_load((folder / "config.yaml").read_bytes())
        if version == 1:  # which had two tasks and no shots
            record["task"] = "curves" if "curves" in record["details"] else "classes"
            config["shots"] = 0
        return Run(folder, config=config, **record)
    except (OSError, ValueError, KeyError, TypeError, yaml.YAMLError) as error:
        raise JaxemoError(f"{folder} is not a whole run: {error}") from error


def find(folder: Path) -> tuple[list[Run], dict[Path, str]]:
    """Returns the finished runs in or under a folder, and why any others are not finished."""
    if not folder.is_dir():
        raise JaxemoError(f"{folder}: no such folder")
    marked = {at.parent for mark in (RECORD, FAILURE, ".hydra", WORK) for at in folder.rglob(mark)}
    # Neither a draft nor the folder of a multirun that is under way is a job.
    started = {at for at in marked if "/.jaxemo" not in f"/{at.relative_to(folder).as_posix()}"}
    started -= {up for at in started for up in at.parents if not (up / RECORD).exists()}
    runs, failures = [], {}
    # A multirun numbers its folders, and the shorter number is the earlier job.
    for each in sorted(started, key=lambda path: (path.parent, len(path.name), path.name)):
        try:
            runs.append(read(each))
        except JaxemoError as error:
            why = str(error) if (each / RECORD).exists() else "It has not finished."
            failures[each] = (
                (each / FAILURE).read_text("utf-8") if (each / FAILURE).exists() else why
            )
    return runs, failures
