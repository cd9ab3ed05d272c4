import json

import hydra
import pytest

from jaxemo.corpora import custom
from jaxemo.errors import JaxemoError

ROWS = "a.wav,angry,1\nb.wav,sad,2\n"
CLEAN = [("a.wav", "angry", "1"), ("b.wav", "sad", "2")]


def listed(corpus):
    return [(each.name, each.label, each.speaker) for each in corpus.recordings]


@pytest.mark.parametrize(
    "header",
    [
        "Path,Emotions,speakers",
        "FileName,EmoClass,SpkrID",
        "wav,emo,subject",
        "audio_filepath,Emotion Label,participant_id",
        "wav-path,category,Singer",
        "files,class_name,client_id",
        "audio.file,labels,Subject No.",
    ],
)
def test_the_usual_headers_are_read_and_are_no_features(put, header):
    corpus = custom.load(put("m.csv", f"{header}\n{ROWS}"))
    assert (listed(corpus), corpus.feature_names) == (CLEAN, ())


def test_of_two_usual_names_the_one_that_leads_to_audio_is_the_file(put):
    put("a.wav")
    text = "path,label,speaker,filename\na.wav,angry,1,x.wav\nb.wav,sad,2,y.wav\n"
    assert listed(custom.load(put("m.csv", text))) == CLEAN


@pytest.mark.parametrize("header", ["f0", "filename"])
def test_a_file_column_with_another_name_is_asked_about(put, header):
    # Beside features it would be left out, and a split would not know the rows' recordings.
    put("a.wav")
    path = put("m.csv", f"take,label,speaker,{header}\na.wav,angry,1,0.5\nb.wav,sad,2,0.7\n")
    with pytest.raises(JaxemoError, match=r"'take' could be the file column.*columns\.file=HEADER"):
        custom.load(path)
    assert listed(custom.load(path, columns={"file": "take"})) == CLEAN


def test_named_columns_win_and_the_load_says_what_it_used(put):
    text = "Pilot\nclip,GT,who,label,f0\na.wav,angry,1,7,0.5\nb.wav,sad,2,8,0.7\n"
    corpus = custom.load(
        put("m.csv", text), columns={"file": "clip", "label": "gt", "speaker": "who"}
    )
    assert listed(corpus) == CLEAN
    roles = "m: file from 'clip', label from 'GT', speaker from 'who'; "
    assert corpus.reading == roles + "left out 'label', 'f0'."
    assert corpus.feature_reading == roles + "precomputed features from 'f0'; left out 'label'."


@pytest.mark.parametrize(
    ("override", "speakers"),
    [("columns.label=auto", "12"), ("columns.speaker=2020", "xy"), ("columns.speaker=null", "")],
)
@pytest.mark.parametrize("side", ["source", "target"])
def test_hydra_tells_null_from_the_default(put, side, override, speakers):
    path = put("m.csv", "file,subject,2020\na.wav,1,x\nb.wav,2,y\n")
    with hydra.initialize_config_module("jaxemo.conf", version_base="1.3"):
        config = hydra.compose(
            "config", [f"{side}=custom", f"{side}.path={path}", f"{side}.{override}"]
        )
    corpus = hydra.utils.call(config[side], _convert_="all")
    assert "".join(each.speaker or "" for each in corpus.recordings) == speakers
    assert corpus.feature_names == ()


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"speeker": "who"}, "columns.speeker is not one of file, label, speaker"),
        ({"speaker": "hwo"}, "no column 'hwo' for columns.speaker; it has 'file', 'label', 'who'"),
        ({"speaker": True}, "columns.speaker must be a header or null"),
        ({"speaker": "who", "label": "who"}, "'who' cannot be both speaker and label"),
        ("who", "named like columns.label=HEADER"),
    ],
)
def test_columns_that_are_not_understood_are_named(put, columns, cause):
    with pytest.raises(JaxemoError, match=cause):
        custom.load(put("m.csv", f"file,label,who\n{ROWS}"), columns=columns)


