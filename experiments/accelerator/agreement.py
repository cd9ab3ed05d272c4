"""The same features and studies on the default device and, in another process, on the CPU."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import jaxemo
from jaxemo import audio
from jaxemo.corpora import demo
from jaxemo.features import Paralinguistic, Psychoacoustic, Tonal, Whisper
from jaxemo.studies import Dataset, categorical, continuous, dimensional
from jaxemo.training import Training
from jaxemo.transfer import DAE, UTCL, Recommended
from tests.features.whisper.reference import random_weights, save_model

# Of the difference's length, as a share of the result's.
TOLERANCE = 1e-4


def errors(scratch: Path) -> pd.Series:
    """Returns how far each result lies from the CPU's."""
    save_model(scratch, random_weights(0))
    command = [sys.executable, "-m", __name__, str(scratch)]
    with subprocess.Popen(command, env=os.environ | {"JAX_PLATFORMS": "cpu"}):
        found = results(scratch)
    with np.load(scratch / "cpu.npz") as cpu:
        norm = np.linalg.norm
        return pd.Series(
            {name: norm(each - cpu[name]) / norm(cpu[name]) for name, each in found.items()}
        )


def results(encoder: Path) -> dict[str, np.ndarray]:
    """Returns each feature set's values for one recording, and each task's predictions."""
    sound = audio.read(demo.speech(recordings=1, seconds=8).recordings[0].path)
    extractors = Psychoacoustic(), Paralinguistic(), Tonal(), Whisper(str(encoder), (1, 2))
    found = {type(each).__name__: each.per_second(sound) for each in extractors}

    rng, labels = np.random.default_rng(0), categorical.Protocol().classes * 20
    moods = np.tile(rng.normal(size=(4, 1, 2)), (20, 1, 1)) + 0.3 * rng.normal(size=(2, 80, 9, 2))
    rows = moods @ rng.normal(size=(2, 70)) + rng.normal(size=(2, 80, 9, 70))
    curves = [Dataset.from_arrays(x, ratings=y) for x, y in zip(rows, moods, strict=True)]
    points = [
        Dataset.from_arrays(x[:, 0], labels, ratings=y[:, 0])
        for x, y in zip(rows, moods, strict=True)
    ]
    few = continuous.Protocol(Training(epochs=5))
    outcomes = {
        "UTCL and SVM": categorical.run(*points, method=UTCL(dimension=4), trials=4),
        "Recommended": categorical.run(*points, method=Recommended(), model=None, trials=4),
        "ridge": dimensional.run(points[0]),
        "autoencoder and LSTM": continuous.run(
            *curves, method=DAE(epochs=5), trials=4, protocol=few
        ),
    }
    for name, outcome in outcomes.items():
        new = rows[0, :, 0] if "LSTM" not in name else rows[0]
        table = pd.concat(outcome.predictor.predict("", each) for each in new[:8])
        found[name] = table.drop(columns=["label", "time"], errors="ignore").to_numpy()
    return found


if __name__ == "__main__":
    jaxemo.configure_xla()
    np.savez(Path(sys.argv[1], "cpu.npz"), **results(Path(sys.argv[1])))
