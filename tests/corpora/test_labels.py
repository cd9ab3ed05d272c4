import pytest

from jaxemo.corpora.corpus import Corpus, Recording
from jaxemo.corpora.labels import (
    check_label_map,
    sample_classes,
    select_classes,
    select_speakers,
    tally,
)
from jaxemo.errors import JaxemoError

LABELS = ["anger", "joy", "excitement", "fear", None]
CORPUS = Corpus(
    "toy", "speech", tuple(Recording(f"{n}", None, f"0{n}", each) for n, each in enumerate(LABELS))
)


@pytest.mark.parametrize(
    ("classes", "label_map", "expected"),
    [
        ([], {}, ["anger", "joy", "excitement", "fear"]),
        ([], {"anger": "Hot", "fear": "Hot"}, ["Hot", "joy", "excitement", "Hot"]),
        (["Angry", "Happy"], {}, ["Angry", "Happy"]),
        (["happiness"], {"Excited": "happy"}, ["happiness", "happiness"]),
        (["joy", "happiness"], {}, ["joy"]),
        (["high"], {"anger": "high", "joy": "high"}, ["high", "high"]),
    ],
)
def test_classes_are_mapped_and_spelled_as_asked(classes, label_map, expected):
    chosen = select_classes(CORPUS, classes, label_map)
    assert [each.label for each in chosen.recordings] == expected


def test_what_is_left_out_is_noted():
    (note,) = select_classes(CORPUS, ["anger", "happiness"], {}).notes
    assert note == "toy: left out of the classes: 1 excitement, 1 fear, 1 unlabelled."


def test_a_corpus_with_none_of_the_classes_lists_its_own():
    with pytest.raises(JaxemoError, match=r"none of the classes calm\. Its labels are: 1 anger"):
        select_classes(CORPUS, ["calm"], {})


def test_a_corpus_without_labels_is_kept_whole():
    unlabelled = CORPUS.with_recordings(CORPUS.recordings[-1:])
    assert select_classes(unlabelled, ["anger"], {}) is unlabelled


def test_a_speaker_is_known_with_or_without_leading_zeros():
    chosen = select_speakers(CORPUS, [3, "01"])
    assert [each.speaker for each in chosen.recordings] == ["01", "03"]


def test_a_label_map_must_match_a_label_of_some_corpus():
    other = CORPUS.with_recordings([Recording("a", label="1")])
    check_label_map([CORPUS, other, None], {"Excited": "happy", "01": "anger"})
    with pytest.raises(JaxemoError, match=r"label_map\.exitement matches no label.* 1 excitement"):
        check_label_map([CORPUS, other], {"exitement": "happiness"})
    with pytest.raises(JaxemoError, match=r"label_map\.fear must be the name of a class"):
        check_label_map([CORPUS], {"fear": None})


def test_a_sample_of_each_class_is_the_same_in_any_folder_and_format():
    def sampled(name):
        labels = ["anger"] * 9 + ["sadness"] * 2 + [None] * 4
        found = (Recording(name.format(at), label=each) for at, each in enumerate(labels))
        return sample_classes(Corpus("c", "speech", ()).with_recordings(found), 3).recordings

    kept = sampled("{:02}.wav")
    assert tally([each.label for each in kept]) == "3 anger, 2 sadness, 4 unlabelled"
    assert [each.name[:2] for each in kept] == [e.name[2:4] for e in sampled("a/{:02}.flac")]
