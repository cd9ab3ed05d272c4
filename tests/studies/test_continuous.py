import dataclasses
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

from jaxemo.corpora.corpus import Corpus, Recording
from jaxemo.errors import JaxemoError
from jaxemo.models.cells import SRN
from jaxemo.models.regressor import Regressor
from jaxemo.steps import Pipeline, Rows
from jaxemo.studies import Study, checkpoint
from jaxemo.studies.continuous import Protocol, run
from jaxemo.studies.dataset import Dataset
from jaxemo.studies.split_notes import split_notes
from jaxemo.studies.trials import take
from jaxemo.training.regression import Training
from jaxemo.transfer.base import Fit, Method
from jaxemo.transfer.coral import CORAL
from jaxemo.transfer.dae import DAE
from jaxemo.transfer.tca import TCA
from jaxemo.transfer.utcl import UTCL
from tests.toys import splitter_of

pytestmark = pytest.mark.usefixtures("quick_trials")

PROTOCOL = Protocol(Training(learning_rate=0.003, epochs=40, patience=5), folds=3, best=2)
QUICK = {"model": Regressor(SRN(6), layers=1), "trials": 3, "protocol": PROTOCOL}
TRACES = []


class Gain(Fit):
    gain: jax.Array

    def transform(self, rows, side):
        return rows * self.gain


class Amplify(Method):
    """A user's own method, which ruins a share of its trials."""

    gain: float = 1.0
    ruined: float = 0.0

    def fit(self, key, source, labels, target):
        TRACES.append(key)
        return Gain(jnp.where(jax.random.uniform(key) < self.ruined, jnp.nan, self.gain))


def songs(name, seed, *, count=12, scale=(-1.0, 1.0), cast=None):
    """Ratings follow two of three features. The first seconds and the last are not rated."""
    rng, recordings, features = np.random.default_rng(seed), [], []
    for number in range(count):
        features.append(rng.normal(size=(12 + number % 4, 3)).astype(np.float32))
        ratings = np.mean(scale) + np.ptp(scale) / 2 * np.tanh(features[-1][:-1, :2] / 2)
        ratings[:2] = np.nan
        recordings.append(Recording(f"{name}{number:02}", None, f"s{number // 2}", None, ratings))
    corpus = Corpus(name, "music", tuple(recordings), scale, cast=cast)
    return Dataset(corpus, tuple(features), ("a", "b", "c"))


def rerated(dataset, change, names=None):
    recordings = [
        dataclasses.replace(each, ratings=change(each.ratings))
        if names is None or each.name in names
        else each
        for each in dataset.corpus.recordings
    ]
    return dataclasses.replace(dataset, corpus=dataset.corpus.with_recordings(recordings))


def overall(outcome, trial="ensemble"):
    scores = outcome.scores
    return scores[(scores.fold == "all") & (scores.trial == trial)].set_index("metric").value


def splitter(source, target=None, oracle=False, **settings):
    validation = "test" if oracle else "train"
    return splitter_of(Protocol(**settings), [source], target, validation=validation)


def folds_of(*data, **settings):
    """The (folds, segments) masks to train on, to validate on and to score."""
    splits = splitter(*data, **settings)[1].draw(1)
    return [each[:, 0] for each in (splits.train, splits.validation, splits.test)]


class Echo(nn.Module):
    """A net that needs no training to speak of."""

    @nn.compact
    def __call__(self, rows):
        return nn.Dense(2)(rows)


class Witness(Method):
    """A user's own method, which keeps what it was given of both domains."""

    deterministic = True

    def fit(self, key, source, labels, target):
        return Seen(source, labels, target)


class Seen(Fit):
    source: Any
    labels: jax.Array
    target: Any

    def transform(self, rows, side):
        return rows


def first_fold(*data, normalise="source", selection="blind", **settings):
    """Its first steps, and what its method was given."""
    protocol = Protocol(Training(epochs=1), **settings)
    study = Study(protocol, Echo(), Witness(), normalise=normalise, selection=selection, trials=1)
    *first, embedding, _, _ = take(study.run(*data).predictor.folds[0].transforms, 0)
    return Pipeline(tuple(first)), embedding.fit


SOURCE, TARGET = songs("source", 0), songs("target", 1, scale=(1.0, 9.0))


@pytest.fixture(scope="module")
def within():
    return run(SOURCE, **QUICK)


def test_cross_validation_learns_and_scores_every_rated_second(within):
    curves = within.details["curves"]
    assert len(curves) == len(within.predictions) == sum(map(len, SOURCE.features))
    rated, scores = curves.dropna(), overall(within)
    assert len(rated) == len(curves) - 3 * 12
    assert scores.valence_pooled_r == pytest.approx(rated.valence.corr(rated.valence_rating))
    assert min(scores.arousal_pooled_ccc, scores.valence_r) > 0.9
    floor = within.details["baseline"].set_index("metric").value
    assert floor.arousal_rmse > 3 * scores.arousal_rmse
    assert set(within.scores.fold) == {0, 1, 2, "all"}
    assert set(within.scores.trial) == {0, 1, 2, "ensemble"}


