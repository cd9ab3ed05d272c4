"""Principal component analysis of both domains together."""

import jax
import jax.numpy as jnp
from flax import struct

from jaxemo.transfer.base import Domain, Method
from jaxemo.transfer.checks import check_counts, check_weights
from jaxemo.transfer.linalg import centre, principal_axes
from jaxemo.transfer.projection import Projection, pool


class PCA(Method):
    """Projects on the directions in which the pooled rows vary most, without whitening.

    Attributes:
        dimension: The number of components.
        share: The share of them to keep; the rest are zeros. Unlike the dimension, it is traced.
    """

    deterministic = True

    dimension: int = struct.field(pytree_node=False, default=100)
    share: float = 1.0

    @jax.jit
    def fit(self, key: jax.Array, source: Domain, labels: jax.Array, target: Domain) -> Projection:
        """Finds the components. The key and the labels are not used."""
        rows, mean = centre(*pool(source, target))
        axes, variances = principal_axes(rows, self.dimension)
        kept = jnp.maximum(jnp.round(self.share * (variances > 0).sum()), 1)
        return Projection(jnp.where(jnp.arange(len(variances)) < kept, axes, 0), mean)

    def check(self, source_rows: int, target_rows: int, features: int) -> None:
        """Refuses settings that are out of range."""
        check_counts(self, "dimension")
        check_weights(self, "share", positive=True, most=1)
