"""Tells a song's vocals from a speaker with music behind them, so that a song keeps one scale.

The detector calls both of them speech. So the speech that has music around it is tested before a
recording is divided into speech and music. The test has two parts, since either alone often errs:
how the encoder's features sound, and how far the voice stands above the music.
"""

import dataclasses
from collections.abc import Sequence

import numpy as np

from jaxemo.audio import Segment
from jaxemo.features.activity import KINDS
from jaxemo.features.cache import Recipe
from jaxemo.recordings.batch import Log
from jaxemo.recordings.cutting import Detection
from jaxemo.recordings.extraction import with_values
from jaxemo.recordings.passages import Passage, Segmented
from jaxemo.recordings.speech_check import SpeechCheck

_SPEECH, _MUSIC = KINDS.index("speech"), KINDS.index("music")
_AROUND = 7  # seconds on each side of a stretch, which are judged with it
_MUSICAL = 0.1  # with a lower mean probability of music around it, a stretch is always speech
_PER_DECIBEL = 0.05  # what the check's score gains for each dB by which the voice stands out


def without_vocals(
    detections: Sequence[Detection], recipe: Recipe, check: SpeechCheck, log: Log
) -> list[Detection]:
    """Returns the detections with music in place of the speech that a song's vocals gave.

    Args:
        detections: Of recordings with their channels mixed.
        recipe: Gives the check's features, which are taken for each stretch as a whole.
        check: Above 0 for a speaker, and below 0 for vocals.
        log: Takes the recordings that cannot be read, which are left out.
    """
    of_source = {each.source: each for each in detections}
    doubtful = [
        Segmented(each.source, [Passage(e, "speech", [e]) for e in _speech_in_music(each)])
        for each in detections
    ]
    encoded = with_values(doubtful, dataclasses.replace(recipe, unit="utterance"), log)
    return [_judged(of_source[each.source], each.passages, check) for each in encoded]


def _speech_in_music(detection: Detection) -> list[Segment]:
    music = detection.frames[None][:, _MUSIC]
    return [e for e in detection.speech if music[detection.span(e, _AROUND)].mean() > _MUSICAL]


def _judged(detection: Detection, doubtful: Sequence[Passage], check: SpeechCheck) -> Detection:
    """Makes music of each stretch where it and its neighbours together fail the test."""
    if not doubtful:
        return detection
    frames = detection.frames[None].copy()
    is_voice, scores = np.zeros(len(frames), bool), np.full(len(frames), np.nan)
    for stretch in detection.speech:
        is_voice[detection.span(stretch)] = True
    for passage in doubtful:
        scores[detection.span(passage.segment)] = check.score(passage)
    for passage in doubtful:
        around = detection.span(passage.segment, _AROUND)
        above = _decibels_above(frames[around, -1], is_voice[around])
        if np.nanmean(scores[around]) + _PER_DECIBEL * above < 0:
            sung = frames[detection.span(passage.segment)]
            sung[:, _MUSIC] += sung[:, _SPEECH]
            sung[:, _SPEECH] = 0
    return dataclasses.replace(detection, frames={None: frames})


def _decibels_above(levels: np.ndarray, is_voice: np.ndarray) -> float:
    """Returns how much louder the loud frames are with the voice than in its pauses, if any."""
    if is_voice.all():
        return 0
    return np.percentile(levels[is_voice], 80) - np.percentile(levels[~is_voice], 80)
