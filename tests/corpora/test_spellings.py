"""A user's class names come out as they were typed, with one spelling for each class."""

import itertools

import numpy as np
import pytest

from jaxemo.corpora import custom
from jaxemo.corpora.corpus import Corpus, Recording
from jaxemo.corpora.labels import select_classes, spell_alike, unify_spellings

TYPED = ["007", "Angry", "Joy", "Very Tense", "Wut", "Überraschung"]


def labels(corpus):
    return [each.label for each in corpus.recordings]


def corpus_of(*names):
    recordings = (Recording(str(number), label=name) for number, name in enumerate(names))
    return Corpus("toy", "speech", tuple(recordings))


def test_every_reader_keeps_the_typed_names(put, tmp_path):
    files = [f"{each}/1.wav" for each in TYPED]
    for file in files:
        put(f"calls/{file}", "")
    rows = "".join(f"{file},{label}\n" for file, label in zip(files, TYPED, strict=True))
    np.savez(tmp_path / "m.npz", features=np.eye(6) / 2, labels=TYPED, files=files)
    corpora = [
        custom.load(tmp_path / "calls"),
        custom.load(put("m.csv", f"file,label\n{rows}")),
        custom.load(tmp_path / "m.npz"),
        *(custom.load(tmp_path / e, pattern="{label}/*") for e in ("calls", "m.csv", "m.npz")),
    ]
    for corpus in corpora:
        assert labels(select_classes(corpus, (), {})) == TYPED


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        (["wut", "Wut", " Wut"], "Wut"),
        (["anger", "Angry", "anger"], "anger"),
        (["wut", "WUT", "Wut"], "WUT"),
        (["7", "007", "7", "7.0"], "007"),
        (["Mu\u0308de", "Müde", "müde"], "Müde"),
    ],
)
def test_the_spelling_does_not_depend_on_the_order_of_the_rows(typed, expected):
    for order in itertools.permutations(typed):
        assert spell_alike(order) == [expected] * len(typed)


def test_the_names_of_the_classes_that_were_asked_for_win():
    chosen = select_classes(corpus_of("Angry", "Wut", "007"), ["anger", "WUT", "7"], {})
    assert labels(chosen) == ["anger", "WUT", "7"]


def test_beside_its_synonym_a_class_keeps_its_own_word():
    assert labels(select_classes(corpus_of("Joy", "Joy", "Happy"), (), {})) == ["Happy"] * 3


def test_a_users_spelling_wins_over_that_of_a_named_corpus():
    corpora = {
        corpus_of("anger", "anger", "happiness", "neutral"): ["Angry", "Angry", "Joy", "neutral"],
        corpus_of("Angry", "Joy", "007", None): ["Angry", "Joy", "007", None],
        corpus_of("7", "7", "Wut"): ["007", "007", "Wut"],
    }
    for order in itertools.permutations(corpora):
        assert list(map(labels, unify_spellings(order))) == [corpora[each] for each in order]


def test_synonyms_that_were_asked_for_apart_stay_apart():
    both = select_classes(corpus_of("Joy", "Happy"), ["joy", "happiness"], {})
    assert labels(*unify_spellings([both])) == ["joy", "happiness"]
