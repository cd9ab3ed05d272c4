"""A net under a multi-kernel maximum mean discrepancy (Long, Cao, Wang and Jordan, ICML 2015)."""

import math

import jax
import jax.numpy as jnp

from jaxemo.training.adaptation import Activations
from jaxemo.training.settings import count
from jaxemo.transfer.alignment import Alignment

_MOST_ROWS = 256  # of each domain, since a batch of long sequences has too many pairs


def discrepancy(source: Activations, target: Activations, kernels: int) -> jax.Array:
    """Returns the unbiased squared MMD of the hidden rows, under the mean of Gaussian kernels.

    Each is ``exp(-squared distance / width)``. The widths are an octave apart, and centred on the
    mean squared distance between all rows, so a net gains nothing by shrinking them.
    """
    rows, real = jnp.vstack([source.hidden, target.hidden]), jnp.hstack([source.mask, target.mask])
    rows = jnp.where(real[:, None], rows, 0)
    squares = (rows**2).sum(axis=1)
    distances = squares[:, None] + squares - 2 * jnp.matmul(rows, rows.T, precision="highest")
    pairs = real[:, None] & real & ~jnp.eye(len(rows), dtype=bool)

    def mean(values: jax.Array, block: tuple[slice, ...] = ()) -> jax.Array:
        return (values * pairs)[block].sum() / jnp.maximum(pairs[block].sum(), 1)

    relative = jnp.maximum(distances, 0) / jnp.maximum(mean(distances), 1e-12)
    widths = [2 ** (each - (kernels - 1) / 2) for each in range(kernels)]
    kernel = jnp.asarray(sum(jnp.exp(-relative / each) for each in widths)) / kernels
    one, other = slice(len(source.mask)), slice(len(source.mask), None)
    gap = mean(kernel, (one, one)) + mean(kernel, (other, other)) - 2 * mean(kernel, (one, other))
    return jnp.where((source.mask.sum() > 1) & (target.mask.sum() > 1), gap, 0)


class MMD(Alignment):
    """Pulls the two domains' hidden rows together. Several sources count as one domain.

    Unlike the paper, it aligns one layer, weighs the kernels equally, and uses every pair in a
    batch in place of the linear-time estimate.

    Attributes:
        kernels: The number of Gaussian kernels.
    """

    kernels: int = count(5)

    def loss(self, source: Activations, target: Activations, strength: jax.Array) -> jax.Array:
        """Returns the weighted discrepancy."""
        step = math.ceil(len(source.mask) / _MOST_ROWS)
        source, target = jax.tree.map(lambda each: each[::step], (source, target))
        return strength * self.weight * discrepancy(source, target, self.kernels)
