"""Discriminative transfer feature and label consistency (Li, Liu, Su et al., IEEE TNNLS 2020).

The authors weigh each row by a cross-validated SVM's opinion of its domain. Here the weights are
those which that SVM gives at a small cost: the same for all rows of a class.
"""

from typing import ClassVar

import jax
import jax.numpy as jnp
from flax import struct
from jax.scipy.linalg import cho_factor, cho_solve, cholesky

from jaxemo.errors import JaxemoError
from jaxemo.models.nearest import map_distances
from jaxemo.training.settings import number
from jaxemo.transfer.base import Domain
from jaxemo.transfer.discrepancy import averaging, memberships, normalised
from jaxemo.transfer.graph import (
    Graph,
    degrees,
    laplacian_form,
    laplacian_norm,
    link_both_ways,
    nearest_rows,
)
from jaxemo.transfer.jda import JDA
from jaxemo.transfer.linalg import (
    best_directions,
    centre,
    precise,
    principal_axes,
    reciprocal,
    rounding,
    unit_rows,
)
from jaxemo.transfer.projection import Projection, pool
from jaxemo.transfer.subspace import RowSpan

# The authors' settings of the stage that cleans the pseudo-labels.
_NEIGHBOURS = 5
_RIDGE = 0.01
_SMOOTHINGS = tuple(10.0**power for power in range(-5, 6))


class ClassifyingProjection(Projection):
    """A fitted `DTLC`.

    Attributes:
        origin: (dimension,), the mean of the projected rows.
        planes: (dimension, classes), the classifier that cleaned the last pseudo-labels.
    """

    origin: jax.Array = struct.field(kw_only=True)
    planes: jax.Array = struct.field(kw_only=True)

    @precise
    def scores(self, rows: jax.Array) -> jax.Array:
        """Returns (rows, classes) for the target's rows."""
        return (self.transform(rows, "target") - self.origin) @ self.planes


class DTLC(JDA):
    """JDA that also draws each row to its farthest classmate and away from its nearest stranger.

    Attributes:
        alpha: The weight of those hardest pairs. The paper's beta is ``lam``.
    """

    deterministic: ClassVar[bool] = True
    has_classifier: ClassVar[bool] = True

    alpha: float = number(1.0)

    @jax.jit
    @precise
    def fit(
        self, key: jax.Array, source: Domain, labels: jax.Array, target: Domain
    ) -> ClassifyingProjection:
        """Finds the projection, the pseudo-labels and their classifier in turn."""
        span, labels = self.span(source, target), memberships(labels, source.mask)
        in_source, in_target = jnp.split(unit_rows(pool(source, target)[0]), [len(labels)])
        of_source = hardest_pairs(in_source, labels)

        def iterate(guesses: jax.Array, iteration: jax.Array) -> tuple[jax.Array, tuple]:
            ends, signs = hardest_pairs(in_target, guesses)
            pairs = Graph(
                jnp.vstack([of_source.neighbours, len(labels) + ends]),
                jnp.vstack([of_source.weights, signs]) * (iteration > 0),
            )
            directions = self._solve(span, self.contrasts(labels, guesses, iteration), pairs)
            embedded, _ = centre(self.embed(span, directions), span.mask)
            planes = consistent_planes(embedded, labels, self.guess(embedded, labels, target.mask))
            guesses = memberships(embedded[len(labels) :] @ planes, target.mask)
            return guesses, (directions, planes)

        guesses = memberships(jnp.zeros((len(target.mask), labels.shape[1])), target.mask)
        _, (directions, planes) = jax.lax.scan(iterate, guesses, jnp.arange(self.iterations))
        matrix = self.projection(span, directions[-1]).matrix
        _, origin = centre(self.embed(span, directions[-1]), span.mask)
        return ClassifyingProjection(
            matrix, None, self.unit_input, self.unit_output, origin=origin, planes=planes[-1]
        )

    def _solve(self, span: RowSpan, contrasts: jax.Array, pairs: Graph) -> jax.Array:
        """Returns the directions whose cost, which may be negative here, is nearest to zero."""
        weights = self.alpha * reciprocal(laplacian_norm(pairs)) * pairs.weights
        gaps = normalised(contrasts) @ span.rows
        cost = gaps.T @ gaps + laplacian_form(Graph(pairs.neighbours, weights), span.rows)
        # Adding scatter moves every eigenvalue alike. This much makes the cost positive definite,
        # since no eigenvalue of a Laplacian is more than twice its largest degree.
        shift = 2 * degrees(Graph(pairs.neighbours, jnp.maximum(-weights, 0))).max()
        cost += shift * span.scatter.T @ span.scatter
        cost += jnp.diag(self.lam + rounding(cost) * cost.diagonal())
        directions, ratios = best_directions(span.scatter, cholesky(cost), None)
        return self.kept(
            span, directions[:, jnp.abs(1 / ratios - shift).argsort()[: self.dimension]]
        )

    def check(self, source_rows: int, target_rows: int, features: int) -> None:
        """Also refuses to leave rows unscaled, since the classifier needs rows of length 1."""
        super().check(source_rows, target_rows, features)
        if not (self.unit_input and self.unit_output):
            raise JaxemoError("DTLC's classifier needs method.unit_input and method.unit_output")


