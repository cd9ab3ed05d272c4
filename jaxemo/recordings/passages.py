"""A recording as passages of speech and music, and the kind of sound in each of its seconds."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy  # loads its parts on first use

from jaxemo.audio import Segment, duration, whole_seconds
from jaxemo.audio.frames import true_runs
from jaxemo.features.activity import FRAME_RATE, KINDS
from jaxemo.features.pretrained.states import HiddenStates
from jaxemo.recordings.cutting import Detection

_SPEECH, _MUSIC, _NOISE, _SILENCE = range(len(KINDS))
_SPOKEN = 0.25  # the least speech, in seconds, that makes a second speech
_POSSIBLY_MUSIC = 0.1  # the probability above which music that has begun goes on
_LAPSE = 3  # the most seconds of noise inside music that still count as music


class Passage(NamedTuple):
    """A piece of a recording that gets one row, or one run of seconds, in the table.

    Attributes:
        segment: Where it lies.
        kind: Which of the detector's ``KINDS`` it is.
        parts: The sound that its features are taken from. With none, it gets no emotion.
        seconds: The seconds of the recording that take its values, in a table of seconds.
        values: Its (features,) or (seconds, features), once they are extracted.
        label: The class that the user gave it, if any.
        speaker: The name of its speaker, if the user gave one.
        text: Its words, if the user gave any.
        is_given: Whether the user gave its times, so that it stays one row.
    """

    segment: Segment
    kind: str
    parts: Sequence[Segment] = ()
    seconds: np.ndarray = np.zeros(0, int)
    values: np.ndarray | None = None
    label: str | None = None
    speaker: str | None = None
    text: str | None = None
    is_given: bool = False

    @property
    def part_seconds(self) -> np.ndarray:
        """The (parts,) length of each of its parts."""
        return np.array([duration(e) if e.end is None else e.end - e.start for e in self.parts])

    def is_all_of(self, source: Segment) -> bool:
        """Tells whether it stands for a whole source, or a whole channel of it."""
        return self.segment == source._replace(channel=self.segment.channel)

    def rows(self, count: int) -> np.ndarray:
        """Returns, for each of its `seconds`, the nearest of its own ``count`` rows."""
        return np.clip(self.seconds + 0.5 - self.segment.start, 0, count - 1).astype(int)


class Segmented(NamedTuple):
    """A recording on its way through a model.

    Attributes:
        source: Its sound.
        passages: In the order of the table.
        sounds: Which of the detector's ``KINDS`` each second is, for a table of seconds.
        speaker: Who speaks, if that is known.
        name: Its name in the study that fitted the model, if that study scored it.
        states: The encoder's hidden states, for a fine-tuned model.
    """

    source: Segment
    passages: Sequence[Passage]
    sounds: Sequence[str] = ()
    speaker: str | None = None
    name: str = ""
    states: HiddenStates | None = None

    @property
    def features(self) -> list[np.ndarray]:
        """The values of the passages that have any."""
        return [each.values for each in self.passages if each.values is not None]


def spanning(parts: Sequence[Segment]) -> Segment:
    """Returns the segment from the start of the first part to the end of the last."""
    return parts[0]._replace(end=parts[-1].end)


def find_passages(detection: Detection) -> Segmented:
    """Returns the speech and the music of a whole recording, with its channels mixed."""
    return arrange(detection.source, _per_second(detection), detection.speech)


def arrange(source: Segment, probabilities: np.ndarray, speech: Sequence[Segment]) -> Segmented:
    """Decides the kind of each second, and groups the seconds of speech and music into passages.

    Args:
        source: The recording.
        probabilities: (seconds, kinds), the detector's.
        speech: The stretches that were cut from the recording, in order.
    """
    kinds = _without_speech(probabilities)
    owners = _owners(speech, len(kinds))
    kinds[owners >= 0] = _SPEECH
    passages = [
        Passage(each, KINDS[_SPEECH], seconds=seconds)
        for number, each in enumerate(speech)
        if len(seconds := np.flatnonzero(owners == number))
    ]
    for start, end in true_runs(kinds == _MUSIC):
        segment = source._replace(start=float(start), end=float(end) if end < len(kinds) else None)
        passages.append(Passage(segment, KINDS[_MUSIC], seconds=np.arange(start, end)))
    passages.sort(key=lambda each: each.seconds[0])
    return Segmented(source, passages, [KINDS[each] for each in kinds])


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
    for start, end in true_runs(kinds == _NOISE):
        if end - start <= _LAPSE and around[start] == around[end + 1] == _MUSIC:
            kinds[start:end] = _MUSIC
    return kinds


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
