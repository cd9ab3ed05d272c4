import itertools
import os
import sys

import pytest

from jaxemo.corpora import custom
from jaxemo.corpora.patterns import Pattern
from jaxemo.errors import JaxemoError

BOTH = {("ann", "Angry"), ("ann", "Sad"), ("joy", "Angry"), ("joy", "Sad")}


@pytest.fixture
def load(put, tmp_path):
    """Returns a function that lays out a file for each speaker and class, and loads them."""

    def write(layout, speakers=("Ann", "Joy"), labels=("Angry", "Sad"), **options):
        for speaker, label, split in itertools.product(speakers, labels, ["train", "test"]):
            put("c/" + layout.format(s=speaker, e=label, split=split), "")
        return custom.load(tmp_path / "c", **options)

    return write


def voices(corpus):
    return {(each.speaker, each.label) for each in corpus.recordings}


@pytest.mark.parametrize(
    "layout",
    ["{s}/{e}", "{e}/{s}", "{split}/{s}/{e}", "{s}/{e}/{split}", "My corpus/{e}/wav/{s}"],
)
def test_folders_of_speakers_and_emotions_are_read_as_such(load, layout):
    corpus = load(layout + "/1.wav")
    assert (voices(corpus), corpus.possible_speakers) == (BOTH, ())
    assert (
        "label from the subfolders Angry/, Sad/, speaker from the subfolders Ann/" in corpus.reading
    )


@pytest.mark.parametrize(
    ("layout", "expected"),
    [
        ("{split}/{e}/1.wav", {(None, "Wut"), (None, "Trauer")}),
        ("{split}/1.wav", {(None, None)}),
        ("Actor_0{s}/1.wav", {("actor_01", None), ("actor_02", None)}),
        ("{e}/spk{s}/1.wav", set(itertools.product(["spk1", "spk2"], ["Wut", "Trauer"]))),
    ],
)
def test_splits_and_speakers_are_no_classes(load, layout, expected):
    assert voices(load(layout, "12", ["Wut", "Trauer"])) == expected


def test_days_are_no_speakers_and_one_emotion_is_still_the_class(load):
    corpus = load("{e}/{s}/7.wav", ["monday", "friday"], ["anger"])
    assert (voices(corpus), corpus.possible_speakers) == ({(None, "anger")}, ())


def test_folders_that_could_be_read_two_ways_ask_for_a_pattern(load):
    corpus = load("{s}/{e}/1.wav", ["ann", "bob"], ["Wut", "Trauer"])
    assert voices(corpus) == {(None, None)}
    with pytest.raises(JaxemoError, match=r"pattern.*not clear what the subfolders ann/, bob/"):
        corpus.check_labels()


def test_subfolders_that_could_be_speakers_stop_a_split(load):
    corpus = load("{e}/{s}{e}/1.wav")
    assert voices(corpus) == {(None, "Angry"), (None, "Sad")}
    with pytest.raises(JaxemoError, match=r"subfolders AnnAngry/.* could be one.*pattern"):
        corpus.check_groups()
    load("{e}/{s}{e}/1.wav", columns={"speaker": None}).check_groups()


@pytest.mark.parametrize(
    ("layout", "pattern"),
    [
        ("{s}/{e}/1.wav", "{speaker}/{label}/*"),
        ("{s}/{e}/{split}/1.wav", "{speaker}/{label}/*"),
        ("{split}/{s}/{e}/1.wav", "{speaker}/{label}/*"),
        ("samples/{s}_{e}_1_b.wav", "{speaker}_{label}_*"),
        ("samples/{s}_{e}_1.WAV", "samples/{speaker}_{label}_*.wav"),
        ("x/{s}_go_on_{e}.flac", "{speaker}_*_{label}"),
        ("{e}/{s}_1.wav", "{speaker}_*"),
        ("Sound Source/{e}/{s}_1.wav", "Sound Source\\{label}\\{speaker}_*"),
        ("03-01-{e}-02-01-{s}.wav", "03-01-{label}-*-{speaker}"),
        ("{s}a1{e}.wav", "{speaker:3}[a-z]?{label}"),
        ("{split}_{e}/a/b/{s}/1.wav", "*_{label}/**/{speaker}/*"),
    ],
)
def test_a_pattern_finds_speakers_and_labels(load, layout, pattern):
    assert voices(load(layout, pattern=pattern)) == BOTH


def test_files_that_a_pattern_does_not_fit_are_named(load, put):
    put("c/noise.wav")
    corpus = load("{s}_{e}.wav", pattern="{speaker}_{label}")
    assert corpus.notes == ("c: left out, as the pattern does not fit: 'noise.wav'.",)
    with pytest.raises(JaxemoError, match=r"row 3: file 'b\.wav' does not fit the pattern"):
        custom.load(put("m.csv", "file\nann_1.wav\nb.wav\n"), pattern="{speaker}_*")


def test_a_pattern_reads_the_files_of_a_manifest(put):
    path = put("m.csv", "file,start,end,label\nx/Ann_1.wav,1,2,sad\n")
    assert voices(custom.load(path, pattern="{speaker}_*")) == {("ann", "sad")}


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("{emotion}/*", r"cannot have \{emotion\}"),
        ("{label}_{label}", r"cannot have \{label\}"),
        ("{label_*", r"cannot have \{"),
        ("[z-a]{label}", "bad character range"),
        ({"label": None}, "must be text"),
        ("{label}-*", r"fits no file, such as a/b/c_d_e_f\.wav"),
        ("*_{label}_*", r"reads a/b/c_d_e_f\.wav as .*'d'.* or as .*'e'"),
        ("{label}/*", r"Write \{label\}/\*\* for the top"),
    ],
)
def test_a_pattern_that_is_wrong_or_ambiguous_says_why(pattern, cause):
    with pytest.raises(JaxemoError, match=cause):
        Pattern(pattern).require(["a/b/c_d_e_f.wav"])


def test_a_folder_has_no_columns(load):
    with pytest.raises(JaxemoError, match=r"columns\.label=gt means nothing for a folder"):
        load("{e}/1.wav", columns={"label": "gt"})


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_that_is_not_utf_8_becomes_text(put, tmp_path):
    path = put(os.fsdecode(b"caf\xe9/col\xe8re/\xe9.wav"), "")
    corpus = custom.load(path.parent.parent)
    (recording,) = corpus.recordings
    assert (corpus.name, recording.name) == (r"caf\xe9", r"col\xe8re/\xe9.wav")
    assert (recording.label, recording.path) == (r"col\xe8re", path)


@pytest.mark.parametrize("layout", ["{s}/{e}/take {s}/1.wav", "{e}/{s}/{e}{s}/1.wav"])
def test_two_levels_that_could_each_be_the_speaker_stop_a_split(load, layout):
    with pytest.raises(JaxemoError, match=r"subfolders Ann/.* could be one"):
        load(layout).check_groups()
