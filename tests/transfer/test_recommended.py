import jax
import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge

from jaxemo.corpora.labels import canonical
from jaxemo.errors import JaxemoError
from jaxemo.transfer.geometry import ClassMoments
from jaxemo.transfer.recommended import Recommended
from jaxemo.transfer.ridge import factorise
from jaxemo.transfer.shares import balance
from tests.transfer.domains import KEY, assert_close, domain, padded, problem

CLASSES = ("anger", "neutral", "sadness")
METHOD = Recommended(classes=CLASSES)
ROWS, FEATURES = 120, 40


def corpus(labels, *, seed, shift=0.0):
    """Classes that overlap, moved towards anger by ``shift`` of the way, and aside."""
    *centres, aside = 0.6 * np.random.default_rng(0).normal(size=(4, FEATURES))
    rows = np.array(centres)[labels] + shift * (centres[0] - centres[1] + 1.5 * aside)
    return (rows + np.random.default_rng(seed).normal(size=rows.shape)).astype(np.float32)


def probabilities(target, method=METHOD, source_classes=(0, 1, 2)):
    labels = np.resize(source_classes, ROWS)
    source = domain(corpus(labels, seed=1))
    filled = domain(np.resize(target, (ROWS, FEATURES)))._replace(
        mask=np.arange(ROWS) < len(target)
    )
    fit = method.fit(KEY, source, np.eye(3, dtype=np.float32)[labels], filled)
    return np.asarray(jax.nn.softmax(fit.scores(target)))


@pytest.mark.parametrize("shape", [(9, 14), (14, 9)])
def test_ridge_and_its_left_out_values_are_scikit_learns(shape):
    rng = np.random.default_rng(0)
    rows, outputs = rng.normal(size=shape), rng.normal(size=(shape[0], 2))
    weights = rng.uniform(0.5, 2, shape[0])
    ridge = factorise(rows.astype(np.float32), weights, 0.7)
    peer = Ridge(0.7, fit_intercept=False)
    assert_close(ridge.solve(outputs), peer.fit(rows, outputs, weights).coef_.T, 1e-4)
    own = ridge.leverages()[0]
    left_out = (rows[0] @ ridge.solve(outputs) - own * outputs[0]) / (1 - own)
    assert_close(left_out, peer.fit(rows[1:], outputs[1:], weights[1:]).predict(rows[:1])[0], 1e-3)


def test_balancing_reaches_the_shares_on_the_unmasked_rows():
    logits, mask = np.random.default_rng(0).normal(size=(50, 3)), np.arange(50) < 30
    shares = np.array([0.7, 0.3, 0.0])
    np.testing.assert_allclose(balance(logits, shares, mask)[mask].mean(axis=0), shares, atol=1e-3)


def test_a_shift_towards_one_class_is_undone():
    labels = np.arange(ROWS) % 3
    guesses = probabilities(corpus(labels, seed=2, shift=1.0)).argmax(axis=1)
    assert (guesses == labels).mean() > 0.9


@pytest.mark.parametrize("counts", [(10, 100, 10), (100, 10, 10), (60, 60, 0), (0, 60, 0)])
def test_uneven_shares_are_found_and_not_evened_out(counts):
    labels = np.repeat([0, 1, 2], counts)
    guesses = probabilities(corpus(labels, seed=2, shift=0.2)).argmax(axis=1)
    assert (guesses == labels).mean() > 0.85


def test_stated_shares_are_kept_to():
    target = corpus(np.arange(ROWS) % 3, seed=2)
    found = probabilities(target, METHOD.replace(shares={"anger": 0.6, "sadness": 0.0}))
    np.testing.assert_allclose(found.mean(axis=0), [0.6, 0.4, 0], atol=0.06)
    assert not found[:, 2].any()


def test_classes_are_known_in_any_word_form():
    named = Recommended(shares={"ANGER": 0.1}).for_classes(["Angry", "Neutral", "sad"], canonical)
    assert named == METHOD.replace(shares={"anger": 0.1})


def test_a_class_that_the_source_lacks_is_never_predicted():
    labels = np.resize([0, 2], ROWS)
    found = probabilities(corpus(labels, seed=2), source_classes=(0, 2))
    assert not found[:, 1].any() and (found.argmax(axis=1) == labels).mean() > 0.9


@pytest.mark.parametrize("labels", [[0], [2], [0, 0], [0, 1, 2, 2, 1]])
def test_a_few_rows_get_their_own_classes(labels):
    assert probabilities(corpus(labels, seed=3)).argmax(axis=1).tolist() == labels


def test_identical_rows_give_finite_probabilities():
    assert np.isfinite(probabilities(np.ones((7, FEATURES), np.float32))).all()


def test_speaker_ids_help_where_voices_differ_along_the_classes():
    labels, speakers = np.arange(ROWS) % 3, np.arange(ROWS, dtype=np.int32) // 30
    source, classes = domain(corpus(labels, seed=1)), np.eye(3, dtype=np.float32)[labels]
    target = domain(corpus(labels, seed=2, shift=np.array([-0.7, 0.7, 0.6, -0.6])[speakers, None]))
    right = [
        (METHOD.fit(KEY, source, classes, each).scores(each.features).argmax(1) == labels).mean()
        for each in (target, target._replace(speakers=1000 * speakers))
    ]
    assert right[1] > right[0] + 0.03


