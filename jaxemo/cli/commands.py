"""The commands that take ordinary arguments. Each imports only what it needs."""

import importlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from jaxemo.errors import JaxemoError, raise_together
from jaxemo.files import check_writable, data_folder

if TYPE_CHECKING:
    from jaxemo.features.extractor import Unit
    from jaxemo.recordings.batch import Batch


def report(folders: Sequence[Path], *, out: Path) -> None:
    """Merges runs and prints their tables. Fails afterwards if any job had failed."""
    from jaxemo import report

    page = report.merge(folders, out)
    report.show(page, out)
    raise_together("These jobs gave no result", [f"{k}: {v}" for k, v in page.failures.items()])


def features(
    audio: Sequence[Path],
    *,
    out: Path,
    name: str,
    per: "Unit | None",
    bandwidth: float | None,
    options: Sequence[str],
) -> None:
    """Writes the features of recordings."""
    from jaxemo.cli import compilation, configs
    from jaxemo.recordings.features import features

    compilation.keep_compiled_programs()
    _check_out(out, audio)
    extractor = configs.build(configs.shipped("features", name, options))
    per = per or ("second" if name == "psychoacoustic" else "utterance")
    _finish(features(audio, extractor, per=per, bandwidth=bandwidth), out)


def predict(
    audio: Sequence[Path], *, out: Path, model: str, plot: Path | None, modules: Sequence[str]
) -> None:
    """Writes a model's predictions for recordings, and draws them if asked."""
    from jaxemo.cli import compilation
    from jaxemo.recordings.predict import load_model, predict

    compilation.keep_compiled_programs()
    _check_out(out, audio)
    if plot:
        check_writable(plot, folder=True)
    for module in modules:
        try:
            importlib.import_module(module)
        except ModuleNotFoundError as error:
            raise JaxemoError(f"--import {module}: {error}") from error
    fitted = load_model(model)
    if plot and fitted.recipe and fitted.recipe.unit != "second":
        raise JaxemoError(f"--plot draws arousal and valence, but {model} predicts classes")
    batch = predict(audio, fitted)
    try:
        _finish(batch, out)
    finally:
        if plot and len(batch.table):
            from jaxemo.report.predictions import plot_each

            plot_each(batch.table, plot)


def adapt(
    source: str,
    target: str,
    *,
    out: Path,
    classes: Sequence[str] | None,
    shares: Mapping[str, float] | None,
    save: Path | None,
    options: Sequence[str],
    data_root: Path | None,
) -> None:
    """Writes labels for the target's recordings, and saves the model if asked."""
    from jaxemo.cli import compilation, configs
    from jaxemo.recordings.adapt import FEWEST_FOR_A_MODEL, WHISPER, adapt
    from jaxemo.studies import categorical, checkpoint

    compilation.keep_compiled_programs()
    _check_out(out, [Path(source), Path(target)])
    if save:
        checkpoint.check_place(save)
        if out.resolve().is_relative_to(save.resolve()):
            raise JaxemoError(f"--out lies in {save}, which must hold the model alone")
    corpora = [configs.corpus(each, data_root or data_folder()) for each in (source, target)]
    usual = categorical.Protocol().classes if configs.is_named(source) else ()
    extractor = configs.build(configs.shipped("features", "whisper", options, defaults=WHISPER))
    batch, model = adapt(*corpora, classes=classes or usual, shares=shares, extractor=extractor)
    if save and not model:
        unsaved = f"{save}: a model needs {FEWEST_FOR_A_MODEL} or more different recordings"
        batch = batch._replace(problems=(*batch.problems, unsaved))
    try:
        _finish(batch, out)
    finally:
        if save and model:
            checkpoint.save(model, save)


def download(corpus: str, *, data_root: Path | None) -> None:
    """Downloads a corpus."""
    from jaxemo.corpora.download import download

    print(download(corpus, data_root or data_folder()))


def _check_out(out: Path, inputs: Sequence[Path]) -> None:
    check_writable(out)
    if out.exists() and any(each.exists() and out.samefile(each) for each in inputs):
        raise JaxemoError(f"--out would replace the input {out}: name another file")


def _finish(batch: "Batch", out: Path) -> None:
    """Writes the good recordings' rows, and then fails if there were bad ones."""
    from jaxemo.progress import say
    from jaxemo.spreadsheet import write_csv

    for note in batch.notes:
        say(note)
    if len(batch.table):
        write_csv(batch.table, out)
        say(f"Wrote {batch.table.file.nunique()} recordings to {out}")
    raise_together("These gave no result", batch.problems)
