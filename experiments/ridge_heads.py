"""How `experiments.train_bundled` fits and scores the two heads of `predict` on an encoder."""

import dataclasses
import functools
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy
import soundfile

from experiments import allowed, degradations, multilingual, scenes
from experiments.degradations import RATE
from experiments.speech_checks import fit_vocals
from jaxemo import metrics
from jaxemo.cli import configs
from jaxemo.corpora import find
from jaxemo.corpora.corpus import DIMENSIONS, Corpus, Recording
from jaxemo.features.cache import Recipe, extract_all
from jaxemo.features.combined import Combined
from jaxemo.features.distilled import Distilled
from jaxemo.features.tonal import Tonal
from jaxemo.features.whisper import Whisper
from jaxemo.models.svm import Hyperplanes
from jaxemo.output.files import data_folder
from jaxemo.recordings.model import Model
from jaxemo.recordings.predict import predict
from jaxemo.recordings.rules import Windows
from jaxemo.steps import Pipeline
from jaxemo.studies.continuous import Curves
from jaxemo.studies.ensemble import Ensemble
from jaxemo.studies.job import SPEECH_BANDWIDTH
from jaxemo.studies.normalise import Scaler
from jaxemo.studies.predict import Scorer

POINTS = configs.shipped("join", "default")["points"]
# Each feature set's share of the variance, beside a ridge penalty of 1, for arousal and valence.
SHARES = {
    "speech": {"whisper": (0.4, 0.4)},
    "music": {"whisper": (0.6, 0.3), "octave": (0.6, 0.3), "tonal": (0.05, 0.05)},
}
SMOOTHING = {"speech": 2, "music": 4}  # seconds
MEMBERS = 8  # each leaves out its own share of the songs or the speakers
UTTERANCES, SCORED = 280, 100  # of each corpus
DEGRADED = 0.4
LONGEST = 4  # seconds of an utterance


class Example(NamedTuple):
    """A song's or an utterance's (seconds, features), its mean ratings, and whose it is."""

    features: np.ndarray
    ratings: np.ndarray
    corpus: str
    group: str


def recipe(encoder: str, kind: str) -> Recipe:
    """Returns the features of an encoder's head for ``speech`` or ``music``."""
    whisper = functools.partial(Whisper, "openai/whisper-small")
    states = functools.partial(whisper if encoder == "whisper" else Distilled, layers=(3, 4, 5, 6))
    sets = {
        "speech": {"whisper": states(unit_states=True)},
        "music": {
            "whisper": states(unit_states=False, floor=None),
            "octave": states(unit_states=False, floor=None, speed=2),
            "tonal": Tonal(),
        },
    }
    return Recipe(Combined(sets[kind]), "second", SPEECH_BANDWIDTH)


def drawn(corpus: Corpus, count: int) -> list[Recording]:
    """Returns so many utterances at random, with the classes as even as the corpus allows."""
    usable = [each for each in corpus.recordings if each.label in POINTS]
    table = pd.DataFrame({"label": [each.label for each in usable]}).sample(frac=1, random_state=0)
    turns = table.groupby("label").cumcount().sort_values(kind="stable")
    return [usable[at] for at in turns.index[:count]]


