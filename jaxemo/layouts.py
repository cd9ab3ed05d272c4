"""The files that make up a run, a report, a multirun and a saved model."""

import re
from collections.abc import Iterator
from pathlib import Path

from jaxemo.outputs import RECORD, Output, files_under

_PAGE = ("tables/[0-9]*-*", "figures/[0-9]*-*")
_HYDRA = (".hydra/config.yaml", ".hydra/hydra.yaml", ".hydra/overrides.yaml")

# What release 0.1 wrote. It marked its folders, and kept no record of their files.
_ARRAYS = r"structure\.json|arrays/(.*/)?[^./][^/]*"
_REPORTED = (
    r"results\.csv|report\.html|tables/\d+-(uar|accuracy|macro_f1|arousal|valence|chosen)\.(csv|tex)"
    r"|figures/\d+-(ablation|convergence|confusion|features|tsne|learning|(curves|plane)-\d+)"
    r"\.(png|pdf)"
)
_RAN = (
    rf"config\.yaml|predictions\.csv|run\.json|checkpoint/({_ARRAYS})"
    r"|details/(baseline|history|recordings|embedding|feature_weights|curves|grid|learning)\.csv"
)


def run(folder: Path, *, force: bool = False) -> Output:
    """Returns the output of one job, which also takes the place of a merged report."""
    names = (
        *_HYDRA,
        *("multirun.yaml", "error.txt", "config.yaml", "results.csv", "predictions.csv"),
        *("command.txt", "superseded.txt"),
        *(f"checkpoint/{RECORD}", "checkpoint/structure.json", "report.html", "run.json"),
    )
    patterns = (*_PAGE, "details/*.csv", "checkpoint/arrays/*")
    return Output(folder, names, patterns, inherited=_of_release, force=force)


def failure(folder: Path) -> Output:
    """Returns the output of a job that gave no run."""
    return Output(folder, ["superseded.txt", "error.txt"], inherited=_of_release)


def superseded(folder: Path) -> Output:
    """Returns the output that marks a job as no part of the multirun that now lies beside it."""
    return Output(folder, ["superseded.txt"], inherited=_of_release)


def report(folder: Path, *, force: bool = False) -> Output:
    """Returns the output of a report. In a run's folder, results.csv stays the run's."""
    names = ["report.html"] if (folder / "run.json").exists() else ["results.csv", "report.html"]
    return Output(folder, names, _PAGE, inherited=_of_release, force=force)


def multirun(folder: Path, *, force: bool = False) -> Output:
    """Returns the output of a multirun, apart from its jobs'."""
    names = ("error.txt", "multirun.yaml", "results.csv", "report.html")
    return Output(folder, names, _PAGE, inherited=_of_release, force=force)


def model(folder: Path, *, force: bool = False) -> Output:
    """Returns the output of a saved model."""
    return Output(folder, ["structure.json"], ["arrays/*"], inherited=_of_model, force=force)


def _of_release(folder: Path) -> Iterator[str]:
    if _holds(folder / "multirun.yaml", b"jaxemo.cli.run.Sweeps"):
        yield "multirun.yaml"
    if _holds(folder / RECORD, b"Runs and reports may replace their own files here."):
        ran = (folder / "run.json").exists() or (folder / "checkpoint/structure.json").exists()
        known = [_REPORTED, r"error\.txt", *_HYDRA, *([_RAN] if ran else [])]
        subfolders = ("tables", "figures", "details", "checkpoint", ".hydra")
        found = [each.name for each in folder.iterdir() if each.is_file()]
        found += [name for each in subfolders for name in files_under(folder, each)]
        yield from filter(re.compile("|".join(known)).fullmatch, found)


def _of_model(folder: Path) -> Iterator[str]:
    if _holds(folder / "structure.json", b'{"format": 1, "tree": '):
        found = ["structure.json", *files_under(folder, "arrays")]
        yield from filter(re.compile(_ARRAYS).fullmatch, found)


def _holds(path: Path, mark: bytes) -> bool:
    return path.is_file() and mark in path.read_bytes()
