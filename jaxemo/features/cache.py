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
from typing import NamedTuple

import filelock
import joblib
import numpy as np

from jaxemo import audio
from jaxemo.audio import Segment, Source, identity
from jaxemo.errors import JaxemoError, raise_together
from jaxemo.features.extractor import Extractor, Unit
from jaxemo.files import atomic, cache_folder
from jaxemo.progress import say, track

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
        code = [kind.__module__, kind.__qualname__, kind.version, audio.VERSION]
        described = json.dumps([content, code, dataclasses.asdict(self)], sort_keys=True)
        return hashlib.sha256(described.encode()).hexdigest()


class _Entry(NamedTuple):
    values: np.ndarray
    repairs: str  # what the sound lacked, which is told again whenever the values are used


def extract(source: Source, recipe: Recipe) -> np.ndarray:
    """Returns a file's or a segment's features, computing those that the cache lacks."""
    segment = Segment.of(source)
    return _File([segment]).features(segment, recipe).values


def extract_each(
    sources: Sequence[Source], recipe: Recipe, *, on_note: Callable[[str], object] = say
) -> list[np.ndarray | JaxemoError]:
    """Returns, for each file or segment, its features or what is wrong with it.

    A file is decoded at most once, and its segments are shared out among all cores.

    Args:
        sources: The files and segments.
        recipe: The features.
        on_note: Is told of gaps that were filled with silence, even if the features were cached.
    """

    def attempt(file: _File, segment: Segment) -> _Entry | JaxemoError:
        try:
            return file.features(segment, recipe)
        except JaxemoError as error:
            return JaxemoError(*error.args)  # without its traceback, which holds the sound

    _ = recipe.names  # an extractor that cannot find its weights says so once, and before any work
    files: dict[Segment, _File] = {}
    for segments in audio.by_file(sources).values():
        files |= dict.fromkeys(segments, _File(segments))
    with ThreadPoolExecutor(min(joblib.cpu_count(), _MOST_THREADS)) as pool:
        done = track(pool.map(attempt, files.values(), files), "Extracting features", len(files))
        results = dict(zip(files, done, strict=True))
    repairs = {key: each.repairs for key, each in results.items() if isinstance(each, _Entry)}
    for note in audio.repairs_note(repairs):
        on_note(note)
    ordered = (results[Segment.of(each)] for each in sources)
    return [each.values if isinstance(each, _Entry) else each for each in ordered]


def extract_all(
    sources: Sequence[Source], recipe: Recipe, *, on_note: Callable[[str], object] = say
) -> list[np.ndarray]:
    """Returns what `extract_each` does, or raises one error that names every bad source."""
    results = extract_each(sources, recipe, on_note=on_note)
    errors = [str(each) for each in results if isinstance(each, JaxemoError)]
    raise_together("Cannot extract features", list(dict.fromkeys(errors)))
    return [each for each in results if isinstance(each, np.ndarray)]


class _File:
    """A file whose segments several threads work on."""

    def __init__(self, segments: Sequence[Segment]) -> None:
        self.reader, self.hashing = audio.Reader(segments), threading.Lock()

    def features(self, segment: Segment, recipe: Recipe) -> _Entry:
        """Returns a segment's features. It is read once, and only if some part is not cached."""

        @functools.cache
        def sound() -> audio.Audio:
            taken = self.reader.take(segment)
            if identity(segment) != content:
                raise JaxemoError(f"{segment.path}: the file changed while it was being read")
            return audio.limit_bandwidth(taken, recipe.bandwidth)

        def compute(part: Recipe) -> _Entry:
            return _Entry(part.compute(segment, sound()), self.reader.repairs(segment))

        try:
            with self.hashing:
                content = identity(segment)
            parts = [_cached(e.key(content), functools.partial(compute, e)) for e in recipe.parts]
            return _Entry(np.hstack([each.values for each in parts]), parts[0].repairs)
        finally:
            self.reader.skip(segment)


def _cached(key: str, compute: Callable[[], _Entry]) -> _Entry:
    """Reads or makes an entry. A cache without room, rights or locks costs only time."""
    path = cache_folder() / "features" / key[:2] / f"{key}.npz"
    if entry := _read_entry(path):
        return entry
    with ExitStack() as stack:
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            # So that parallel jobs extract each segment once. A soft lock could outlive its job.
            stack.enter_context(filelock.FileLock(path.parent / "lock", fallback_to_soft=False))
        if not (entry := _read_entry(path)):
            entry = compute()
            with suppress(OSError), atomic(path) as draft:
                _write_entry(draft, entry)
    return entry


def _write_entry(path: Path, entry: _Entry) -> None:
    np.savez(path, values=entry.values)
    if entry.repairs:
        with zipfile.ZipFile(path, "a") as archive:
            archive.comment = entry.repairs.encode()


def _read_entry(path: Path) -> _Entry | None:
    try:
        with zipfile.ZipFile(path) as archive, archive.open("values.npy") as member:
            values = np.lib.format.read_array(member)  # the archive's checksum catches damage
            return _Entry(values, archive.comment.decode())
    except Exception:  # however an entry is absent or broken, the remedy is to compute it
        return None
