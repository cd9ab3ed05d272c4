"""Loading a model, and its predictions for recordings to which it does not adapt."""

import os
from pathlib import Path

from jaxemo.errors import JaxemoError
from jaxemo.recordings.batch import Batch, Inputs, Place, Sounds, gather
from jaxemo.recordings.model import Model
from jaxemo.recordings.rules import Trimmed
from jaxemo.studies import checkpoint
from jaxemo.studies.checkpoint import Checkpoint

BUNDLED_FOLDER = Path(__file__).parent / "bundled"
# Each of these has a folder with the models of `label` and `predict`.
ENCODERS = ("distilled", "whisper")
BUNDLED = (*ENCODERS, "psychoacoustic")

AnyModel = Place | Model | Checkpoint


def default_model(encoder: str | Path | None) -> str:
    """Returns ``distilled``, or ``whisper`` if the user has brought that model's encoder."""
    return "distilled" if encoder is None else "whisper"


def load_model(model: AnyModel | None = None, *, encoder: str | Path | None = None) -> Model:
    """Loads a bundled model by its name, or that of a run's folder or a checkpoint's.

    Args:
        model: The name or the folder. A model, or the checkpoint of a study, is taken as it is.
            By default it is `default_model`.
        encoder: A folder with a copy of the encoder that the model was fitted with, which is then
            not downloaded. Other weights are refused.
    """
    model = default_model(encoder) if model is None else model
    found = _read(model) if isinstance(model, str | os.PathLike) else model
    if isinstance(found, Checkpoint):
        rule = Trimmed(per_second=found.recipe is not None and found.recipe.unit == "second")
        found = Model(rule, **vars(found))
    if not isinstance(found, Model):
        raise JaxemoError(f"A model is a name, a folder or a Model, not a {type(found).__name__}")
    return found if encoder is None else found.with_encoder(encoder)


def predict(
    audio: Sounds | Inputs, model: AnyModel | None = None, *, track: int | None = None
) -> Batch:
    """Does what `jaxemo.predict` does, but returns any problems with the table."""
    loaded = load_model(model)
    sources, log = gather(audio).start(track)
    return log.batch(loaded.predict(loaded.read(sources, log)))


def _read(model: Place) -> Model | Checkpoint:
    if model in BUNDLED and _checkpoint_in(Path(model)):
        raise JaxemoError(f"{model} is a bundled model and a folder here: for that, say ./{model}")
    folder = BUNDLED_FOLDER / model / "predict" if model in BUNDLED else Path(model)
    if place := _checkpoint_in(folder):
        return checkpoint.load(place)
    raise JaxemoError(
        f"{model} is not {', '.join(BUNDLED)}, nor the folder of one run or one saved model"
    )


def _checkpoint_in(folder: Path) -> Path | None:
    places = folder / "checkpoint", folder
    return next((each for each in places if (each / checkpoint.STRUCTURE).exists()), None)
