"""A fitted pipeline on disk: its arrays by Orbax, and its structure and settings as JSON."""

import dataclasses
import importlib
import json
import sys
from pathlib import Path
from typing import Any

import flax.linen as nn
import jax
import numpy as np
import orbax.checkpoint as ocp
from flax import struct

from jaxemo.errors import JaxemoError
from jaxemo.features.cache import Recipe
from jaxemo.features.extractor import Extractor
from jaxemo.files import atomic, check_writable
from jaxemo.studies.dataset import Predictor

FORMAT = 1
STRUCTURE = "structure.json"


@dataclasses.dataclass(frozen=True, eq=False)
class Checkpoint:
    """All that it takes to go from audio to a run's predictions.

    Attributes:
        predictor: The ensemble, with its frozen normalisation and its class order.
        recipe: How the target's features were extracted, or None if they were precomputed.
        extractor_version: The version of the extractor that made them.
        scored: The name of each recording that the run scored, by the digest of its content.
    """

    predictor: Predictor
    recipe: Recipe | None
    extractor_version: int | None
    scored: dict[str, str]


def save(checkpoint: Checkpoint, folder: Path) -> None:
    """Writes a checkpoint folder, which appears whole or not at all."""
    check_place(folder)
    arrays: dict[str, np.ndarray] = {}
    description = {"format": FORMAT, "tree": _describe(checkpoint, arrays)}
    with atomic(folder) as draft:
        draft.mkdir()
        (draft / STRUCTURE).write_text(json.dumps(description))
        with ocp.StandardCheckpointer() as checkpointer:
            checkpointer.save(draft / "arrays", arrays)
        for marker in draft.rglob("commit_success.txt"):
            marker.write_text("")  # Orbax notes the user's path there, and checkpoints are shared


def check_place(folder: Path) -> None:
    """Refuses a place where saving would replace anything but an earlier checkpoint."""
    check_writable(folder, folder=True)
    if {each.name for each in folder.glob("*")} not in (set(), {STRUCTURE, "arrays"}):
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
        with ocp.PyTreeCheckpointer() as checkpointer:
            arrays = checkpointer.restore(folder.resolve() / "arrays")
        return _build(description["tree"], arrays)
    except JaxemoError:
        raise
    except Exception as error:  # Orbax reports a damaged file as a plain Exception
        raise JaxemoError(f"{folder} is not a whole checkpoint: {error}") from error


def _describe(node: Any, arrays: dict[str, np.ndarray]) -> Any:
    """Returns the tree as JSON, and moves its arrays to the host and into ``arrays``."""
    if isinstance(node, np.ndarray | np.generic | jax.Array):
        if node.size == 0:  # which Orbax refuses
            return {"empty": node.shape, "dtype": node.dtype.name}
        arrays[key := str(len(arrays))] = np.asarray(node)
        return {"array": key}
    if isinstance(node, type):
        return {"class": f"{node.__module__}:{node.__qualname__}"}
    if dataclasses.is_dataclass(node) or hasattr(node, "_fields"):
        fields = {name: _describe(getattr(node, name), arrays) for name in _field_names(node)}
        return _describe(type(node), arrays) | {"fields": fields}
    if isinstance(node, dict):
        return {"dict": {key: _describe(value, arrays) for key, value in node.items()}}
    if isinstance(node, tuple | list):
        return [_describe(each, arrays) for each in node]
    return node


def _field_names(node: Any) -> list[str]:
    if hasattr(node, "_fields"):
        return list(node._fields)
    binding = ("parent", "name") if isinstance(node, nn.Module) else ()
    return [f.name for f in dataclasses.fields(node) if f.init and f.name not in binding]


def _build(node: Any, arrays: dict[str, np.ndarray]) -> Any:
    match node:
        case {"array": key}:
            return arrays[key]
        case {"empty": shape, "dtype": dtype}:
            return np.empty(shape, dtype)
        case {"class": name, "fields": fields}:
            return _find_class(name)(**{key: _build(each, arrays) for key, each in fields.items()})
        case {"class": name}:
            return _find_class(name)
        case {"dict": items}:
            return {key: _build(each, arrays) for key, each in items.items()}
        case list():
            return tuple(_build(each, arrays) for each in node)
    return node


def _find_class(name: str) -> type:
    module, _, attribute = name.partition(":")
    if module.startswith("jaxemo.") and "__" not in module:
        importlib.import_module(module)
    if module not in sys.modules:
        raise JaxemoError(f"This checkpoint needs {name}. If you trust it, add --import {module}")
    found = vars(sys.modules[module]).get(attribute)
    if isinstance(found, type):
        plain_data = dataclasses.is_dataclass(found) or hasattr(found, "_fields")
        ours = plain_data and found.__module__.startswith("jaxemo.")
        if ours or issubclass(found, struct.PyTreeNode | nn.Module | Extractor):
            return found
    raise JaxemoError(f"This checkpoint names {name}, which is not a part of a pipeline")
