"""The feature cache, which all runs share. A key covers everything that the values depend on."""

import dataclasses
import functools
import hashlib
import io
import itertools
import math
import threading
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import filelock
import joblib
import numpy as np

from jaxemo import audio
from jaxemo.audio import Segment, Source, identity
from jaxemo.errors import JaxemoError, raise_together
from jaxemo.features.extractor import Extractor, Unit
from jaxemo.features.function import SoundFunction
from jaxemo.output.files import cache_folder, store
from jaxemo.progress import say, track

# Even on one core, a second thread can read and write files while the first waits for the device.
# Each thread holds a decoded file or batch, and more than 8 only wait for Python's global lock.
_FEWEST_THREADS, _MOST_THREADS = 2, 8
_WORTH_A_THREAD = 10  # seconds of sound. With less, an encoder would run on mostly empty rows.
_COPY_LOCKS = [threading.Lock() for _ in range(64)]  # equal samples take the same lock
_DIGEST_STRIDE = 31  # `_signature` hashes every 31st sample
# A setting is left out of the key when it has the value here. Entries that were written before the
# setting existed therefore stay valid.
_IMPLIED = [("precision", "float32")]


@dataclasses.dataclass(frozen=True)
class Recipe(SoundFunction):
    """Everything that determines a file's features, apart from the audio itself.

    A recipe and the audio's content together form the key of the feature cache. A saved model
    stores its recipe, so that new recordings get the same features as its training data.

    Attributes:
        extractor: The feature set, with its settings.
        unit: ``"second"`` for (seconds, features), or ``"utterance"`` for (features,).
        bandwidth: If given, all sound above this frequency in Hz is removed first.

    Example:
        >>> from jaxemo.features import Psychoacoustic
        >>> Recipe(Psychoacoustic(("loudness",)), "utterance", bandwidth=8000).names
        ('loudness_mean', 'loudness_sd')
    """

    extractor: Extractor
    unit: Unit
    bandwidth: float | None = None

    def __post_init__(self) -> None:
        lowest = audio.RATES[0] / 2
        if self.bandwidth is not None and not lowest <= self.bandwidth < math.inf:
            raise JaxemoError(f"bandwidth must be {lowest:g} Hz or more, not {self.bandwidth:g}")

    @property
    def names(self) -> tuple[str, ...]:
        """The name of each feature."""
        return self.extractor.names(self.unit)

    @property
    def parts(self) -> tuple["Recipe", ...]:
        """A recipe for each of the extractor's parts."""
        return tuple(dataclasses.replace(self, extractor=each) for each in self.extractor.parts())

    @property
    def code(self) -> tuple[str, int]:
        """The extractor's class and version."""
        kind = type(self.extractor)
        return f"{kind.__module__}:{kind.__qualname__}", self.extractor.version

    @functools.cached_property
    def settings(self) -> dict[str, object]:
        """The recipe's fields and the extractor's."""
        return dataclasses.asdict(self, dict_factory=_without_implied)

    @property
    def batch_seconds(self) -> float:
        """Roughly how many seconds of audio the extractor wants in one call."""
        return self.extractor.batch_seconds

    def prepare(self) -> None:
        """Loads an encoder's files, by asking for the names of its features."""
        _ = self.names

    def each(self, sounds: Sequence[audio.Audio]) -> list[np.ndarray]:
        """Returns each sound's features."""
        return self.extractor.each(sounds, self.unit)


def _without_implied(fields: list[tuple[str, object]]) -> dict[str, object]:
    return dict(each for each in fields if each not in _IMPLIED)


class _Entry(NamedTuple):
    values: np.ndarray
    repairs: str  # a note on missing sound, which is repeated whenever the values are used
    picked_track: str  # a note on which sound track was picked, which is repeated too


