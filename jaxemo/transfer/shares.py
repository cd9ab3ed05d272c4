"""How common each class is in a target, and how far the recording has shifted its scores.

A target whose scores lean towards one class may hold more of that class, or may only be recorded
differently. The model is that a row's whitened scores are ``class mean + offset + noise``, with one
offset for the whole target, and that its class is drawn by the shares. Each of some guesses at the
shares is weighed by how small an offset it needs, and by how well it explains the rows' spread
about their mean and any labels that they have.
"""

from collections.abc import Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.stats import multivariate_normal

from jaxemo.errors import JaxemoError
from jaxemo.training.settings import Range, is_traced
from jaxemo.transfer.linalg import centre, reciprocal

# The guesses are even shares, one class at each of these odds against every other, and one class
# together with the usual one at the last odds.
_ODDS, _PAIR_ODDS = (11.0, 1000.0), 18.0
# Their log priors against even shares, for any class and for the usual one.
_LOG_PRIORS = (-3.4, -3.1, -5.0)
_USUAL_LOG_PRIORS = (-2.3, -2.3, -1.7)

# The variance of a remote domain's offset, in units of the source's own within a class.
_OFFSET_VARIANCE = 0.95
# A fragile classifier is shifted much further there, and loses a share of its contrast.
_MORE_OFFSET, _LOST_CONTRAST = 1.6, 0.45
_ROWS_TO_CENTRE = 30

# Classes are not quite normal, so however many rows there are, they count as this many at most.
_MOST_EVIDENCE = 25.0
# A labelled row counts for more, but not in full, as people correct the least typical rows.
_LABEL_EVIDENCE = 0.3
_BALANCING_STEPS = 20


class Guesses(NamedTuple):
    """What a target may hold.

    Attributes:
        weights: (guesses,), each one's posterior probability.
        shares: (guesses, classes), the share of the rows that each class has if the guess is right.
    """

    weights: jax.Array
    shares: jax.Array


def weigh_guesses(
    scores: jax.Array,
    mask: jax.Array,
    means: jax.Array,
    *,
    allowed: jax.Array,
    usual: np.ndarray,
    stated: jax.Array,
    remoteness: jax.Array,
    fragility: jax.Array | float,
    spread: jax.Array,
) -> Guesses:
    """Returns the posterior over the guesses at a target's shares.

    Args:
        scores: (rows, classes - 1), the target's whitened scores.
        mask: (rows,), which is false for padding.
        means: (classes, classes - 1), those of the source's classes.
        allowed: (rows, classes), which is true for a row's own label, or for all if it has none.
        usual: (classes,), which flags the class that is likeliest to dominate.
        stated: (classes,), the shares that are known, and NaN for the others.
        remoteness: From 0 for the source's own domain, to 1 or more for another.
        fragility: That of the source's `Summary`.
        spread: The SD of the target's features, as a share of the source's.
    """
    guesses, log_priors = _guesses(usual, stated)
    count, (centred, mean) = mask.sum(), centre(scores, mask)
    far, identity = jnp.minimum(remoteness, 1), jnp.eye(means.shape[1])
    # A few rows cannot be centred on themselves, so the classifier must be trusted as it is.
    fragility = fragility * jnp.minimum((count - 1) / _ROWS_TO_CENTRE, 1)
    # Where the features vary more, the classes lie further apart, and each of them is wider too.
    variance = spread * (1 - far * fragility * _LOST_CONTRAST)
    means = means * variance
    offsets = remoteness * (_OFFSET_VARIANCE + fragility * _MORE_OFFSET) * identity
    least = jnp.where(allowed.all(axis=1), 0, _LABEL_EVIDENCE)
    counts_as = mask * jnp.maximum(_MOST_EVIDENCE / (count + _MOST_EVIDENCE), least)
    freedom = (count - 1) / count  # centring takes one row's worth

    def judge(shares: jax.Array) -> tuple[jax.Array, jax.Array]:
        # The rows' mean is about normal, and what it lacks is the offset or the luck of the draw.
        of_mean = offsets + (variance * identity + _covariance(means, shares)) / count
        shift = mean - shares @ means
        evidence = jnp.asarray(multivariate_normal.logpdf(shift, jnp.zeros_like(shift), of_mean))
        offset = offsets @ jnp.linalg.solve(of_mean, shift)
        log_shares = jnp.where(allowed, jnp.log(shares), -jnp.inf)
        joint = log_shares - _distances(scores - offset, means) / (2 * variance)
        found = jax.nn.softmax(joint).mean(axis=0, where=mask[:, None])
        # The rows' own verdicts are worth more than the guess only if they are few, or near home.
        found += far * freedom * (shares - found)
        # About their mean, the rows show the classes whatever the offset is.
        joint = log_shares - _distances(centred, means - shares @ means) / (2 * variance)
        return evidence + freedom * counts_as @ jax.nn.logsumexp(joint, axis=1), found

    evidence, shares = jax.vmap(judge)(guesses)
    weights = jax.nn.softmax(log_priors + evidence)
    return Guesses(weights, with_stated(shares + 1e-9, stated))