def hardest_pairs(rows: jax.Array, members: jax.Array) -> Graph:
    """Links each row by 1 to the farthest of its class, and by -1 to the nearest of another."""
    classes, mask, numbers = members.argmax(axis=1), members.any(axis=1), jnp.arange(len(rows))

    def hardest(distances: jax.Array, own: jax.Array) -> Graph:
        others, alike = mask & mask[own] & (numbers != own), classes == classes[own]
        hardness = jnp.where(
            jnp.stack([alike, ~alike]) & others, signs[:, None] * distances, -jnp.inf
        )
        top, ends = jax.lax.top_k(hardness, 1)
        return Graph(ends[:, 0], signs * jnp.isfinite(top[:, 0]))

    signs = jnp.array([1, -1], rows.dtype)
    return map_distances(hardest, rows, rows, numbers)


@precise
def consistent_planes(embedded: jax.Array, labels: jax.Array, guesses: jax.Array) -> jax.Array:
    """Fits the pseudo-labels by least squares, as smoothly as best predicts the source's classes.

    Args:
        embedded: (rows, dimension), the centred source above the target.
        labels: The memberships of the source's classes.
        guesses: Those of the target's pseudo-labels.

    Returns:
        (dimension, classes), with zeros for a class that no target row has.
    """
    in_source, in_target = jnp.split(embedded, [len(labels)])
    mask = guesses.any(axis=1)
    neighbours, distances = nearest_rows(in_target, mask, _NEIGHBOURS)
    graph = link_both_ways(Graph(neighbours, jnp.isfinite(distances).astype(embedded.dtype)))
    # The authors' ridge is on the coefficients of a linear kernel, as in `SubspaceMethod.span`.
    axes, variances = principal_axes(in_target)
    basis = axes * jnp.sqrt(variances)
    rows = in_target @ basis
    weighted = rows.T * averaging(guesses).sum(axis=0) * mask.sum() / 2
    fidelity = weighted @ rows + _RIDGE * jnp.eye(len(variances))
    roughness, wanted = laplacian_form(graph, rows), weighted @ guesses

    def fitted(smoothing: jax.Array) -> jax.Array:
        return basis @ cho_solve(cho_factor(fidelity + smoothing * roughness), wanted)

    def recall(planes: jax.Array) -> jax.Array:
        predicted = memberships(in_source @ planes, labels.any(axis=1))
        # Whole counts come first, so that equal recalls are equal whatever the order of the rows.
        found = ((labels * predicted).sum(axis=0) * reciprocal(labels.sum(axis=0))).sum()
        return jnp.where(jnp.isfinite(planes).all(), found, -1)

    candidates = jax.lax.map(fitted, jnp.array(_SMOOTHINGS))
    return candidates[jax.vmap(recall)(candidates).argmax()]
