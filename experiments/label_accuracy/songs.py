"""Which of `predict`'s heads is given songs, and speakers with songs behind them."""

import dataclasses
import functools
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from experiments import allowed, multilingual
from experiments.speech_checks import over_music, talk
from jaxemo.recordings.model import Model
from jaxemo.recordings.predict import load_model, predict

_SCENES, _MOST_SONGS = 60, 250


def heads(encoder: str, half: str) -> pd.DataFrame:
    """Returns how much of each kind of sound goes to the speech head, in %.

    The detector alone takes all vocals for speech, and so shows the most speech that can be found.
    """
    songs, model = allowed.songs(training=half != "test")[:_MOST_SONGS], load_model(encoder)
    sounds = {"songs": songs, "meetings": multilingual.meetings()}
    for snr in (15, 10, 5, 0):
        sounds[f"talk over a song at {snr} dB"] = [
            multilingual.stored(
                f"talk over songs/{half}/{snr}/{number}",
                functools.partial(_talk_over, songs[number], snr, number, half),
            )
            for number in range(_SCENES)
        ]
    models = {"predict": model, "the detector alone": dataclasses.replace(model, vocals=None)}
    return pd.concat(
        {
            name: pd.DataFrame({kind: _as_speech(each, paths) for kind, paths in sounds.items()}).T
            for name, each in models.items()
        },
        axis=1,
    )


def _talk_over(song: Path, snr: float, number: int, half: str) -> np.ndarray:
    corpus = multilingual.UNHEARD[number % len(multilingual.UNHEARD)]
    utterances = [each.path for each in multilingual.files(corpus, 40, half)]
    return over_music(talk(utterances, np.random.default_rng(number)), song, snr)


def _as_speech(model: Model, paths: Sequence[Path]) -> dict[str, float]:
    table = predict(paths, model).table
    is_speech = table.sound == "speech"
    files = is_speech.groupby(table.file).any()
    return {"seconds": 100 * is_speech.mean(), "files with any": 100 * files.mean()}
