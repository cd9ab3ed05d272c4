"""The ratings in a table of `label` or `predict` are a model's, and no truth."""

import numpy as np
import pandas as pd
import pytest

from jaxemo.corpora import custom
from jaxemo.errors import JaxemoError

COUNT = 12
NAMED = {"arousal": "arousal", "valence": "valence"}
PROBABILITIES = ["p_anger", "p_sadness"]


def outputs(*names, dtype=np.float32):
    rng = np.random.default_rng(0)
    return {name: rng.uniform(0, 0.5, COUNT).astype(dtype) for name in names}


STARTS = (0.74 * np.arange(COUNT)).round(2)
PLACES = {"file": "a.wav", "channel": None, "start": STARTS, "end": STARTS + 0.5}
LABELLED = pd.DataFrame(
    PLACES | {"label": ["anger", "sadness"] * 6} | outputs(*PROBABILITIES, *NAMED)
)
CURVES = pd.DataFrame(
    {"file": "a.wav", "time": range(COUNT)} | outputs(*NAMED, "arousal_sd", "valence_sd")
).assign(sound="speech")
BY_FILE = pd.DataFrame({"file": [f"{n}.wav" for n in range(COUNT)]} | outputs(*NAMED, "dominance"))
OWN = {
    "label": LABELLED,
    "mended and rounded": LABELLED.assign(label="Wut").round(2)[::2],
    "no label": LABELLED.drop(columns="label").round(2),
    "no probabilities": LABELLED.drop(columns=[*PROBABILITIES, "channel"]).assign(speaker="ann"),
    "no probabilities, rounded": LABELLED.drop(columns=PROBABILITIES).round(2),
    "times and ratings alone": LABELLED[["file", "start", "end", *NAMED]],
    "curves": CURVES,
    "curves, rounded": CURVES.round(2),
    "curves without sound": CURVES.drop(columns="sound"),
    "curves without deviations": CURVES.drop(columns=["arousal_sd", "valence_sd"]),
    "a row for each file": BY_FILE,
}
HUMAN = LABELLED.drop(columns=PROBABILITIES).assign(**outputs(*NAMED, dtype=float))
HONEST = {
    "means": HUMAN.drop(columns="channel"),
    "eight decimals": HUMAN.drop(columns="channel").round(8),
    "a blank channel": HUMAN.assign(start=range(COUNT), end=range(1, COUNT + 1)).round(2),
    "raters' deviations": CURVES.drop(columns="sound").round(4),
    "kinds of sound": CURVES.drop(columns=["arousal_sd", "valence_sd"]).round(4),
    "float32 curves": CURVES[["file", "time", *NAMED]],
    "float32 with speakers": BY_FILE.assign(speaker="ann"),
}


@pytest.fixture
def save(put):
    put("a.wav", COUNT)
    for name in BY_FILE.file:
        put(name)
    return lambda table, **options: put("m.csv", table.to_csv(index=False, **options))


@pytest.mark.parametrize("name", OWN)
def test_a_models_ratings_count_only_if_they_are_named(save, name):
    path = save(OWN[name].iloc[::-1, ::-1], sep=";", decimal=",")
    corpus = custom.load(path)
    assert all(e.ratings is e.features is e.dominance is None for e in corpus.recordings)
    with pytest.raises(JaxemoError, match=r"own predictions.*columns\.arousal=arousal"):
        corpus.check_ratings()
    custom.load(path, columns=NAMED).check_ratings()
    assert custom.load(path, columns=dict.fromkeys(NAMED)).rating_problems == ()


@pytest.mark.parametrize("name", HONEST)
def test_peoples_ratings_are_not_taken_for_a_models(save, name):
    corpus = custom.load(save(HONEST[name]))
    assert all(np.isfinite(each.ratings).all() for each in corpus.recordings)


def test_a_user_may_add_ratings_beside_the_models(save):
    path = save(LABELLED.assign(mine=0.75, other=-0.75))
    corpus = custom.load(path, columns={"arousal": "mine", "valence": "other"})
    assert (corpus.recordings[0].ratings.tolist(), corpus.feature_names) == ([[0.75, -0.75]], ())


def test_track_is_the_sound_track_only_in_jaxemos_tables_or_if_it_is_named(save):
    def tracks(table, **columns):
        return {each.track for each in custom.load(save(table), columns=columns).recordings}

    assert tracks(LABELLED.assign(track=0)) == {0}
    assert tracks(LABELLED.assign(track=0), track=None) == {None}
    assert tracks(LABELLED.assign(track="Yesterday")) == {None}
    songs = pd.DataFrame({"file": ["x.mkv", "y.mkv"], "track": [1, 2], "label": "sad"})
    assert tracks(songs) == {None}
    assert tracks(songs, track="track") == {1, 2}
    assert tracks(songs.assign(track=["0.wav", "1.wav"]), file="track") == {None}
    with pytest.raises(JaxemoError, match="track 'Help' is not a number from 0"):
        tracks(songs.assign(track="Help"), track="track")