def extract(source: Source, recipe: SoundFunction) -> np.ndarray:
    """Returns a file's or a segment's features, computing those that the cache lacks."""
    segment = Segment.of(source)
    (result,) = _work_on([_Task(segment, _File([segment]))], recipe.parts)
    if isinstance(result, JaxemoError):
        raise result
    return result.values


def extract_each(
    sources: Sequence[Source],
    recipe: SoundFunction,
    *,
    on_note: Callable[[str], object] = say,
    description: str = "Extracting features",
    also: Mapping[Segment, SoundFunction] | None = None,
    held: audio.Held | None = None,
) -> list[np.ndarray | JaxemoError]:
    """Extracts features from many sources, through the cache. A bad source does not stop the rest.

    A file is decoded at most once, and its segments are shared out among all cores.

    Args:
        sources: Paths, `Segment`s or `Samples`.
        recipe: A `Recipe` of features, or any other `SoundFunction`.
        on_note: Called with a note if gaps were filled with silence, or if a track was picked from
            several, even if the features were cached.
        description: The label of the progress bar.
        also: For some segments, a second function. If such a segment has to be decoded, that
            function is computed and cached too, which saves decoding it again later.
        held: Recordings that an earlier call decoded and kept in memory. This call adds to them.

    Returns:
        For each source in order, its array or the error that it raised.
    """
    recipe.prepare()
    parts = recipe.parts
    tasks: list[_Task] = []
    for segments in audio.by_file(sources).values():
        file = _File(segments, held)
        tasks += [_Task(each, file, (also or {}).get(each)) for each in segments]
    threads = min(joblib.cpu_count(), _MOST_THREADS)
    batches = _batches(tasks, max(each.batch_seconds for each in parts), threads)
    with ThreadPoolExecutor(max(threads, _FEWEST_THREADS)) as pool:
        finished = pool.map(functools.partial(_work_on, parts=parts), batches)
        done = track(itertools.chain.from_iterable(finished), description, len(tasks))
        results = dict(zip((each.segment for each in tasks), done, strict=True))
    entries = {key: each for key, each in results.items() if isinstance(each, _Entry)}
    repairs = {key: each.repairs for key, each in entries.items()}
    picked = {key: each.picked_track for key, each in entries.items() if each.picked_track}
    for note in (*audio.tracks_note(picked), *audio.repairs_note(repairs)):
        on_note(note)
    ordered = (results[Segment.of(each)] for each in sources)
    return [each.values if isinstance(each, _Entry) else each for each in ordered]


def extract_all(
    sources: Sequence[Source],
    recipe: SoundFunction,
    *,
    on_note: Callable[[str], object] = say,
    also: Mapping[Segment, SoundFunction] | None = None,
) -> list[np.ndarray]:
    """Extracts features from many sources, computing only those that are not in the cache.

    Args:
        sources: Paths, `Segment`s or `Samples`.
        recipe: A `Recipe`, which names the extractor and the unit.
        on_note: Called with a note if gaps were filled with silence, or if a track was picked from
            several. By default the note is printed to standard error.
        also: For some segments, a second function to compute and cache while they are decoded.

    Returns:
        A float32 array for each source, in order. It is (seconds, features) if the recipe's unit is
        ``"second"``, and (features,) if it is ``"utterance"``.

    Raises:
        JaxemoError: Some sources cannot be read. The one message names them all.
    """
    results = extract_each(sources, recipe, on_note=on_note, also=also)
    errors = [str(each) for each in results if isinstance(each, JaxemoError)]
    raise_together("Cannot extract features", list(dict.fromkeys(errors)))
    return [each for each in results if isinstance(each, np.ndarray)]


class _File:
    """A file whose segments several threads work on."""

    def __init__(self, segments: Sequence[Segment], held: audio.Held | None = None) -> None:
        self.reader, self.hashing, self.held = audio.Reader(segments), threading.Lock(), held


