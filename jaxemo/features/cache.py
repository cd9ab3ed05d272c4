"""One feature cache for all runs, keyed on everything that the values depend on."""

import dataclasses
import functools
import hashlib
import json
import math
import threading
import zipfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import filelock
import joblib
import numpy as np

from jaxemo import audio
from jaxemo.audio import Segment, Source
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

    def compute(self, source: Source, sound: audio.Audio | None = None) -> np.ndarray:
        """Returns a file's or a segment's features without the cache. Pass its sound if read."""
        sound = audio.limit_bandwidth(sound or audio.read(source), self.bandwidth)
        extractor = self.extractor
        extract = extractor.per_second if self.unit == "second" else extractor.per_utterance
        values = np.asarray(extract(sound), np.float32)
        if not np.isfinite(values).all():
            raise JaxemoError(
                f"{source}: {type(extractor).__name__} gave values that are not finite"
            )
        return values

    def key(self, content: str) -> str:
        """Returns the cache key of audio that has the given `identity`."""
        kind = type(self.extractor)
        code = [kind.__module__, kind.__qualname__, kind.version, _AUDIO_VERSION]
        described = json.dumps([content, code, dataclasses.asdict(self)], sort_keys=True)
        return hashlib.sha256(described.encode()).hexdigest()


def identity(source: Source) -> str:
    """Returns a key of a segment's content, which for a whole file is its digest."""
    segment = Segment.of(source)
    try:
        if not segment.part:
            return digest(segment.path)
        return _remembered_digest(segment.path, _stamp(segment.path)) + segment.part
    except OSError as error:
        raise JaxemoError(f"{segment.path}: {error.strerror}") from error


def extract(source: Source, recipe: Recipe) -> np.ndarray:
    """Returns a file's or a segment's features, computing those that the cache lacks."""
    segment = Segment.of(source)
    return _File([segment]).features(segment, recipe)


def extract_each(sources: Sequence[Source], recipe: Recipe) -> list[np.ndarray | JaxemoError]:
    """Returns, for each file or segment, its features or what is wrong with it.

    A file is decoded at most once, and its segments are shared out among all cores.
    """

    def attempt(file: _File, segment: Segment) -> np.ndarray | JaxemoError:
        try:
            return file.features(segment, recipe)
        except JaxemoError as error:
            return JaxemoError(*error.args)  # without its traceback, which holds the sound

    _ = recipe.names  # an extractor that cannot find its weights says so once, and before any work
    files = {}
    for segments in audio.by_file(sources).values():
        files |= dict.fromkeys(segments, _File(segments))
    with ThreadPoolExecutor(min(joblib.cpu_count(), _MOST_THREADS)) as pool:
        done = track(pool.map(attempt, files.values(), files), "Extracting features", len(files))
        results = dict(zip(files, done, strict=True))
    return [results[Segment.of(each)] for each in sources]


def extract_all(sources: Sequence[Source], recipe: Recipe) -> list[np.ndarray]:
    """Returns the features of all files or segments, or one error that names every bad one."""
    results = extract_each(sources, recipe)
    errors = [str(each) for each in results if isinstance(each, JaxemoError)]
    raise_together("Cannot extract features", list(dict.fromkeys(errors)))
    return [each for each in results if isinstance(each, np.ndarray)]


class _File:
    """A file whose segments several threads work on."""

    def __init__(self, segments: Sequence[Segment]) -> None:
        self.reader, self.hashing = audio.Reader(segments), threading.Lock()

    def features(self, segment: Segment, recipe: Recipe) -> np.ndarray:
        """Returns a segment's features. It is read once, and only if some part is not cached."""

        @functools.cache
        def sound() -> audio.Audio:
            taken = self.reader.take(segment)
            if identity(segment) != content:
                raise JaxemoError(f"{segment.path}: the file changed while it was being read")
            return audio.limit_bandwidth(taken, recipe.bandwidth)

        def values(part: Recipe) -> np.ndarray:
            return _cached(part.key(content), lambda: part.compute(segment, sound()))

        try:
            with self.hashing:
                content = identity(segment)
            return np.hstack([values(part) for part in recipe.parts])
        finally:
            self.reader.skip(segment)


def _cached(key: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
    """Reads or makes an entry. A cache without room, rights or locks costs only time."""
    entry = cache_folder() / "features" / key[:2] / f"{key}.npz"
    if (values := _read_entry(entry)) is not None:
        return values
    with ExitStack() as stack:
        with suppress(OSError, NotImplementedError):
            entry.parent.mkdir(parents=True, exist_ok=True)
            # So that parallel jobs extract each segment once.
            stack.enter_context(filelock.FileLock(entry.parent / "lock"))
        if (values := _read_entry(entry)) is None:
            values = compute()
            with suppress(OSError), atomic(entry) as draft:
                np.savez(draft, values=values)
    return values


def _stamp(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@functools.lru_cache(maxsize=2**16)
def _remembered_digest(path: Path, stamp: tuple[int, ...]) -> str:
    return digest(path)


def _read_entry(entry: Path) -> np.ndarray | None:
    try:
        with zipfile.ZipFile(entry) as archive, archive.open("values.npy") as member:
            return np.lib.format.read_array(member)  # the archive's checksum catches damage
    except Exception:  # however an entry is absent or broken, the remedy is to compute it
        return None