def test_what_a_table_lacks_is_named_with_its_headers(put):
    corpus = custom.load(put("m.csv", "file,gt\na.wav,anger\n"))
    corpus.check_files()
    with pytest.raises(JaxemoError, match=r"no label column.*'file', 'gt'.*columns\.label=HEADER"):
        corpus.check_labels()
    with pytest.raises(JaxemoError, match=r"no arousal and valence.*'gt'.*columns\.valence=HEADER"):
        corpus.check_ratings()
    corpus = custom.load(put("m.csv", "label,f0\nanger,0.5\n"))
    corpus.check_labels()
    with pytest.raises(JaxemoError, match=r"no file column.*'label', 'f0'.*features=precomputed"):
        corpus.check_files()
    with pytest.raises(
        JaxemoError, match="no column file; it has 'Emotion', 'Dialogue_ID'"
    ) as caught:
        custom.load(put("m.csv", "Emotion,Dialogue_ID\nanger,1\nsad,1\n"))
    assert "precomputed" not in str(caught.value)


@pytest.mark.parametrize(
    "header",
    [
        "arousal,valence,dominance",
        "EmoAct,EmoVal,EmoDom",
        "A,V,D",
        "act,val,dom",
        "arousal_mean,Valence (mean),dominance_avg",
    ],
)
def test_ratings_of_utterances_need_no_file_beside_features(put, header):
    text = f"{header},valence_std,f0\n1,2,3,0.5,0.25\n4,5,,0.7,0.75\n"
    corpus = custom.load(put("m.csv", text), scale=[1, 5])
    corpus.check_ratings()
    found = [(e.ratings.tolist(), e.dominance, e.features.tolist()) for e in corpus.recordings]
    assert found == [([[1, 2]], 3, [0.25]), ([[4, 5]], None, [0.75])]


@pytest.mark.parametrize("header", ["A,V,C", "A,D,f0", "val,f0,f1"])
def test_short_headers_that_could_be_anything_are_no_ratings(put, header):
    corpus = custom.load(put("m.csv", f"file,{header}\na.wav,1,2,3\n"))
    assert (corpus.feature_names, corpus.recordings[0].ratings) == (tuple(header.split(",")), None)


def test_faulty_ratings_stop_only_what_needs_them(put):
    cause = r"row 2: dominance '6' is outside the declared scale=\[1,5\]"
    with pytest.raises(JaxemoError, match=cause):
        custom.load(put("m.csv", "file,EmoAct,EmoVal,EmoDom\na.wav,1,2,6\n"), scale=[1, 5])
    text = "file,label,EmoAct,EmoVal,EmoDom\na.wav,sad,1,2,6\n"
    corpus = custom.load(put("m.csv", text), scale=[1, 5])
    assert (corpus.recordings[0].label, corpus.scale) == ("sad", None)
    with pytest.raises(JaxemoError, match=cause):
        corpus.check_ratings()


def test_json_lines_are_a_table(put):
    records = [
        {"audio": {"path": "b.wav"}, "emo": "sad", "spk": 2, "x": [0.5, 1e-3], "text": None},
        {"x": [1, 2], "spk": "1", "emo": "angry", "audio": {"path": "a.wav"}},
    ]
    corpus = custom.load(put("m.jsonl", "\n\n".join(map(json.dumps, records))))
    assert (listed(corpus), corpus.feature_names) == (CLEAN, ("x.0", "x.1"))
    assert corpus.recordings[1].features.tolist() == pytest.approx([0.5, 1e-3])


@pytest.mark.parametrize(
    "line",
    [
        '{"file": "b.wav"',
        "[1]",
        r'{"file": "\u0000"}',
        "b.wav,sad",
        pytest.param("[" * 10**5, id="deep"),
    ],
)
def test_a_line_that_is_no_object_is_named(put, line):
    with pytest.raises(JaxemoError, match=r"m\.jsonl: row 2: is not one JSON object"):
        custom.load(put("m.jsonl", f'{{"file": "a.wav"}}\n{line}\n'))


@pytest.mark.parametrize("suffix", [".xls", ".ods", ".parquet", ".JSON", ".npy", ".tar.gz", ".bin"])
def test_an_unsupported_format_is_called_that(put, suffix):
    with pytest.raises(JaxemoError, match=r"unsupported format: a table is \.csv"):
        custom.load(put(f"m{suffix}", b"\x00\x01"))
