import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import softmax
from sklearn.metrics import balanced_accuracy_score, log_loss
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from jaxemo.errors import JaxemoError
from jaxemo.models import MLP, SVM, Nearest, Regressor
from jaxemo.studies import Dataset, categorical
from jaxemo.studies.calibration import temperature
from jaxemo.studies.categorical import Protocol
from jaxemo.training import Training
from jaxemo.transfer import DANN, Method
from jaxemo.transfer.none import NoTransfer
from jaxemo.transfer.pca import PCA
from jaxemo.transfer.projection import Projection
from tests.toys import CLASSES, clusters, relabelled, splits_of, splitter_of

pytestmark = pytest.mark.usefixtures("quick_trials")

SOURCE, TARGET = clusters("a", seed=1), clusters("b", seed=2, shift=3.0)


def run(source=SOURCE, target=TARGET, **options):
    options = {"method": NoTransfer(), "model": Nearest(), "trials": 3} | options
    return categorical.run(source, target, **options)


def mean(outcome, metric):
    scores = outcome.scores
    return scores[(scores.metric == metric) & (scores.trial != "ensemble")].value.mean()


def test_a_whole_trial_equals_the_same_pipeline_in_scikit_learn():
    outcome = run(protocol=Protocol(split="whole", unit_length=False), trials=1)
    source, target = (StandardScaler().fit_transform(each.features) for each in (SOURCE, TARGET))
    labels = [each.label for each in SOURCE.corpus.recordings]
    expected = KNeighborsClassifier(1).fit(source, labels).predict(target)
    assert outcome.predictions.query("trial == 0").prediction.tolist() == expected.tolist()
    assert mean(outcome, "uar") == pytest.approx(balanced_accuracy_score(labels, expected))


def test_a_trial_does_not_depend_on_how_many_there_are():
    few, many = (run(trials=count).predictions.query("trial == 1") for count in (2, 4))
    pd.testing.assert_frame_equal(few, many)


def test_the_predictor_repeats_the_ensembles_predictions():
    outcome = run()
    ensemble = outcome.predictions.query("trial == 'ensemble'").set_index("file").prediction
    features = dict(zip((e.name for e in TARGET.corpus.recordings), TARGET.features, strict=True))
    rows = pd.concat(outcome.predictor.predict(name, features[name]) for name in ensemble.index)
    assert rows.label.tolist() == ensemble.tolist()
    np.testing.assert_allclose(rows.drop(columns="label").sum(axis=1), 1)


def test_oracle_takes_the_grids_best_and_blind_ignores_the_grid():
    options = {"method": PCA(dimension=8, share=0.13), "grid": {"share": [0.13, 1.0]}}
    blind, oracle = run(**options), run(selection="oracle", **options)
    grid = oracle.details["grid"]
    assert "grid" not in blind.details
    assert (1 - grid.validation_loss).tolist() == pytest.approx(
        [mean(each, "accuracy") for each in (blind, oracle)]
    )
    assert grid.chosen.tolist() == [False, True]


def test_an_unlabelled_target_gets_the_same_predictions_and_no_scores():
    outcome = run(target=relabelled(TARGET, [None] * 64))
    assert outcome.predictions.prediction.tolist() == run().predictions.prediction.tolist()
    assert outcome.scores.empty


def test_shared_speakers_are_reported_or_kept_apart():
    source, target = (clusters(name, seed=ord(name), cast="same") for name in "ab")
    assert "share 4 speakers" in run(source, target).notes[0]
    splits, groups = splits_of(Protocol(apart=True), [source], target, trials=10)
    for train, _, _, test, unlabelled, _ in zip(*(each[0, :10] for each in splits), strict=True):
        assert len(set(groups[train])) == 2 and not set(groups[train]) & set(
            groups[test | unlabelled]
        )


def test_a_speaker_split_keeps_each_speaker_on_one_side():
    splits, groups = splits_of(Protocol(split="speaker"), [SOURCE], TARGET)
    trained, tested = set(groups[splits.unlabelled[0, 0]]), set(groups[splits.test[0, 0]])
    assert (len(trained), len(tested), trained & tested) == (3, 1, set())


def test_a_scored_recording_is_never_trained_on():
    noise = relabelled(SOURCE, np.random.default_rng(0).choice(CLASSES, 64).tolist())
    assert mean(run(noise, noise), "accuracy") < 0.5  # a nearest neighbour would be itself


def test_a_collapse_to_one_class_is_reported():
    far = dataclasses.replace(TARGET, features=tuple(each + 50 for each in TARGET.features))
    assert any("collapse in 3 of 3" in note for note in run(target=far, normalise="source").notes)


