"""Finds a Whisper model on the Hugging Face hub or in a folder, and reads its encoder."""

import functools
import json
from pathlib import Path
from typing import Any, NamedTuple

import huggingface_hub
import jax
import jax.numpy as jnp
import numpy as np
import safetensors

from jaxemo.errors import JaxemoError
from jaxemo.features.whisper.encoder import STRIDE, Encoder
from jaxemo.files import digest

REVISIONS = {
    "openai/whisper-tiny": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "openai/whisper-small": "973afd24965f72e36ca33b3055d56a652f456b4d",
}
# For each revision, the digests of its files, by which a copy in a folder is known.
_COPIES = {
    REVISIONS["openai/whisper-tiny"]: (
        "ffdccec4f3211f4c63310f2b7098f309fe70f3952cedc5e4d11e43f5b2379b98-"
        "7ebd0e69e78190ffe1438491fa05cc1f5c1aa3a4c4db3bc1723adbb551ea2395"
    ),
    REVISIONS["openai/whisper-base"]: (
        "a153c53883a6799b6f056b4a8d1a515c9926d03994682ba88a7616618d7da0c1-"
        "07cadb9f25677c8d50df603e66a98fbd842cce45047139baeb16e6219a1e807b"
    ),
    REVISIONS["openai/whisper-small"]: (
        "e6a2b489da1b5aed65a8eb8d1e7466fa867ad5643a8bc138ba708bd56b2875c4-"
        "1d7734884874f1a1513ed9aa760a4f8e97aaa02fd6d93a3a85d27b2ae9ca596b"
    ),
}

_CONFIG, _WEIGHTS = _FILES = "config.json", "model.safetensors"
_SIZES = {
    "bands": "num_mel_bins",
    "width": "d_model",
    "heads": "encoder_attention_heads",
    "hidden": "encoder_ffn_dim",
    "depth": "encoder_layers",
}

Parameters = dict[str, Any]


class Model(NamedTuple):
    """A model on this machine.

    Attributes:
        name: Its name on the hub, or its folder's absolute path.
        folder: Where its files are.
        fingerprint: Its revision on the hub, or the digests of its files.
    """

    name: str
    folder: Path
    fingerprint: str

    def holds(self, fingerprint: str) -> bool:
        """Tells whether these are the weights with that fingerprint, or a copy of them."""
        return self.fingerprint in (fingerprint, _COPIES.get(fingerprint))


def find(name: str) -> Model:
    """Returns one of `REVISIONS`, downloaded unless the hub's cache has it, or a folder's model."""
    if name in REVISIONS:
        return Model(name, _download(name), REVISIONS[name])
    folder = Path(name).expanduser().resolve()
    if not folder.is_dir():
        raise JaxemoError(f"The model {name} is neither a folder nor one of {', '.join(REVISIONS)}")
    try:
        return Model(str(folder), folder, "-".join(digest(folder / file) for file in _FILES))
    except OSError as error:
        raise JaxemoError(
            f"{error.filename}: {error.strerror}. A model's folder needs {_CONFIG} and {_WEIGHTS}"
        ) from error


def read_encoder(model: Model, layers: tuple[int, ...]) -> Encoder:
    """Returns the module that gives those layers of a model."""
    path = model.folder / _CONFIG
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
    mel, mask = jnp.zeros((STRIDE, encoder.bands)), jnp.ones(STRIDE, bool)
    shapes = jax.eval_shape(encoder.init, jax.random.key(0), mel, mask)
    path = model.folder / _WEIGHTS
    try:
        with safetensors.safe_open(path, "numpy") as file:
            return jax.tree.map_with_path(functools.partial(_read_tensor, file), shapes)
    except (OSError, safetensors.SafetensorError, JaxemoError) as error:
        raise JaxemoError(f"{path} does not hold this encoder's weights: {error}") from error


def _read_tensor(file: Any, keys: tuple, wanted: jax.ShapeDtypeStruct) -> jax.Array:
    _, *modules, kind = (each.key for each in keys)
    name = ".".join(["encoder", *modules, "bias" if kind == "bias" else "weight"])
    with_head = "model.encoder.conv1.weight" in file.keys()  # noqa: SIM118 (it is not a dict)
    tensor = file.get_tensor(f"model.{name}" if with_head else name)
    if kind == "kernel":  # PyTorch orders a kernel's axes the other way round
        tensor = tensor.T
    if tensor.shape != wanted.shape:
        raise JaxemoError(f"{name} has shape {tensor.shape}, but {_CONFIG} implies {wanted.shape}")
    return jnp.asarray(np.ascontiguousarray(tensor, np.float32))


def _download(name: str) -> Path:
    try:
        paths = [huggingface_hub.hf_hub_download(name, f, revision=REVISIONS[name]) for f in _FILES]
    except Exception as error:  # the hub's client passes on its HTTP library's own exceptions
        raise JaxemoError(
            f"Cannot download {name}: {error}\n"
            f"Without a network, copy {_CONFIG} and {_WEIGHTS} of revision {REVISIONS[name]} to a "
            "folder, and name it: `predict --encoder DIR`, `--option model=DIR` for `adapt` and "
            "`features`, or `features.model=DIR` in a run."
        ) from error
    return Path(paths[0]).parent
