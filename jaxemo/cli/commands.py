"""The commands that take ordinary arguments. Each imports only what it needs."""

import importlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from jaxemo.errors import JaxemoError, raise_together
from jaxemo.output import layouts
from jaxemo.output.files import data_folder
from jaxemo.progress import say

if TYPE_CHECKING:
    import pandas as pd

    from jaxemo.features.extractor import Unit
    from jaxemo.recordings.batch import Batch


def report(folders: Sequence[Path], *, out: Path, force: bool) -> None:
    """Merges runs and prints their tables. Fails afterwards if any job had failed."""
    from jaxemo import report

    page = report.merge(folders, out, force=force)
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
    track: int | None,
    force: bool,
) -> None:
    """Writes the features of recordings."""
    from jaxemo.cli import compilation, configs
    from jaxemo.recordings import annotations
    from jaxemo.recordings.batch import gather
    from jaxemo.recordings.features import features

    compilation.keep_compiled_programs()
    extractor = configs.build(configs.shipped("features", name, options))
    per = per or ("second" if name == "psychoacoustic" else "utterance")
    files = gather(audio)
    with annotations.claim(out, files.named, force=force) as write:
        batch = features(files, extractor, per=per, bandwidth=bandwidth, track=track)
        write(_noted(batch))
    raise_together("These gave no result", batch.problems)


def predict(
    audio: Sequence[Path],
    *,
    out: Path,
    model: str,
    plot: Path | None,
    modules: Sequence[str],
    encoder: Path | None,
    track: int | None,
    force: bool,
) -> None:
    """Writes a model's predictions for recordings, and draws them if asked."""
    from jaxemo.cli import compilation
    from jaxemo.recordings import annotations
    from jaxemo.recordings.batch import gather
    from jaxemo.recordings.predict import load_model, predict

    compilation.keep_compiled_programs()
    _check_apart(out, plot)
    for module in modules:
        try:
            importlib.import_module(module)
        except ModuleNotFoundError as error:
            raise JaxemoError(f"--import {module}: {error}") from error
    files = gather(audio)
    with ExitStack() as stack:
        write = stack.enter_context(annotations.claim(out, files.named, force=force))
        if plot:
            from jaxemo.recordings import plots

            draw = stack.enter_context(plots.claim(plot, files.named, force=force))
        layouts.model(Path(model)).recover()
        fitted = load_model(model, encoder=encoder)
        if plot and not fitted.per_second:
            raise JaxemoError(f"--plot draws arousal and valence, but {model} predicts classes")
        batch = predict(files, fitted, track=track)
        write(_noted(batch))
        if empty := batch.table.filter(regex="^(p_|arousal$)").isna().any(axis=1).sum():
            what = "Seconds" if fitted.per_second else "Recordings"
            say(f"{what} that are given no emotion, such as silence or noise: {empty}.")
        if plot:
            draw(batch.table)
    raise_together("These gave no result", batch.problems)


def label(
    audio: Sequence[Path],
    *,
    out: Path,
    shares: Mapping[str, float] | None,
    alone: bool,
    channels: bool,
    plot: Path | None,
    encoder: Path | None,
    track: int | None,
    force: bool,
) -> None:
    """Writes a label for each stretch of speech, and timelines if asked."""
    from jaxemo.cli import compilation
    from jaxemo.recordings.batch import gather
    from jaxemo.recordings.label import label, load_labeller

    compilation.keep_compiled_programs()
    _check_apart(out, plot)
    files = gather(audio)
    with _timelines(out, plot, files.named, (), force=force) as write:
        model = load_labeller(encoder=encoder)
        batch = label(files, model, shares=shares, alone=alone, channels=channels, track=track)
        write(batch)
    raise_together("These gave no result", batch.problems)


