"""Loading a model that takes audio."""

import dataclasses
from pathlib import Path
from typing import Any

from jaxemo.errors import JaxemoError
from jaxemo.features.cache import Recipe
from jaxemo.features.pretrained.extractor import Pretrained
from jaxemo.studies import checkpoint

BUNDLED_FOLDER = Path(__file__).parent / "bundled"


@dataclasses.dataclass(frozen=True, eq=False)
class SavedLabeller(checkpoint.Checkpoint):
    """What ``adapt`` saves.

    Attributes:
        kinds: The kinds of sound that its predictor labels.
        classes: The predictor's, and any that the detector decides.
    """

    kinds: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()


def load(folder: Path, encoder: str | Path | None) -> Any:
    """Returns the model in a checkpoint's folder, with its encoder's weights from another."""
    model = checkpoint.load(folder)
    if encoder is None:
        return model
    recipe = recipe_of(model)
    names = [each.model for each in recipe.extractor.parts() if isinstance(each, Pretrained)]
    if not names:
        raise JaxemoError(f"This model uses no pretrained encoder, so it has no use for {encoder}")
    if (extractor := recipe.extractor.with_weights(Path(encoder))) is recipe.extractor:
        raise JaxemoError(
            f"{encoder} holds other weights than this model was fitted with: {', '.join(names)}"
        )
    return dataclasses.replace(model, recipe=dataclasses.replace(recipe, extractor=extractor))


def recipe_of(model: Any) -> Recipe:
    """Returns a model's features, if they can still be extracted as when it was fitted."""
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