def test_a_trial_does_not_depend_on_how_many_there_are(within):
    fewer = run(SOURCE, **QUICK | {"trials": 2})
    np.testing.assert_allclose(overall(fewer, trial=1), overall(within, trial=1), rtol=1e-4)


def test_the_ensemble_is_the_trials_with_the_lowest_held_out_loss():
    outcome = run(SOURCE, **QUICK | {"protocol": dataclasses.replace(PROTOCOL, best=1)})
    lowest = outcome.details["learning"].query("fold == 1").groupby("trial").validation.min()
    scores = outcome.scores.query("fold == 1 and metric == 'arousal_rmse'").set_index("trial").value
    assert scores["ensemble"] == pytest.approx(scores[lowest.idxmin()], rel=1e-5)
    assert scores.nunique() >= 3


def test_a_checkpoint_gives_the_runs_predictions(within, tmp_path):
    checkpoint.save(checkpoint.Checkpoint(within.predictor, None, None, {}), tmp_path / "model")
    loaded = checkpoint.load(tmp_path / "model").predictor
    curves = within.details["curves"]
    for recording, features in zip(SOURCE.corpus.recordings, SOURCE.features, strict=True):
        table = loaded.predict(recording.name, features)
        np.testing.assert_allclose(
            table, curves[curves.file == recording.name][table.columns], atol=1e-6
        )
    assert list(table) == ["time", "arousal", "valence", "arousal_sd", "valence_sd"]
    each = [loaded.predict(name, features).arousal for name in curves.groupby("fold").file.first()]
    np.testing.assert_allclose(loaded.predict("", features).arousal, np.mean(each, 0), atol=1e-6)


def test_a_folds_own_ratings_change_none_of_its_blind_predictions():
    settings = QUICK | {"method": Amplify(), "grid": {"gain": [0.0, 0.5, 1.0]}}
    TRACES.clear()
    first = run(SOURCE, **settings)
    assert len(TRACES) == 1  # the sweep compiled once
    assert not first.details["grid"].chosen[0]
    before = first.details["curves"]
    changed = rerated(SOURCE, lambda each: each[::-1] * -3, set(before.file[before.fold == 0]))
    after = run(changed, **settings).details["curves"]
    same = (before[["arousal", "valence"]] == after[["arousal", "valence"]]).all(axis=1)
    assert same[before.fold == 0].all()
    assert not same[before.fold != 0].all()


def test_target_ratings_steer_an_oracle_run_alone():
    method = {"method": DAE(epochs=30), "grid": {"decay": [1e-4, 1e-1]}, "normalise": "corpus"}
    blind = run(SOURCE, TARGET, **QUICK, **method)
    assert overall(blind).arousal_pooled_ccc > 0.7  # so the scale of 1 to 9 was reached
    unrated = run(SOURCE, rerated(TARGET, lambda _: None), **QUICK, **method)
    pd.testing.assert_frame_equal(blind.predictions, unrated.predictions, check_exact=True)
    assert unrated.scores.empty
    assert "no ratings" in unrated.notes[0]
    targets = TARGET, rerated(TARGET, lambda each: 10 - each)
    right, inverted = (run(SOURCE, each, **QUICK, selection="oracle") for each in targets)
    assert right.predictions.arousal.std() > 3 * inverted.predictions.arousal.std()


@pytest.mark.parametrize("method", [UTCL(dimension=3, iterations=2), TCA(dimension=3), CORAL()])
def test_other_methods_take_the_autoencoders_place(method):
    assert overall(run(SOURCE, TARGET, **QUICK, method=method)).arousal_pooled_r > 0.7


def test_a_diverged_trial_is_reported_and_left_out():
    outcome = run(SOURCE, **QUICK | {"trials": 8}, method=Amplify(ruined=0.3))
    kept = outcome.scores.query("fold != 'all' and trial != 'ensemble'").groupby(["fold", "trial"])
    assert 0 < kept.ngroups < 24
    assert f"left out (in {24 - kept.ngroups} of 24 trials)" in outcome.notes[0]
    assert overall(outcome).arousal_pooled_r > 0.9
    wild = dataclasses.replace(PROTOCOL, training=PROTOCOL.training.replace(learning_rate=50.0))
    with pytest.raises(JaxemoError, match="diverged"):
        run(SOURCE, **QUICK | {"protocol": wild})


def test_folds_keep_a_speaker_on_one_side():
    train, validation, test = folds = folds_of(SOURCE)
    assert len(test) == 6
    assert (test.sum(axis=0) == 1).all()
    assert (np.sum(folds, axis=0) == 1).all()
    assert all((each[:, ::2] == each[:, 1::2]).all() for each in folds)
    np.testing.assert_array_equal(folds_of(SOURCE, oracle=True), [train | validation, test, test])
    assert len(folds_of(songs("many", 0, count=40))[2]) == 5


def test_together_learns_from_both_and_bars_the_tested_speaker_in_both():
    both = songs("speech", 0, cast="x"), songs("song", 1, cast="x")
    train, validation, test = folds_of(*both, together=True)
    assert not test[:, :12].any()
    np.testing.assert_array_equal(train | validation, ~np.tile(test[:, 12:], 2))
    assert validation.reshape(6, 2, 12).any(axis=2).all()


