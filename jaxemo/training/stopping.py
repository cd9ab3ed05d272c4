"""Early stopping, as one while loop that works under jit and vmap."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

# From the weights, the optimiser's state and the epoch's number, to the next two and the losses.
Epoch = Callable[[Any, Any, jax.Array], tuple[Any, Any, jax.Array]]


class Trained(NamedTuple):
    """The best epoch of a training run.

    Attributes:
        weights: Those with the lowest held-out loss.
        loss: That loss, or infinity if no epoch had a finite one.
        history: (most epochs, 2), the training and held-out losses, and NaN after the stop.
        epochs: How many ran.
        diverged: Whether it stopped because a loss blew up.
    """

    weights: Any
    loss: jax.Array
    history: jax.Array
    epochs: jax.Array
    diverged: jax.Array


def stop_early(
    epoch: Epoch, weights: Any, state: Any, *, epochs: int, patience: int, ceiling: float = jnp.inf
) -> Trained:
    """Runs epochs until ``patience`` in a row have not lowered the held-out loss.

    A loss that is not finite, or a training loss above the ceiling, ends the run as diverged.
    """

    def goes_on(loop: tuple[Any, Any, jax.Array, Trained]) -> jax.Array:
        *_, waited, best = loop
        return (best.epochs < epochs) & (waited < patience) & ~best.diverged

    def advance(loop: tuple[Any, Any, jax.Array, Trained]) -> tuple[Any, Any, jax.Array, Trained]:
        weights, state, waited, best = loop
        weights, state, losses = epoch(weights, state, best.epochs)
        better = losses[1] < best.loss
        best = Trained(
            jax.tree.map(lambda new, old: jnp.where(better, new, old), weights, best.weights),
            jnp.where(better, losses[1], best.loss),
            best.history.at[best.epochs].set(losses),
            best.epochs + 1,
            ~jnp.isfinite(losses).all() | (losses[0] > ceiling),
        )
        return weights, state, jnp.where(better, 0, waited + 1), best

    zero, unknown = jnp.zeros((), int), jnp.full((epochs, 2), jnp.nan, float)
    start = Trained(weights, jnp.array(jnp.inf, float), unknown, zero, jnp.array(False))
    return jax.lax.while_loop(goes_on, advance, (weights, state, zero, start))[-1]
