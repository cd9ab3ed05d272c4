from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile

from jaxemo.corpora import demo
from tests.toys import write_tone

CROSSINGS = ["features=paralinguistic", "features._target_=tests.toys.Crossings"]


def test_features_has_a_row_for_each_second(jaxemo):
    write_tone(Path("in/a, b [c].WAV"), 1000, seconds=3)
    jaxemo("features", "in", "--option", "features=[centroid]", "--out", "out.csv")
    table = pd.read_csv("out.csv")
    assert list(table) == ["file", "time", "centroid"]
    assert table.time.tolist() == [0, 1, 2] and set(table.file) == {"in/a, b [c].WAV"}
    np.testing.assert_allclose(table.centroid, 1000, rtol=0.05)


def test_bad_files_are_named_together_and_good_ones_are_written(jaxemo):
    write_tone(Path("in/good.wav"))
    Path("in/empty.wav").touch()
    Path("in/text.flac").write_text("not audio")
    Path("none").mkdir()
    places = "in", "none", "absent.wav"
    with pytest.raises(SystemExit) as stop:
        jaxemo("features", *places, "--option", "features=[centroid]", "--out", "out.csv")
    assert all(name in stop.value.code for name in ("empty.wav", "text.flac", "none", "absent.wav"))
    assert pd.read_csv("out.csv").file.tolist() == ["in/good.wav"]


def test_out_cannot_be_a_recording(jaxemo, capsys):
    before = write_tone(Path("a.wav")).read_bytes()
    with pytest.raises(SystemExit):
        jaxemo("features", "b.wav", "--out", "a.wav")
    assert "does not end in .csv" in capsys.readouterr().err
    assert Path("a.wav").read_bytes() == before


def test_an_empty_path_is_not_the_working_directory(jaxemo, capsys):
    write_tone(Path("a.wav"))
    with pytest.raises(SystemExit):
        jaxemo("features", "", "--out", "out.csv")
    assert "AUDIO: the path is empty" in capsys.readouterr().err


def test_predict_repeats_a_categorical_runs_predictions(jaxemo, tones):
    jaxemo("run", "-m", *tones, *CROSSINGS, "method=none", "trials=4", "hydra.sweep.dir=out")
    jaxemo("predict", "phone", "--model", "out/0", "--out", "again.csv")
    run = pd.read_csv("out/0/predictions.csv").query("trial == 'ensemble'").set_index("file")
    again = pd.read_csv("again.csv").set_index("file")
    assert len(again) == 12 and len(run) > 6
    assert again.label["phone/" + run.index].tolist() == run.prediction.tolist()
    np.testing.assert_allclose(again.filter(like="p_").sum(axis=1), 1, atol=1e-4)


def test_predict_gives_no_class_to_silence_or_noise(jaxemo, tones):
    jaxemo("run", "-m", *tones, *CROSSINGS, "method=none", "trials=4", "hydra.sweep.dir=out")
    soundfile.write("nothing.wav", np.zeros(16000), 16000)
    write_tone(Path("high.wav"), 1500, gain=0.05)
    files = "nothing.wav", "high.wav", str(demo.music(recordings=1, seconds=8).recordings[0].path)
    jaxemo("predict", *files, "--model", "out/0", "--out", "labels.csv")
    table = pd.read_csv("labels.csv")
    assert table.label[:2].tolist() == ["silence", "noise"]
    assert table.p_anger.isna().tolist() == [True, True, False]


def test_predict_refuses_what_is_no_model(jaxemo):
    with pytest.raises(SystemExit, match="nor the folder of one run"):
        jaxemo("predict", "a.wav", "--model", ".", "--out", "out.csv")


def test_report_merges_separate_runs(jaxemo, pair, undrawn):
    for method in ("none", "pca"):
        jaxemo("run", "-m", *pair, f"method={method}", f"hydra.sweep.dir={method}")
    jaxemo("report", "none", "pca", "--out", "both")
    assert set(pd.read_csv("both/results.csv").method) == {"none", "pca"}
    assert "studio → phone" in Path("both/report.html").read_text()


def test_files_that_are_not_taken_for_audio_are_counted(jaxemo, capsys):
    write_tone(Path("in/a.wav"))
    Path("in/voice.MID").write_text("#!MID")
    jaxemo("features", "in", "--option", "features=[centroid]", "--out", "out.csv")
    assert "not taken for audio: 1 .mid" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["features", "a.wav", "--out", "a.wav/out.csv"], "a.wav is a file"),
        (["features", "a.wav", "--out", "out.csv", "--bandwidth", "8"], "500 Hz or more"),
        (["predict", "a.wav", "--out", "out.csv", "--plot", "a.wav"], "a.wav is a file"),
        (["run", "source=emodb", "hydra.run.dir=a.wav/out"], "a.wav is a file"),
    ],
)
def test_what_cannot_work_is_refused_before_the_work(jaxemo, arguments, message):
    write_tone(Path("a.wav"))
    with pytest.raises(SystemExit, match=message):
        jaxemo(*arguments)
    assert not Path("out.csv").exists()
