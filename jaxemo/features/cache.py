"""One feature cache for all runs, keyed on everything that the values depend on."""

import dataclasses
import hashlib
import json
import math
import zipfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import filelock
import joblib
import numpy as np

from jaxemo import audio
from jaxemo.errors import JaxemoError, raise_together
from jaxemo.features.extractor import Extractor, Unit
from jaxemo.files import atomic, cache_folder, digest
from jaxemo.progress import track

# Raise this when a change to decoding or resampling changes what extractors are given.
_AUDIO_VERSION = 1
# Each thread holds a decoded file, and past this many they only wait for the interpreter.
_MOST_THREADS = 8


@dataclasses.dataclass(frozen=True)
class Recipe:
    """Everything but the audio that decides a file's features.

    Attributes:
        extractor: The features and their settings.
        unit: Whether a row describes a second or the whole utterance.
        bandwidth: The frequency in Hz to which audio is limited first, if any.
    """

    extractor: Extractor
    unit: Unit
    bandwidth: float | None = None

    def __post_init__(self) -> None:
        lowest = audio.RATES[0] / 2
        if self.bandwidth is not None and not lowest <= self.bandwidth < math.inf:
            raise JaxemoError(f"A bandwidth is {lowest:g} Hz or more, not {self.bandwidth:g}")

    @property
    def names(self) -> tuple[str, ...]:
        """The name of each feature."""
        return self.extractor.names(self.unit)

    @property
    def parts(self) -> tuple["Recipe", ...]:
        """A recipe for each of the extractor's parts."""
        return tuple(dataclasses.replace(self, extractor=each) for each in self.extractor.parts())

    def compute(self, path: Path) -> np.ndarray:
        """Returns the features of a file, without the cache."""
        sound = audio.limit_bandwidth(audio.read(path), self.bandwidth)
        extractor = self.extractor
        extract = extractor.per_second if self.unit == "second" else extractor.per_utterance
        values = np.asarray(extract(sound), np.float32)
        if not np.isfinite(values).all():
            raise JaxemoError(f"{path}: {type(extractor).__name__} gave values that are not finite")
        return values

    def key(self, content: str) -> str:
        """Returns the cache key of audio whose content has the given digest."""
        kind = type(self.extractor)
        identity = [kind.__module__, kind.__qualname__, kind.version, _AUDIO_VERSION]
        described = json.dumps([content, identity, dataclasses.asdict(self)], sort_keys=True)
        return hashlib.sha256(described.encode()).hexdigest()


def extract(path: Path, recipe: Recipe) -> np.ndarray:
    """Returns a file's features from the cache, computing them if they are absent or damaged."""
    content = _content(path)
    return np.hstack([_cached(path, content, part) for part in recipe.parts])


def _cached(path: Path, content: str, recipe: Recipe) -> np.ndarray:
    key = recipe.key(content)
    entry = cache_folder() / "features" / key[:2] / f"{key}.npz"
    if (values := _read_entry(entry)) is not None:
        return values
    entry.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(entry.parent / "lock"):  # so that parallel jobs extract each file once
        if (values := _read_entry(entry)) is None:
            values = recipe.compute(path)
            if _content(path) != content:
                raise JaxemoError(f"{path}: the file changed while it was being read")
            with atomic(entry) as draft:
                np.savez(draft, values=values)
    return values


def extract_each(paths: Sequence[Path], recipe: Recipe) -> list[np.ndarray | JaxemoError]:
    """Returns, for each file, its features or what is wrong with it. Uses all cores."""

    def attempt(path: Path) -> np.ndarray | JaxemoError:
        try:
            return extract(path, recipe)
        except JaxemoError as error:
            return error

    with ThreadPoolExecutor(min(joblib.cpu_count(), _MOST_THREADS)) as pool:
        return list(track(pool.map(attempt, paths), "Extracting features", len(paths)))


def extract_all(paths: Sequence[Path], recipe: Recipe) -> list[np.ndarray]:
    """Returns the features of all files, or raises one error that names every bad file."""
    results = extract_each(paths, recipe)
    errors = [str(each) for each in results if isinstance(each, JaxemoError)]
    raise_together("Cannot extract features", list(dict.fromkeys(errors)))
    return [each for each in results if isinstance(each, np.ndarray)]


def _content(path: Path) -> str:
    try:
        return digest(path)
    except OSError as error:
        raise JaxemoError(f"{path}: {error.strerror}") from error


def _read_entry(entry: Path) -> np.ndarray | None:
    try:
        with zipfile.ZipFile(entry) as archive, archive.open("values.npy") as member:
            return np.lib.format.read_array(member)  # the archive's checksum catches damage
    except Exception:  # however an entry is absent or broken, the remedy is to compute it
        return None
