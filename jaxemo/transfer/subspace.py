"""The eigenproblem that TCA poses, and that JDA, BDA, TJM and DTLC each add a term to.

The papers solve it over a kernel matrix of (rows, rows). A linear kernel has the rank of the rows,
so the same solutions are found here in the rows' span, and a fit is one (features, dimension) map.

Eigenvectors are scaled to length 1, since the published tables come from that and not from the
constraint that the papers print. There is no RBF kernel.
"""

from typing import Literal, NamedTuple, get_args

import jax
import jax.numpy as jnp
from flax import struct

from jaxemo.errors import JaxemoError
from jaxemo.training.settings import count, number
from jaxemo.transfer.base import Domain, Method
from jaxemo.transfer.discrepancy import normalised
from jaxemo.transfer.linalg import (
    best_directions,
    centre,
    gram_root,
    precise,
    principal_axes,
    reciprocal,
    unit_rows,
)
from jaxemo.transfer.projection import Projection, pool

KernelName = Literal["linear", "primal"]


class RowSpan(NamedTuple):
    """Both domains, in the coordinates in which a solution's length is that of the papers' A.

    Attributes:
        rows: (rows, rank), with zeros for masked rows.
        mask: (rows,).
        basis: (features, rank), from features to these coordinates, up to scale.
        variances: The eigenvalues of the kernel matrix, largest first.
        scatter: (rank, rank), whose Gram matrix is the rows' scatter about their mean.
    """

    rows: jax.Array
    mask: jax.Array
    basis: jax.Array
    variances: jax.Array
    scatter: jax.Array


class SubspaceMethod(Method):
    """The settings and the steps that TCA and its descendants share.

    Attributes:
        dimension: The number of components. At least one direction of the rows is always dropped,
            or the map could be undone and the domains would be no closer.
        share: The share of the components to keep; the rest are zeros. It is traced.
        lam: The weight of the solution's length against the distance between the domains.
        kernel: ``linear`` weighs each direction by its spread, and ``primal`` does not.
        unit_input: Whether each row is first scaled to length 1. If not, one factor gives the rows
            a mean squared length of 1, so that ``lam`` means the same either way.
        unit_output: Whether each result is scaled to length 1.
    """

    dimension: int = count(100)
    share: float = number(1.0, positive=True, most=1)
    lam: float = number(1.0, positive=True)
    kernel: KernelName = struct.field(pytree_node=False, default="linear")
    unit_input: bool = struct.field(pytree_node=False, default=True)
    unit_output: bool = struct.field(pytree_node=False, default=True)

    def scaled(self, source: Domain, target: Domain) -> tuple[jax.Array, jax.Array]:
        """Returns the pooled rows, with a mean squared length of 1, and their mask."""
        rows, mask = pool(source, target)
        rows = unit_rows(rows) if self.unit_input else rows
        return rows * jnp.sqrt(mask.sum() * reciprocal((rows**2).sum())), mask

    @precise
    def span(self, source: Domain, target: Domain) -> RowSpan:
        """Scales the rows and changes their coordinates."""
        rows, mask = self.scaled(source, target)
        basis, variances = principal_axes(rows)
        if self.kernel == "linear":
            basis *= jnp.sqrt(variances)
        rows = rows @ basis
        return RowSpan(rows, mask, basis, variances, gram_root(centre(rows, mask)[0]))

    @precise
    def solve(self, span: RowSpan, contrasts: jax.Array) -> jax.Array:
        """Returns (rank, dimension), the directions with the most scatter for their discrepancy."""
        cost = gram_root(normalised(contrasts) @ span.rows, self.lam)
        return self.kept(span, best_directions(span.scatter, cost, self.dimension)[0])

    def kept(self, span: RowSpan, directions: jax.Array) -> jax.Array:
        """Scales the leading directions to length 1, as the authors do, and zeroes the rest."""
        most = jnp.minimum(self.dimension, (span.variances > 0).sum() - 1)
        wanted = jnp.arange(directions.shape[1]) < jnp.maximum(jnp.round(self.share * most), 1)
        return jnp.where(wanted, unit_rows(directions.T).T, 0)

    @precise
    def embed(self, span: RowSpan, directions: jax.Array) -> jax.Array:
        """Returns the span's rows as (rows, dimension)."""
        embedded = span.rows @ directions
        return unit_rows(embedded) if self.unit_output else embedded

    @precise
    def projection(self, span: RowSpan, directions: jax.Array) -> Projection:
        """Returns the map from features, at the scale that keeps the rows' mean squared length."""
        scale = jnp.sqrt(span.mask.sum() * reciprocal(((span.rows @ directions) ** 2).sum()))
        return Projection(
            span.basis @ (scale * directions), None, self.unit_input, self.unit_output
        )

    def check(self, source_rows: int, target_rows: int, features: int) -> None:
        """Refuses settings that are out of range."""
        super().check(source_rows, target_rows, features)
        if self.kernel not in get_args(KernelName):
            raise JaxemoError(f"method.kernel must be linear or primal, not {self.kernel!r}")
