"""From the detector's frames to spans of speech that are each about an utterance."""

import numpy as np
import scipy  # loads its parts on first use

from jaxemo.features.activity.frames import FRAME_RATE

Span = tuple[int, int]  # the first frame, and the one after the last

_LIKELY, _SURE = 0.4, 0.8  # speech lasts while it is likely, if it is sure somewhere
# All in seconds.
_PAUSE = 0.22  # the shortest that parts two utterances
_HESITATION = 0.6  # the longest that is kept beside a scrap, or inside a lone utterance
_SCRAP = 0.7  # speech that is too short to judge well alone
_LEAST = 0.14  # of sure speech in a span
_UTTERANCE = 6  # all of a recording's speech may be one utterance if it is no longer than this
_LONGEST = 10
_MARGIN = 0.04


def speech_spans(probabilities: np.ndarray, levels: np.ndarray | None = None) -> list[Span]:
    """Returns the spans of speech in time order. They do not overlap.

    Args:
        probabilities: (frames, kinds) with speech first, as `detect` gives.
        levels: (frames,) in dB, which show the best places to cut unbroken speech.

    Example:
        >>> speech = np.repeat([0, 1, 0, 1, 0.1, 1, 0], [50, 90, 5, 90, 15, 150, 50])
        >>> speech_spans(speech[:, None])
        [(48, 237), (248, 402)]
    """
    speech = probabilities[:, 0]
    edges = np.flatnonzero(np.diff(speech > _LIKELY, prepend=False, append=False)).reshape(-1, 2)
    spans = _joined([(int(start), int(end)) for start, end in edges], _PAUSE)
    spans = [(a, b) for a, b in spans if (speech[a:b] > _SURE).sum() >= _frames(_LEAST)]
    if spans and spans[-1][1] - spans[0][0] <= _frames(_UTTERANCE):
        spans = _joined(spans, _HESITATION)
    strength = smoothed(speech if levels is None else speech + levels / 40, 0.1)
    margin = _frames(_MARGIN)
    padded = ((max(0, a - margin), min(len(speech), b + margin)) for a, b in _without_scraps(spans))
    return [part for each in padded for part in _divided(each, strength)]


def smoothed(values: np.ndarray, seconds: float) -> np.ndarray:
    """Returns the moving mean of (frames, ...)."""
    size = _frames(seconds) | 1
    return scipy.ndimage.convolve1d(values.astype(float), np.full(size, 1 / size), axis=0)


def _frames(seconds: float) -> int:
    return round(seconds * FRAME_RATE)


def _joined(spans: list[Span], pause: float) -> list[Span]:
    """Closes the gaps that are shorter than a pause."""
    joined = spans[:1]
    for start, end in spans[1:]:
        if start - joined[-1][1] < _frames(pause):
            start, _ = joined.pop()
        joined.append((start, end))
    return joined


def _without_scraps(spans: list[Span]) -> list[Span]:
    """Joins each scrap to its nearer neighbour, unless both are far."""
    joined: list[Span] = []
    for (start, end), (later, _) in zip(spans, [*spans, (np.inf, 0)][1:], strict=True):
        if joined and (gap := start - joined[-1][1]) < _frames(_HESITATION):
            follows_scrap = joined[-1][1] - joined[-1][0] < _frames(_SCRAP)
            if follows_scrap or (end - start < _frames(_SCRAP) and gap <= later - end):
                start, _ = joined.pop()
        joined.append((start, end))
    return joined


def _divided(span: Span, strength: np.ndarray) -> list[Span]:
    """Cuts a long span at its weakest frames, leaving no part under a quarter of the longest."""
    (start, end), parts = span, []
    longest, shortest = _frames(_LONGEST), _frames(_LONGEST / 4)
    while end - start > longest:
        earliest, latest = start + shortest, min(start + longest, end - shortest)
        parts.append((start, start := earliest + int(strength[earliest:latest].argmin())))
    return [*parts, (start, end)]