class _Task:
    """The work on one segment, for all parts of a recipe. It is decoded at most once."""

    def __init__(self, segment: Segment, file: _File, also: SoundFunction | None = None) -> None:
        self.segment, self.file, self.also = segment, file, also
        self.content = ""
        self.entries: dict[Path, _Entry] = {}
        self.error: JaxemoError | None = None
        self._sound: audio.Audio | None = None
        self._stamp: object = None
        self._places: dict[int, Path] = {}

    def identify(self) -> None:
        """Hashes the segment's content, and records its file's stamp to detect a later change."""
        with self.file.hashing:
            self._stamp = audio.settled_stamp(self.segment)
            self.content = identity(self.segment)

    def place(self, part: SoundFunction) -> Path:
        """Returns the path of the cache entry for one part of the recipe."""
        if id(part) not in self._places:  # a part need not be hashable
            self._places[id(part)] = _place(part.key(self.content))
        return self._places[id(part)]

    def lacks(self, part: SoundFunction) -> bool:
        """Loads a part from the cache if it is there. Returns whether it must still be computed."""
        place = self.place(part)
        if place not in self.entries and (entry := _read_entry(place)):
            self.entries[place] = entry
        return not self.error and place not in self.entries

    def sound(self, bandwidth: float | None) -> audio.Audio:
        """Returns the sound, limited to the bandwidth. That limit also applies to later parts."""
        if self._sound is None:
            held = self.file.held
            self._sound = (held and held.cut(self.segment, self.content)) or self._decoded()
            if self.also and self.lacks(self.also):
                self.keep(self.also, self.also.compute(self.segment, self._sound))
        self._sound = audio.limit_bandwidth(self._sound, bandwidth)
        return self._sound

    def _decoded(self) -> audio.Audio:
        segment, reader = self.segment, self.file.reader
        sound = reader.take(segment)
        is_untouched = self._stamp and self._stamp == audio.settled_stamp(segment)
        if not is_untouched and identity(segment) != self.content:
            raise JaxemoError(f"{segment.path}: the file changed while it was being read")
        # A cache entry stores the notes on repairs and tracks, which only decoding gives. So a
        # sound that has such notes is not kept in memory.
        if self.file.held and not (reader.repairs(segment) or reader.picked_track(segment)):
            self.file.held.offer(segment, self.content, sound)
        return sound

    def keep(self, part: SoundFunction, values: np.ndarray) -> None:
        """Stores a part's values in the cache."""
        segment, reader = self.segment, self.file.reader
        entry = _Entry(
            part.checked(segment, values), reader.repairs(segment), reader.picked_track(segment)
        )
        self.entries[self.place(part)] = entry
        store(self.place(part), _archive(entry))

    def keep_once(self, part: SoundFunction, values: np.ndarray) -> None:
        """Like `keep`, but reuses the values of any earlier file that has the same samples.

        Rounding depends on a recording's place in its batch, so two copies could get slightly
        different features. Studies recognise copies by equal features, in order to keep them from
        being in both the training and the test set.
        """
        first = _place(part.key(_signature(self.sound(part.bandwidth))), "first")
        with _COPY_LOCKS[hash(first) % len(_COPY_LOCKS)]:
            earlier = _read_entry(first)
            self.keep(part, earlier.values if earlier else values)
            if not earlier:
                try:
                    first.parent.mkdir(exist_ok=True)
                    first.hardlink_to(self.place(part))
                # The file system has no hard links, or a damaged entry is in the way.
                except OSError:
                    store(first, _archive(self.entries[self.place(part)]))

    def finish(self, parts: Sequence[SoundFunction]) -> _Entry | JaxemoError:
        """Returns the columns of all parts, or the error, and frees the sound."""
        entries, self.entries, self._sound = self.entries, {}, None
        if self.error:
            return self.error
        found = [entries[self.place(each)] for each in parts]
        return found[0]._replace(values=np.hstack([each.values for each in found]))


