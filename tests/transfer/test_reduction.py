import jax
import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge

from jaxemo.transfer.reduction import fit_reduction


def reduce(rows, targets, recordings, groups=None, sets=None, columns=2):
    groups = recordings if groups is None else groups
    sets = sets or (rows.shape[1],)
    strips = np.array_split(rows.astype(np.float32), 3, axis=1)
    found = fit_reduction(
        lambda: iter(strips), targets, recordings, groups, sets=sets, columns=columns
    )
    return jax.device_get(found)


def test_it_is_scikit_learns_ridge_and_pca_on_means_of_ten_seconds():
    rng, recordings = np.random.default_rng(0), np.repeat(np.arange(14), 20)
    rows, targets = rng.normal(size=(280, 40)), rng.normal(size=(280, 2))
    targets[240:] = np.nan
    matrix, found = reduce(rows, targets, recordings, recordings // 2, columns=4)

    x, y = (each[:240].reshape(24, 10, -1).mean(axis=1) for each in (rows, targets))
    ridge, others = Ridge(x.var(axis=0).sum()), np.arange(24) // 4 != 1
    expected = np.vstack([ridge.fit(x, y).coef_, PCA(2).fit(x).components_]).T
    deviation = (rows[:240] @ expected).std(axis=0)
    signs = np.r_[1, 1, np.sign((matrix * expected).sum(axis=0)[2:])]
    np.testing.assert_allclose(matrix, signs * expected / deviation, atol=1e-5)
    np.testing.assert_allclose(found[240:], rows[240:] @ matrix, atol=1e-5)
    left_out = rows[40:80] @ ridge.fit(x[others], y[others]).coef_.T / deviation[:2]
    np.testing.assert_allclose(found[40:80, :2], left_out, atol=1e-5)


def test_the_net_is_not_shown_a_fit_to_noise():
    rng = np.random.default_rng(0)
    rows, targets = rng.normal(size=(200, 3000)), rng.normal(size=(200, 2))
    matrix, found = reduce(rows, targets, np.arange(200))
    assert np.corrcoef(rows @ matrix[:, 0], targets[:, 0])[0, 1] > 0.9
    assert abs(np.corrcoef(found[:, 0], targets[:, 0])[0, 1]) < 0.2


def test_a_small_set_counts_beside_a_wide_one():
    rows = np.random.default_rng(0).normal(size=(200, 3002))

    def agreement(sets):
        found = reduce(rows, rows[:, -2:], np.arange(200), sets=sets).rows
        return np.corrcoef(found[:, 1], rows[:, -1])[0, 1]

    assert agreement((3002,)) < 0.5
    assert agreement((3000, 2)) > 0.95


@pytest.mark.parametrize("spread", [0, 1])
def test_two_recordings_of_one_speaker_with_gaps_give_bounded_columns(spread):
    rows = spread * np.random.default_rng(0).normal(size=(50, 9))
    recordings = np.repeat([0, 1], 25)
    targets = np.where(np.arange(50)[:, None] % [2, 50] == 0, recordings[:, None], np.nan)
    matrix, found = reduce(rows, targets, recordings, np.zeros(50, int), (5, 4), columns=8)
    assert found.shape == (50, 8)
    assert max(np.abs(found).max(), np.abs(rows @ matrix).max()) < 5
