"""What `label` and `adapt` write is a manifest, wherever it lies and after it was corrected."""

import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile

from jaxemo.corpora import custom
from jaxemo.corpora.corpus import printable
from jaxemo.errors import JaxemoError
from jaxemo.recordings import annotations


@pytest.fixture(autouse=True)
def project(monkeypatch, tmp_path):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")


def write(out, paths, classes=("anger", "sadness")):
    """Writes two stretches and a channel of noise for each recording."""
    paths = {file: Path(path) for file, path in paths.items()}
    for path in paths.values():
        path.parent.mkdir(exist_ok=True)
        soundfile.write(os.fsencode(path), np.zeros((24000, 2)), 8000)
    rows = [
        (None, 0.25, 1.125, classes[0], 0.875, 0.125, 0.5, -0.5),
        (0, 1.5, 3.0, classes[1], 0.25, 0.75, -0.25, -0.75),
        (1, 0.0, 3.0, "noise", *[np.nan] * 4),
    ]
    columns = ["file", "channel", "start", "end", "label", *(f"p_{each}" for each in classes)]
    rows = [(file, *row) for file in paths for row in rows]
    table = pd.DataFrame(rows, columns=[*columns, "arousal", "valence"])
    with annotations.claim(Path(out), paths) as save:
        save(table.astype({"channel": "Int64"}))


def read(path):
    return [
        (os.path.relpath(each.path.resolve()), each.channel, each.start, each.end, each.label)
        for each in custom.load(path).recordings
    ]


def stretches(path, classes=("anger", "sadness")):
    return [(path, None, 0.25, 1.125, classes[0]), (path, 0, 1.5, 3.0, classes[1])]


@pytest.mark.parametrize("out", ["out.csv", "calls/out.csv", "a/b/out.csv", "../out.csv"])
@pytest.mark.parametrize("file", ["calls/x.wav", "x.wav"], ids=["label", "adapt"])
def test_it_leads_to_its_audio_from_anywhere(out, file, monkeypatch, tmp_path):
    write(out, {file: "calls/x.wav"})
    assert read(out) == stretches("calls/x.wav")
    monkeypatch.chdir(tmp_path)
    assert read(f"project/{out}") == stretches("project/calls/x.wav")


def test_probabilities_are_no_features_and_rows_without_speech_no_class():
    write("out.csv", {"x.wav": "x.wav", "y.wav": "y.wav"})
    corpus = custom.load("out.csv", scale=[-1, 1])
    assert not (corpus.feature_names or corpus.feature_problems or corpus.possible_speakers)
    assert corpus.summary() == "out: 4 recordings, 2 anger, 2 sadness"
    assert corpus.notes == ("out: rows without speech, which are left out: 2.",)
    pd.read_csv("out.csv").query("label == 'noise'").to_csv("out.csv", index=False)
    with pytest.raises(JaxemoError, match="none of its rows has speech"):
        read("out.csv")


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "mended.csv"])
def test_a_spreadsheet_may_mend_it_and_the_project_may_move(name, monkeypatch, tmp_path):
    write("notes/out.csv", {"x.wav": "calls/x.wav", "y.wav": "calls/y.wav"})
    table = pd.read_csv("notes/out.csv").head(3).assign(label=["Noise", "Happy ", "fear"])
    if name.endswith(".xlsx"):
        table.to_excel(f"notes/{name}", index=False)
    else:
        table.to_csv(f"notes/{name}", sep=";", decimal=",", encoding="utf-8-sig", index=False)
    monkeypatch.chdir(Path.cwd().rename(tmp_path / "moved"))
    expected = [("calls/x.wav", 1, 0, 3, "fear"), ("calls/x.wav", 0, 1.5, 3, "Happy")]
    assert read(f"notes/{name}") == expected


@pytest.mark.parametrize("deleted", [["p_anger"], ["p_anger", "arousal", "valence"]])
def test_columns_may_be_deleted(deleted):
    write("out.csv", {"x.wav": "calls/x.wav"})
    pd.read_csv("out.csv").drop(columns=deleted).to_csv("out.csv", index=False)
    assert read("out.csv") == stretches("calls/x.wav")


def test_a_saved_copy_keeps_its_own_audio():
    write("out.csv", {"x.wav": "monday/x.wav"})
    shutil.copy("out.csv", "saved.csv")
    write("out.csv", {"x.wav": "tuesday/x.wav"})
    assert read("saved.csv") == stretches("monday/x.wav")
    assert read("out.csv") == stretches("tuesday/x.wav")


@pytest.mark.parametrize("cell", ["x.wav", "tuesday/x.wav", "D:/monday/x.wav"])
def test_paths_that_miss_their_audio_get_one_message_and_no_guess(put, cell):
    put("project/tuesday/x.wav"), put("project/notes/wednesday/x.wav")
    if ":" in cell:
        put("project/notes/x.wav")
    rows = f"{cell},0,0.05,anger,0.9,0.1\n{cell},0.05,0.1,sadness,0.2,0.8\n"
    path = put("project/notes/old.csv", "file,start,end,label,p_anger,p_sadness\n" + rows)
    with pytest.raises(JaxemoError, match=r"do not lead from its own folder.*Move it") as caught:
        custom.load(path)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("out", ["out.csv", "notes/out.csv"])
@pytest.mark.parametrize(
    "name", ["=x.wav", "'-x.wav", ' a,"b"\n.wav', "a\\b.wav", "e\u0301.wav", "caf\udce9.wav"]
)
def test_names_and_labels_come_back(name, out):
    write(out, {printable(name): name}, classes=("-ve", "=good"))
    assert "'=good" in Path(out).read_text("utf-8")
    assert read(out) == stretches(name, ("-ve", "=good"))


def test_a_sources_own_class_of_music_stays():
    write("out.csv", {"x.wav": "x.wav"}, classes=("music", "noise"))
    assert read("out.csv") == stretches("x.wav", ("music", "noise"))


def test_features_with_such_names_stay_features():
    Path("m.csv").write_text(
        "file,label,p_1,p_2\na.wav,1,0.5,2.5\nb.wav,2,3.5,1.5\nc.wav,noise,1,2"
    )
    corpus = custom.load("m.csv")
    assert corpus.feature_names == ("p_1", "p_2") and len(corpus.recordings) == 3
