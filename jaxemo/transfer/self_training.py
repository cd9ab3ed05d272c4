"""Labels a target's rows again and again, each by a ridge that is fitted to all the others.

No row can confirm itself. The source's classifier keeps a share in the verdict, and a row that the
user has labelled teaches its own label.
"""

import jax
import jax.numpy as jnp

from jaxemo.transfer.linalg import centre, reciprocal
from jaxemo.transfer.ridge import factorise
from jaxemo.transfer.shares import balance

_ROWS_FOR_TRUST = 100  # with so many rows, the target's ridge counts as much as the source's
_SPREAD = 1.8  # the SD of the logits


def self_train(
    rows: jax.Array,
    mask: jax.Array,
    labels: jax.Array,
    start: jax.Array,
    shares: jax.Array,
    *,
    penalty: float,
    rounds: int,
) -> tuple[jax.Array, jax.Array]:
    """Returns (rows, classes) logits, and a (features, classes) map that roughly gives them.

    Args:
        rows: (rows, features), centred.
        mask: (rows,), which is false for padding.
        labels: (rows, classes), one-hot for a row that the user has labelled, and else zeros.
        start: (features, classes), the source's map from rows to logits.
        shares: (classes,), the share of the rows that each class is given.
        penalty: That of the ridge.
        rounds: How often the rows are labelled.
    """
    is_labelled, in_use = labels.any(axis=1, keepdims=True), mask[:, None] & (shares > 1e-7)
    ridge = factorise(rows, mask, penalty)
    leverages, first = ridge.leverages()[:, None], rows @ start
    trust = (mask.sum() - 1) / (mask.sum() + _ROWS_FOR_TRUST)

    def relabel(_: int, state: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        soft = centre(jnp.where(is_labelled, labels, balance(state[0], shares, mask)), mask)[0]
        own = ridge.solve(soft)
        left_out = (rows @ own - leverages * soft) / (1 - leverages)
        variance = (centre(left_out, mask)[0] ** 2).mean(where=in_use)
        gain = trust * _SPREAD * jnp.sqrt(reciprocal(variance))
        return gain * left_out + (1 - trust) * first, gain * own + (1 - trust) * start

    return jax.lax.fori_loop(0, rounds, relabel, (first, start))
