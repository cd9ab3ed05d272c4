import numpy as np
import pytest
from sklearn.metrics import pairwise_distances
from sklearn.svm import LinearSVC
from sklearn.utils import compute_sample_weight

from jaxemo.models.nearest import Nearest
from jaxemo.models.svm import SVM
from tests.transfer.domains import assert_close, problem


def overlapping(features):
    """Returns rows, one-hot classes, and a mask that leaves the classes unequal."""
    source, labels, _ = problem(features=features, sizes=(120, 1))
    rng = np.random.default_rng(0)
    rows = source.features / 4 + rng.normal(size=source.features.shape).astype(np.float32)
    return rows, labels, rng.random(120) < labels @ [0.9, 0.6, 0.3]


@pytest.mark.parametrize("features", [7, 200])
@pytest.mark.parametrize("cost", [0.01, 1.0, 30.0])
def test_the_svm_finds_the_planes_of_scikit_learn(features, cost):
    rows, labels, mask = overlapping(features)
    rows, classes = rows / features**0.5, labels.argmax(axis=1)[mask]
    peer = LinearSVC(C=cost, dual=False, tol=1e-10)
    peer.fit(rows[mask], classes, compute_sample_weight("balanced", classes))
    ours = SVM(cost).fit(np.where(mask[:, None], rows, np.nan), labels, mask)
    assert_close(ours.scores(rows), peer.decision_function(rows), 2e-3)


def test_nearest_gives_the_distance_to_each_class_even_far_from_the_origin():
    rows, labels, mask = overlapping(7)
    rows, queries = 1000 + rows, 1000 + np.random.default_rng(1).normal(size=(20_001, 7))
    distances = pairwise_distances(queries, rows.astype(float))
    expected = np.stack([distances[:, mask & (each > 0)].min(axis=1) for each in labels.T], axis=1)
    assert_close(-Nearest().fit(rows, labels, mask).scores(queries), expected, 1e-4)


@pytest.mark.parametrize("model", [SVM(), Nearest()], ids=["svm", "nearest"])
def test_a_class_with_no_rows_is_never_predicted(model):
    rows, labels, _ = overlapping(7)
    scores = model.fit(rows, labels, labels[:, 1] == 0).scores(rows)
    assert set(np.argmax(scores, axis=1).tolist()) == {0, 2}
