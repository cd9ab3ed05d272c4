"""What most methods start from, the rows of both domains together, and what they end with."""

import chex
import jax
import jax.numpy as jnp
from flax import struct

from jaxemo.transfer.base import Domain, Fit, Side
from jaxemo.transfer.linalg import precise, unit_rows


def pool(source: Domain, target: Domain) -> tuple[jax.Array, jax.Array]:
    """Returns the source's rows above the target's, with zeros for masked rows, and their mask."""
    for domain in (source, target):
        chex.assert_shape(domain.features, (len(domain.mask), source.features.shape[-1]))
    mask = jnp.concatenate([source.mask, target.mask])
    return jnp.where(mask[:, None], jnp.concatenate([source.features, target.features]), 0), mask


class Projection(Fit):
    """One linear map for both domains.

    Attributes:
        matrix: (features, dimension).
        mean: (features,), taken off before the product, or None.
        unit_input: Whether rows are first scaled to length 1.
        unit_output: Whether the results are.
    """

    matrix: jax.Array
    mean: jax.Array | None = None
    unit_input: bool = struct.field(pytree_node=False, default=False)
    unit_output: bool = struct.field(pytree_node=False, default=False)

    @precise
    def transform(self, rows: jax.Array, side: Side = "target") -> jax.Array:
        """Maps (rows, features) to (rows, dimension), in the same way for either side."""
        rows = unit_rows(rows) if self.unit_input else rows
        projected = (rows if self.mean is None else rows - self.mean) @ self.matrix
        return unit_rows(projected) if self.unit_output else projected
