"""From thousands of features to the few that a net of a dozen units can learn from."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.linalg
import scipy.sparse

# Ratings move slowly and single seconds are noisy, so the fit is on means of so many seconds.
_BLOCK_SECONDS = 10
_MOST_BLOCKS = 3000
_FOLDS = 10
# A set's variance is made this power of its width, so that 4 features still count beside 4000.
_WIDTH_POWER = 0.25

# Yields normalised (seconds, a few features) until all are given. Together they may take gigabytes.
Strips = Callable[[], Iterator[np.ndarray]]


class Reduction(NamedTuple):
    """Ridge regressions on the ratings, and then principal axes.

    Attributes:
        matrix: (features, columns), which gives each column a deviation of 1 on rated recordings.
        rows: (seconds, columns), all seconds as it maps them. But a rated recording's ridge columns
            come from regressions that left out its group, so that the net learns how far to trust
            those columns on recordings that are new.
    """

    matrix: np.ndarray
    rows: np.ndarray


def fit_reduction(
    strips: Strips,
    targets: np.ndarray,
    recordings: np.ndarray,
    groups: np.ndarray,
    *,
    sets: tuple[int, ...],
    columns: int,
) -> Reduction:
    """Fits a linear map to a few columns. Recordings with no rating play no part in it.

    Args:
        strips: The features.
        targets: (seconds, 2), standardised, and NaN where unrated.
        recordings: (seconds,), the rising id of each second's recording.
        groups: (seconds,), that of its speaker or piece.
        sets: The number of features in each feature set.
        columns: The width of the result, from 2 up.
    """
    rated = np.isfinite(targets).any(axis=1)
    known = np.isin(recordings, recordings[rated])
    folds = np.full(len(known), -1)
    units = groups if np.ptp(groups[known]) else recordings  # a lone speaker cannot be left out
    folds[known] = pd.factorize(units[known])[0] % _FOLDS

    blocks = _blocks(recordings, rated)
    x = np.hstack([blocks @ each for each in strips()], dtype=float)
    counts = blocks @ np.isfinite(targets)
    y = blocks @ np.nan_to_num(targets) / np.where(counts, counts, 1)
    matrix, *without_fold = _fit(x, y, folds[blocks.argmax(axis=1)], sets, columns)

    rows, *left_out = _products(strips, [matrix, *without_fold])
    deviation = rows[known].std(axis=0)
    deviation[deviation == 0] = 1
    rows[known, : y.shape[1]] = np.stack(left_out, axis=1)[known, folds[known]]
    return Reduction(matrix / deviation, rows / deviation)


def _blocks(recordings: np.ndarray, rated: np.ndarray) -> scipy.sparse.csr_array:
    """Returns the (blocks, seconds) matrix that averages each block's rated seconds."""
    seconds = np.flatnonzero(rated)
    firsts = seconds - (seconds - np.searchsorted(recordings, recordings[seconds])) % _BLOCK_SECONDS
    _, block, sizes = np.unique(firsts, return_inverse=True, return_counts=True)
    shares = (1 / sizes[block]).astype(np.float32)
    matrix = scipy.sparse.csr_array((shares, (block, seconds)), (len(sizes), len(rated)))
    return matrix[:: -(-len(sizes) // _MOST_BLOCKS)]


def _fit(
    x: np.ndarray, y: np.ndarray, folds: np.ndarray, sets: tuple[int, ...], columns: int
) -> list[np.ndarray]:
    """Returns the (features, columns) map, and then a (features, 2) ridge without each fold."""
    x -= x.mean(axis=0)
    gains = _gains(x, sets)
    x *= gains
    gram = x @ x.T
    # The penalty is a block's mean squared length, so it needs no setting for each kind of feature.
    penalty = gram.diagonal().mean() or 1
    ridge = _ridge(gram, y, np.ones(len(x), bool), penalty)
    duals = [np.hstack([ridge, _principal(gram, columns - y.shape[1])])]
    duals += [_ridge(gram, y, folds != fold, penalty) for fold in range(_FOLDS)]
    return [(gains * (each.T @ x)).T.astype(np.float32) for each in duals]


def _products(strips: Strips, matrices: list[np.ndarray]) -> list[np.ndarray]:
    """Returns the features times each matrix, in one pass over them."""
    rest, total = np.hstack(matrices), np.zeros((), np.float32)
    for strip in strips():
        part, rest = np.split(rest, [strip.shape[1]])
        total = total + strip @ part
    return np.hsplit(total, np.cumsum([each.shape[1] for each in matrices[:-1]]))


def _gains(x: np.ndarray, sets: tuple[int, ...]) -> np.ndarray:
    """Returns a (features,) factor, the same throughout a set."""
    scatters = np.add.reduceat(np.einsum("bf,bf->f", x, x), np.cumsum([0, *sets[:-1]]))
    return np.repeat(np.sqrt(np.power(sets, _WIDTH_POWER) / np.where(scatters, scatters, 1)), sets)


def _ridge(gram: np.ndarray, y: np.ndarray, taken: np.ndarray, penalty: float) -> np.ndarray:
    """Returns the (blocks, 2) dual weights of a regression with an offset on the blocks taken."""
    weights = np.zeros_like(y)
    if count := taken.sum():
        part = gram[np.ix_(taken, taken)]
        part -= part.mean(axis=0)
        part -= part.mean(axis=1, keepdims=True)
        factor = scipy.linalg.cho_factor(part + penalty * np.eye(count))
        weights[taken] = scipy.linalg.cho_solve(factor, y[taken] - y[taken].mean(axis=0))
    return weights


def _principal(gram: np.ndarray, count: int) -> np.ndarray:
    """Returns the (blocks, count) dual weights of the first axes, or zeros beyond the rank."""
    if not count:
        return np.zeros((len(gram), 0))
    first = max(len(gram) - count, 0)
    variances, axes = scipy.linalg.eigh(gram, subset_by_index=(first, len(gram) - 1))
    axes = (axes * (variances > 1e-9 * variances[-1]))[:, ::-1]
    return np.pad(axes, [(0, 0), (0, count)])[:, :count]
