"""The tables of ELAN, Praat, Raven, NeMo, SpeechBrain and EmoBox."""

import gzip
import json

import numpy as np
import pandas as pd
import pytest
import soundfile

from jaxemo.corpora import custom
from jaxemo.corpora.tables import formats
from jaxemo.errors import JaxemoError

CLEAN = [("a.wav@0.2-1", "anger"), ("a.wav@1.52-2.4", "sadness")]
WHOLE = [("a.wav", "anger")]
SECONDS, MILLISECONDS = ("0.2,1", "1.52,2.4"), ("200,1000", "1520,2400")
SAMPLES = ("1600,8000", "12160,19200")
CLOCKS = ("00:00:00.200,00:00:01.000", "00:00:01.520,00:00:02.400")
PAL = ("00:00:00:05,00:00:01:00", "00:00:01:13,00:00:02:10")
LENGTHS = ("0.2,0.8", "1.52,0.88")
NEMO = [
    {"audio_filepath": "a.wav", "offset": 0.2, "duration": 0.8, "label": "anger"},
    {"audio_filepath": "a.wav", "offset": 1.52, "duration": 0.88, "label": "sadness"},
]
LINES = "\n".join(map(json.dumps, NEMO))


@pytest.fixture
def load(put):
    put("a.wav", 3)

    def read(content, name="m.csv", **columns):
        corpus = custom.load(put(name, content), columns=columns)
        return [(each.name, each.label) for each in corpus.recordings]

    return read


def table(header, *cells):
    rows = zip(["anger", "sadness"], *cells, strict=False)
    return f"file,label,{header}\n" + "".join(f"a.wav,{','.join(row)}\n" for row in rows)


def elan(*units):
    return ",".join(f"Begin Time - {unit},End Time - {unit}" for unit in units)


@pytest.mark.parametrize(
    "text",
    [
        table(elan("ss.msec"), SECONDS),
        table(elan("msec"), MILLISECONDS),
        table(elan("hh:mm:ss.ms"), CLOCKS),
        table(elan("PAL"), PAL),
        table(elan("NTSC", "PAL", "hh:mm:ss.ms", "msec"), PAL, PAL, CLOCKS, MILLISECONDS),
        table("Begin Time - msec,Duration - msec", ("200,800", "1520,880")),
        table("Begin Time (s),End Time (s),File Offset (s)", SECONDS, ("0.2", "1.52")),
        *(table(e, SECONDS) for e in ("tmin,tmax", "xmin,xmax", "t_start,seg_end", "from,to")),
        table("onset_ms,offset_ms", MILLISECONDS),
        table("onset,duration", LENGTHS),
        table("start_sample,end_sample", SAMPLES),
        table("start,stop,duration", SAMPLES, ("0.8", "0.88")),
        table("start,stop,duration", ("3200,16000", "24320,38400"), ("0.8", "0.9")),
        table("start,stop,duration", MILLISECONDS, ("0.8", "0.88")),
    ],
    ids=lambda text: text.split("\n")[0],
)
def test_times_of_other_tools_give_the_segments(load, text):
    assert load(text) == CLEAN


def test_a_start_shows_that_the_comma_of_an_end_marks_decimals(load):
    assert load('file,start,end\na.wav,"0,1","1,492"\n') == [("a.wav@0.1-1.492", None)]


def test_an_offset_may_be_left_out_but_not_unknown(load):
    assert load('{"wav": "a.wav", "offset": null, "duration": 1}', "m.json")[0][0] == "a.wav@0-1"
    with pytest.raises(JaxemoError, match="row 1: start 'NaN' is blank"):
        load('{"wav": "a.wav", "offset": NaN, "duration": 1}', "m.json")


def test_samples_are_known_by_their_duration_even_if_they_could_be_seconds(load):
    text = "ID,duration,wav,start,stop,emo\n0,0.5,gone.wav,1600,9600,anger\n"
    assert load(text) == [("gone.wav@0.1-0.6", "anger")]
    assert load(text.replace("0.5", "8000")) == [("gone.wav@1600-9600", "anger")]


@pytest.mark.parametrize(
    ("header", "cells", "answer"),
    [
        ("clip_start,clip_stop", SECONDS, {"start": "clip_start", "end": "clip_stop"}),
        ("laugh_onset,laugh_offset", SECONDS, {"start": "laugh_onset", "end": "laugh_offset"}),
        ("Time In,Time Out", CLOCKS, {"start": "Time In", "end": "Time Out"}),
        ("In,Out", CLOCKS, {"start": "In", "end": "Out"}),
        ("t1,t2", SECONDS, {"start": "t1", "end": "t2"}),
        ("offset,duration", LENGTHS, {"start": "offset"}),
        ("time,duration", LENGTHS, {"start": "time"}),
        ("start,length", LENGTHS, {"duration": "length"}),
        ("Begin Time (s),File Offset (s),End Time (s)", ["9,0.2,1"], {"start": "File Offset (s)"}),
    ],
)
def test_other_columns_that_look_like_times_are_asked_about(load, header, cells, answer):
    one_row = table(header, cells[:1])
    with pytest.raises(JaxemoError, match=r"could be the times of segments.*columns\.\w+=null"):
        load(one_row)
    assert load(one_row, **answer) == CLEAN[:1]
    assert load(one_row, start=None) == WHOLE


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (table(elan("NTSC"), PAL), "Convert frames to seconds"),
        (table("start_frame,end_frame", ("5,25", "38,60")), "Convert frames to seconds"),
        (table("start,stop", SAMPLES), "name the columns start_sample and end_sample"),
        (table("start,stop,duration", SAMPLES, ("3.0", "3.0")), "name the columns start_sample"),
        (table("start,stop,duration", SAMPLES, ("0.8", "0.44")), "name the columns start_sample"),
        (table("segment", ("0.2-1", "1.52-2.4")), "could be the times of segments"),
    ],
)
def test_times_that_cannot_be_read_get_one_message(load, text, cause):
    with pytest.raises(JaxemoError, match=rf"^[^\n]*{cause}[^\n]*$"):
        load(text)
    assert load(text.rsplit("a.wav", 1)[0], start=None) == WHOLE


