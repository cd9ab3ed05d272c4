"""Reads pytorch_model.bin without PyTorch. Many HuBERT and WavLM models have no other file.

It is a zip archive of raw arrays, and a pickle that says where each tensor lies in them. Nothing
that the pickle names is imported or run.
"""

import collections
import pickle
import zipfile
from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np

_TYPES = {
    "FloatStorage": np.float32,
    "HalfStorage": np.float16,
    "BFloat16Storage": jnp.bfloat16,
    "DoubleStorage": np.float64,
    "LongStorage": np.int64,
}


def list_tensors(archive: zipfile.ZipFile) -> dict[str, Callable[[], np.ndarray]]:
    """Returns, by name, a function that reads each tensor while the archive is open."""
    root = archive.namelist()[0].partition("/")[0]

    def tensor(storage: Any, offset: int, shape: Any, strides: Any, *_: Any) -> Any:
        kind, key = storage[1:3]
        size = np.dtype(_TYPES[kind]).itemsize
        layout = offset * size, [each * size for each in strides]  # NumPy checks the bounds
        return lambda: np.ndarray(shape, _TYPES[kind], archive.read(f"{root}/data/{key}"), *layout)

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, storage: Any) -> Any:
            return storage

        def find_class(self, module: str, name: str) -> Any:
            match module, name:
                case "collections", "OrderedDict":
                    return collections.OrderedDict
                case "torch._utils", "_rebuild_tensor_v2":
                    return tensor
                case "torch", _ if name in _TYPES:
                    return name
            raise pickle.UnpicklingError(f"it holds {module}.{name}, and only tensors are read")

    with archive.open(f"{root}/data.pkl") as file:
        return dict(Unpickler(file).load())
