"""A fitted pipeline on disk: its arrays by Orbax, and its structure and settings as JSON."""

import dataclasses
import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import orbax.checkpoint as ocp

from jaxemo import layouts
from jaxemo.errors import JaxemoError
from jaxemo.features.cache import Recipe
from jaxemo.features.pretrained.states import States
from jaxemo.studies import migrations, parts
from jaxemo.studies.pipeline import Ensemble

FORMAT = 2
STRUCTURE = "structure.json"


@dataclasses.dataclass(frozen=True, eq=False)
class Checkpoint:
    """All that it takes to go from audio to a run's predictions.

    Attributes:
        predictor: The ensemble, with its frozen normalisation and its class order.
        recipe: How the target's features were extracted, or None if they were precomputed.
        extractor_version: The version of the extractor that made them.
        scored: The name of each segment that the run scored, by the `identity` of its content.
        speech_only: Whether those features are of the stretches of speech, without the pauses.
    """

    predictor: Ensemble
    recipe: Recipe | None
    extractor_version: int | None
    scored: dict[str, str]
    speech_only: bool = False

    def __post_init__(self) -> None:
        if self.recipe and isinstance(states := self.recipe.extractor, States):
            # Both must read the frozen weights from one place, also when the recipe is moved.
            predictor = dataclasses.replace(self.predictor, encoder=states)
            object.__setattr__(self, "predictor", predictor)


def save(checkpoint: Checkpoint, folder: Path, *, force: bool = False) -> None:
    """Writes a checkpoint whole or not at all. Only ``force`` replaces an edited one."""
    check_place(folder, force=force)
    arrays: dict[str, np.ndarray] = {}
    description = {"format": FORMAT, "tree": parts.describe(checkpoint, arrays)}
    with layouts.model(folder, force=force).replace() as draft:
        (draft / STRUCTURE).write_text(json.dumps(description))
        with tempfile.TemporaryDirectory() as plain:  # Orbax takes only paths that are UTF-8
            try:
                with ocp.StandardCheckpointer() as checkpointer:
                    checkpointer.save(Path(plain, "arrays"), arrays)
            except ValueError as error:  # which is how Orbax reports a full disk
                raise OSError(f"Cannot write the arrays of {folder}: {error}") from error
            shutil.copytree(Path(plain, "arrays"), draft / "arrays")
        for marker in draft.rglob("commit_success.txt"):
            marker.write_text("")  # Orbax notes the user's path there, and checkpoints are shared


def check_place(folder: Path, *, force: bool = False) -> None:
    """Refuses a place that is in other use, or where saving would lose something."""
    layouts.model(folder, force=force).check()
    if not (force or (folder / STRUCTURE).exists()) and any(folder.glob("[!.]*")):
        raise JaxemoError(f"{folder} exists and is not a checkpoint: name a new folder")


def load(folder: Path) -> Checkpoint:
    """Reads a checkpoint folder, on any kind of device.

    No code is run from it or imported for it: a module outside jaxemo that defines one of its
    classes must be imported beforehand.
    """
    try:
        description = json.loads((folder / STRUCTURE).read_text())
        if description["format"] > FORMAT:
            raise JaxemoError(f"{folder} has format {description['format']}: upgrade jaxemo")
        with tempfile.TemporaryDirectory() as plain, ocp.PyTreeCheckpointer() as checkpointer:
            arrays = checkpointer.restore(shutil.copytree(folder / "arrays", Path(plain, "arrays")))
        find = migrations.find_in_format_1 if description["format"] == 1 else parts.find_class
        return parts.build(description["tree"], arrays, find)
    except JaxemoError:
        raise
    except Exception as error:  # Orbax reports a damaged file as a plain Exception
        raise JaxemoError(f"{folder} is not a whole checkpoint: {error}") from error
