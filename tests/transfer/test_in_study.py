"""What every shipped method promises inside the categorical study."""

import dataclasses

import jax
import numpy as np
import pandas as pd
import pytest

from jaxemo.cli.configs import build, shipped
from jaxemo.models.svm import SVM
from jaxemo.studies import Study, categorical
from jaxemo.transfer import UTCL
from tests.toys import CLASSES, clusters, relabelled
from tests.transfer.test_methods import METHODS

pytestmark = pytest.mark.usefixtures("quick_trials")

# Fewer rows than features, so each shipped dimension is also above the rank.
SOURCE, TARGET = (clusters(name, seed=ord(name), rows=16, features=40) for name in "ab")


def awkward(dataset, *, without=None):
    """Adds a constant feature, a duplicated feature and duplicated rows, and can lose a class."""
    rows = np.stack(dataset.features)
    rows[:, 0], rows[:, 1], rows[12:] = 3.0, rows[:, 2], rows[:4]
    labels = np.array([each.label for each in dataset.corpus.recordings])
    lost = labels == without
    rows[lost], labels[lost] = np.roll(rows, 1, axis=0)[lost], np.roll(labels, 1)[lost]
    return relabelled(dataclasses.replace(dataset, features=tuple(rows)), labels.tolist())


def run(name, source, target):
    config = shipped("method", name)
    return categorical.run(
        source, target, method=build(config), grid=config["grid"], model=SVM(), trials=3
    )


@pytest.mark.parametrize("name", ["none", *METHODS])
class TestEveryMethod:
    def test_shuffling_the_targets_labels_changes_no_blind_prediction(self, name):
        labels = np.random.default_rng(0).permutation(CLASSES * 4).tolist()
        true, shuffled = (
            run(name, SOURCE, each).predictions for each in (TARGET, relabelled(TARGET, labels))
        )
        pd.testing.assert_frame_equal(true.drop(columns="label"), shuffled.drop(columns="label"))
        assert (true.prediction == true.label).mean() > 0.8
        assert (shuffled.prediction == shuffled.label).mean() < 0.6

    def test_awkward_data_are_still_labelled_and_a_missing_class_is_named(self, name):
        outcome = run(name, awkward(SOURCE), awkward(TARGET, without="sadness"))
        assert np.isfinite(outcome.scores.value).all()
        assert (outcome.predictions.prediction == outcome.predictions.label).mean() > 0.7
        assert "b has no recording of sadness." in outcome.notes


def test_a_grid_shares_its_start_and_finds_what_separate_fits_find():
    starts = []

    class Shared(UTCL):
        def start(self, source, target):
            jax.debug.callback(lambda: starts.append(type(self).__name__))
            return super().start(source, target)

    class Apart(Shared):
        def fit(self, key, source, labels, target):  # which a study must not pass over
            return self.refine(self.start(source, target))

    grid = {"dimension": [1, 3], "alpha": [0.1, 10], "gamma": [0.1, 30.0]}
    protocol = categorical.Protocol(calibrate=False)
    shared, apart = (
        Study(protocol, SVM(), each(iterations=3), grid, selection="oracle", trials=2).run(
            SOURCE, TARGET
        )
        for each in (Shared, Apart)
    )
    assert (starts.count("Shared"), starts.count("Apart")) == (2 * 2, 2 * 8)
    assert shared.details["grid"].validation_loss.nunique() > 1
    pd.testing.assert_frame_equal(shared.details["grid"], apart.details["grid"])
    np.testing.assert_allclose(shared.details["history"], apart.details["history"], rtol=1e-4)
    one, other = (each.predictor.predict("", TARGET.features[0]) for each in (shared, apart))
    pd.testing.assert_frame_equal(one, other, atol=1e-4)
    pd.testing.assert_frame_equal(shared.predictions, apart.predictions)
