"""Domain-adversarial training (Ganin et al., JMLR 2016)."""

import jax
import jax.numpy as jnp

from jaxemo.models.mlp import MLP
from jaxemo.training.adaptation import Activations
from jaxemo.training.settings import count
from jaxemo.transfer.alignment import Alignment


def reverse_gradient(values: jax.Array, scale: jax.typing.ArrayLike) -> jax.Array:
    """Returns the values, with their gradient multiplied by ``-scale``.

    >>> [float(each) for each in jax.value_and_grad(lambda x: reverse_gradient(x, 0.5) ** 2)(3.0)]
    [9.0, -3.0]
    """
    fixed = jax.lax.stop_gradient(values)
    return fixed - scale * (values - fixed)


class DANN(Alignment):
    """A discriminator learns to tell the domains apart, and the net to defeat it.

    Several sources count as one domain. As in the paper, the weight scales only the gradient that
    reaches the net, so the discriminator learns at full speed from the start.

    Attributes:
        units: The width of the discriminator's one hidden layer.
    """

    units: int = count(64)

    def loss(self, source: Activations, target: Activations, strength: jax.Array) -> jax.Array:
        """Returns the discriminator's cross-entropy, in which both domains count alike."""
        hidden = reverse_gradient(jnp.stack([source.hidden, target.hidden]), strength * self.weight)
        of_source, of_target = MLP((self.units,), outputs=1)(hidden)[..., 0]
        errors = source.mean(jax.nn.softplus(of_source)), target.mean(jax.nn.softplus(-of_target))
        return (errors[0] + errors[1]) / 2
