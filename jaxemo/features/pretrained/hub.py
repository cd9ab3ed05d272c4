"""Finds a model on the Hugging Face hub or in a folder, and reads its tensors."""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import huggingface_hub
import jax
import numpy as np
import safetensors

from jaxemo.errors import JaxemoError
from jaxemo.files import digest

CONFIG, _WEIGHTS, _INDEX = "config.json", "model.safetensors", "model.safetensors.index.json"

# The models behind defaults stay at one revision, whatever the hub's main branch becomes.
REVISIONS = {
    "openai/whisper-tiny": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "openai/whisper-small": "973afd24965f72e36ca33b3055d56a652f456b4d",
}
# For each of those, the digests of its files, by which a copy in a folder is known.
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


class Model(NamedTuple):
    """A model on this machine.

    Attributes:
        name: Its name on the hub, or its folder's absolute path.
        folder: Where its files are.
        fingerprint: The digests of a folder's files, one of `REVISIONS`, or ``revision:digests``
            for any other model of the hub.
    """

    name: str
    folder: Path
    fingerprint: str

    def holds(self, fingerprint: str) -> bool:
        """Tells whether these are the weights with that fingerprint, or a copy of them."""
        return _digests(self.fingerprint) == _digests(fingerprint)


def find(name: str, fingerprint: str = "") -> Model:
    """Returns a folder's model, or one of the hub's, which is downloaded unless it is cached.

    Args:
        name: A folder, or ``owner/model``.
        fingerprint: That of an earlier `Model` of this name, whose revision is then taken.
    """
    if name in REVISIONS:
        return Model(name, _download(name, REVISIONS[name]), REVISIONS[name])
    is_hub_name = re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name)
    if is_hub_name and (revision := fingerprint.rpartition(":")[0]):
        return _from_hub(name, revision)
    if (folder := Path(name).expanduser().resolve()).is_dir():
        return Model(str(folder), folder, _digest_files(folder, digest))
    if fingerprint or not is_hub_name:
        raise JaxemoError(
            f"The model {name} is neither a folder nor a name on the hub, "
            "such as openai/whisper-small"
        )
    return _from_hub(name, "main")


def read_tensors(
    model: Model,
    shapes: Mapping[str, tuple[int, ...]],
    spellings: Callable[[str], tuple[str, ...]],
) -> list[jax.Array]:
    """Reads the named tensors, and no others, as float32, each under any of its spellings.

    A name may lack its first part, which a model that was saved with a head puts before it.
    """
    try:
        with ExitStack() as stack:
            paths = [model.folder / each for each in _weight_files(model.folder)]
            files = [stack.enter_context(safetensors.safe_open(each, "numpy")) for each in paths]
            places = {key: (file, key) for file in files for key in file.keys()}  # noqa: SIM118
            places = {key.partition(".")[2]: each for key, each in places.items()} | places
            tensors = []
            for name, shape in shapes.items():
                if not (found := [places[each] for each in spellings(name) if each in places]):
                    raise ValueError(f"{spellings(name)[0]} is missing")
                file, key = found[0]
                if (tensor := file.get_tensor(key)).shape != shape:
                    raise ValueError(f"{key} is {tensor.shape}, but {CONFIG} implies {shape}")
                tensors.append(jax.device_put(np.asarray(tensor, np.float32)))
    except (OSError, ValueError, safetensors.SafetensorError) as error:
        message = f"{model.folder} does not hold this encoder's weights: {error}"
        raise JaxemoError(message) from error
    return tensors


def _digests(fingerprint: str) -> str:
    return _COPIES.get(fingerprint, fingerprint).rpartition(":")[2]


def _weight_files(folder: Path) -> list[str]:
    """The one file of weights, or else the shards."""
    if (folder / _WEIGHTS).exists() or not (folder / _INDEX).exists():
        return [_WEIGHTS]
    try:
        shards = json.loads((folder / _INDEX).read_bytes())["weight_map"].values()
        return sorted({Path(each).name for each in shards})
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise JaxemoError(f"{folder / _INDEX} does not list the shards: {error!r}") from error


def _digest_files(folder: Path, digest_of: Callable[[Path], str]) -> str:
    try:
        return "-".join(digest_of(folder / file) for file in (CONFIG, *_weight_files(folder)))
    except OSError as error:
        raise JaxemoError(
            f"{error.filename}: {error.strerror}. A model's folder needs {CONFIG} and {_WEIGHTS}, "
            f"or {_INDEX} and its shards"
        ) from error


def _from_hub(name: str, revision: str) -> Model:
    folder = _download(name, revision)  # which is named for its commit
    return Model(name, folder, f"{folder.name}:{_digest_files(folder, _cached_digest)}")


def _cached_digest(path: Path) -> str:
    """The hub's cache links a large file to a name that is its SHA-256."""
    target = path.resolve().name
    return target if re.fullmatch(r"[0-9a-f]{64}", target) else digest(path)


def _download(name: str, revision: str) -> Path:
    """Returns a revision's folder in the hub's cache. A branch stays where it was first found."""

    def fetch(file: str) -> Path:
        cached = huggingface_hub.try_to_load_from_cache(name, file, revision=revision)
        if isinstance(cached, str):
            return Path(cached)
        return Path(huggingface_hub.hf_hub_download(name, file, revision=revision))

    try:
        folder = fetch(CONFIG).parent
        revision = folder.name
        if not (folder / _INDEX).exists():
            try:
                fetch(_WEIGHTS)
            except huggingface_hub.errors.EntryNotFoundError:
                fetch(_INDEX)
        for file in _weight_files(folder):
            fetch(file)
    except Exception as error:  # the hub's client passes on its HTTP library's own exceptions
        raise JaxemoError(
            f"Cannot download {name}, and it is not a folder: {error}\n"
            f"Without a network, copy {CONFIG} and the safetensors files of revision {revision} to "
            "a folder, and name it: `predict --encoder DIR`, `--option model=DIR` for `adapt` and "
            "`features`, or `features.model=DIR` in a run."
        ) from error
    return folder
