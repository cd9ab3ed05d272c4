"""The four functions at the top of the package, on files and on arrays."""

import dataclasses
import io
import pickle
import subprocess
import sys
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
import soundfile

import jaxemo
from jaxemo import corpora
from jaxemo.audio import Audio, Samples, Segment, read
from jaxemo.cli import configs
from jaxemo.errors import JaxemoError
from jaxemo.features import Recipe, named
from jaxemo.features.pretrained.extractor import Pretrained
from jaxemo.models.svm import Hyperplanes
from jaxemo.recordings import BatchError
from jaxemo.recordings.model import Model
from jaxemo.recordings.rules import Windows
from jaxemo.steps import Pipeline
from jaxemo.studies import Ensemble
from jaxemo.studies.continuous import Curves
from jaxemo.studies.predict import Scorer
from tests.recordings.voices import PITCHES, RATE, Pitch, call, pitch_model, speak, write
from tests.toys import Crossings

TURNS = ["anger", "sadness", "sadness", "anger"]
NETS = Path(__file__).parents[1] / "formats/2/nets"


@pytest.fixture(autouse=True)
def empty_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def model():
    return pitch_model()


@pytest.fixture(scope="module")
def labelled():
    return {name: [speak(name, n, 1 + n / 10) for n in range(4)] for name in PITCHES}


