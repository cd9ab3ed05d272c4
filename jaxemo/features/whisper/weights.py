"""Reads Whisper's encoder from a model's files."""

import functools
import json
from typing import Any

import jax
import numpy as np

from jaxemo.errors import JaxemoError
from jaxemo.features.pretrained.hub import CONFIG, Model, find, read_tensors
from jaxemo.features.whisper.encoder import STRIDE, Encoder

__all__ = ["find", "read_encoder", "read_parameters"]

_SIZES = {
    "bands": "num_mel_bins",
    "width": "d_model",
    "heads": "encoder_attention_heads",
    "hidden": "encoder_ffn_dim",
    "depth": "encoder_layers",
}

Parameters = dict[str, Any]


def read_encoder(model: Model, layers: tuple[int, ...]) -> Encoder:
    """Returns the module that gives those layers of a model."""
    path = model.folder / CONFIG
    try:
        config = json.loads(path.read_bytes())
        sizes: dict[str, Any] = {size: int(config[key]) for size, key in _SIZES.items()}
        encoder = Encoder(**sizes, layers=layers)
    except (ValueError, KeyError, TypeError) as error:
        raise JaxemoError(f"{path} does not describe a Whisper model: {error!r}") from error
    known = all(type(layer) is int and 0 <= layer <= encoder.depth for layer in layers)
    if not (layers and known and len(set(layers)) == len(layers)):
        raise JaxemoError(
            f"layers must be different whole numbers from 0 to {encoder.depth} "
            f"for {model.name}, not {list(layers)}"
        )
    return encoder


@functools.lru_cache(maxsize=2)
def read_parameters(model: Model, encoder: Encoder) -> Parameters:
    """Reads the tensors that an encoder uses, and no others, as float32."""
    mel, mask = np.zeros((STRIDE, encoder.bands), np.float32), np.ones(STRIDE, bool)
    wanted = jax.eval_shape(lambda: encoder.init(jax.random.key(0), mel, mask))
    leaves, tree = jax.tree.flatten_with_path(wanted)
    shapes = {".".join(["encoder", *(k.key for k in keys[1:])]): e.shape for keys, e in leaves}
    return jax.tree.unflatten(tree, read_tensors(model, shapes).values())
