"""The distances between means, and the scatters, that the compared methods trade off.

The papers write a maximum mean discrepancy as ``X M X^T``, with M of (rows, rows). Each M is
``E.T @ E`` for contrasts E that have a row for each class and one more, so only E is built.
"""

import jax
import jax.numpy as jnp

from jaxemo.transfer.base import Domain
from jaxemo.transfer.linalg import precise, reciprocal


def memberships(scores: jax.Array, mask: jax.Array) -> jax.Array:
    """Returns (rows, classes): 1 at each unmasked row's largest score, and 0 elsewhere."""
    return (
        jax.nn.one_hot(scores.argmax(axis=1), scores.shape[1], dtype=scores.dtype) * mask[:, None]
    )


def averaging(members: jax.Array) -> jax.Array:
    """Returns (groups, rows), whose product with rows is each group's mean, or 0 if it is empty."""
    return (members * reciprocal(members.sum(axis=0))).T


def contrasts(in_source: jax.Array, in_target: jax.Array) -> jax.Array:
    """Returns (groups, pooled rows), which takes a group's target mean from its source mean."""
    return jnp.hstack([averaging(in_source), -averaging(in_target)])


def marginal_contrast(source: Domain, target: Domain) -> jax.Array:
    """Returns the E of M0, as (1, pooled rows)."""
    return contrasts(*(each.mask[:, None].astype(each.features.dtype) for each in (source, target)))


def joint_contrasts(labels: jax.Array, guesses: jax.Array, balance: jax.Array | float) -> jax.Array:
    """Returns the E of ``(1 - balance) * classes * M0 + balance * N``.

    Args:
        labels: The `memberships` of the source's classes.
        guesses: Those of the target's pseudo-labels.
        balance: From 0, for the domains' means alone, to 1, for the classes' means alone.
    """
    whole = contrasts(labels.sum(axis=1, keepdims=True), guesses.sum(axis=1, keepdims=True))
    whole *= jnp.sqrt((1 - balance) * labels.any(axis=0).sum())
    return jnp.vstack([whole, jnp.sqrt(balance) * contrasts(labels, guesses)])


@precise
def normalised(contrasts: jax.Array) -> jax.Array:
    """Scales E so that M has a Frobenius norm of 1."""
    return contrasts * jnp.sqrt(reciprocal(jnp.linalg.norm(contrasts @ contrasts.T)))


@precise
def class_scatters(rows: jax.Array, labels: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Returns the matrices whose Gram matrices are the scatters between and within classes."""
    sizes, means = labels.sum(axis=0), averaging(labels) @ rows
    between = jnp.sqrt(sizes)[:, None] * (means - sizes @ means * reciprocal(sizes.sum()))
    return between, rows - labels @ means
