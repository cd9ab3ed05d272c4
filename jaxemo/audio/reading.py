"""Reading a file or its segments, or refusing them with their names and the cause."""

import bisect
import collections
import functools
import math
import threading
from collections.abc import Generator, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxemo.audio import decoding, headers, sndfile, track
from jaxemo.audio.limits import MAX_CHANNELS, check_length, finite_peak
from jaxemo.audio.memo import per_version
from jaxemo.audio.segment import Segment, Source
from jaxemo.audio.waveform import Audio
from jaxemo.errors import JaxemoError, raise_together

# Raise this when a change to decoding or resampling changes the samples, to retire cached work.
VERSION = 2

_AUDIBLE = 1e-3  # of full scale; below it, channels may be no more than dither
_MOST_NAMED = 10


def read(source: Source) -> Audio:
    """Decodes a segment, or a whole file to the mean of its channels, at the file's own rate.

    Raises:
        JaxemoError: The file is missing, empty, cut off, not audio, not finite or past a limit, or
            it does not hold the segment.
    """
    segment = Segment.of(source)
    return Reader([segment]).take(segment)


class Reader:
    """Decodes one file once for several of its segments, which any threads may take.

    Segments are cut in the order of their starts, and held until they are taken or skipped.
    The file is open from the first `take` until every segment is taken or skipped.
    """

    def __init__(self, segments: Iterable[Segment]) -> None:
        ordered = sorted(segments, key=lambda each: each.start)
        self._wanted = collections.OrderedDict.fromkeys(ordered)  # quick to find its first
        self._early: dict[Segment, Audio | JaxemoError] = {}  # cut before they were asked for
        self._blocks = self._decode(ordered[0].path)
        self._lock = threading.Lock()
        # These grow in place, so a long file is held once, and never with channels nobody wants.
        self._tracks = {each.channel: bytearray() for each in self._wanted}
        self._first = self._length = 0  # the tracks hold the samples from one to the other
        self._peaks: list[tuple[int, float, float]] = []  # of blocks: start, any channel, the mean
        self._rate = self._channels = 0
        self._gaps: list[tuple[float, float]] = []
        self._is_torn = False
        self._failure: JaxemoError | None = None

    def take(self, segment: Segment) -> Audio:
        """Returns a segment's sound, or raises as `read` does."""
        with self._lock:
            # Or a slower thread's segment would keep all the sound between it and this one.
            while segment not in self._early and (first := next(iter(self._wanted))) != segment:
                try:
                    self._early[first] = self._cut(first)
                except JaxemoError as error:
                    self._early[first] = JaxemoError(*error.args)
                self._forget(first)
            try:
                sound = self._early.pop(segment, None) or self._cut(segment)
            finally:
                self._forget(segment)
        if isinstance(sound, JaxemoError):
            raise sound
        return sound

    def skip(self, segment: Segment) -> None:
        """Gives up a segment, unless it is taken already."""
        with self._lock:
            self._early.pop(segment, None)
            self._forget(segment)

    def repairs(self, segment: Segment) -> str:
        """Says what was missing from a segment that has been taken, if anything was."""
        with self._lock:
            gaps = np.clip(np.reshape(self._gaps, (-1, 2)), segment.start, segment.end)
        gaps, said = gaps[gaps[:, 0] < gaps[:, 1]], []
        if len(gaps):
            places = f"in {len(gaps)} places from" if len(gaps) > 1 else "at"
            said.append(f"{np.diff(gaps).sum():.2f} s of silence put {places} {gaps[0, 0]:.2f} s")
        if self._is_torn and segment.end is None:
            said.append("breaks off, so its end may be missing")
        return "; ".join(said)

    def _cut(self, segment: Segment) -> Audio:
        self._advance(0)
        segment.check(self._channels)
        self._advance(math.inf if segment.end is None else segment.end)
        span = segment.span(self._rate, self._length)
        if segment.channel is None and self._channels > 1:
            self._check_mean(span, segment)
        kept = np.frombuffer(self._tracks[segment.channel], np.float32)
        samples = kept[span.start - self._first : span.stop - self._first]
        return Audio(samples.copy() if len(self._wanted) > 1 else samples, self._rate)

    def _advance(self, seconds: float) -> None:
        """Decodes up to a time, or to the end."""
        while not self._length or self._length < seconds * self._rate:
            if self._failure:
                raise JaxemoError(*self._failure.args)
            try:
                self._keep(*next(self._blocks))
            except StopIteration:
                return
            except JaxemoError as error:
                self._failure = error

    def _decode(self, path: Path) -> Generator[tuple[np.ndarray, float], None, None]:
        with track.opened(path) as file:
            self._rate, self._channels = file.rate, file.channels
            self._is_torn = file.format == "ogg" and headers.ogg_is_torn(path)
            for block in decoding.blocks(file, self._gaps):
                check_length((self._length + len(block)) / file.rate, file.rate)
                yield block, finite_peak(block)

    def _keep(self, block: np.ndarray, peak: float) -> None:
        """Drops what is no longer wanted, and adds (time, channels) to the tracks."""
        start = min(max(next(iter(self._wanted)).start * self._rate, self._first), self._length)
        for channel, kept in self._tracks.items():
            del kept[: 4 * (int(start) - self._first)]
            if channel is None and self._channels > 1:
                # Unlike a matrix product, this rounds a sample alike wherever it lies in its block.
                mean = functools.reduce(np.add, block.T) / np.float32(self._channels)
                self._peaks.append((self._length, peak, finite_peak(mean)))
                kept += mean.data
            elif 0 <= (column := channel or 0) < self._channels:
                kept += block[:, column].tobytes()
        self._first, self._length = int(start), self._length + len(block)

    def _check_mean(self, span: range, segment: Segment) -> None:
        first, last = (bisect.bisect(self._peaks, (at, math.inf)) for at in (span[0], span[-1]))
        _, peak, mean = np.max(self._peaks[first - 1 : last], axis=0)
        if peak > _AUDIBLE and mean < peak / (2 * MAX_CHANNELS):
            raise JaxemoError(f"{segment}: has channels that cancel each other: use one alone")

    def _forget(self, segment: Segment) -> None:
        self._wanted.pop(segment, None)
        if not self._wanted:
            self._blocks.close()
            self._tracks.clear()


