"""Ends a stretch of speech where the voice or its manner changes, with or without a pause.

Speech is cut into pieces at its dips in level, and each piece is encoded alone, since attention
would spread one voice's emotion over its neighbour. Pieces that sound alike are joined again.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from jaxemo.audio import Segment
from jaxemo.features.activity import FRAME_RATE
from jaxemo.features.activity.spans import smoothed
from jaxemo.recordings.cutting import Detection
from jaxemo.recordings.passages import Segmented

# In seconds: the least distance between two cuts, and from a cut to an end of its stretch.
_SPACING, _EDGE = 1.2, 0.6


def in_pieces(recording: Segmented, detection: Detection) -> Segmented:
    """Cuts the parts of each passage of speech into `pieces`."""
    passages = [
        each._replace(parts=[piece for part in each.parts for piece in pieces(part, detection)])
        for each in recording.passages
    ]
    return recording._replace(passages=passages)


def pieces(stretch: Segment, detection: Detection) -> Iterator[Segment]:
    """Cuts a stretch of speech at its deepest dips in level."""
    start = stretch.start
    for frame in dips(detection.frames[stretch.channel][detection.span(stretch), -1]):
        cut = round(stretch.start + frame / FRAME_RATE, 2)
        yield stretch._replace(start=start, end=cut)
        start = cut
    yield stretch._replace(start=start)


def dips(levels: np.ndarray) -> list[int]:
    """Returns the frames of the lowest local minima that are far enough apart, in time order."""
    spacing, edge = round(_SPACING * FRAME_RATE), round(_EDGE * FRAME_RATE)
    if len(levels) <= 2 * edge:
        return []
    levels, frames = smoothed(levels, 0.06), np.arange(edge, len(levels) - edge)
    frames = frames[levels[frames] <= np.minimum(levels[frames - 1], levels[frames + 1])]
    chosen: list[int] = []
    for frame in frames[np.argsort(levels[frames], kind="stable")].tolist():
        if all(abs(frame - each) >= spacing for each in chosen):
            chosen.append(frame)
    return sorted(chosen)


class Joiner(NamedTuple):
    """Tells whether neighbouring pieces have one voice and one manner. Checkpoints store it.

    Attributes:
        projection: (features, directions). Under it, a second of an utterance strays from the
            utterance's mean with a variance of 1, and other utterances lie as far off as they can.
        threshold: The squared error that joining two runs of pieces may add.
    """

    projection: np.ndarray
    threshold: float

    def runs(self, features: np.ndarray, seconds: np.ndarray) -> list[slice]:
        """Joins the neighbours that differ least, again and again, and returns each run's pieces.

        Args:
            features: (pieces, features), of one stretch in time order.
            seconds: (pieces,), their lengths.
        """
        sums, starts = features @ self.projection * seconds[:, None], np.arange(len(seconds))
        while len(starts) > 1:
            lengths = np.add.reduceat(seconds, starts)
            steps = np.diff(np.add.reduceat(sums, starts) / lengths[:, None], axis=0)
            costs = (steps**2).sum(axis=1) / (1 / lengths[:-1] + 1 / lengths[1:])  # Ward's
            if costs.min() > self.threshold:
                break
            starts = np.delete(starts, costs.argmin() + 1)
        return list(map(slice, starts, [*starts[1:], len(seconds)]))
