"""Principal component analysis of both domains together."""

import jax
import jax.numpy as jnp

from jaxemo.training.settings import count, number
from jaxemo.transfer.base import Domain, Method
from jaxemo.transfer.linalg import centre, principal_axes
from jaxemo.transfer.projection import Projection, pool


class PCA(Method):
    """Projects on the directions in which the pooled rows vary most, without whitening.

    Attributes:
        dimension: The number of components.
        share: The share of them to keep; the rest are zeros. Unlike the dimension, it is traced.
    """

    deterministic = True

    dimension: int = count(100)
    share: float = number(1.0, positive=True, most=1)

    @jax.jit
    def fit(self, key: jax.Array, source: Domain, labels: jax.Array, target: Domain) -> Projection:
        """Finds the components. The key and the labels are not used."""
        rows, mean = centre(*pool(source, target))
        axes, variances = principal_axes(rows, self.dimension)
        kept = jnp.maximum(jnp.round(self.share * (variances > 0).sum()), 1)
        return Projection(jnp.where(jnp.arange(len(variances)) < kept, axes, 0), mean)
