"""The files that make up a run, a report, a multirun, a saved model and labelled recordings."""

import collections
import itertools
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from jaxemo.output.paths import location
from jaxemo.output.publishing import RECORD, Output, files_under

INDEX = "index.html"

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


def annotations(path: Path, *, force: bool = False) -> Output:
    """Returns the folder that several recordings fill, in a format that holds one of them."""
    return Output(path.with_suffix(""), [], record=path.suffix.lower() + RECORD, force=force)


def timelines(folder: Path, *, force: bool = False) -> Output:
    """Returns the folder of recordings' pictures and pages, and of their index."""
    return Output(folder, [], record=f".timelines{RECORD}", force=force)


def plots(folder: Path, *, force: bool = False) -> Output:
    """Returns the folder of the pictures of recordings' curves."""
    return Output(folder, [], record=f".plots{RECORD}", force=force)


def stems(
    recordings: Sequence[Path],
    earlier: Mapping[str, Path] | None = None,
    *,
    whole_names: bool = False,
) -> list[str]:
    """Returns a name for each recording's files that is safe, and its own, on any system.

    It is the recording's, by which tools pair the two, with as much of the path as tells it apart.

    Args:
        recordings: Those that need a name.
        earlier: The other recordings that have files in the folder, by the name that they keep.
        whole_names: Whether a name always includes the recording's suffix.

    >>> stems([Path(each) for each in ("a/call.wav", "b/Call.wav", "x.wav", "x.mp3", "why?.wav")])
    ['a-call', 'b-Call', 'x.wav', 'x.mp3', 'why_']
    >>> stems([Path("tuesday/000.flac")], {"000": Path("monday/000.flac")})
    ['tuesday-000']
    """
    earlier = earlier or {}
    everyone = [*recordings, *earlier.values()]
    names = [_safe(each.name if whole_names else each.stem) for each in everyone]
    alike = collections.defaultdict(list)
    for place, name in enumerate(names):
        alike[folded(name)].append(place)
    for places in (each for each in alike.values() if len(each) > 1):
        paths = [location(everyone[place]) for place in places]
        shared = len(set.intersection(*({*each.parents} for each in paths)))
        in_one_folder = len({each.parent for each in paths}) < len(paths)
        for place, path in zip(places, paths, strict=True):
            last = path.name if in_one_folder or whole_names else path.stem
            names[place] = _safe("-".join([*path.parent.parts[shared:], last]))
    taken, free = {Path(INDEX).stem, *map(folded, earlier)}, []
    for name in names[: len(recordings)]:
        numbered = itertools.chain([name], (f"{name}.{number}" for number in itertools.count(2)))
        free.append(next(each for each in numbered if folded(each) not in taken))
        taken.add(folded(free[-1]))
    return free


def folded(name: str) -> str:
    """Returns a name without what some file systems ignore: case, and the form of accents."""
    return unicodedata.normalize("NFC", name).casefold()


def _safe(name: str) -> str:
    """Returns a name that is not hidden, too long, or barred by some file system."""
    name = re.sub(r'^\.|[\x00-\x1f<>:"/\\|?*\ud800-\udfff]', "_", name)
    return name.encode()[:200].decode(errors="ignore")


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
