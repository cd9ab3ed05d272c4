"""The corpora on which `label` is trained and scored, and sound that is made from them.

Each corpus's speakers are split in two. The recipe was chosen on the ``tuning`` halves.
"""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

from experiments import allowed, scenes
from experiments.degradations import RATE
from jaxemo import audio
from jaxemo.corpora import Corpus, Recording, find, select_classes
from jaxemo.corpora.annotations.reading import read_turns
from jaxemo.corpora.labels import lottery_number, sample_classes
from jaxemo.features.level import at_one_level
from jaxemo.output.files import atomic, cache_folder, data_folder

CLASSES = ("anger", "happiness", "neutral", "sadness")
ALL_CLASSES = ("anger", "disgust", "fear", "happiness", "neutral", "sadness", "surprise")
# No bundled model has heard these in any way.
UNHEARD = ("korean", "tess", "turev", "urdu")
# The encoder and the detector have heard the first two, but not their labels.
SCORED = ("banglaser", "nemo", *UNHEARD)
# Read speech, which has no emotion labels and is taken to be neutral.
CALM = ("librispeech", "speechocean762")
HALVES = ("tuning", "test")

Degradation = Callable[[np.ndarray, np.random.Generator], np.ndarray]


@functools.cache
def corpus(name: str) -> Corpus:
    """Returns a named corpus in the classes of `label`, or the allowed part of one of `CALM`."""
    if name in CALM:
        return Corpus(name, "speech", ()).with_recordings(as_neutral(allowed.speech()[name]))
    return select_classes(find(name, data_folder()), ALL_CLASSES, {})


def as_neutral(paths: Sequence[Path]) -> list[Recording]:
    """Returns recordings of `CALM`. LibriSpeech starts a file's name with its reader."""
    speakers = (e.name.partition("-")[0] if "-" in e.name else e.parent.name for e in paths)
    return [Recording(e.name, e, who, "neutral") for e, who in zip(paths, speakers, strict=True)]


def files(
    name: str, count: int, half: str | None = None, classes: Sequence[str] = CLASSES
) -> list[Recording]:
    """Returns up to so many files of each class, by class and then in a fixed random order."""
    whole = corpus(name)
    kept = (e for e in whole.recordings if half is None or _halves(name)[e.speaker] == half)
    chosen = sample_classes(whole.with_recordings(e for e in kept if e.label in classes), count)
    return sorted(chosen.recordings, key=lambda each: (each.label, lottery_number(each)))


@functools.cache
def _halves(name: str) -> dict[str | None, str]:
    """Deals the speakers, with the largest first, to the half that lacks their classes most."""
    speakers, labels = zip(*((e.speaker, e.label) for e in corpus(name).recordings), strict=True)
    counts = pd.crosstab(pd.Series(speakers), pd.Series(labels))
    surplus, halves = np.zeros(counts.shape[1]), {}
    for speaker in counts.sum(axis=1).sort_values(ascending=False, kind="stable").index:
        is_test = surplus @ counts.loc[speaker] > 0
        surplus += (-1 if is_test else 1) * counts.loc[speaker].to_numpy()
        halves[speaker] = HALVES[int(is_test)]
    return halves


def meetings() -> list[Path]:
    """Returns the excerpts of meetings, which are for scores alone."""
    return [each for each in audio.find_audio(data_folder() / "meetings") if each.stem != "empty"]


def turns_of(meeting: Path) -> list[tuple[float, float]]:
    """Returns the start and the end of each turn in an excerpt, from the RTTM files beside it."""
    turns = (turn for each in meeting.parent.glob("*.rttm") for turn in read_turns(each, "text"))
    name = meeting.stem.replace("ñ", "n")
    return [(each.start, each.end) for each in turns if each.recording == name]


def trimmed(path: Path) -> np.ndarray:
    """Returns an utterance at the usual level, without its silent ends."""
    samples = at_one_level(scenes.load(path))
    first, last = np.flatnonzero(abs(samples) >= abs(samples).max() / 20)[[0, -1]]
    return samples[first:last]


def stored(name: str, make: Callable[[], np.ndarray]) -> Path:
    """Returns a file in the cache's folder with some sound, which is made only once."""
    if not (path := cache_folder() / "multilingual" / f"{name}.wav").exists():
        with atomic(path) as draft:
            soundfile.write(draft, make(), RATE, "FLOAT", format="WAV")
    return path


def degraded(recordings: Sequence[Recording], change: Degradation) -> list[Recording]:
    """Returns copies of recordings."""

    def copy(each: Recording) -> Recording:
        rng = np.random.default_rng(lottery_number(each))
        # BanglaSER names its files as RAVDESS does, so the stem alone would not do.
        name = f"{change.__name__}/{each.path.parent.name}/{each.path.stem}"
        path = stored(name, lambda: change(scenes.load(each.path), rng))
        return dataclasses.replace(each, path=path)

    return list(map(copy, recordings))


def conversation(
    name: str,
    turns: Sequence[Recording],
    pauses: tuple[float, float],
    change: Degradation = lambda samples, _: samples,
) -> tuple[Path, np.ndarray]:
    """Joins utterances without their silent ends. Returns the file and each one's start and end."""
    rng, sounds = np.random.default_rng(0), []
    for each in turns:
        sounds += [np.zeros(round(RATE * rng.uniform(*pauses)), np.float32), trimmed(each.path)]
    times = (np.cumsum(list(map(len, sounds))) / RATE).reshape(-1, 2)
    return stored(name, lambda: change(np.hstack(sounds), rng)), times


def in_turns(recordings: Sequence[Recording]) -> list[Recording]:
    """Shuffles recordings so that, as far as they allow, each has another speaker than the last."""
    left, turns = sorted(recordings, key=lottery_number), []
    while left:
        others = (e for e in left if not turns or e.speaker != turns[-1].speaker)
        left.remove(chosen := next(others, left[0]))
        turns.append(chosen)
    return turns