def test_features_that_are_named_a_little_like_times_stay_features(put):
    names = ("onset_strength", "dc_offset", "f0_start", "f0_end", "duration", "t1", "t2", "t3")
    rows = pd.DataFrame(np.random.default_rng(0).random((20, len(names))), columns=names)
    rows[["t1", "t2", "t3"]] += [0, 1, 2]
    assert custom.load(put("m.csv", rows.to_csv(index_label="file"))).feature_names == names


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("m.json", LINES),
        ("m.json", json.dumps(NEMO)),
        ("m.json", json.dumps(NEMO, indent=1)),
        ("m.json", json.dumps(dict(zip("xy", NEMO, strict=True)), indent=1)),
        ("m.json", pd.DataFrame(NEMO).to_json()),
        ("m.jsonl.gz", gzip.compress(LINES.encode())),
        ("m.csv.gz", gzip.compress(table("start,end", SECONDS).encode("utf-8-sig"))),
        ("m.TSV.GZ", gzip.compress(table("start,end", SECONDS).replace(",", "\t").encode())),
    ],
    ids=range(8),
)
def test_json_and_gzipped_tables_read_as_the_plain_one(load, name, content):
    assert load(content, name) == CLEAN


def test_speechbrains_json_has_its_times_beside_the_file(load):
    row = {"wav": {"file": "a.wav", "start": 1600, "stop": 8000}, "duration": 0.8, "emo": "anger"}
    assert load(json.dumps({"utt1": row}), "m.json") == CLEAN[:1]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("m.json", json.dumps({"data": NEMO}), "has a list of objects under 'data'"),
        ("m.json", json.dumps(NEMO, indent=1)[:-9], r"row \d+: is not one JSON object"),
        ("m.json", '{"a": {"wav": "{data_root}/a.wav"}}', r"start with \{data_root\}\. Replace"),
        ("m.json", "[]", "is empty"),
        ("m.csv.gz", gzip.compress(b""), "is empty"),
        ("m.csv.gz", gzip.compress(LINES.encode())[:-9], "is damaged, or is not gzipped"),
        ("m.csv.gz", gzip.compress(b"a\n" * 2**20), "unpacks to more than 1 MiB"),
    ],
    ids=range(7),
)
def test_what_is_no_table_says_why(load, monkeypatch, name, content, cause):
    monkeypatch.setattr(formats, "MAX_BYTES", 2**20)
    with pytest.raises(JaxemoError, match=cause):
        load(content, name)


def test_a_channel_that_could_be_a_count_is_asked_about(load, tmp_path):
    soundfile.write(tmp_path / "b.wav", np.zeros((800, 2)), 8000)
    both = [("a.wav", None), ("b.wav", None)]
    assert load("file,channel\na.wav,1\n") == both[:1]
    assert load("key,wav,sample_rate,channel\na,a.wav,8000,1\n") == both[:1]
    assert load("file,channel\nb.wav,1\n") == [("b.wav#1", None)]
    for text in (
        "file,channel\na.wav,1\nb.wav,2\n",
        "key,wav,sample_rate,channel\na,a.wav,8000,1\nb,b.wav,8000,1\n",
        "Selection,Channel,file\n1,1,b.wav\n",
    ):
        with pytest.raises(JaxemoError, match=r"^[^\n]*columns\.channel=null[^\n]*subtract 1"):
            load(text)
        assert load(text, channel=None)[-1] == both[-1]
    assert load("file,sample_rate,channel\nb.wav,8000,1\n", channel="channel")[0][0] == "b.wav#1"


def test_features_without_audio_keep_their_files_and_times(put, tmp_path):
    places = {"path": ["x/a.wav", "x/a.wav"], "start": [0, 2.5], "end": [4, 6.5]}
    np.savez(tmp_path / "m.npz", features=[[0.5, 1.5, 2.5], [2.5, 0.5, 1.5]], **places)
    put("m.csv", pd.DataFrame(places).assign(f=[0.5, 2.5]).to_csv(index=False))
    for corpus in (custom.load(tmp_path / name) for name in ("m.npz", "m.csv")):
        found = [(each.path, each.start, each.end) for each in corpus.recordings]
        assert found == [(tmp_path / "x/a.wav", 0, 4), (tmp_path / "x/a.wav", 2.5, 6.5)]
        assert "precomputed" in corpus.feature_reading and "precomputed" not in corpus.reading
        with pytest.raises(JaxemoError, match=r"None of m's files exists.*features=precomputed"):
            corpus.check_files()
