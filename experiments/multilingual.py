"""The nine corpora of the multilingual benchmark, and the model of `label` that six of them make.

Each corpus is split in two by its files' names. The recipe was chosen on the ``tuning`` halves.
"""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import soundfile
import soxr

from experiments import degradations
from experiments.degradations import RATE
from jaxemo import audio
from jaxemo.audio import Segment
from jaxemo.cli import configs
from jaxemo.corpora import Corpus, Recording, find, select_classes
from jaxemo.corpora.labels import lottery_number, sample_classes
from jaxemo.errors import raise_together
from jaxemo.features.cache import Recipe, extract_all
from jaxemo.features.whisper import Whisper
from jaxemo.output.files import atomic, cache_folder, data_folder
from jaxemo.recordings.batch import Log
from jaxemo.recordings.cutting import detect_all
from jaxemo.recordings.extraction import with_values
from jaxemo.recordings.labeller import Labeller
from jaxemo.recordings.model import Model
from jaxemo.recordings.passages import Segmented
from jaxemo.recordings.rules import Stretches
from jaxemo.transfer import Recommended

CLASSES = ("anger", "happiness", "neutral", "sadness")
NEW = ("banglaser", "nemo", "korean", "tess", "turev", "urdu")
CORPORA = (*NEW, "emodb", "ravdess_speech", "crema_d")
# The corpora whose terms let weights be shared, and the most files of each class that are taken.
TRAINING = {
    "emodb": 130,
    "ravdess_speech": 130,
    "crema_d": 200,
    "nemo": 150,
    "banglaser": 150,
    "korean": 75,
}
DEGRADED = 100  # files of each class of each, which are taken again degraded, and again in part
# Speakers stay in the rows, since a file alone has no speaker's mean to remove.
METHOD = Recommended(source_ridge=8.0, speaker_share=0.0)

Degradation = Callable[[np.ndarray, np.random.Generator], np.ndarray]


def varied(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A slightly higher or lower voice, under noise, a room, the telephone or a codec."""
    return degradations.at_random(soxr.resample(samples, RATE * rng.uniform(0.92, 1.08), RATE), rng)


@functools.cache
def recipe() -> Recipe:
    """Returns the features, which were as good as layers 4, 6 and 8 for three quarters the work."""
    return Recipe(Whisper("openai/whisper-small", (4, 5, 6), unit_states=True), "utterance")


@functools.cache
def _corpus(name: str) -> Corpus:
    return select_classes(find(name, data_folder()), CLASSES, {})


def files(name: str, count: int, half: str | None = None) -> list[Recording]:
    """Returns so many files of each class, by class and then in a fixed random order."""
    parity, corpus = {None: (0, 1), "tuning": (0,), "test": (1,)}[half], _corpus(name)
    kept = corpus.with_recordings(e for e in corpus.recordings if lottery_number(e) % 2 in parity)
    chosen = sample_classes(kept, count).recordings
    return sorted(chosen, key=lambda each: (each.label, lottery_number(each)))


def samples_of(recording: Recording) -> np.ndarray:
    """Returns its sound at `RATE`."""
    return audio.resample(audio.read(recording.path), RATE).samples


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
        name = f"{change.__name__}/{each.path.stem}"
        return dataclasses.replace(each, path=stored(name, lambda: change(samples_of(each), rng)))

    return list(map(copy, recordings))


def utterances(recordings: Sequence[Recording]) -> list[Segmented]:
    """Returns each recording's stretches with their features, as `label` finds them."""
    detections = detect_all([each.segment for each in recordings], log := Log())
    cut = list(map(Stretches(), detections))
    found = {each.source: each for each in with_values(cut, recipe(), log)}
    raise_together("These gave no features", log.problems)
    return [found[each.segment] for each in recordings]


def _excerpt(recording: Recording, stretch: Segment) -> Segment:
    """Returns about a word. Without these, a model takes short utterances for sad ones."""
    rng = np.random.default_rng(lottery_number(recording))
    seconds = min(rng.uniform(0.5, 1.5), stretch.end - stretch.start)
    start = rng.uniform(stretch.start, stretch.end - seconds + 1e-9)
    return stretch._replace(start=round(start, 2), end=round(start + seconds, 2))


def _spoken(recordings: Sequence[Recording]) -> list[tuple[Recording, Segmented]]:
    found = zip(recordings, utterances(recordings), strict=True)
    return [(recording, own) for recording, own in found if own.features]


@functools.cache
def _training_rows(name: str) -> list[tuple[np.ndarray, str, tuple[str, str]]]:
    few = files(name, DEGRADED)
    whole = _spoken(files(name, TRAINING[name]) + degraded(few, varied))
    parts = _spoken(few[::2] + degraded(few[1::2], varied))
    excerpts = extract_all(
        [_excerpt(each, own.passages[0].segment) for each, own in parts], recipe()
    )
    rows = [(recording, each) for recording, own in whole for each in own.features]
    rows += zip((each for each, _ in parts), excerpts, strict=True)
    return [(features, each.label, (name, each.speaker)) for each, features in rows]


@functools.cache
def fit(names: tuple[str, ...] = tuple(TRAINING)) -> Model:
    """Returns the model of some of the training corpora."""
    features, labels, speakers = zip(*itertools.chain(*map(_training_rows, names)), strict=True)
    # The states' deviations shift more between corpora than their means, so they get no weight.
    rows = np.stack(features) * ["_mean_" in each for each in recipe().names], labels, speakers
    labeller = Labeller.fit(*rows, classes=CLASSES, method=METHOD)
    points = configs.shipped("join", "default")["points"]
    labeller = dataclasses.replace(labeller, points=np.float32([points[each] for each in CLASSES]))
    return Model(Stretches(), recipe(), recipe().extractor.version, labeller, CLASSES)


def fit_without(name: str) -> Model:
    """Returns a model that has met neither a corpus nor its statistics."""
    return fit(tuple(each for each in TRAINING if each != name))
