"""How common each class is in a target that has no labels.

A target whose scores lean towards one class may hold more of that class, or may only be recorded
differently. The mean cannot settle that, so each of a few guesses at the shares is weighed by how
far it would have the scores shifted, and by how well it explains their spread and their skew.

Scores here are whitened: a class of the source has a variance of 1 in every direction.
"""

from collections.abc import Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import scipy  # loads its parts on first use

from jaxemo.errors import JaxemoError
from jaxemo.training.settings import Range, is_traced
from jaxemo.transfer.linalg import centre, reciprocal

# Each guess makes one class so many times as common as each other. Then comes its log prior.
_UNEVEN = ((0.06, 1.0), (2.0, 3.0), (12.0, 0.0), (100.0, 0.0))
_EVEN_LOG_PRIOR = 4.0
_USUAL_LOG_PRIOR = 5.0  # added where the usual class dominates

_GAIN_SD = 0.12  # of the factor by which another corpus's classes lie closer or farther apart
_VARIANCE = 0.7  # within its classes
# Classes are not quite Gaussian, so however many rows there are, they count as this many at most.
_MOST_EVIDENCE = 28
_STEPS = 6
_BALANCING_STEPS = 20


class Geometry(NamedTuple):
    """Where the source's classes lie in a classifier's scores.

    Attributes:
        whitening: (classes, classes - 1), the map that makes them round.
        means: (classes, classes - 1), their means under it.
    """

    whitening: jax.Array
    means: jax.Array

    @classmethod
    def of(cls, scores: jax.Array, labels: jax.Array) -> "Geometry":
        """Takes (rows, classes) held-out scores, and one-hot classes times the rows' weights."""
        basis = scipy.linalg.helmert(labels.shape[1]).T  # scores sum to zero
        scores = scores @ basis
        means = labels.T @ scores * reciprocal(labels.sum(axis=0))[:, None]
        offsets = scores[:, None] - means
        within = jnp.einsum("rc,rci,rcj->ij", labels, offsets, offsets) / labels.sum()
        # A few clean rows would otherwise make classes into points.
        floor = 0.01 * (means**2).mean() + 1e-12
        values, vectors = jnp.linalg.eigh(within)
        whitening = vectors / jnp.sqrt(jnp.maximum(values, floor))
        return cls(basis @ whitening, means @ whitening)

    def logits(self, scores: jax.Array) -> jax.Array:
        """Maps (rows, classes) scores to log likelihoods, up to a constant in each row."""
        return scores @ self.whitening @ self.means.T - (self.means**2).sum(axis=1) / 2


def expected_shares(
    scores: jax.Array,
    mask: jax.Array,
    geometry: Geometry,
    *,
    usual: np.ndarray,
    stated: jax.Array,
    shift_sd: jax.Array,
) -> jax.Array:
    """Returns the (classes,) mean of the guesses, each weighed by its posterior probability.

    Args:
        scores: (rows, classes), the target's.
        mask: (rows,).
        geometry: The source's.
        usual: (classes,), which flags the class that is likeliest to dominate.
        stated: (classes,), the shares that are known, and NaN for the others.
        shift_sd: How far the change of domain may move the scores.
    """
    guesses, log_priors = _guesses(usual)
    guesses = with_stated(guesses, stated)
    centred, mean = centre(scores @ geometry.whitening, mask)
    shifts = mean - guesses @ geometry.means
    of_mean = -0.5 * (shifts**2).sum(axis=1) / (shift_sd**2 + 1 / mask.sum())
    weights = mask * _MOST_EVIDENCE / (mask.sum() + _MOST_EVIDENCE)
    of_shape = jax.vmap(lambda each: _evidence(each, centred, weights, geometry.means))(guesses)
    return jax.nn.softmax(log_priors + of_mean + of_shape) @ guesses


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

    def step(_: int, offsets: jax.Array) -> jax.Array:
        mean = jax.nn.softmax(logits + offsets).mean(axis=0, where=mask[:, None])
        return offsets + jnp.log(shares) - jnp.log(jnp.maximum(mean, 1e-30))

    return jax.nn.softmax(logits + jax.lax.fori_loop(0, _BALANCING_STEPS, step, jnp.log(shares)))


def _guesses(usual: np.ndarray) -> tuple[jax.Array, jax.Array]:
    """Returns (guesses, classes) shares, and their log priors."""
    count = len(usual)
    shares, log_priors = [np.full((1, count), 1 / count)], [[_EVEN_LOG_PRIOR]]
    for odds, log_prior in _UNEVEN:
        shares.append(np.where(np.eye(count), odds, 1) / (odds + count - 1))
        log_priors.append(log_prior + _USUAL_LOG_PRIOR * usual * (odds > 10))
    return jnp.asarray(np.concatenate(shares)), jnp.asarray(np.concatenate(log_priors))


def _evidence(
    shares: jax.Array, centred: jax.Array, weights: jax.Array, means: jax.Array
) -> jax.Array:
    """Returns the log posterior of normal classes at ``gain * means``, fitted by EM."""
    stiffness = _VARIANCE / _GAIN_SD**2

    def joint(gain: jax.Array, members: jax.Array) -> jax.Array:
        distances = ((centred[:, None] - gain * (means - members @ means)) ** 2).sum(axis=2)
        return jnp.log(shares) - distances / (2 * _VARIANCE)

    def step(_: int, state: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        members = weights[:, None] * jax.nn.softmax(joint(*state))
        counts = members.sum(axis=0)
        places = means - counts @ means / counts.sum()
        agreement, spread = (members.T @ centred * places).sum(), counts @ (places**2).sum(axis=1)
        return (agreement + stiffness) / (spread + stiffness), counts / counts.sum()

    gain, members = jax.lax.fori_loop(0, _STEPS, step, (jnp.ones((), centred.dtype), shares))
    likelihood = weights @ jax.nn.logsumexp(joint(gain, members), axis=1)
    return likelihood - 0.5 * ((gain - 1) / _GAIN_SD) ** 2
