"""A fitted model's predictions for files and folders."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from jaxemo.errors import JaxemoError
from jaxemo.features.cache import Recipe
from jaxemo.features.pretrained.extractor import Pretrained
from jaxemo.features.silence import Silence
from jaxemo.files import digest
from jaxemo.recordings.batch import Batch, extract_good, gather, stack
from jaxemo.studies import checkpoint

BUNDLED = ("psychoacoustic", "whisper")
BUNDLED_FOLDER = Path(__file__).parent / "bundled"
SILENCE = "silence"


def load_model(
    model: str | Path = BUNDLED[0], *, encoder: str | Path | None = None
) -> checkpoint.Checkpoint:
    """Loads a bundled model by its name, or that of a run's folder or a checkpoint's.

    Args:
        model: The name or the folder.
        encoder: A folder with a copy of the encoder that the model was fitted with, which is then
            not downloaded. Other weights are refused.
    """
    folder = BUNDLED_FOLDER / model if model in BUNDLED else Path(model)
    if model in BUNDLED and _checkpoint_in(Path(model)):
        raise JaxemoError(f"{model} is a bundled model and a folder here: for that, say ./{model}")
    if place := _checkpoint_in(folder):
        loaded = checkpoint.load(place)
        return loaded if encoder is None else _with_encoder(loaded, Path(encoder))
    raise JaxemoError(
        f"{model} is not {' or '.join(BUNDLED)}, nor the folder of one run or one saved model"
    )


def predict(audio: Iterable[str | Path], model: checkpoint.Checkpoint | None = None) -> Batch:
    """Predicts the emotion of recordings. A file's rows do not depend on the other files.

    Args:
        audio: Files, and folders to search.
        model: From `load_model`. By default the bundled psychoacoustic one.

    Returns:
        ``file,time,arousal,valence,arousal_sd,valence_sd`` from a continuous model, with no values
        in silent seconds, or ``file,label,p_<class>...``, with ``silence`` as a silent file's
        label. A recording that the model's run scored gets that run's prediction.
    """
    model = model or load_model()
    recipe = _recipe(model)
    paths, absent = gather(audio)
    good, bad, notes = extract_good(paths, recipe, first=Silence())
    tables, silent = {}, 0
    for path, columns in good.items():
        flags, features = columns[..., 0], columns[..., 1:]
        name = model.scored.get(digest(path), "")
        tables[path] = model.predictor.predict(name, features)
        if not name:
            tables[path] = without_silence(tables[path], flags.ravel() > 0)
            silent += int(flags.sum())
    what = "seconds" if recipe.unit == "second" else "recordings"
    notes += [f"Silent {what}, which are given no emotion: {silent}."] if silent else []
    return Batch(stack(tables), (*absent, *bad), tuple(notes))


def without_silence(rows: pd.DataFrame, silent: np.ndarray) -> pd.DataFrame:
    """Empties the predictions of the silent rows, and labels them as silence."""
    rows = rows.copy()
    rows.loc[silent, rows.columns.difference(["file", "time", "label"])] = np.nan
    if "label" in rows:
        rows.loc[silent, "label"] = SILENCE
    return rows


def _checkpoint_in(folder: Path) -> Path | None:
    places = folder / "checkpoint", folder
    return next((each for each in places if (each / checkpoint.STRUCTURE).exists()), None)


def _with_encoder(model: checkpoint.Checkpoint, folder: Path) -> checkpoint.Checkpoint:
    recipe = _recipe(model)
    names = [each.model for each in recipe.extractor.parts() if isinstance(each, Pretrained)]
    if not names:
        raise JaxemoError(f"This model uses no pretrained encoder, so it has no use for {folder}")
    if (extractor := recipe.extractor.with_weights(folder)) is recipe.extractor:
        raise JaxemoError(
            f"{folder} holds other weights than this model was fitted with: {', '.join(names)}"
        )
    return dataclasses.replace(model, recipe=dataclasses.replace(recipe, extractor=extractor))


def _recipe(model: checkpoint.Checkpoint) -> Recipe:
    if model.recipe is None:
        raise JaxemoError("This model was fitted on precomputed features, so it cannot take audio")
    extractor = model.recipe.extractor
    if extractor.version != model.extractor_version:
        raise JaxemoError(
            f"This model was fitted on version {model.extractor_version} of the "
            f"{type(extractor).__name__} features, and this is version {extractor.version}: "
            "fit it again"
        )
    return model.recipe
