"""What each second of a recording holds, and the passages of speech and music that make it up."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import scipy  # loads its parts on first use

from jaxemo.audio import Segment, Source, whole_seconds
from jaxemo.features.activity import FRAME_RATE, KINDS
from jaxemo.recordings.cutting import Detection, detect_all

_SPEECH, _MUSIC, _NOISE, _SILENCE = range(len(KINDS))
_SPOKEN = 0.25  # the least speech, in seconds, that makes a second speech
_POSSIBLY_MUSIC = 0.1  # the probability above which music that has begun goes on
_LAPSE = 3  # the most seconds of noise inside music that still count as music
_AROUND = 10  # seconds on each side of a stretch, which tell whether it lies in a song

S = TypeVar("S", Path, Segment)


class Passage(NamedTuple):
    """Unbroken speech or music.

    Attributes:
        segment: Its sound.
        kind: ``speech`` or ``music``.
        seconds: The seconds of the file that it speaks for.
    """

    segment: Segment
    kind: str
    seconds: np.ndarray

    def rows(self, count: int) -> np.ndarray:
        """Returns the nearest of its own ``count`` seconds to each of those."""
        return np.clip(self.seconds + 0.5 - self.segment.start, 0, count - 1).astype(int)


class Contents(NamedTuple):
    """Which of the detector's ``KINDS`` each second of a file is, and its passages in order."""

    sounds: np.ndarray
    passages: list[Passage]


def find_contents(sources: Sequence[S]) -> tuple[dict[S, Contents], list[str], list[str]]:
    """Returns the contents of each good source, the problems of the others, and any notes.

    Args:
        sources: Whole files, or whole tracks of them. They are the keys of the contents.
    """
    detections, problems, notes = detect_all(sources)
    given = {Segment.of(each): each for each in sources}
    contents = {}
    for found in detections:
        speech = [each.segment for each in found.stretches() if each.kind == KINDS[_SPEECH]]
        contents[given[found.source]] = arrange(found.source, _per_second(found), speech)
    return contents, problems, notes


def arrange(source: Source, probabilities: np.ndarray, speech: Sequence[Segment]) -> Contents:
    """Decides what a file holds.

    Args:
        source: The file, or one of its tracks.
        probabilities: (seconds, kinds), the detector's.
        speech: The stretches that were cut from the file, in order.
    """
    kinds = _without_speech(probabilities)
    owners = _owners(speech, len(kinds))
    for number in range(len(speech)):
        if _is_sung(seconds := np.flatnonzero(owners == number), probabilities):
            owners[seconds], kinds[seconds] = -1, _MUSIC
    kinds[owners >= 0] = _SPEECH
    passages = [
        Passage(each, KINDS[_SPEECH], seconds)
        for number, each in enumerate(speech)
        if len(seconds := np.flatnonzero(owners == number))
    ]
    for start, end in _runs(kinds == _MUSIC):
        segment = Segment.of(source)._replace(
            start=float(start), end=float(end) if end < len(kinds) else None
        )
        passages.append(Passage(segment, KINDS[_MUSIC], np.arange(start, end)))
    return Contents(np.array(KINDS)[kinds], sorted(passages, key=lambda each: each.seconds[0]))


def windows(segment: Segment, seconds: int, longest: int) -> list[Segment]:
    """Cuts a segment of so many seconds into nearly equal parts, at its whole seconds."""
    count = math.ceil(seconds / longest)
    starts = [segment.start + number * seconds // count for number in range(count)]
    return [
        segment._replace(start=start, end=end)
        for start, end in zip(starts, [*starts[1:], segment.end], strict=True)
    ]


def bridged(contents: Contents, pause: float) -> list[Passage]:
    """Extends passages across the gaps shorter than a pause, to each other and the file's ends."""
    joined: list[Passage] = []
    for segment, kind, seconds in contents.passages:
        start = 0.0 if segment.start < pause else segment.start
        if joined and segment.start - (joined[-1].segment.end or math.inf) < pause:
            last = joined.pop()
            start, seconds = last.segment.start, np.hstack([last.seconds, seconds])
        is_last = len(contents.sounds) - (segment.end or math.inf) < pause
        extended = segment._replace(start=start, end=None if is_last else segment.end)
        joined.append(Passage(extended, kind, seconds))
    return joined


def _per_second(detection: Detection) -> np.ndarray:
    """Returns mean probabilities, which unlike verdicts tell doubt from certainty."""
    cuts = np.arange(1, whole_seconds(detection.seconds)) * FRAME_RATE
    return np.stack([each.mean(axis=0) for each in np.split(detection.frames[None][:, :-1], cuts)])


def _without_speech(probabilities: np.ndarray) -> np.ndarray:
    """Tells music, noise and silence apart. Music is given the benefit of the doubt."""
    kinds = _MUSIC + probabilities[:, _MUSIC:].argmax(axis=1)
    possible = probabilities[:, _MUSIC] > _POSSIBLY_MUSIC
    sure = possible & (kinds == _MUSIC)
    kinds = _NOISE + probabilities[:, _NOISE:].argmax(axis=1)
    kinds[scipy.ndimage.binary_propagation(sure, mask=possible)] = _MUSIC
    around = np.pad(kinds, 1, constant_values=_SILENCE)
    for start, end in _runs(kinds == _NOISE):
        if end - start <= _LAPSE and around[start] == around[end + 1] == _MUSIC:
            kinds[start:end] = _MUSIC
    return kinds


def _is_sung(seconds: np.ndarray, probabilities: np.ndarray) -> bool:
    """Tells whether a stretch is a song's vocals: doubtful as speech, with mostly music around."""
    if not len(seconds) or probabilities[seconds, _MUSIC].mean() <= _POSSIBLY_MUSIC:
        return False
    around = probabilities[max(seconds[0] - _AROUND, 0) : seconds[-1] + _AROUND + 1].sum(axis=0)
    return around[_MUSIC] > around[_SPEECH]


def _owners(speech: Sequence[Segment], seconds: int) -> np.ndarray:
    """Returns the stretch that fills most of each second, or -1 where there is next to none."""
    owners, most = np.full(seconds, -1), np.zeros(seconds)
    for number, (_, start, end, *_) in enumerate(speech):
        times = np.arange(min(int(start), seconds - 1), min(math.ceil(end or seconds), seconds))
        shares = np.minimum(times + 1, end or seconds) - np.maximum(times, start)
        shares[shares.argmax()] = max(shares.max(), _SPOKEN)  # however brief, it is not lost
        won = (shares >= _SPOKEN) & (shares > most[times])
        owners[times[won]], most[times[won]] = number, shares[won]
    return owners


def _runs(mask: np.ndarray) -> np.ndarray:
    """Returns (runs, 2): where each run of true values starts, and the place after its end."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
