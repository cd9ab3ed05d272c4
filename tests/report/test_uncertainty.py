import numpy as np
import pandas as pd
import pytest
import scipy.stats
from sklearn.metrics import accuracy_score, recall_score

from jaxemo.report import uncertainty

RECORDINGS = pd.DataFrame(
    {"file": range(200), "speaker": np.arange(200) % 10, "label": np.arange(200) // 10 % 7 % 3}
)


def predictions(seed, skill):
    """Two trials on different halves, with speakers who differ in how well they are recognised."""
    rng = np.random.default_rng(seed)
    rows = pd.concat(RECORDINGS.sample(100, random_state=t).assign(trial=t) for t in range(2))
    right = rng.random(len(rows)) < skill + 0.04 * rows.speaker
    return rows.assign(prediction=np.where(right, rows.label, (rows.label + 1) % 3))


def score(rows, metric):
    def of_trial(each):
        if metric == "accuracy":
            return accuracy_score(each.label, each.prediction)
        return recall_score(each.label, each.prediction, average="macro")

    return np.mean([of_trial(each) for _, each in rows.groupby("trial")])


def estimate(rows, metric):
    return uncertainty.estimate(uncertainty.tally(rows, RECORDINGS, "cast"), metric)


@pytest.mark.parametrize("metric", ["accuracy", "uar"])
def test_the_value_is_scikit_learns(metric):
    rows = predictions(0, 0.4)
    assert estimate(rows, metric).value == pytest.approx(score(rows, metric))


def test_the_interval_is_scipys_bootstrap_over_speakers():
    rows = predictions(0, 0.4).query("trial == 0")
    each = (rows.prediction == rows.label).groupby(rows.speaker).agg(["sum", "count"])
    expected = scipy.stats.bootstrap(
        (each["sum"], each["count"]),
        lambda hits, totals, axis: hits.sum(axis) / totals.sum(axis),
        paired=True,
        method="percentile",
        random_state=0,
    ).confidence_interval
    assert estimate(rows, "accuracy").interval == pytest.approx(expected, abs=0.012)


def test_p_is_scipys_exact_permutation_test():
    first, second = estimate(predictions(0, 0.45), "uar"), estimate(predictions(1, 0.4), "uar")
    exact = scipy.stats.permutation_test(
        (first.parts, second.parts), lambda a, b: np.sum(a - b), permutation_type="samples"
    )
    assert uncertainty.paired_p(first, second) == pytest.approx(exact.pvalue, abs=0.03)
    assert uncertainty.paired_p(first, first) == 1


def test_a_target_that_is_scored_twice_is_no_more_certain():
    one = estimate(predictions(0, 0.4), "uar")
    assert uncertainty.mean([one, one]).interval == pytest.approx(one.interval)
