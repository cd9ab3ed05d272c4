"""Reading checkpoints of format 1, which named parts by their modules and had two pipelines."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import jax
import numpy as np

from jaxemo.corpora.corpus import DIMENSIONS
from jaxemo.models import Network, Regressor
from jaxemo.studies import parts
from jaxemo.studies.pipeline import Ensemble, Pipeline, Preprocessor
from jaxemo.transfer.none import Identity
from jaxemo.transfer.projection import Projection


def find_in_format_1(place: str) -> Callable[..., Any]:
    """Returns what makes today's part from the fields that were stored under a module path."""
    module, _, name = place.partition(":")
    if module.startswith(("jaxemo.studies.categorical.", "jaxemo.studies.continuous.")):
        ensemble = _of_classes if ".categorical." in module else _of_curves
        return ensemble if name == "Ensemble" else SimpleNamespace
    return parts.find_class(name if module.startswith("jaxemo.") and name in parts.PARTS else place)


def _of_classes(
    fronts: Any, heads: Any, classes: Any, sharpness: float, names: Any, speakers: Any, tested: Any
) -> Ensemble:
    first = Preprocessor(fronts.scalers["target"], fronts.reduction, 0)
    ones = np.ones((1, len(classes)), np.float32)
    steps = heads.transfer, heads.classifier, 0 * ones, sharpness * ones, heads.unit_length
    task = parts.find_class("Classes")(classes)
    return Ensemble(task, (Pipeline(first, *steps, "target"),), names, speakers, tested)


def _of_curves(teams: Any, scored: dict[str, tuple[int, int]], scale: Any) -> Ensemble:
    folds, speakers = np.array(list(scored.values()), int).reshape(-1, 2).T
    sizes = [len(jax.tree.leaves(each.weights)[0]) for each in teams]
    tested = np.repeat(np.arange(len(teams)), sizes)[:, None] == folds
    task = parts.find_class("Curves")(DIMENSIONS, scale)
    return Ensemble(task, tuple(map(_of_fold, teams)), tuple(scored), speakers, tested)


def _of_fold(old: Any) -> Pipeline:
    front, weights = old.front, old.weights["params"]
    reduction = Identity() if front.reduction is None else Projection(front.reduction)
    shared = Preprocessor(front.scaler, reduction, front.context), front.mean, front.deviation
    first, offset, gain = jax.tree.map(lambda leaf: leaf.astype(np.float32)[None], shared)
    # A cell now holds the weights of its own input.
    for layer in range(old.net.layers if isinstance(old.net, Regressor) else 0):
        own = weights.get(f"cell_{layer}", {}).get("params", {})
        weights[f"cell_{layer}"] = own | {"input": weights.pop(f"input_{layer}")}
    return Pipeline(
        first, old.transfers, Network(old.net, old.weights), offset, gain, False, old.side
    )
