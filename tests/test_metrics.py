import numpy as np
import pytest
import scipy.stats
import sklearn.metrics

from jaxemo.metrics import agreement, categorical_scores, confusion, continuous_scores


def test_categorical_scores_agree_with_scikit_learn():
    labels, predictions = np.random.default_rng(0).choice(4, (2, 200), p=[0.6, 0.2, 0.15, 0.05])
    assert categorical_scores(labels, predictions, 4) == pytest.approx(
        {
            "accuracy": sklearn.metrics.accuracy_score(labels, predictions),
            "uar": sklearn.metrics.balanced_accuracy_score(labels, predictions),
            "macro_f1": sklearn.metrics.f1_score(labels, predictions, average="macro"),
        }
    )
    expected = sklearn.metrics.confusion_matrix(labels, predictions)
    np.testing.assert_array_equal(confusion(labels, predictions, 4), expected)


def test_a_class_absent_from_the_labels_is_left_out_of_uar():
    scores = categorical_scores(np.array([0, 0, 1, 1]), np.array([0, 2, 1, 1]), 4)
    assert scores == pytest.approx({"accuracy": 3 / 4, "uar": 3 / 4, "macro_f1": (2 / 3 + 1) / 3})


def test_correlations_agree_with_scipy():
    rng = np.random.default_rng(1)
    sequences = rng.choice([3, 7, 8], 90)
    ratings = rng.normal(size=90) + sequences
    predictions = ratings + rng.normal(size=90)
    r = np.array(
        [
            scipy.stats.pearsonr(ratings[sequences == each], predictions[sequences == each])[0]
            for each in (3, 7, 8)
        ]
    )
    scores = continuous_scores(ratings, predictions, sequences, span=2)
    assert scores["r"] == pytest.approx(r.mean())
    assert scores["r2"] == pytest.approx((r**2).mean())
    assert scores["pooled_r"] == pytest.approx(scipy.stats.pearsonr(ratings, predictions)[0])


def test_a_shifted_and_an_inverted_curve_worked_by_hand():
    ratings, predictions = np.array([0, 1, 2, 0, 1, 2.0]), np.array([1, 2, 3, 2, 1, 0.0])
    rmse = (1 + np.sqrt(8 / 3)) / 2
    assert continuous_scores(ratings, predictions, np.repeat([0, 1], 3), span=2) == pytest.approx(
        {
            "rmse": rmse,
            "nrmse": rmse / 2,
            "r": 0,
            "r2": 1,
            "ccc": (4 / 7 - 1) / 2,
            "pooled_r": 0,
            "pooled_ccc": 0,
        }
    )


def test_constant_sequences_have_an_error_but_no_correlation():
    ratings = np.array([0.1, 0.1, 0.1, 0, 1, 2, 0, 1, 2, 5])
    predictions = np.array([0.1, 0.4, 0.1, 1, 1, 1, 0, 2, 4, 3])
    sequences = np.array([0, 0, 0, 1, 1, 1, 2, 2, 2, 3])
    each = agreement(ratings, predictions, sequences)
    np.testing.assert_allclose(each.rmse, np.sqrt([0.03, 2 / 3, 5 / 3, 4]))
    np.testing.assert_allclose(each.r, [np.nan, np.nan, 1, np.nan])
    np.testing.assert_allclose(each.ccc, [np.nan, 0, 8 / 13, np.nan])
    scores = continuous_scores(ratings, predictions, sequences, span=5)
    assert (scores["r"], scores["ccc"]) == pytest.approx((1, 4 / 13))


def test_scores_that_no_sequence_has_are_nan():
    scores = continuous_scores(np.ones(3), np.arange(3.0), np.zeros(3), span=0)
    assert [name for name, value in scores.items() if not np.isnan(value)] == ["rmse"]
