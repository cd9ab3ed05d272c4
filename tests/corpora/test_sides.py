"""Which corpora the ``--column`` and ``--pattern`` of ``adapt`` apply to."""

import numpy as np
import pytest

from jaxemo.cli import sides
from jaxemo.errors import JaxemoError


@pytest.fixture
def load(put, tmp_path, monkeypatch):
    """Returns a function that gives each corpus's first speaker and label, and its size."""
    monkeypatch.chdir(tmp_path)
    for name in ("flat/ann_sad.wav", "flat/stray.wav", "deep/bob/1.wav", "emodb/03a01Wa.wav"):
        put(name)
    put("a.csv", "Take,GT,Who\nflat/ann_sad.wav,joy,eve\n")
    put("b.csv", "Clip,GT\nflat/ann_sad.wav,fear\n")
    np.savez("c.npz", X=np.eye(2), Take=["flat/ann_sad.wav", "flat/bob_sad.wav"])

    def read(*places, patterns=(), columns=()):
        pairs = [each.split("=") for each in columns]
        corpora = sides.load(places[:-1], places[-1], pairs, patterns, tmp_path)
        recordings = [corpus.recordings for corpus in corpora]
        return [(each[0].speaker, each[0].label, len(each)) for each in recordings]

    return read


def test_a_column_applies_to_each_table_that_has_its_header(load, capsys):
    columns = ["file=Take", "file=Clip", "label=gt", "speaker=Who"]
    assert load("emodb", "a.csv", "b.csv", "a.csv", columns=columns) == [
        ("03", "anger", 1),
        ("eve", "joy", 1),
        (None, "fear", 1),
        ("eve", None, 1),
    ]
    assert "source b.csv is read without --column speaker=Who" in capsys.readouterr().err


def test_a_pattern_may_drop_files_of_a_source_but_not_of_the_target(load):
    pattern = "{speaker}_{label}"
    assert load("flat", "flat", patterns=[pattern]) == [("ann", "sad", 1), (None, None, 2)]
    assert load("deep", "flat", patterns=[f"target={pattern}"])[1] == ("ann", "sad", 1)


def test_each_corpus_takes_the_pattern_that_fits_it(load):
    patterns, columns = ["{speaker}_{label}", "bob/{speaker}"], ["file=Take"]
    found = load("a.csv", "c.npz", "deep", patterns=patterns, columns=columns)
    assert found == [("ann", "sad", 1), ("ann", "sad", 2), ("1", None, 1)]


def test_a_column_wins_over_a_pattern_unless_that_names_the_side(load):
    columns = ["file=Take", "speaker=Who"]
    found = load("a.csv", "flat/ann_sad.wav", patterns=["{speaker}_*"], columns=columns)
    assert [speaker for speaker, *_ in found] == ["eve", "ann"]
    found = load("a.csv", "a.csv", patterns=["source={speaker}_*"], columns=columns)
    assert [speaker for speaker, *_ in found] == ["ann", "eve"]


@pytest.mark.parametrize(
    ("source", "columns", "cause"),
    [
        ("a.csv", ["file=Take", "speaker=Name"], r"(?s)neither.*speaker=Name: it has only 'Take'"),
        ("a.csv", ["source.file=Clip"], "no column 'Clip' for columns.file"),
        ("gone.csv", ["file=Take"], "gone.csv: no such file or folder"),
        ("emodb", ["source.file=Take"], "fit neither"),
    ],
)
def test_a_flag_that_fits_nothing_is_refused(load, source, columns, cause):
    with pytest.raises(JaxemoError, match=cause):
        load(source, "deep", columns=columns)