def test_masked_rows_change_nothing():
    source, labels, target = problem(features=FEATURES)
    first, second = (
        METHOD.fit(KEY, *padded(source, labels, target, seed=seed, sizes=(ROWS, ROWS)))
        for seed in (0, 1)
    )
    assert_close(first.scores(target.features), second.scores(target.features), 2e-3)


@pytest.mark.parametrize(
    ("shares", "message"),
    [
        ({"fear": 0.1}, "share for fear"),
        ({"anger": 80}, "from 0 to 1"),
        ({"anger": 0.7, "neutral": 0.7}, "add up to 1.4"),
        (dict.fromkeys(CLASSES, 0.1), "add up to 0.3"),
    ],
)
def test_impossible_shares_are_refused(shares, message):
    with pytest.raises(JaxemoError, match=message):
        METHOD.replace(shares=shares).check(9, 9, 9)


def test_a_few_labels_move_a_prior_a_little_and_many_move_it_far():
    labels = np.arange(ROWS) % 3
    one_hot = np.eye(3, dtype=np.float32)[labels]
    prior = METHOD.summarise(domain(corpus(labels, seed=1)), one_hot)
    # In the new domain, anger and sadness have changed places.
    swapped, target = (domain(corpus(2 - labels, seed=seed)) for seed in (2, 3))

    def accuracy(count):
        summary = METHOD.summarise(swapped._replace(mask=np.arange(ROWS) < count), one_hot, prior)
        return (METHOD.adapt(summary, target).scores(target.features).argmax(1) == labels).mean()

    assert accuracy(1) < 0.4 and accuracy(ROWS) > 0.9


def test_labels_tell_a_shifted_target_of_one_class_from_another():
    labels = np.arange(ROWS) % 3
    one_hot = np.eye(3, dtype=np.float32)
    summary = METHOD.summarise(domain(corpus(labels, seed=1)), one_hot[labels])._replace(
        fragility=0.0
    )
    target = domain(corpus(np.ones(ROWS, int), seed=2, shift=0.6))
    for label in (0, 1):
        known = one_hot[label] * (np.arange(ROWS) < 8)[:, None]
        found = METHOD.adapt(summary, target, known).scores(target.features).argmax(axis=1)
        assert (found == label).mean() > 0.9


def test_a_bonus_mends_the_labels_of_a_centred_target_and_outlasts_a_new_class():
    labels = np.arange(ROWS) % 3
    one_hot = np.eye(4, dtype=np.float32)[labels]
    source, target = (domain(corpus(labels, seed=seed)) for seed in (1, 2))
    right = METHOD.summarise(source, one_hot[:, :3])
    # This classifier confuses anger with sadness, and its bonus is just what it lacks.
    wrong = METHOD.summarise(source, one_hot[:, 2::-1])
    mended = wrong._replace(centred_bonus=right.centred_logits() - wrong.centred_logits())
    accuracies = [
        (METHOD.adapt(each, target).scores(target.features).argmax(axis=1) == labels).mean()
        for each in (wrong, mended)
    ]
    assert accuracies[0] < 0.4 and accuracies[1] > 0.9

    with_fourth = METHOD.summarise(source, np.roll(one_hot, 1, axis=1), mended)
    assert_close(with_fourth.centred_bonus[:, :3], mended.centred_bonus, 0)
    assert not with_fourth.centred_bonus[:, 3].any()


def test_weighted_moments_are_those_of_repeated_rows():
    rng = np.random.default_rng(0)
    labels, repeats = np.arange(30) % 3, rng.integers(0, 5, 30)
    scores = np.float32(3 * np.eye(3)[labels] + rng.normal(size=(30, 3)))
    weighted = np.float32(np.eye(3)[labels] * repeats[:, None])
    found = ClassMoments(*np.zeros((2, 3, 3))).updated(scores, weighted, np.zeros(3))
    peer = LinearDiscriminantAnalysis(store_covariance=True)
    peer.fit(scores.repeat(repeats, axis=0), labels.repeat(repeats))
    np.testing.assert_allclose(found.means, peer.means_, atol=1e-5)
    np.testing.assert_allclose(found.within, peer.covariance_, atol=1e-5)


@pytest.mark.parametrize("count", [6, 15, 30])
def test_a_class_keeps_a_whitened_variance_of_one_after_a_few_labels(count):
    labels = np.arange(3000) % 3
    one_hot = np.eye(3, dtype=np.float32)[labels]
    prior = METHOD.summarise(domain(corpus(labels, seed=1)), one_hot)
    summary = METHOD.summarise(domain(corpus(labels[:count], seed=2)), one_hot[:count], prior)
    fresh = summary.scores(corpus(np.ones(3000, int), seed=3)) @ summary.geometry.whitening
    assert fresh.var(axis=0).mean() == pytest.approx(1, abs=0.1)