def as_a_stretch(recording: Recording, rng: np.random.Generator) -> np.ndarray:
    """Returns an utterance without the silence at its ends, and now and then degraded."""
    samples = scenes.load(recording.path)
    power = scipy.ndimage.uniform_filter1d((samples - samples.mean()) ** 2, RATE // 20)
    loud = np.flatnonzero(power >= power.max() * 10 ** (-rng.uniform(22, 35) / 10))
    before, after = (rng.uniform(0, 0.25, 2) * RATE).astype(int)
    samples = samples[max(loud[0] - before, 0) : loud[-1] + after + 1][: LONGEST * RATE]
    return degradations.at_random(samples, rng) if rng.random() < DEGRADED else samples


def utterances(encoder: str, corpus: Corpus) -> list[Example]:
    """Returns examples of speech, each at its class's point."""
    recordings, rng = drawn(corpus, UTTERANCES), np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.wav") for number in range(len(recordings))]
        for path, recording in zip(paths, recordings, strict=True):
            samples = as_a_stretch(recording, rng)
            soundfile.write(path, samples / (np.abs(samples).max() + 1e-9), RATE, "PCM_24")
        found = extract_all(paths, recipe(encoder, "speech"))
    return [
        Example(features, np.array(POINTS[each.label]), corpus.name, each.speaker or each.file)
        for each, features in zip(recordings, found, strict=True)
    ]


def excerpts(encoder: str, songs: Sequence[Recording]) -> list[Example]:
    """Returns examples of music."""
    found = extract_all([each.path for each in songs], recipe(encoder, "music"))
    return [
        Example(features, np.nanmean(each.ratings, axis=0), "songs", each.speaker or each.file)
        for each, features in zip(songs, found, strict=True)
    ]


def fit(encoder: str, examples: Sequence[Example], kind: str) -> Model:
    """Fits a head to each example's mean over time, as ratings move slowly."""
    used, count = recipe(encoder, kind), sum(len(each.features) for each in examples)
    mean = sum(each.features.sum(axis=0, dtype=float) for each in examples) / count
    variance = sum(((each.features - mean) ** 2).sum(axis=0) for each in examples) / count
    mean, gain = np.float32(mean), np.float32(variance**-0.5)
    z_scores = (
        ((each.features - mean) * gain).clip(-Scaler.clip, Scaler.clip) for each in examples
    )
    rows = np.stack([each.mean(axis=0) for each in z_scores])
    ratings = np.stack([each.ratings for each in examples])
    folds = pd.factorize(pd.Series([each[2:] for each in examples]))[0] % MEMBERS
    widths = [len(part.names) for part in used.parts]
    spreads = [each.var(axis=0).sum() for each in np.hsplit(rows, np.cumsum(widths)[:-1])]
    priors = np.repeat(np.transpose([*SHARES[kind].values()]) / spreads, widths, axis=1)
    fits = [_ridges(rows, *each, folds) for each in zip(ratings.T, np.float32(priors), strict=True)]
    model = Hyperplanes(*(np.float32(np.stack(each, axis=1)) for each in zip(*fits, strict=True)))
    members = Pipeline((Scaler(mean[None, None], gain[None, None]), Scorer(model)))
    ensemble = Ensemble.of(Curves(DIMENSIONS), members)
    return Model(Windows(), used, used.extractor.version, ensemble, smoothing=SMOOTHING[kind])


def _ridges(
    rows: np.ndarray, ratings: np.ndarray, prior: np.ndarray, folds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Returns weights and intercepts without each fold, given each weight's prior variance."""
    centre = rows.mean(axis=0)
    rows = rows - centre
    gram, duals = (rows * prior) @ rows.T, np.zeros((MEMBERS, len(rows)), np.float32)
    for fold, dual in enumerate(duals):
        taken = folds != fold
        system = gram[np.ix_(taken, taken)] + np.eye(taken.sum())
        dual[taken] = scipy.linalg.solve(system, ratings[taken] - ratings.mean(), assume_a="pos")
    weights = duals @ rows * prior
    return weights, ratings.mean() - weights @ centre


def scores(model: Model, recordings: Sequence[Recording]) -> pd.Series:
    """Scores `predict` itself: a song by its seconds, and an utterance by its mean."""
    table = predict([each.path for each in recordings], model).table
    pairs = []
    for each, (_, rows) in zip(recordings, table.groupby("file", sort=False), strict=True):
        values = rows[list(DIMENSIONS)]
        is_song = each.ratings is not None
        pairs.append(
            np.hstack([each.ratings, values] if is_song else [POINTS[each.label], values.mean()])
        )
    pairs = np.vstack(pairs)
    given = np.isfinite(pairs).all(axis=1)
    found = {"given": given.mean()}
    for column, name in enumerate(DIMENSIONS):
        both = pairs[given, column], pairs[given, column + 2]
        own = metrics.continuous_scores(*both, np.zeros(given.sum(), int), span=2)
        found |= {f"{name} {key}": own[key] for key in ("r", "ccc", "rmse")}
    return pd.Series(found)


def train(encoder: str, songs: Sequence[Recording]) -> Model:
    """Prints the scores on songs and corpora that were left out, and then fits to all."""
    names = (*allowed.ACTED, *multilingual.UNHEARD)
    corpora = {name: find(name, data_folder()) for name in names}
    speech = [each for name in allowed.ACTED for each in utterances(encoder, corpora[name])]
    for_training = {each.stem for each in allowed.songs()}
    aside = [each for each in songs if each.path.stem not in for_training]
    vocals = fit_vocals(dataclasses.replace(recipe(encoder, "speech"), unit="utterance"))

    def model(utterances: Sequence[Example], music: Model) -> Model:
        return dataclasses.replace(fit(encoder, utterances, "speech"), music=music, vocals=vocals)

    music = fit(encoder, excerpts(encoder, [e for e in songs if e not in aside]), "music")
    rows = {"songs": scores(model(speech, music), aside)}
    for name in multilingual.SCORED:
        without = model([each for each in speech if each.corpus != name], music)
        rows[name] = scores(without, drawn(corpora[name], SCORED))
    print(pd.DataFrame(rows).T.round(3).to_string())
    return model(speech, fit(encoder, excerpts(encoder, songs), "music"))
