"""Turns the detector's frame probabilities into spans of speech, each about one utterance long."""

import numpy as np

from jaxemo.audio.frames import true_runs
from jaxemo.features.activity.frames import FRAME_RATE

Span = tuple[int, int]  # the first frame, and the one after the last

_POSSIBLE, _LIKELY, _SURE = 0.2, 0.5, 0.9  # probabilities of speech
# The bar is higher in music, where singers and solo instruments resemble speech.
_SURE_IN_MUSIC = 0.98
_MUSICAL = 0.3  # the higher bar applies where the mean probability of music nearby exceeds this
# All in seconds.
PAUSE = 0.18  # the shortest pause that separates two utterances
_HESITATION = 0.6  # shorter pauses are bridged beside a fragment, or inside a lone utterance
_FRAGMENT = 0.6  # shorter speech is a fragment, which is too short to label well by itself
_LEAST = 0.1  # a span must be likely or sure speech for at least this long
_NEAR = 3  # likely speech is kept only if sure speech lies this near
_UTTERANCE = 6  # if all of a recording's speech fits in this time, it may be one utterance
LONGEST = 10
MARGIN = 0.04


def speech_spans(probabilities: np.ndarray, levels: np.ndarray | None = None) -> list[Span]:
    """Returns the spans of speech in time order. They do not overlap.

    Args:
        probabilities: (frames, kinds) with speech first and then music, as `detect` gives.
        levels: (frames,) in dB, which show the best places to cut unbroken speech.

    Example:
        >>> speech = np.repeat([0, 1, 0, 1, 0.1, 1, 0], [50, 90, 5, 90, 15, 150, 50])
        >>> speech_spans(speech[:, None])
        [(48, 237), (248, 402)]
    """
    speech = probabilities[:, 0]
    edges = true_runs(speech > _LIKELY)
    spans = _joined([(int(start), int(end)) for start, end in edges], PAUSE)
    spans = _credible(spans, speech, probabilities[:, 1:2].sum(axis=1))
    if spans and spans[-1][1] - spans[0][0] <= _frames(_UTTERANCE):
        spans = _joined(spans, _HESITATION)
    strength = smoothed(speech if levels is None else speech + levels / 40, 0.1)
    spans = _widened(_without_fragments(spans), speech)
    return [part for each in spans for part in _divided(each, strength)]


def smoothed(values: np.ndarray, seconds: float) -> np.ndarray:
    """Returns the moving mean of (frames, ...) values over ``seconds``, mirroring the ends."""
    reach = _frames(seconds) // 2
    # SciPy has this filter, but importing it takes longer than labelling a short file.
    mirrored = values[np.pad(np.arange(len(values)), reach, "symmetric")].astype(float)
    return np.lib.stride_tricks.sliding_window_view(mirrored, 2 * reach + 1, axis=0).mean(axis=-1)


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


def _credible(spans: list[Span], speech: np.ndarray, music: np.ndarray) -> list[Span]:
    """Keeps the sure spans, and the likely ones near them. An isolated one is seldom speech."""

    def reaching(passes: np.ndarray) -> list[Span]:
        return [(a, b) for a, b in spans if passes[a:b].sum() >= _frames(_LEAST)]

    sure = np.where(smoothed(music, 2 * _NEAR) > _MUSICAL, _SURE_IN_MUSIC, _SURE)
    is_near = np.zeros(len(speech), bool)
    for start, end in reaching(speech > sure):
        is_near[max(0, start - _frames(_NEAR)) : end + _frames(_NEAR)] = True
    return [(a, b) for a, b in reaching(speech > _LIKELY) if is_near[a:b].any()]


def _without_fragments(spans: list[Span]) -> list[Span]:
    """Joins each short fragment to its nearer neighbour, unless both are far away."""
    joined: list[Span] = []
    for (start, end), (later, _) in zip(spans, [*spans, (np.inf, 0)][1:], strict=True):
        if joined and (gap := start - joined[-1][1]) < _frames(_HESITATION):
            follows_fragment = joined[-1][1] - joined[-1][0] < _frames(_FRAGMENT)
            if follows_fragment or (end - start < _frames(_FRAGMENT) and gap <= later - end):
                start, _ = joined.pop()
        joined.append((start, end))
    return joined


def _widened(spans: list[Span], speech: np.ndarray) -> list[Span]:
    """Extends spans over faint starts and ends, plus a margin, up to the middle of each pause."""
    outside = np.r_[-1, np.flatnonzero(speech <= _POSSIBLE), len(speech)]
    starts, ends = np.array(spans, int).reshape(-1, 2).T
    middles = (ends[:-1] + starts[1:]) // 2
    starts = outside[outside.searchsorted(starts) - 1] + 1 - _frames(MARGIN)
    ends = outside[outside.searchsorted(ends)] + _frames(MARGIN)
    starts, ends = (
        np.maximum(starts, np.r_[0, middles]),
        np.minimum(ends, np.r_[middles, len(speech)]),
    )
    return list(zip(starts.tolist(), ends.tolist(), strict=True))


def _divided(span: Span, strength: np.ndarray) -> list[Span]:
    """Cuts a span of over `LONGEST` at its weakest frames, into parts of 2.5 s or more."""
    (start, end), parts = span, []
    longest, shortest = _frames(LONGEST), _frames(LONGEST / 4)
    while end - start > longest:
        earliest, latest = start + shortest, min(start + longest, end - shortest)
        parts.append((start, start := earliest + int(strength[earliest:latest].argmin())))
    return [*parts, (start, end)]
