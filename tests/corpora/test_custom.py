import subprocess
import sys
from pathlib import Path

import pytest

from jaxemo.corpora import custom, find
from jaxemo.errors import JaxemoError


def test_the_first_subfolder_is_the_class(put, tmp_path):
    for name in ["Angry/x.WAV", "Angry/day 2/x.wav", "sad/y (1), é.flac", "loose.wav"]:
        put(f"calls/{name}")
    for clutter in ["Angry/._x.WAV", "sad/Thumbs.db", "__MACOSX/sad/y.wav", "notes.txt"]:
        put(f"calls/{clutter}", "clutter")
    corpus = custom.load(tmp_path / "calls", scale=[-1, 1])
    assert {each.name: each.label for each in corpus.recordings} == {
        "Angry/day 2/x.wav": "Angry",
        "Angry/x.WAV": "Angry",
        "loose.wav": None,
        "sad/y (1), é.flac": "sad",
    }
    assert (corpus.name, corpus.scale) == ("calls", None)


def test_one_audio_file_is_a_corpus_whatever_its_name(put):
    assert custom.load(put("voice", put("b.wav").read_bytes())).recordings[0].name == "voice"
    (recording,) = custom.load(path := put("anger/a.wav")).recordings
    assert (recording.name, recording.path, recording.label) == ("a.wav", path, None)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("gone.csv", {}, "gone.csv: no such file or folder"),
        (".", {}, "holds no audio"),
        ("m.csv", {"domain": "song"}, "must be music or speech, not 'song'"),
        ("m.csv", {"scale": [1, -1]}, r"must be \[lowest,highest\]"),
        ("m.csv", {"scale": 5}, r"must be \[lowest,highest\]"),
        ("m.csv", {"delay": -1}, "delay must be from 0 to 60 seconds"),
        ("m.csv", {"speakers": ["bob"]}, r"has no speaker \[bob\]. Its speakers are \[ann\]"),
        ("m.csv", {"speakers": "ann"}, "must be a list"),
    ],
)
def test_bad_arguments_are_explained(put, tmp_path, name, options, cause):
    put("m.csv", "file,time,arousal,valence,speaker\na.wav,0,0,0,ann\n")
    with pytest.raises(JaxemoError, match=cause):
        custom.load(tmp_path / name, **options)


def test_loading_corpora_waits_for_neither_jax_nor_hydra_nor_scikit_learn():
    code = """
import importlib, pkgutil, sys, jaxemo.corpora
for module in pkgutil.walk_packages(jaxemo.corpora.__path__, "jaxemo.corpora."):
    importlib.import_module(module.name)
print(sorted({"jax", "hydra", "sklearn", "scipy.signal", "openpyxl"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_find_takes_a_name_or_a_path(put, tmp_path, monkeypatch):
    def found(*arguments, **options):
        return [(each.speaker, each.label) for each in find(*arguments, **options).recordings]

    put("emodb/wav/03a01Wa.wav"), put("cve/ann_sad.wav")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("JAXEMO_DATA", str(tmp_path))
    assert found("emodb") == found("emodb", tmp_path) == [("03", "anger")]
    assert found("./emodb") == found(Path("emodb")) == [(None, None)]
    assert found("cve", pattern="{speaker}_{label}") == [("ann", "sad")]
    assert found(put("m.csv", "file,gt\na.wav,sad\n"), columns={"label": "gt"}) == [(None, "sad")]
    with pytest.raises(JaxemoError, match="emodb has a fixed layout, so it takes no pattern"):
        find("emodb", pattern="{label}")
