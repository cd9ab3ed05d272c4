"""The features of the stretches of recordings, and of recordings that are one utterance."""

import itertools
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from jaxemo import audio
from jaxemo.audio import Segment
from jaxemo.features.cache import Recipe
from jaxemo.recordings.batch import extract_good
from jaxemo.recordings.cutting import Stretch

SPEECH = ("speech",)
# In seconds. Speech is one utterance if it is brief, or has no long pause and is not too long.
_BRIEF, _LONGEST, _LONG_PAUSE = 10, 20, 1


class Utterance(NamedTuple):
    """A stretch, and its (features,) unless it is a kind of sound that gets no emotion."""

    segment: Segment
    kind: str
    features: np.ndarray | None

    @property
    def end(self) -> float:
        """Where it ends in its file, in seconds."""
        return self.segment.end or audio.duration(self.segment.whole)


def with_features(
    stretches: Mapping[Segment, Sequence[Stretch]],
    recipe: Recipe,
    kinds: Collection[str] = SPEECH,
) -> tuple[dict[Segment, list[Utterance]], list[str]]:
    """Returns the utterances of each good recording that was `cut`, and the others' problems."""
    wanted = {
        source: [each.segment for each in own if each.kind in kinds]
        for source, own in stretches.items()
    }
    found, problems, _ = extract_good([*itertools.chain(*wanted.values())], recipe)
    good = (source for source, own in wanted.items() if all(each in found for each in own))
    return {
        source: [Utterance(*each, found.get(each.segment)) for each in stretches[source]]
        for source in good
    }, problems


def as_utterances(
    stretches: Mapping[Segment, Sequence[Stretch]], recipe: Recipe, kinds: tuple[str, ...]
) -> tuple[dict[Segment, list[Utterance]], list[str]]:
    """The same, but a recording stays whole if it is one utterance, or if music is labelled too."""
    if kinds != SPEECH:
        stretches = {source: _uncut(source, own) for source, own in stretches.items()}
    found, problems = with_features(stretches, recipe, kinds)
    return {source: _merged_if_one(source, own) for source, own in found.items()}, problems


def _uncut(source: Segment, stretches: Sequence[Stretch]) -> list[Stretch]:
    kinds = {each.segment.channel: each.kind for each in stretches}
    return [Stretch(source._replace(channel=channel), kind) for channel, kind in kinds.items()]


def _merged(source: Segment, parts: Sequence[Utterance]) -> Utterance:
    """Returns a recording as one utterance, whose features the pauses have no part in."""
    first = parts[0]._replace(segment=source._replace(channel=parts[0].segment.channel))
    if len(parts) == 1:
        return first
    seconds = [each.end - each.segment.start for each in parts]
    features = np.average(np.array([each.features for each in parts]), 0, seconds)
    return first._replace(features=features.astype(np.float32))


def _merged_if_one(source: Segment, parts: Sequence[Utterance]) -> list[Utterance]:
    """Merges each channel that is one utterance, as is any recording that was given with times."""
    found = []
    for _, group in itertools.groupby(parts, lambda each: each.segment.channel):
        own = list(group)
        seconds = own[-1].end - own[0].segment.start
        pauses = (later.segment.start - each.end for each, later in itertools.pairwise(own))
        longest = _LONGEST if max(pauses, default=0) < _LONG_PAUSE else _BRIEF
        is_one = source.start or source.end or seconds <= longest
        found += [_merged(source, own)] if is_one else own
    return found