def check_shares(shares: Mapping[str, float], classes: int) -> None:
    """Refuses stated shares that cannot all be true of so many classes. Traced ones pass."""
    values = [each for each in shares.values() if not is_traced(each)]
    if not all(map(Range(most=1).allows, values)):
        raise JaxemoError(f"Each share is a number from 0 to 1, not {dict(shares)}")
    total = sum(map(float, values))
    too_few = values and len(values) == classes and total < 0.95
    if too_few or total > 1.05:  # which allows for rounding
        raise JaxemoError(f"The shares add up to {total:g}, and all classes make 1")


def with_stated(shares: jax.Array, stated: jax.Array) -> jax.Array:
    """Holds classes to their stated shares, and fits those whose share is NaN into the rest.

    >>> with_stated(jnp.array([0.5, 0.375, 0.125]), jnp.array([0.0, jnp.nan, jnp.nan])).tolist()
    [0.0, 0.75, 0.25]
    """
    free = jnp.where(jnp.isnan(stated), shares, 0)
    free *= jnp.maximum(1 - jnp.nansum(stated), 0) * reciprocal(free.sum(axis=-1, keepdims=True))
    shares = free + jnp.nan_to_num(stated)
    return shares / shares.sum(axis=-1, keepdims=True)


def balance(logits: jax.Array, shares: jax.Array, mask: jax.Array) -> jax.Array:
    """Returns (rows, classes) probabilities, after offsets that make their mean the shares."""
    wanted = jnp.log(shares + 1e-15)

    def step(_: int, offsets: jax.Array) -> jax.Array:
        mean = jax.nn.softmax(logits + offsets).mean(axis=0, where=mask[:, None])
        return offsets + wanted - jnp.log(mean + 1e-15)

    return jax.nn.softmax(logits + jax.lax.fori_loop(0, _BALANCING_STEPS, step, wanted))


def _guesses(usual: np.ndarray, stated: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Returns (guesses, classes) shares that keep to those stated, and their log priors."""
    count = len(usual)
    alone = (jnp.where(np.eye(count), each, 1) for each in _ODDS)
    paired = jnp.where(np.eye(count, dtype=bool) | usual, _PAIR_ODDS, 1)
    odds = jnp.vstack([np.ones(count), *alone, paired])
    log_priors = jnp.where(usual[:, None], jnp.array(_USUAL_LOG_PRIORS), jnp.array(_LOG_PRIORS))
    log_priors = jnp.where(jnp.isnan(stated)[:, None], log_priors, -jnp.inf)
    return with_stated(jnp.asarray(odds), stated) + 1e-15, jnp.append(0, log_priors.T)


def _covariance(means: jax.Array, shares: jax.Array) -> jax.Array:
    """Returns the covariance of the class means of rows that are drawn by the shares."""
    deviations = means - shares @ means
    return deviations.T * shares @ deviations


def _distances(rows: jax.Array, means: jax.Array) -> jax.Array:
    return ((rows[:, None] - means) ** 2).sum(axis=2)