@pytest.fixture(scope="module")
def stereo():
    sides = call(TURNS)[0], np.roll(call(TURNS[::-1], seed=1)[0], -3 * RATE // 2)
    return np.int16(2**15 * np.column_stack(sides))


@pytest.fixture(scope="module")
def functions(model, labelled):
    recipe = Recipe(Crossings(), "second")
    weights = np.random.default_rng(0).normal(0, 1e-4, (3, 2, len(recipe.names)))
    trials = Pipeline((Scorer(Hyperplanes(np.float32(weights), np.zeros((3, 2), np.float32))),))
    ensemble = Ensemble.of(Curves(("arousal", "valence")), trials)
    head = Model(Windows(), recipe, 1, ensemble, smoothing=2)
    curves = dataclasses.replace(head, music=head)
    return {
        "label": lambda *a, **k: jaxemo.label(*a, model=model, **k),
        "adapt": lambda *a, **k: jaxemo.adapt(labelled, *a, features=Pitch(), **{"rate": RATE} | k),
        "predict": lambda *a, **k: jaxemo.predict(*a, model=curves, **k),
        "extract": lambda *a, **k: jaxemo.extract(*a, Crossings(), per="second", **k),
    }


@pytest.mark.parametrize("name", ["label", "adapt", "predict", "extract"])
@pytest.mark.parametrize("channels", [0, slice(None)], ids=["mono", "stereo"])
def test_a_file_and_its_samples_give_the_same_table(functions, stereo, name, channels):
    soundfile.write("a.wav", pcm := stereo[:, channels], RATE, "PCM_16")
    expected = functions[name]("a.wav")
    assert set(expected.file) == {"a.wav"} and expected.iloc[:, -2].notna().any()
    for samples in (pcm, pcm.T / 2**15, jnp.asarray(pcm / 2**15)):
        table = functions[name](samples, rate=RATE)
        pd.testing.assert_frame_equal(table, expected.assign(file="<array 0>"), check_exact=True)


@pytest.mark.parametrize("name", ["label", "adapt"])
def test_the_channels_of_an_array_are_labelled_apart(functions, stereo, name):
    soundfile.write("a.wav", stereo, RATE, "PCM_16")
    table = functions[name](stereo.T, rate=RATE, channels=True)
    expected = functions[name]("a.wav", channels=True)
    pd.testing.assert_frame_equal(table, expected.assign(file="<array 0>"))
    assert set(table.channel) == {0, 1}


def test_a_segment_of_samples_is_that_slice(stereo):
    sound = read(Segment(Samples(stereo, RATE), 4.5, 9, channel=1))
    np.testing.assert_array_equal(sound.samples, stereo[72_000:144_000, 1] / 2**15)


def test_a_list_keeps_its_order_and_an_array_is_not_written(functions, tmp_path, monkeypatch):
    monkeypatch.setenv("JAXEMO_CACHE", str(tmp_path / "cache"))
    angry, sad = speak("anger", 20), speak("sadness", 21)
    write(Path("in/z.wav"), sad)
    sounds = [angry, "in", (sad[::2], RATE // 2), Audio(angry, RATE), *[sad] * 7]
    files = ["<array 0>", "in/z.wav", *(f"<array {n}>" for n in range(2, 11))]
    for name in ("label", "adapt"):
        table = functions[name](sounds, rate=RATE)
        assert table.file.tolist() == files and table.label[:4].tolist() == TURNS
    assert max(each.stat().st_size for each in Path("cache").rglob("*.*")) < len(sad) / 4


def test_an_array_that_changed_is_not_taken_from_the_cache():
    samples = np.float32(speak("anger", 0))
    before = jaxemo.extract(samples, Pitch(), rate=RATE)
    samples[:] = np.resize(speak("sadness", 0), len(samples))
    assert jaxemo.extract(samples, Pitch(), rate=RATE).pitch[0] < before.pitch[0] - 0.3


@pytest.mark.parametrize("name", ["label", "adapt", "predict", "extract"])
def test_bad_recordings_raise_an_error_that_holds_the_good_rows(functions, stereo, name):
    Path("text.wav").write_text("not audio")
    good = stereo[:, 0]
    with pytest.raises(BatchError, match=r"<array 2>: .*finite(?s:.*)text\.wav") as caught:
        functions[name]([good, "text.wav", np.full(RATE, np.nan)], rate=RATE)
    error = pickle.loads(pickle.dumps(caught.value))
    assert len(error.problems) == 2
    pd.testing.assert_frame_equal(error.table, functions[name](good, rate=RATE))
    for nothing, message in [("absent.wav", r"absent\.wav"), ([], "No audio")]:
        with pytest.raises(JaxemoError, match=message):
            functions[name](nothing)


@pytest.mark.parametrize(
    ("audio", "options", "message"),
    [
        (np.zeros(RATE), {}, "needs its sample rate"),
        (np.zeros(RATE), {"rate": 16}, "rate of 16 Hz"),
        (np.zeros(RATE), {"rate": 0.5}, "whole number of Hz"),
        (np.zeros(RATE), {"rate": RATE, "track": 1}, "no sound track 1"),
        (np.zeros(0), {"rate": RATE}, "holds no samples"),
        (np.zeros(RATE, np.int64), {"rate": RATE}, "not int64"),
        (np.zeros((99, 99)), {"rate": RATE}, "1 to 64 channels"),
        (np.broadcast_to(np.int16(0), 7 * 3600 * RATE), {"rate": RATE}, "over 6 hours"),
        ([0.1, 0.2], {"rate": RATE}, "an array with numpy.asarray"),
        ((RATE, np.zeros(RATE)), {}, r"as \(array, rate\)"),
        (("a.wav", RATE), {}, "stands where a path or an array should"),
        (pd.DataFrame({"file": ["a.wav"]}), {}, "not a DataFrame"),
        (io.BytesIO(b"RIFF"), {}, "not a BytesIO"),
        (Segment(Path("a.wav"), 1, 2), {}, "not a Segment"),
        (None, {}, "not a NoneType"),
        ("a.wav", {"features": "wisper"}, "one of psychoacoustic"),
        ("a.wav", {"per": "frame"}, "'second' or 'utterance'"),
    ],
)
def test_bad_input_is_refused_with_its_cause(audio, options, message):
    with pytest.raises(JaxemoError, match=message):
        jaxemo.extract(audio, **{"features": Pitch()} | options)


def test_sources_in_any_form_give_one_model_that_predicts_and_adapts_again(labelled):
    for name, sounds in labelled.items():
        for number, each in enumerate(sounds):
            write(Path(f"known/{name}/{number}.wav"), each)
    target, options = call(TURNS * 3)[0], {"rate": RATE, "features": Pitch()}
    table = jaxemo.adapt(labelled, target, save="model", **options)
    assert table.label.tolist() == TURNS * 3
    halves = [{"anger": "known/anger"}, {"sadness": labelled["sadness"]}]
    for sources in ("known", Path("known"), corpora.load("known"), halves):
        pd.testing.assert_frame_equal(jaxemo.adapt(sources, target, **options), table, atol=1e-5)
    for function in (jaxemo.predict, jaxemo.label):
        pd.testing.assert_frame_equal(function(target, rate=RATE, model="model"), table, atol=1e-5)
    with pytest.raises(JaxemoError, match="Labelled arrays are a dictionary"):
        jaxemo.adapt(labelled["anger"], target, **options)


def test_a_model_that_cannot_serve_is_refused(model):
    samples = speak("anger", 0)
    with pytest.raises(JaxemoError, match="use predict"):
        jaxemo.label(samples, rate=RATE, model="psychoacoustic")
    with pytest.raises(JaxemoError, match="use label"):
        jaxemo.predict(samples, rate=RATE, model=model)


def test_hidden_states_come_in_batches_and_a_fault_costs_one_recording(monkeypatch):
    sizes, states = [], Pretrained.states

    def spoiling(self, sounds):
        sizes.append(len(sounds))
        found = zip(sounds, states(self, sounds), strict=True)
        return [[w * np.nan for w in own] if each.duration > 2.5 else own for each, own in found]

    monkeypatch.setattr(Pretrained, "states", spoiling)
    monkeypatch.setattr("joblib.cpu_count", lambda: 1)
    sounds = [speak("anger", 0), speak("anger", 1, 3), np.zeros(RATE), speak("sadness", 2)]
    with pytest.raises(BatchError, match=r"<array 1>.* not finite") as caught:
        jaxemo.predict(sounds, rate=RATE, model=NETS / "finetune", encoder=NETS / "encoder")
    table = caught.value.table
    assert sizes == [3] and table.file.tolist() == ["<array 0>", "<array 2>", "<array 3>"]
    assert table.p_anger.isna().tolist() == [False, True, False] and table.label[1] == "silence"


@pytest.mark.parametrize("name", [each for each in named.NAMED if each != "opensmile"])
def test_a_name_gives_the_features_of_its_config(name, monkeypatch):
    monkeypatch.setattr(Pretrained, "__post_init__", lambda _: None)  # which would download
    built = configs.build(configs.shipped("features", name))
    found, expected = (
        str(dataclasses.asdict(each)).replace("[", "(").replace("]", ")")
        for each in (named.extractor_of(name), built)
    )
    assert found == expected and type(named.extractor_of(name)) is type(built)


def test_importing_the_package_imports_nothing_heavy():
    code = "import sys, jaxemo; assert 'label' in dir(jaxemo); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    assert not {b"jax", b"numpy", b"pandas"} & set(modules.split())


def test_the_command_for_features_imports_no_network():
    code = "import sys, jaxemo.recordings.features; print(*sys.modules)"
    assert b"flax" not in subprocess.check_output([sys.executable, "-c", code]).split()


def test_an_empty_path_is_not_the_working_directory(labelled):
    soundfile.write("a.wav", labelled["anger"][0], RATE)
    for sources, target in [(labelled, ""), ("", "a.wav")]:
        with pytest.raises(JaxemoError, match="path of a corpus is empty"):
            jaxemo.adapt(sources, target, rate=RATE, features=Pitch())


def test_a_tilde_is_the_home_folder(labelled, monkeypatch, tmp_path):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    soundfile.write("a.wav", labelled["anger"][0], RATE)
    assert jaxemo.extract("~/a.wav", Pitch()).file.tolist() == [(tmp_path / "a.wav").as_posix()]
