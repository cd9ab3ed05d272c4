"""How common each class is in a target that has no labels.

A target whose scores lean towards one class may hold more of that class, or may only be recorded
differently. The two cannot be told apart by the mean, so a few guesses at the shares each get their
own shift, and are weighed by how well they then explain the shape of the scores.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import scipy  # loads its parts on first use
from jax.scipy.stats import multivariate_normal

from jaxemo.transfer.linalg import principal_axes, reciprocal

# Each guess gives one class a share and the others equal parts. The second number is its log prior.
_RARE = ((0.02, 0.0),)
_DOMINANT = ((0.55, -1.0), (0.8, -1.0), (0.95, -1.0))
_EVEN_LOG_PRIOR = 4.0
_USUAL_LOG_PRIOR = 2.0  # added where the dominant class is the usual one

# Priors on a target's scores, in units of the source's spread within a class.
_FAR_GAIN, _GAIN_SD = 0.5, 0.13  # in another corpus, classes lie about half as far apart
_FAR_SHIFT_SD = 1.5
_VARIANCE, _VARIANCE_ROWS = 0.85, 3
_ROUNDNESS_ROWS = 5

# Squared distances between two domains' means, over the source's variance. Other speakers of the
# same corpus are about 0.05 away, and another corpus about 0.7.
_NEAR, _FAR = 0.05, 0.6

# Classes are not quite Gaussian, so however many rows there are, they count as this many at most.
_MOST_EVIDENCE = 40
_STEPS = 12
_BALANCING_STEPS = 30


class Guesses(NamedTuple):
    """Possible class shares.

    Attributes:
        shares: (guesses, classes), each summing to 1.
        log_weights: (guesses,), up to a constant.
    """

    shares: jax.Array
    log_weights: jax.Array


class Mixture(NamedTuple):
    """Scores of class c are normal around ``gain * means[c] + shift``, with one covariance."""

    gain: jax.Array
    shift: jax.Array
    covariance: jax.Array


class Expected(NamedTuple):
    """The priors on a `Mixture` that depend on the two domains.

    Attributes:
        means: (classes, classes - 1), those of the source.
        gain: The likeliest gain.
        shift_sd: How large a shift may be.
    """

    means: jax.Array
    gain: jax.Array
    shift_sd: jax.Array


def remoteness(rows: jax.Array, labels: jax.Array, mean: jax.Array, count: jax.Array) -> jax.Array:
    """Returns 1 for a target from another corpus, and nearly 0 for one that is like the source.

    It looks only where the classes do not differ, so the target's shares play no part.

    Args:
        rows: (rows, features) of the source, centred.
        labels: (rows, classes), their one-hot classes times their weights.
        mean: (features,), that of the target on the same scale.
        count: The target's number of rows, whose mean is a little off even by chance.
    """
    weights = labels.sum(axis=1) / labels.sum()
    axes = principal_axes(labels.T @ rows, labels.shape[1] - 1)[0]

    def elsewhere(points: jax.Array) -> jax.Array:
        return ((points - points @ axes @ axes.T) ** 2).sum(axis=-1)

    variance = weights @ elsewhere(rows)
    distance = elsewhere(mean) / variance - 1 / count
    # With hardly more features than classes there is nowhere else to look.
    measurable = variance > 0.25 * weights @ (rows**2).sum(axis=1)
    return jnp.where(measurable, jnp.clip(distance, _NEAR, _FAR) / _FAR, 1)


def prior_guesses(usual: np.ndarray) -> Guesses:
    """Returns even shares, each class rare, and each dominant. ``usual`` flags the likelier."""
    count = len(usual)
    shares, log_priors = [np.full((1, count), 1 / count)], [[_EVEN_LOG_PRIOR]]
    for share, log_prior in _RARE + _DOMINANT:
        shares.append(np.where(np.eye(count), share, (1 - share) / (count - 1)))
        log_priors.append(log_prior + _USUAL_LOG_PRIOR * usual * (share > 0.5))
    return Guesses(jnp.asarray(np.concatenate(shares)), jnp.asarray(np.concatenate(log_priors)))


def with_stated(shares: jax.Array, stated: jax.Array) -> jax.Array:
    """Holds classes to their stated shares, and fits those whose share is NaN into the rest.

    >>> with_stated(jnp.array([0.5, 0.375, 0.125]), jnp.array([0.0, jnp.nan, jnp.nan])).tolist()
    [0.0, 0.75, 0.25]
    """
    free = jnp.where(jnp.isnan(stated), shares, 0)
    free *= jnp.maximum(1 - jnp.nansum(stated), 0) * reciprocal(free.sum(axis=-1, keepdims=True))
    shares = free + jnp.nan_to_num(stated)
    return shares / shares.sum(axis=-1, keepdims=True)


def weigh_guesses(
    guesses: Guesses,
    scores: jax.Array,
    mask: jax.Array,
    *,
    held_out: jax.Array,
    labels: jax.Array,
    remote: jax.Array,
) -> Guesses:
    """Returns the guesses, moved towards what the target shows and weighed by how well they fit.

    Args:
        guesses: From `prior_guesses`.
        scores: (target rows, classes) from a classifier of the source.
        mask: (target rows,).
        held_out: (source rows, classes), its scores for source rows that it was not fitted on.
        labels: (source rows, classes), their one-hot classes times their weights.
        remote: From `remoteness`.
    """
    whitening, means = _class_geometry(held_out, labels)
    expected = Expected(means, 1 - remote * (1 - _FAR_GAIN), _FAR_SHIFT_SD * jnp.sqrt(remote))
    trust = _MOST_EVIDENCE / (mask.sum() + _MOST_EVIDENCE)
    found, evidence = jax.vmap(_explain, (0, None, None, None))(
        guesses.shares, scores @ whitening, trust * mask, expected
    )
    doubt = trust * remote
    return Guesses(doubt * guesses.shares + (1 - doubt) * found, guesses.log_weights + evidence)


def balance(logits: jax.Array, shares: jax.Array, mask: jax.Array) -> jax.Array:
    """Returns (rows, classes) probabilities, after offsets that make their mean the shares."""

    def step(_: int, offsets: jax.Array) -> jax.Array:
        mean = jax.nn.softmax(logits + offsets).mean(axis=0, where=mask[:, None])
        return offsets + jnp.log(shares) - jnp.log(jnp.maximum(mean, 1e-30))

    return jax.nn.softmax(logits + jax.lax.fori_loop(0, _BALANCING_STEPS, step, jnp.log(shares)))


def _class_geometry(scores: jax.Array, labels: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Returns the map that makes classes round, and their (classes, classes - 1) means under it."""
    basis = scipy.linalg.helmert(labels.shape[1]).T  # scores sum to zero
    scores = scores @ basis
    means = labels.T @ scores * reciprocal(labels.sum(axis=0))[:, None]
    within = _scatter(scores, means, labels) / labels.sum()
    # A few clean rows would otherwise make classes into points.
    floor = 0.01 * (means**2).mean() + 1e-12
    values, vectors = jnp.linalg.eigh(within)
    whitening = vectors / jnp.sqrt(jnp.maximum(values, floor))
    return basis @ whitening, means @ whitening