def repairs_note(repairs: Mapping[Segment, str]) -> list[str]:
    """Returns one note on all that `Reader.repairs` said, if it said anything."""
    named = [f"{segment} ({said})" for segment, said in repairs.items() if said]
    more = f" and {len(named) - _MOST_NAMED} more" if len(named) > _MOST_NAMED else ""
    return [f"Some sound is missing from {', '.join(named[:_MOST_NAMED])}{more}."] if named else []


class Extent(NamedTuple):
    """A segment's rate, and its length in seconds."""

    rate: int
    duration: float


def inspect(sources: Iterable[Source]) -> dict[Segment, Extent | JaxemoError]:
    """Returns each segment's extent, or its fault as far as that shows without decoding."""
    found: dict[Segment, Extent | JaxemoError] = {}
    for path, segments in by_file(sources).items():
        try:
            rate, channels, length = _measure(path)
        except JaxemoError as error:
            found |= dict.fromkeys(segments, error)
            continue
        for each in segments:
            try:
                each.check(channels)
                found[each] = Extent(rate, len(each.span(rate, length)) / rate)
            except JaxemoError as error:
                found[each] = error
    return found


def by_file(sources: Iterable[Source]) -> dict[Path, list[Segment]]:
    """Returns each file's different segments, in the order of their starts."""
    files = collections.defaultdict(list)
    for each in dict.fromkeys(map(Segment.of, sources)):
        files[each.path].append(each)
    return {path: sorted(found, key=lambda each: each.start) for path, found in files.items()}


def fault(source: Source) -> str | None:
    """Returns what `read` would refuse a file or a segment for, as far as `inspect` shows it."""
    (found,) = inspect([source]).values()
    return str(found) if isinstance(found, JaxemoError) else None


def check_all(sources: Iterable[Source]) -> list[Extent]:
    """Returns the different segments' extents, or raises one error with every `fault`."""
    found = inspect(sources).values()
    faults = (str(each) for each in found if isinstance(each, JaxemoError))
    raise_together("Cannot use this audio", list(dict.fromkeys(faults)))
    return [each for each in found if isinstance(each, Extent)]


def sample_rate(path: Path) -> int:
    """Returns the rate that `read` would give, or raises the file's `fault`."""
    return _measure(Path(path))[0]


def channel_count(path: Path) -> int:
    """Returns how many channels a file has, or raises its `fault`."""
    return _measure(Path(path))[1]


def duration(path: Path) -> float:
    """Returns a file's seconds, within an encoder's padding, or raises its `fault`."""
    rate, _, length = _measure(Path(path))
    return length / rate


@per_version
def _measure(path: Path) -> tuple[int, int, int]:
    """Returns the rate, the channels and the samples, from the packets."""
    with track.opened(path) as file:
        if length := sndfile.length(file):
            return file.rate, file.channels, length
        if file.codec.startswith("pcm_f"):
            collections.deque(map(finite_peak, decoding.blocks(file, [])), maxlen=0)
        else:
            collections.deque(file.packets(), maxlen=0)
        if (length := round(file.seconds * file.rate)) <= 0:
            raise JaxemoError("holds no samples")
        return file.rate, file.channels, length