def test_a_copy_of_a_scored_recording_is_not_learnt():
    corpus = TARGET.corpus.with_recordings(TARGET.corpus.recordings[:3])
    _, own = splitter(SOURCE, Dataset(corpus, SOURCE.features[:3], SOURCE.names))
    splits = own.draw(1)
    assert not (splits.train | splits.validation)[0, 0, :3].any()
    assert "3 recordings are in both" in next(split_notes(own, splits))


@pytest.mark.parametrize("settings", [{}, {"wide": 2, "reduce": 3}])
def test_the_first_steps_see_training_seconds_alone(settings):
    train, validation, _ = (each[0] for each in folds_of(SOURCE))
    used = train | validation if settings else train  # a reduction needs nothing to stop on
    others = {each.name for each, at in zip(SOURCE.corpus.recordings, used, strict=True) if not at}
    features = tuple(e if at else 7 - e for e, at in zip(SOURCE.features, used, strict=True))
    changed = dataclasses.replace(rerated(SOURCE, np.negative, others), features=features)
    one, other = (first_fold(each, **settings)[0] for each in (SOURCE, changed))
    jax.tree.map(np.testing.assert_array_equal, one, other)


def test_a_copy_of_a_scored_recording_does_not_scale_a_held_out_speaker():
    _, validation, test = folds_of(SOURCE)
    scored, copy = test[0].argmax(), validation[0].argmax()
    features, matrices = list(SOURCE.features), []
    for gain in (1, 9):
        features[scored] = features[copy] = gain * SOURCE.features[scored]
        dataset = dataclasses.replace(SOURCE, features=tuple(features))
        assert folds_of(dataset)[1][0, copy : copy + 2].tolist() == [False, True]
        matrices.append(
            first_fold(dataset, normalise="speaker", wide=2)[0]
            .transforms[0]
            .transforms[1]
            .fit.matrix
        )
    np.testing.assert_array_equal(*matrices)


def test_an_oracles_reduction_does_not_learn_the_test_set_that_it_stops_on():
    targets = TARGET, rerated(TARGET, lambda each: 10 - each)
    one, other = (first_fold(SOURCE, each, selection="oracle", wide=2) for each in targets)
    jax.tree.map(np.testing.assert_array_equal, one, other)


@pytest.mark.parametrize("normalise", ["source", "corpus", "speaker"])
@pytest.mark.parametrize("wide", [64, 1000])
def test_the_stored_first_steps_give_the_inputs_that_the_study_saw(normalise, wide):
    mixture = np.random.default_rng(0).normal(size=(3, 600)).astype(np.float32)
    source, target = (
        Dataset(d.corpus, tuple(np.tanh(f @ mixture) + n for f in d.features), ("f",) * 600)
        for n, d in enumerate((SOURCE, TARGET))
    )
    first, seen = first_fold(source, target, normalise=normalise, wide=wide)
    last, statistics = target.features[-1], {"speaker": 11}.get(normalise, -1)
    again = first.apply(Rows(last, np.zeros(len(last)), statistics, None))
    np.testing.assert_allclose(again, seen.target.features[-len(last) :], atol=1e-3)


def test_wide_features_are_reduced_to_what_tells_the_ratings():
    rng = np.random.default_rng(0)
    moods, mixture = rng.uniform(-1, 1, (60, 2)), rng.normal(size=(2, 500))
    features = [(each @ mixture + 8 * rng.normal(size=(9, 500))).astype("f") for each in moods]
    rows = [Recording(f"{n:02}", ratings=np.tile(each, (9, 1))) for n, each in enumerate(moods)]
    wide = Dataset(Corpus("wide", "music", tuple(rows)), tuple(features), ("f",) * 500)
    scores = overall(run(wide, **QUICK))
    assert min(scores.arousal_pooled_r, scores.valence_pooled_r) > 0.8


def test_context_stays_inside_a_recording():
    inputs = first_fold(SOURCE, TARGET, context=2)[1].target.features
    table = pd.DataFrame(inputs[:, :3]).groupby(np.repeat(range(12), [*map(len, TARGET.features)]))
    expected = table.rolling(5, center=True, min_periods=1).mean()
    np.testing.assert_allclose(inputs[:, 3:], expected, atol=1e-5)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: run(songs("few", 0, count=2)), "needs 2 speakers or pieces"),
        (lambda: run(rerated(SOURCE, lambda _: None), TARGET), "has no ratings"),
        (lambda: run(SOURCE, SOURCE), "are copies of scored ones"),
        (
            lambda: run(SOURCE, rerated(TARGET, lambda _: None), selection="oracle"),
            "needs labels or ratings",
        ),
        (lambda: run(SOURCE, dataclasses.replace(TARGET, names=("a",))), "number of features"),
        (lambda: run(SOURCE, protocol=Protocol(together=True)), "a source and a target"),
        (lambda: Protocol(held_out_share=1), "study.held_out_share"),
    ],
)
def test_what_cannot_work_is_refused_with_its_cause(attempt, message):
    with pytest.raises(JaxemoError, match=message):
        attempt()