@pytest.mark.parametrize(("target", "cost", "other"), [(None, 1.0, 0.1), (TARGET, 0.1, 1.0)])
def test_the_svms_default_cost_is_higher_within_a_corpus(target, cost, other):
    quick = {"protocol": Protocol(calibrate=False), "trials": 1}
    usual, same, different = (
        run(target=target, model=SVM(each), **quick).predictor.folds[0].transforms[2].model.weights
        for each in (None, cost, other)
    )
    np.testing.assert_array_equal(usual, same)
    assert abs(usual - different).max() > 0.1


def test_calibration_recovers_a_planted_temperature():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(4000, 4))
    labels = (2.5 * scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    assert 1 / temperature(scores, labels) == pytest.approx(2.5, rel=0.08)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": Regressor()}, "has 2 outputs, but there are 4"),
        ({"method": DANN()}, "DANN trains a net"),
        ({"model": MLP(), "protocol": categorical.Protocol(training=Training())}, "cross_entropy"),
        ({"model": None}, "no classifier of its own"),
        ({"source": relabelled(SOURCE, ["anger"] * 64)}, "two or more"),
        ({"target": relabelled(TARGET, [None] * 64), "selection": "oracle"}, "needs labels"),
    ],
)
def test_what_cannot_work_is_refused_with_its_cause(options, message):
    with pytest.raises(JaxemoError, match=message):
        run(**options)


def test_a_copy_is_known_by_its_content_in_any_order():
    noise = relabelled(SOURCE, np.random.default_rng(0).choice(CLASSES, 64).tolist())
    labels = [each.label for each in noise.corpus.recordings]
    backwards = dataclasses.replace(relabelled(noise, labels[::-1]), features=noise.features[::-1])
    outcome = run(noise, backwards)
    assert mean(outcome, "accuracy") < 0.5 and "64 recordings are in both" in outcome.notes[0]


class Gamble(Method):
    """At a risk above 0 it keeps every feature, but most of its trials break down."""

    risk: float = 0.0

    def fit(self, key, source, labels, target):
        kept = (jnp.arange(9) < 2) | (self.risk > 0)
        return Projection(
            jnp.where(jax.random.uniform(key) < self.risk, jnp.nan, jnp.diag(1.0 * kept))
        )


def test_a_setting_that_mostly_breaks_down_is_not_chosen_for_its_survivors():
    outcome = run(
        method=Gamble(), grid={"risk": np.array([0.7, 0.0])}, selection="oracle", trials=8
    )
    grid = outcome.details["grid"]
    assert grid.validation_loss[0] < grid.validation_loss[1] and grid.chosen.tolist() == [
        False,
        True,
    ]


def test_no_copy_of_the_target_calibrates():
    _, splitter = splitter_of(Protocol(), [SOURCE], SOURCE)
    held_out = splitter.held_out(splits := splitter.draw(2))
    assert splits.train.any() and not (held_out.train | held_out.validation).any()


def test_probabilities_are_calibrated_as_scikit_learn_would_on_held_out_speakers():
    source, target = (clusters(name, seed=ord(name), noise=2.5) for name in "ab")
    protocol = Protocol(split="whole", unit_length=False)
    outcome = run(source, target, model=SVM(1.0), protocol=protocol, trials=1)
    rows, classes = StandardScaler().fit_transform(source.features), np.arange(64) % 4
    folds = PredefinedSplit(np.arange(64) // 4 % 4 % 3)
    scores = cross_val_predict(LinearSVC(), rows, classes, cv=folds, method="decision_function")
    best = minimize_scalar(lambda e: log_loss(classes, softmax(e * scores, axis=1)), (0.1, 1)).x
    assert outcome.predictor.folds[0].transforms[-1].scale == pytest.approx(best, rel=0.15)


@pytest.mark.parametrize("names", [(0, 1), (2.0, 10.0), ("Wut", "wut")])
def test_any_labels_run_without_a_protocol(names):
    rows = np.random.default_rng(0).normal(size=(40, 3)) + 4 * (np.arange(40) % 2)[:, None]
    outcome = run(*(Dataset.from_arrays(rows + e, names * 20) for e in (0, 1)), trials=1)
    assert outcome.predictor.task.names == tuple(str(each).removesuffix(".0") for each in names)
    assert mean(outcome, "uar") > 0.9


def test_a_label_in_another_word_form_is_scored_as_its_class():
    typed = relabelled(TARGET, ["Angry", "happy", "NEUTRAL", "sad"] * 16)
    pd.testing.assert_frame_equal(run(target=typed).predictions, run().predictions)
