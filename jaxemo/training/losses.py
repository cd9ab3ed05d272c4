"""Losses of (..., outputs) predictions, summed over the outputs. A target of NaN is not rated."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import optax

Loss = Callable[[jax.Array, jax.Array], jax.Array]

_TINY = 1e-8


def over_rated(loss: Loss) -> Loss:
    """Returns the mean over rated frames of an elementwise ``loss(predictions, targets)``."""

    def mean(predictions: jax.Array, targets: jax.Array) -> jax.Array:
        return _means(loss, predictions, targets).sum()

    return mean


def concordance(predictions: jax.Array, targets: jax.Array) -> jax.Array:
    """Returns one minus Lin's concordance of all frames together."""
    terms = optax.squared_error, lambda y, _: y, lambda _, x: x, jnp.multiply
    error, y, x, xy = (_means(each, predictions, targets) for each in terms)
    return (error / jnp.maximum(error + 2 * (xy - x * y), _TINY)).sum()


def _means(term: Loss, predictions: jax.Array, targets: jax.Array) -> jax.Array:
    rated, frames = ~jnp.isnan(targets), tuple(range(targets.ndim - 1))
    values = term(jnp.where(rated, predictions, 0), jnp.where(rated, targets, 0))
    return jnp.where(rated, values, 0).sum(axis=frames) / jnp.maximum(rated.sum(axis=frames), 1)


LOSSES: dict[str, Loss] = {"squared": over_rated(optax.l2_loss), "ccc": concordance}