def _batches(tasks: list[_Task], seconds: float, threads: int) -> list[list[_Task]]:
    """Splits tasks into batches of nearly equal duration, an equal number for each thread."""
    if not seconds or len(tasks) < 2:
        return [[each] for each in tasks]
    extents = audio.inspect(each.segment for each in tasks)
    durations = np.array([getattr(extents[each.segment], "duration", 0.0) for each in tasks])
    # Even a very short segment costs some work, and a long one fills a batch.
    durations = durations.clip(0.5, seconds)
    threads = min(threads, math.ceil(durations.sum() / _WORTH_A_THREAD))
    count = threads * math.ceil(durations.sum() / seconds / threads)
    numbers = (durations.cumsum() - durations / 2) * count // durations.sum()
    runs = itertools.groupby(zip(numbers, tasks, strict=True), lambda pair: pair[0])
    return [[task for _, task in run] for _, run in runs]


def _work_on(batch: Sequence[_Task], parts: Sequence[SoundFunction]) -> list[_Entry | JaxemoError]:
    try:
        for task in batch:
            with _catching_errors(task):
                task.identify()
            # A fully cached segment must not keep its file open.
            if not any(map(task.lacks, parts)):
                task.file.reader.skip(task.segment)
        for part in parts:
            for group in [batch] if part.batch_seconds else [[each] for each in batch]:
                if missing := [each for each in group if each.lacks(part)]:
                    with _locked(group[0].place(part).parent):
                        _compute([each for each in missing if each.lacks(part)], part)
        return [each.finish(parts) for each in batch]
    finally:
        for task in batch:
            task.file.reader.skip(task.segment)


def _compute(tasks: Sequence[_Task], part: SoundFunction) -> None:
    sounds = {}
    for task in tasks:
        with _catching_errors(task):
            sounds[task] = task.sound(part.bandwidth)
    with _catching_errors(*sounds):
        computed = part.each(list(sounds.values())) if sounds else []
        for task, values in zip(sounds, computed, strict=True):
            with _catching_errors(task):
                keep = task.keep_once if part.batch_seconds else task.keep
                keep(part, values)


@contextmanager
def _catching_errors(*tasks: _Task) -> Iterator[None]:
    """Records an error as the result of these tasks, so that the other tasks carry on."""
    try:
        yield
    except JaxemoError as error:
        for task in tasks:
            # Drop the traceback, which keeps the sound in memory.
            task.error = JaxemoError(*error.args)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Stops parallel jobs from extracting the same segment. If locking fails, both extract it."""
    with ExitStack() as stack:
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            # A soft lock would stay behind if its job were killed.
            stack.enter_context(filelock.FileLock(folder / "lock", fallback_to_soft=False))
        yield


def _signature(sound: audio.Audio) -> str:
    """Identifies a sound by a CRC of all its samples and, for speed, a SHA-256 of only some."""
    samples = np.ascontiguousarray(sound.samples)
    digest = hashlib.sha256(samples[::_DIGEST_STRIDE].tobytes()).hexdigest()
    return f"{len(samples)} at {sound.rate} Hz: {zlib.crc32(samples.data)} {digest}"


def _place(key: str, suffix: str = "npz") -> Path:
    return cache_folder() / f"features/{key[:2]}/{key}.{suffix}"


def _archive(entry: _Entry) -> bytes:
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        with archive.open("values.npy", "w", force_zip64=True) as member:
            np.lib.format.write_array(member, entry.values)
        archive.comment = f"{entry.repairs}\n{entry.picked_track}".encode()
    return content.getvalue()


def _read_entry(path: Path) -> _Entry | None:
    try:
        with zipfile.ZipFile(path) as archive, archive.open("values.npy") as member:
            values = np.lib.format.read_array(member)  # the archive's checksum catches damage
            repairs, _, picked_track = archive.comment.decode().partition("\n")
            return _Entry(values, repairs, picked_track)
    except Exception:  # an entry that is absent or broken in any way is computed again
        return None
