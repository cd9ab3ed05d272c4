"""Reads an encoder of any family from a model's files."""

import functools
import json
from typing import Any

import jax
import numpy as np

from jaxemo.errors import JaxemoError, raise_together
from jaxemo.features.pretrained.encoder import Encoder, Parameters
from jaxemo.features.pretrained.hub import CONFIG, ModelFiles, read_tensors


def read_encoder(kind: type[Encoder], model: ModelFiles, layers: tuple[int, ...]) -> Encoder:
    """Returns the module that gives those layers of a model."""
    path = model.folder / CONFIG
    try:
        config = dict(json.loads(path.read_bytes()))
        refusal = f"{path} does not describe a {kind.family} model that jaxemo can compute"
        raise_together(refusal, _unsupported(config, kind))
        encoder = kind.from_config(config, layers)
    except (ValueError, KeyError, TypeError) as error:
        raise JaxemoError(f"{path} does not describe a {kind.family} model: {error!r}") from error
    known = all(type(layer) is int and 0 <= layer <= encoder.depth for layer in layers)
    if not (layers and known and len(set(layers)) == len(layers)):
        raise JaxemoError(
            f"layers must be different whole numbers from 0 to {encoder.depth} "
            f"for {model.name}, not {list(layers)}"
        )
    return encoder


def _unsupported(config: dict[str, Any], kind: type[Encoder]) -> list[str]:
    """Returns a sentence for each setting that the encoder would compute wrongly."""
    problems = []
    for key, values in kind.supported.items():
        if config.get(key) not in values:
            allowed = " or ".join(str(each) for each in values if each is not None) or "absent"
            problems.append(f"{key}={config.get(key)} is not supported: it must be {allowed}")
    if config.get("quantization_config"):  # 8-bit weights have the usual names and shapes
        problems.append("quantization_config is not supported: use the model before quantisation")
    return problems


@functools.lru_cache(maxsize=2)
def read_parameters(model: ModelFiles, encoder: Encoder) -> Parameters:
    """Reads the tensors that an encoder uses, and no others, as float32."""
    frames = np.zeros((encoder.stride, encoder.inputs), np.float32)
    wanted = jax.eval_shape(encoder.init, jax.random.key(0), frames, np.ones(len(frames), bool))
    leaves, tree = jax.tree.flatten_with_path(wanted)
    shapes = {".".join(k.key for k in keys[1:]): each.shape for keys, each in leaves}
    return jax.tree.unflatten(tree, read_tensors(model, shapes, encoder.stored_names))
