"""From thousands of features to the few that a net of a dozen units can learn from."""

import numpy as np
import pandas as pd
import scipy.linalg

# Ratings move slowly and single seconds are noisy, so the fit is on means of so many seconds.
_BLOCK_SECONDS = 10
_MOST_BLOCKS = 3000


def fit_reduction(
    rows: np.ndarray, targets: np.ndarray, recordings: np.ndarray, *, columns: int
) -> np.ndarray:
    """Returns a (features, columns) map: ridge regressions on the ratings, then principal axes.

    Args:
        rows: (seconds, features), normalised. Each column of the result has deviation 1 on them.
        targets: (seconds, 2), standardised, and NaN where unrated.
        recordings: (seconds,), the id of each second's recording.
        columns: The width of the result, from 2 up.
    """
    rated = np.isfinite(targets).any(axis=1)
    block = pd.Series(recordings).groupby(recordings).cumcount().to_numpy() // _BLOCK_SECONDS
    means = pd.DataFrame(np.hstack([targets, rows], dtype=np.float32)[rated])
    means = means.groupby([recordings[rated], block[rated]]).mean().fillna(0).to_numpy(float)
    means = means[:: -(-len(means) // _MOST_BLOCKS)]
    y, x = np.split(means - means.mean(axis=0), [targets.shape[1]], axis=1)

    variances, axes = scipy.linalg.eigh(x @ x.T)
    # The penalty is a block's mean squared length, so it needs no setting for each kind of feature.
    ridge = axes @ (axes.T @ y / (variances + (variances.mean() or 1))[:, None])
    principal = (axes * (variances > 1e-9 * variances[-1]))[:, ::-1]
    weights = np.hstack([ridge, principal, np.zeros((len(x), columns))])[:, :columns]
    matrix = (x.T @ weights).astype(np.float32)
    deviation = (rows @ matrix).std(axis=0)
    return matrix / np.where(deviation > 0, deviation, 1)