def _scatter(scores: jax.Array, means: jax.Array, members: jax.Array) -> jax.Array:
    offsets = scores[:, None] - means
    return jnp.einsum("rc,rci,rcj->ij", members, offsets, offsets)


def _explain(
    shares: jax.Array, scores: jax.Array, weights: jax.Array, expected: Expected
) -> tuple[jax.Array, jax.Array]:
    """Fits a `Mixture` with these shares by EM. Returns the shares in it, and its log posterior."""

    def joint(mixture: Mixture) -> jax.Array:
        offsets = scores[:, None] - mixture.gain * expected.means - mixture.shift
        origin = jnp.zeros_like(mixture.shift)
        return jnp.log(shares) + multivariate_normal.logpdf(offsets, origin, mixture.covariance)

    def step(_: int, mixture: Mixture) -> Mixture:
        members = weights[:, None] * jax.nn.softmax(joint(mixture))
        return _best_mixture(scores, members, expected, mixture.covariance)

    shift = weights @ scores / weights.sum() - expected.gain * shares @ expected.means
    start = Mixture(expected.gain, shift, _VARIANCE * jnp.eye(len(shift)))
    mixture = jax.lax.fori_loop(0, _STEPS, step, start)
    found = weights @ jax.nn.softmax(joint(mixture)) / weights.sum()
    likelihood = weights @ jax.nn.logsumexp(joint(mixture), axis=1)
    return found, likelihood + _log_prior(mixture, expected)


def _best_mixture(
    scores: jax.Array, members: jax.Array, expected: Expected, covariance: jax.Array
) -> Mixture:
    """The M step: the gain and the shift together by least squares, and then the covariance."""
    size, eye = len(covariance), jnp.eye(len(covariance))
    design = jax.vmap(lambda mean: jnp.column_stack([mean, eye]))(expected.means)
    weighted = jnp.linalg.inv(covariance) @ design
    prior = jnp.array([_GAIN_SD] + [expected.shift_sd] * size) ** -2
    normal = jnp.einsum("c,cip,ciq->pq", members.sum(axis=0), design, weighted) + jnp.diag(prior)
    wanted = jnp.einsum("ci,cip->p", members.T @ scores, weighted)
    solution = jnp.linalg.solve(normal, wanted.at[0].add(expected.gain * prior[0]))

    scatter, rows = _scatter(scores, design @ solution, members), members.sum()
    variance = (scatter.trace() / size + _VARIANCE_ROWS * _VARIANCE) / (rows + _VARIANCE_ROWS)
    covariance = (scatter + _ROUNDNESS_ROWS * variance * eye) / (rows + _ROUNDNESS_ROWS)
    return Mixture(solution[0], solution[1:], covariance)


def _log_prior(mixture: Mixture, expected: Expected) -> jax.Array:
    variances = jnp.linalg.eigvalsh(mixture.covariance)

    def misfit(ratio: jax.Array) -> jax.Array:
        return (jnp.log(ratio) + 1 / ratio - 1).sum()

    return -0.5 * (
        ((mixture.gain - expected.gain) / _GAIN_SD) ** 2
        + ((mixture.shift / expected.shift_sd) ** 2).sum()
        + _ROUNDNESS_ROWS * misfit(variances / variances.mean())
        + _VARIANCE_ROWS * len(variances) * misfit(variances.mean() / _VARIANCE)
    )
