"""Losses of rated frames, from sums that add up across batches."""

from collections.abc import Callable

import jax
import jax.numpy as jnp

_TINY = 1e-8


def sums(targets: jax.Array, predictions: jax.Array) -> jax.Array:
    """Returns (5, outputs) over the rated ones of (..., outputs) frames.

    The rows are their count and the sums of the squared errors, targets, predictions and products.
    """
    rated = ~jnp.isnan(targets)
    x, y = jnp.where(rated, targets, 0), jnp.where(rated, predictions, 0)
    terms = jnp.stack([rated, (x - y) ** 2, x, y, x * y])
    return terms.reshape(5, -1, targets.shape[-1]).sum(axis=1)


def squared(sums: jax.Array) -> jax.Array:
    """Returns half the mean squared error, summed over the outputs."""
    return (sums[1] / jnp.maximum(sums[0], 1)).sum() / 2


def concordance(sums: jax.Array) -> jax.Array:
    """Returns one minus Lin's concordance of all frames together, summed over the outputs."""
    error, x, y, xy = sums[1:] / jnp.maximum(sums[0], 1)
    return (error / jnp.maximum(error + 2 * (xy - x * y), _TINY)).sum()


LOSSES: dict[str, Callable[[jax.Array], jax.Array]] = {"squared": squared, "ccc": concordance}
