"""Where a source's classes lie in the scores of its classifier."""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import scipy  # loads its parts on first use

from jaxemo.transfer.linalg import reciprocal


class ClassMoments(NamedTuple):
    """Normal classes with one covariance, in a classifier's scores.

    Attributes:
        means: (classes, scores).
        within: (scores, scores), the covariance within a class.
    """

    means: jax.Array
    within: jax.Array

    def updated(self, scores: jax.Array, labels: jax.Array, prior_rows: jax.Array) -> Self:
        """Returns the posterior moments, given held-out scores.

        Args:
            scores: (rows, scores), each from a classifier that was not fitted on that row.
            labels: (rows, classes), one-hot, with each row multiplied by its weight.
            prior_rows: (classes,), how many rows of each class these moments are worth.
        """
        counts = labels.sum(axis=0) + prior_rows
        sums = labels.T @ scores + prior_rows[:, None] * self.means
        means = sums * reciprocal(counts)[:, None]
        errors = scores - (labels > 0) @ means
        scatter = errors.T * labels.sum(axis=1) @ errors
        within = (scatter + prior_rows.sum() * self.within) / counts.sum()
        return type(self)(means, within)


class Geometry(NamedTuple):
    """The same in whitened scores, where a class has a variance of 1 in every direction.

    Attributes:
        whitening: (classes, classes - 1), the map from the scores, which sum to zero.
        means: (classes, classes - 1), the classes' means under it.
    """

    whitening: jax.Array
    means: jax.Array

    @classmethod
    def of(cls, moments: ClassMoments) -> Self:
        """Whitens the moments."""
        basis = scipy.linalg.helmert(len(moments.means)).T
        means = moments.means @ basis
        # A few clean rows would otherwise make classes into points.
        floor = 0.01 * (means**2).mean() + 1e-12
        values, vectors = jnp.linalg.eigh(basis.T @ moments.within @ basis)
        whitening = vectors / jnp.sqrt(jnp.maximum(values, floor))
        return cls(basis @ whitening, means @ whitening)

    def moments(self) -> ClassMoments:
        """Undoes `of`."""
        colouring = jnp.linalg.pinv(self.whitening)
        return ClassMoments(self.means @ colouring, colouring.T @ colouring)
