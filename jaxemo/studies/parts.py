"""The parts of a pipeline as JSON and arrays, and back."""

import dataclasses
import importlib
import sys
from typing import Any

import flax.linen as nn
import jax
import numpy as np
from flax import struct

from jaxemo.errors import JaxemoError
from jaxemo.features.extractor import Extractor


def describe(node: Any, arrays: dict[str, np.ndarray]) -> Any:
    """Returns the tree as JSON, and moves its arrays to the host and into ``arrays``."""
    if isinstance(node, np.ndarray | np.generic | jax.Array):
        if node.size == 0:  # which Orbax refuses
            return {"empty": node.shape, "dtype": node.dtype.name}
        arrays[key := str(len(arrays))] = np.asarray(node)
        return {"array": key}
    if isinstance(node, type):
        return {"class": f"{node.__module__}:{node.__qualname__}"}
    if dataclasses.is_dataclass(node) or hasattr(node, "_fields"):
        fields = {name: describe(getattr(node, name), arrays) for name in _field_names(node)}
        return describe(type(node), arrays) | {"fields": fields}
    if isinstance(node, dict):
        return {"dict": {key: describe(value, arrays) for key, value in node.items()}}
    if isinstance(node, tuple | list):
        return [describe(each, arrays) for each in node]
    return node


def _field_names(node: Any) -> list[str]:
    if hasattr(node, "_fields"):
        return list(node._fields)
    binding = ("parent", "name") if isinstance(node, nn.Module) else ()
    return [f.name for f in dataclasses.fields(node) if f.init and f.name not in binding]


def build(node: Any, arrays: dict[str, np.ndarray]) -> Any:
    match node:
        case {"array": key}:
            return arrays[key]
        case {"empty": shape, "dtype": dtype}:
            return np.empty(shape, dtype)
        case {"class": name, "fields": fields}:
            return _find_class(name)(**{key: build(each, arrays) for key, each in fields.items()})
        case {"class": name}:
            return _find_class(name)
        case {"dict": items}:
            return {key: build(each, arrays) for key, each in items.items()}
        case list():
            return tuple(build(each, arrays) for each in node)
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
