"""A run's folder: how it is written, and how it is read back."""

import dataclasses
import importlib.metadata
import json
import platform
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
import pandas as pd
import yaml

from jaxemo.errors import JaxemoError
from jaxemo.files import write_text
from jaxemo.spreadsheet import read_csv, write_csv
from jaxemo.studies import checkpoint
from jaxemo.studies.dataset import Outcome
from jaxemo.studies.job import Prepared

FORMAT = 1
KEYS = ("study", "source", "target", "features", "normalise", "method", "model", "selection")
RECORD, FAILURE = "run.json", "error.txt"

_PACKAGES = (
    "jaxemo",
    "jax",
    "jaxlib",
    "flax",
    "optax",
    "numpy",
    "scipy",
    "soundfile",
    "soxr",
    "av",
)
_TEXT = (*KEYS, "file", "speaker", "label", "prediction", "feature", "fold", "trial")


@dataclasses.dataclass(frozen=True, eq=False)
class Run:
    """A finished run.

    Attributes:
        folder: Where it lies.
        keys: The first columns of its results.csv, from ``study`` to ``selection``.
        config: Its resolved config.
        corpora: A line of counts for each corpus.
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


def versions() -> dict[str, str]:
    """Returns the versions that the numbers may depend on, and the kind of device."""
    packages = {name: importlib.metadata.version(name) for name in _PACKAGES}
    return packages | {"python": platform.python_version(), "device": jax.devices()[0].device_kind}


def write(
    folder: Path,
    outcome: Outcome,
    fitted: checkpoint.Checkpoint,
    *,
    prepared: Prepared,
    keys: Mapping[str, str],
    config: Mapping[str, Any],
) -> None:
    """Writes a run. Its record comes last, so a folder that has one is whole."""
    corpora = [dataset.corpus for dataset in prepared.datasets]
    notes = [note for corpus in corpora for note in corpus.notes] + list(outcome.notes)
    results = outcome.scores.assign(**keys)[[*KEYS, "fold", "trial", "metric", "value"]]
    begin(folder)
    write_csv(results, folder / "results.csv")
    write_csv(outcome.predictions, folder / "predictions.csv")
    for name, table in outcome.details.items():
        write_csv(table, folder / "details" / f"{name}.csv")
    checkpoint.save(fitted, folder / "checkpoint")
    write_text(folder / "config.yaml", yaml.safe_dump(config, sort_keys=False))
    record = {
        "format": FORMAT,
        "keys": {key: keys[key] for key in KEYS},
        "corpora": [corpus.summary() for corpus in corpora],
        "cast": corpora[-1].cast or corpora[-1].name,
        "bandwidth": prepared.recipe and prepared.recipe.bandwidth,
        "notes": list(dict.fromkeys(notes)),
        "details": list(outcome.details),
        "versions": versions(),
    }
    write_text(folder / RECORD, json.dumps(record, indent=2))


def begin(folder: Path) -> None:
    """Marks a folder as unfinished, so that an earlier run's files cannot pass for the next's."""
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