def adapt(
    sources: Sequence[str],
    target: str,
    *,
    out: Path,
    channels: bool,
    plot: Path | None,
    classes: Sequence[str] | None,
    shares: Mapping[str, float] | None,
    columns: Sequence[tuple[str, str | None]],
    patterns: Sequence[str],
    save: Path | None,
    options: Sequence[str],
    data_root: Path | None,
    track: int | None,
    force: bool,
) -> None:
    """Writes labels for the target's recordings, and saves the model if asked."""
    from jaxemo.cli import compilation, configs, sides
    from jaxemo.corpora.named import is_named
    from jaxemo.recordings.adapt import WHISPER, adapt, files_of, save_model, with_usual_classes
    from jaxemo.studies import checkpoint

    compilation.keep_compiled_programs()
    if save:
        checkpoint.check_place(save, force=force)
    _check_apart(out, plot, save)
    *known, unknown = sides.load(sources, target, columns, patterns, data_root or data_folder())
    paths = {file: path for path, file in files_of(unknown).items()}
    with _timelines(out, plot, paths, [*map(Path, sources), Path(target)], force=force) as write:
        if not classes:
            known = with_usual_classes(known, list(map(is_named, sources)))
        extractor = configs.build(configs.shipped("features", "whisper", options, defaults=WHISPER))
        batch, model = adapt(
            known,
            unknown,
            classes=classes or (),
            shares=shares,
            extractor=extractor,
            channels=channels,
            track=track,
        )
        write(batch)
    unsaved = save_model(model, save, force=force) if save else []
    raise_together("These gave no result", [*batch.problems, *unsaved])


def download(corpus: str, *, data_root: Path | None) -> None:
    """Downloads a corpus."""
    from jaxemo.corpora.download import download

    print(download(corpus, data_root or data_folder()))


def _check_apart(out: Path, plot: Path | None, save: Path | None = None) -> None:
    """Refuses outputs that would stand in each other's way, which would show only at the end."""
    for flag, place in {"--plot": plot, "--save": save}.items():
        if place and place.resolve().is_relative_to(out.resolve()):
            raise JaxemoError(f"{flag} needs a folder at {out}, which is the file of --out")
    folder = None if out.suffix.lower() == ".csv" else out.with_suffix("")  # for several recordings
    for flag, place in [("--out", out), ("--out", folder), ("--plot", plot)]:
        if save and place and place.resolve().is_relative_to(save.resolve()):
            raise JaxemoError(f"{flag} lies in {save}, which must hold the model alone")


def _say_if_mixed(table: "pd.DataFrame", paths: Mapping[str, Path]) -> None:
    from jaxemo.audio import Segment, has_distinct_channels

    labelled = table.filter(regex="^p_").notna().any(axis=1)
    mixed = table[labelled & table.channel.isna()].filter(["file", "track"]).drop_duplicates()
    count = 0
    for row in mixed.to_dict("records"):  # in which a blank track is None
        with suppress(JaxemoError):  # advice is not worth the results
            count += has_distinct_channels(Segment(paths[row["file"]], track=row.get("track")))
    if count:
        say(f"Recordings whose channels were mixed: {count}. If each is a speaker, add --channels.")


@contextmanager
def _timelines(
    out: Path, plot: Path | None, paths: Mapping[str, Path], inputs: Sequence[Path], *, force: bool
) -> Iterator[Callable[["Batch"], None]]:
    """Claims the outputs of ``label`` or ``adapt``, and yields the function that writes them."""
    from jaxemo.corpora.labels import tally
    from jaxemo.recordings import annotations

    with ExitStack() as stack:
        write_labels = stack.enter_context(
            annotations.claim(out, paths, inputs=inputs, force=force)
        )
        if plot:
            from jaxemo.recordings import timeline

            draw = stack.enter_context(timeline.claim(plot, paths, force=force))

        def write(batch: "Batch") -> None:
            if len(table := _noted(batch)):
                say(f"Labels: {tally(table.label.tolist())}.")
            whole = {"channel": float("nan"), "start": 0.0, "end": float("nan")}
            timed = table if "start" in table else table.assign(**whole)
            _say_if_mixed(timed, paths)
            write_labels(table if out.suffix.lower() == ".csv" else timed)
            if plot:
                draw(timed)

        yield write


def _noted(batch: "Batch") -> "pd.DataFrame":
    """Says a batch's notes, and returns its table."""
    for note in batch.notes:
        say(note)
    return batch.table
