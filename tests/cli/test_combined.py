from pathlib import Path

import numpy as np
import pandas as pd

from jaxemo.features import Whisper
from jaxemo.features.cache import extract_all
from jaxemo.studies import checkpoint
from tests.features.whisper.reference import WIDTH, random_weights, save_model
from tests.toys import write_tone


def test_the_best_preset_runs_and_its_checkpoint_gives_its_predictions(jaxemo, tmp_path):
    (folder := tmp_path / "model").mkdir()
    save_model(folder, random_weights(seed=0))
    rows = []
    for number, mood in enumerate(np.linspace(-0.8, 0.8, 12)):
        write_tone(Path(f"songs/{number:02}.wav"), 600 * 2**mood, seconds=2)
        rows += [(f"songs/{number:02}.wav", time, mood, -mood) for time in range(2)]
    pd.DataFrame(rows, columns=["file", "time", "arousal", "valence"]).to_csv("r.csv", index=False)
    whisper, octave = (
        [f"sets.{name}.model=model", f"sets.{name}.layers=[1,2]"] for name in ("whisper", "octave")
    )
    hearing = "sets.psychoacoustic.features=[centroid]"
    sets = *whisper, *octave, hearing
    corpus = "source=custom", "source.path=r.csv", "source.domain=music", "direction=source"
    quick = "trials=2", "study.folds=3", "study.training.epochs=300", "hydra.sweep.dir=out"
    jaxemo(
        "run", "experiment=continuous_whisper", *corpus, *quick, *(f"features.{s}" for s in sets)
    )
    jaxemo("predict", "songs", "--model", "out/0", "--out", "again.csv")
    ran, again = (pd.read_csv(each) for each in ("out/0/predictions.csv", "again.csv"))
    pd.testing.assert_frame_equal(ran.drop(columns="file"), again[["time", "arousal", "valence"]])
    assert ran.arousal.corr(pd.read_csv("r.csv").arousal) > 0.8

    options = [f"--option={each}" for each in ("sets.whisper=null", *octave, hearing)]
    jaxemo("features", "songs", "--set", "combined", *options, "--out", "features.csv")
    counts = pd.read_csv("features.csv").columns[1:].str.split("_").str[0].value_counts()
    assert dict(counts) == {"octave": 4 * WIDTH, "psychoacoustic": 2, "tonal": 4}


def test_a_sweep_over_layers_encodes_once_and_each_checkpoint_takes_its_own(
    jaxemo, tones, undrawn, monkeypatch, tmp_path
):
    (folder := tmp_path / "model").mkdir()
    save_model(folder, random_weights(seed=0))
    encoded, each = [], Whisper.each

    def counted(self, sounds, unit):
        encoded.extend(sounds)
        return each(self, sounds, unit)

    monkeypatch.setattr(Whisper, "each", counted)
    sweep = "experiment=layers", "layer=0,2", "features.model=model", "study.split=whole"
    jaxemo("run", *tones, *sweep, "hydra.sweep.dir=out")
    assert len(encoded) == 24
    files = sorted(Path("phone").rglob("*.wav"))
    fitted = checkpoint.load(Path("out/1/checkpoint"))
    assert fitted.recipe.extractor.layers == (2,)
    alone = np.mean(extract_all(files, fitted.recipe), axis=0)
    np.testing.assert_allclose(
        fitted.predictor.folds[0].transforms[0].mean[0, -1], alone, atol=1e-4
    )
