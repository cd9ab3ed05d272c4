"""Finding the stretches of speech in recordings of any length."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from jaxemo import audio
from jaxemo.audio import Segment, Source
from jaxemo.errors import JaxemoError
from jaxemo.features.activity import FRAME_RATE, KINDS, crosstalk
from jaxemo.features.activity.detector import Detector, decide
from jaxemo.features.activity.spans import speech_spans
from jaxemo.features.cache import extract_each
from jaxemo.recordings.batch import Log

# A long source is read, judged and cached in tiles of so many seconds, with context on each side.
_TILE, _CONTEXT = 60, 2


class Stretch(NamedTuple):
    """A part of a recording, and which of the detector's ``KINDS`` it is."""

    segment: Segment
    kind: str


@dataclasses.dataclass(frozen=True, eq=False)
class Detection:
    """The detector's output for one source.

    Attributes:
        source: A recording, or a part of one.
        seconds: Its length.
        frames: For each channel, or None for their mix, what `detect_with_levels` gives.
    """

    source: Segment
    seconds: float
    frames: dict[int | None, np.ndarray]

    @functools.cached_property
    def stretches(self) -> list[Stretch]:
        """The source's stretches, as `cut` describes them."""
        source, seconds, sides = self.source, self.seconds, self.frames
        frames = np.stack(list(sides.values()))
        probabilities, levels = frames[..., :-1], frames[..., -1]
        if len(sides) > 1:
            probabilities[crosstalk.leaks(probabilities[..., 0], levels), 0] = 0
        speech = [
            Stretch(
                Segment(source.path, *_times(source, seconds, span), channel, source.track),
                KINDS[0],
            )
            for channel, *side in zip(sides, probabilities, levels, strict=True)
            for span in speech_spans(*side)
        ]
        return speech or [
            Stretch(source, commonest_sound(np.hstack(list(map(decide, probabilities)))))
        ]

    @property
    def speech(self) -> list[Segment]:
        """The stretches that are speech."""
        return [each.segment for each in self.stretches if each.kind == KINDS[0]]

    def span(self, part: Segment, margin: float = 0) -> slice:
        """Returns the frames of a part of the source, with a margin in seconds on each side."""
        end = self.source.start + self.seconds if part.end is None else part.end
        times = np.array([part.start - margin, end + margin]) - self.source.start
        return slice(*(round(each * FRAME_RATE) for each in times.clip(0).tolist()))


def cut(
    sources: Source | Sequence[Source], *, channels: bool = False
) -> tuple[dict[Segment, list[Stretch]], list[str], list[str]]:
    """Returns the stretches of each good source, the problems of the others, and any notes.

    A source's stretches are its speech, about an utterance each, by channel and then by time. One
    without speech has a single stretch of music, noise or silence, whose segment is the source.

    Args:
        sources: A file or a part of one, or a list of these.
        channels: Whether each channel is cut by itself, without what leaks from the others.
    """
    listed = [sources] if isinstance(sources, Source) else sources
    detections = detect_all(listed, log := Log(), channels=channels)
    stretches = {each.source: each.stretches for each in detections}
    return stretches, list(dict.fromkeys(log.problems)), log.notes


def detect_all(sources: Sequence[Source], log: Log, *, channels: bool = False) -> list[Detection]:
    """Runs the detector on each source, through the cache. Bad sources go to the log."""
    extents = audio.inspect(sources)
    plans = {
        source: [list(_tiles(side, extent.duration)) for side in _sides(source, channels)]
        for source, extent in extents.items()
        if isinstance(extent, audio.Extent)
    }
    tiles = [tile.segment for sides in plans.values() for side in sides for tile in side]
    frames = extract_each(
        tiles, Detector(), on_note=log.notes.append, description="Finding speech", held=log.held
    )
    found, detections = dict(zip(tiles, frames, strict=True)), []
    for source in dict.fromkeys(map(Segment.of, sources)):
        try:
            if isinstance(extent := extents[source], JaxemoError):
                raise extent
            sides = {
                each[0].segment.channel: _joined(source, each, found) for each in plans[source]
            }
            detections.append(Detection(source, extent.duration, sides))
        except JaxemoError as error:
            log.problems.append(str(error))
    return detections


class _Tile(NamedTuple):
    segment: Segment
    kept: slice  # its frames that are not context


def _sides(source: Segment, channels: bool) -> list[Segment]:
    if not channels or source.channel is not None:
        return [source]
    return [source._replace(channel=each) for each in range(audio.channel_count(source))]


def _tiles(source: Segment, seconds: float) -> Iterator[_Tile]:
    """Yields overlapping parts of a source. A short one is its own only tile."""
    count = max(1, round(seconds / _TILE))
    for number in range(count):
        before, start = _CONTEXT * (number > 0), source.start + number * _TILE
        is_last = number == count - 1
        end = source.end if is_last else start + _TILE + _CONTEXT
        kept = slice(before * FRAME_RATE, None if is_last else (before + _TILE) * FRAME_RATE)
        yield _Tile(source._replace(start=start - before, end=end), kept)


def _joined(
    source: Segment, tiles: list[_Tile], found: dict[Segment, np.ndarray | JaxemoError]
) -> np.ndarray:
    """Returns the frames of all tiles, or raises the first one's fault as the source's."""
    parts = []
    for segment, kept in tiles:
        if isinstance(frames := found[segment], JaxemoError):
            raise JaxemoError(str(frames).replace(str(segment), str(source)))
        parts.append(frames[kept])
    return np.vstack(parts)


def _times(source: Segment, seconds: float, span: tuple[int, int]) -> tuple[float, float]:
    """Returns hundredths of a second that lie inside the source."""
    first, last = (
        np.ceil(100 * source.start - 1e-6),
        np.floor(100 * (source.start + seconds) + 1e-6),
    )
    start, end = np.minimum(first + np.multiply(span, 100 // FRAME_RATE), last) / 100
    return float(start), float(end)


def commonest_sound(kinds: np.ndarray) -> str:
    """Names a recording without speech by its sound, unless it has next to none."""
    _, music, noise, _ = np.bincount(kinds, minlength=len(KINDS))
    if music + noise < min(len(kinds) / 10, FRAME_RATE):
        return "silence"
    return "music" if music > noise else "noise"
