"""From thousands of features to the few that a net of a dozen units can learn from."""

import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax.scipy.linalg import cho_factor, cho_solve

from jaxemo.transfer.linalg import centre, precise, principal_axes

# Ratings move slowly and single seconds are noisy, so the fit is on means of so many seconds.
_BLOCK_SECONDS = 10
_MOST_BLOCKS = 3000
_FOLDS = 10
# A set's variance is made this power of its width, so that 4 features still count beside 4000.
_WIDTH_POWER = 0.25

# Yields normalised (seconds, a few features) until all are given. Together they may take gigabytes.
Strips = Callable[[], Iterator[jax.Array]]


class ReducedFeatures(NamedTuple):
    """Ridge regressions on the ratings, and then principal axes.

    Attributes:
        matrix: (features, columns), which gives each column a deviation of 1 on rated recordings.
        rows: (seconds, columns), all seconds as it maps them. But a rated recording's ridge columns
            come from regressions that left out its group, so that the net learns how far to trust
            those columns on recordings that are new.
    """

    matrix: jax.Array
    rows: jax.Array


def fit_reduction(
    strips: Strips,
    targets: np.ndarray,
    recordings: np.ndarray,
    groups: np.ndarray,
    *,
    sets: tuple[int, ...],
    columns: int,
) -> ReducedFeatures:
    """Fits a linear map to a few columns. Recordings with no rating play no part in it.

    The host only numbers the blocks and the folds. The features stay on the device.

    Args:
        strips: The features.
        targets: (seconds, outputs), standardised, and NaN where unrated.
        recordings: (seconds,), the rising id of each second's recording.
        groups: (seconds,), that of its speaker or piece.
        sets: The number of features in each feature set.
        columns: The width of the result, which is at least that of the targets.
    """
    rated = np.isfinite(targets).any(axis=1)
    known = np.isin(recordings, recordings[rated])
    folds = np.full(len(known), -1)
    units = groups if np.ptp(groups[known]) else recordings  # a lone speaker cannot be left out
    folds[known] = pd.factorize(units[known])[0] % _FOLDS

    blocks, count = _blocks(recordings, rated)
    x = jnp.hstack([_means(each, blocks, count) for each in strips()])
    maps = _fit(x, _means(targets, blocks, count), blocks, folds, sets, columns)
    products, start = jnp.zeros(()), 0
    for strip in strips():
        products, start = _add_product(products, strip, maps, start), start + strip.shape[1]
    return _cross_fitted(maps, products, folds, columns)


def _blocks(recordings: np.ndarray, rated: np.ndarray) -> tuple[np.ndarray, int]:
    """Returns each second's block, or -1, and room for as many as any fold can have."""
    seconds = np.arange(len(rated))
    firsts = seconds - (seconds - np.searchsorted(recordings, recordings)) % _BLOCK_SECONDS
    blocks = np.full(len(rated), -1)
    blocks[rated] = pd.factorize(firsts[rated])[0]
    stride = -(-(blocks.max() + 1) // _MOST_BLOCKS)
    kept = np.where(rated & (blocks % stride == 0), blocks // stride, -1)
    return kept, min(len(np.unique(firsts)), _MOST_BLOCKS)


@functools.partial(jax.jit, static_argnames="count")
def _means(values: jax.Array, blocks: jax.Array, count: int) -> jax.Array:
    """Returns (count, columns) means of the finite values, and 0 where there are none."""
    finite = jnp.isfinite(values)
    total, size = (
        jax.ops.segment_sum(each, blocks, count)
        for each in (jnp.where(finite, values, 0), 1.0 * finite)
    )
    return total / jnp.maximum(size, 1)


@functools.partial(jax.jit, static_argnames=("sets", "columns"))
@precise
def _fit(
    x: jax.Array,
    y: jax.Array,
    blocks: jax.Array,
    folds: jax.Array,
    sets: tuple[int, ...],
    columns: int,
) -> jax.Array:
    """Returns the (features, columns) map, followed by the ridge's columns without each fold."""
    folds = jax.ops.segment_max(folds, blocks, len(x))
    x, _ = centre(x, folds >= 0)
    scatters = jnp.stack([(each**2).sum() for each in jnp.hsplit(x, np.cumsum(sets)[:-1])])
    gains = jnp.sqrt(np.power(sets, _WIDTH_POWER) / jnp.where(scatters > 0, scatters, 1))
    x *= (gains := jnp.repeat(gains, np.array(sets)))
    gram = x @ x.T
    # The penalty is a block's mean squared length, so it needs no setting for each kind of feature.
    penalty = jnp.where(gram.any(), gram.trace() / (folds >= 0).sum(), 1)
    taken = (folds >= 0) & (folds != jnp.arange(-1, _FOLDS)[:, None])
    whole, *without = x.T @ jax.lax.map(lambda each: _ridge(gram, y, each, penalty), taken)
    spare = columns - y.shape[1]
    axes = principal_axes(x, spare)[0] if spare else whole[:, :0]
    axes = jnp.pad(axes, [(0, 0), (0, spare - axes.shape[1])])
    return gains[:, None] * jnp.hstack([whole, axes, *without])


def _ridge(gram: jax.Array, y: jax.Array, taken: jax.Array, penalty: jax.Array) -> jax.Array:
    """Returns the (blocks, outputs) dual weights of a regression with an offset on those taken."""
    part = centre(centre(gram, taken)[0].T, taken)[0]
    return cho_solve(cho_factor(part + penalty * jnp.eye(len(part))), centre(y, taken)[0])


@jax.jit
@precise
def _add_product(total: jax.Array, strip: jax.Array, maps: jax.Array, start: int) -> jax.Array:
    return total + strip @ jax.lax.dynamic_slice_in_dim(maps, start, strip.shape[1])


@functools.partial(jax.jit, static_argnames="columns")
def _cross_fitted(
    maps: jax.Array, products: jax.Array, folds: jax.Array, columns: int
) -> ReducedFeatures:
    rows, known = products[:, :columns], folds[:, None] >= 0
    own = products[:, columns:].reshape(len(rows), _FOLDS, -1)[jnp.arange(len(rows)), folds]
    deviation = rows.std(axis=0, where=known)
    deviation = jnp.where(deviation > 0, deviation, 1)
    rows = jnp.where(known, rows.at[:, : own.shape[1]].set(own), rows)
    return ReducedFeatures(maps[:, :columns] / deviation, rows / deviation)
