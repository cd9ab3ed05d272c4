"""Fits the tests of whether the detector's speech is speech, and makes the sound to fit them on."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soxr

from experiments import allowed, degradations, multilingual, scenes
from experiments.degradations import RATE
from jaxemo.features.cache import Recipe, extract_all
from jaxemo.features.level import at_one_level
from jaxemo.recordings.batch import Log
from jaxemo.recordings.cutting import detect_all
from jaxemo.recordings.speech_check import SpeechCheck

# Chosen by cross-validation over the training songs, and on the tuning speakers over those songs.
VOCALS_RIDGE, VOCALS_THRESHOLD = 1e-4, 0.8
SCENES, SCENE_SECONDS = 600, 10
# Few songs mislead the detector, so those that nearly do are also heard at other speeds.
VOCAL_SHARE, SPEEDS = 0.08, (0.84, 0.92, 1.09, 1.19)


def is_mean(recipe: Recipe) -> np.ndarray:
    """Flags the states' means. Their deviations shift more between corpora, so get no weight."""
    return np.array(["_mean_" in each for each in recipe.names])


def discriminant(
    speech: np.ndarray, others: np.ndarray, *, spread: np.ndarray, ridge: float, threshold: float
) -> SpeechCheck:
    """Returns Fisher's discriminant between the (rows, features) of speech and of other sounds.

    Args:
        speech: The rows that are to pass.
        others: The rows that are to fail.
        spread: (features,), by which each feature is divided. One with none gets no weight.
        ridge: The penalty, on rows with a mean square length of about 1.
        threshold: Where speech starts, from 0 for the other sounds' mean to 1 for that of speech.
    """
    used = spread > 0
    spread = spread[used] * np.sqrt(used.sum())
    speech, others = (np.float32(each[:, used] / spread) for each in (speech, others))
    covariance = sum(np.cov(each.T, dtype=np.float32) for each in (speech, others)) / 2
    difference = speech.mean(axis=0) - others.mean(axis=0)
    direction = np.linalg.solve(covariance + ridge * np.eye(used.sum()), difference)
    direction /= difference @ direction
    weights = np.zeros(len(used), np.float32)
    weights[used] = direction / spread
    return SpeechCheck(weights, float(-others.mean(axis=0) @ direction - threshold))


def fit_vocals(recipe: Recipe) -> SpeechCheck:
    """Returns the check that tells speakers, with or without music, from the songs' vocals."""
    songs, corpora = allowed.songs(), list(allowed.speech().values())
    vocal = [
        each.source.path
        for each in detect_all(songs, Log())
        if each.frames[None][:, 0].mean() > VOCAL_SHARE
    ]
    vocal += [_at_speed(song, speed) for song in vocal for speed in SPEEDS]
    spoken = [_scene(number, corpora[number % len(corpora)], songs) for number in range(SCENES)]
    speech, vocals = (_stretches(each, recipe) for each in (spoken, vocal))
    spread = np.vstack([speech, vocals]).std(axis=0) * is_mean(recipe)
    return discriminant(
        speech, vocals, spread=spread, ridge=VOCALS_RIDGE, threshold=VOCALS_THRESHOLD
    )


def talk(utterances: Sequence[Path], rng: np.random.Generator) -> np.ndarray:
    """Returns `SCENE_SECONDS` of utterances, drawn at random, with pauses between them."""
    sounds: list[np.ndarray] = []
    while sum(map(len, sounds)) < SCENE_SECONDS * RATE:
        spoken = multilingual.trimmed(utterances[rng.integers(len(utterances))])
        sounds += [np.zeros(round(RATE * rng.uniform(0.05, 1.2)), np.float32), spoken]
    return np.hstack(sounds)[: SCENE_SECONDS * RATE]


def over_music(speech: np.ndarray, song: Path, snr: float) -> np.ndarray:
    """Adds a song, so many dB under the speech without its pauses."""
    music = np.resize(scenes.load(song), len(speech))
    return speech + music / music.std() * speech[speech != 0].std() * 10 ** (-snr / 20)


def _scene(number: int, utterances: Sequence[Path], songs: Sequence[Path]) -> Path:
    """Returns a file of talk. Most have music behind them, and some a room or other voices."""

    def make() -> np.ndarray:
        rng = np.random.default_rng(number)
        samples = talk(utterances, rng)
        if rng.random() < 0.2:
            samples += talk(utterances, rng) * rng.uniform(0.2, 1)
        if rng.random() < 0.65:
            samples = over_music(samples, songs[rng.integers(len(songs))], rng.uniform(0, 18))
        if rng.random() < 0.2:
            samples = degradations.from_afar(samples, rng, 0.6, rng.uniform(-8, 4))
        return degradations.at_random(samples, rng) if rng.random() < 0.3 else samples

    return multilingual.stored(f"talk/{number}", make)


def _at_speed(song: Path, speed: float) -> Path:
    def make() -> np.ndarray:
        return at_one_level(soxr.resample(scenes.load(song), RATE * speed, RATE))

    return multilingual.stored(f"songs/{speed}/{song.stem}", make)


def _stretches(paths: Sequence[Path], recipe: Recipe) -> np.ndarray:
    """Returns the (stretches, features) of the speech that the detector finds in some files."""
    speech = [stretch for each in detect_all(paths, Log()) for stretch in each.speech]
    return np.stack(extract_all(speech, recipe))
