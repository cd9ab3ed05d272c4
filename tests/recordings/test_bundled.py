import numpy as np
import pytest
import soundfile

from jaxemo import audio
from jaxemo.corpora import demo
from jaxemo.corpora.named import ravdess
from jaxemo.features.cache import extract
from jaxemo.recordings.predict import BUNDLED, BUNDLED_FOLDER, load_model, predict

BOTH = ["arousal", "valence"]


@pytest.fixture(scope="module")
def model():
    return load_model("psychoacoustic")


def curves(model, path):
    batch = predict([path], model)
    assert not batch.problems
    return batch.table


def saved(path, sound, gain_db=0):
    soundfile.write(path, sound.samples * 10 ** (gain_db / 20), sound.rate, "PCM_16")
    return path


@pytest.mark.parametrize("make", [demo.music, demo.speech])
def test_the_nets_follow_the_arousal_of_sound_unlike_their_training_data(model, make):
    (recording,) = make(recordings=1, seconds=30).recordings
    table = curves(model, recording.path)
    assert list(table) == ["file", "time", *BOTH, "arousal_sd", "valence_sd", "sound"]
    assert table.time.tolist() == list(range(30))
    assert np.corrcoef(table.arousal, recording.ratings[:, 0])[0, 1] > 0.4
    assert table[BOTH].abs().max(axis=None) < 1
    assert table.arousal_sd.between(0.005, 0.4).all()


@pytest.mark.parametrize(("rate", "gain_db"), [(16_000, -12), (48_000, 0)])
def test_the_gain_and_the_rate_hardly_move_the_curves(model, tmp_path, rate, gain_db):
    path = demo.speech(recordings=1, seconds=30).recordings[0].path
    copy = saved(tmp_path / "copy.wav", audio.resample(audio.read(path), rate), gain_db)
    before, after = (curves(model, each)[BOTH] for each in (path, copy))
    assert before.corrwith(after).min() > 0.98
    assert (before - after).abs().mean().max() < 0.02


def test_a_second_is_enough_and_silence_gets_no_emotion(model, tmp_path):
    sound = audio.read(demo.speech(recordings=1, seconds=30).recordings[0].path)
    second = sound.samples[: sound.rate]
    alone = curves(model, saved(tmp_path / "short.wav", sound._replace(samples=second)))
    assert alone[BOTH].notna().to_numpy().tolist() == [[True, True]]
    padded = sound._replace(samples=np.pad(second, sound.rate))
    table = curves(model, saved(tmp_path / "padded.wav", padded))
    assert table.arousal.isna().tolist() == [True, False, True]


def test_the_nets_do_not_drift_over_an_hour(model):
    path = demo.music(recordings=1, seconds=30).recordings[0].path
    repeated = np.tile(extract(path, model.recipe), (120, 1))
    passes = model.predictor.predict("", repeated)[BOTH].to_numpy().reshape(120, 30, 2)
    np.testing.assert_allclose(passes[-2], passes[1], atol=0.02)


@pytest.mark.parametrize("name", BUNDLED)
def test_a_model_is_small_and_names_no_recording(name):
    assert sum(e.stat().st_size for e in (BUNDLED_FOLDER / name / "predict").rglob("*")) < 2e6
    model = load_model(name)
    for head in filter(None, (model, model.music)):
        assert not head.scored and not head.predictor.names
        assert head.extractor_version == head.recipe.extractor.version


def test_the_nets_find_more_arousal_in_angry_singing_than_in_sad(model, data_root):
    """They were trained on no song of RAVDESS."""
    sung = ravdess.song(data_root, speakers=[1, 2]).recordings
    paths = ([each.path for each in sung if each.label == name] for name in ("anger", "sadness"))
    angry, sad = (predict(each, model).table.arousal.mean() for each in paths)
    assert angry > sad + 0.05
