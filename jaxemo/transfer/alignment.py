"""The contract of a deep method: a loss that is added to a net's while the net trains."""

from typing import Any, NoReturn

import jax

from jaxemo.errors import JaxemoError
from jaxemo.training.adaptation import Activations
from jaxemo.training.settings import count, number
from jaxemo.transfer.base import Domain, Method
from jaxemo.transfer.none import Identity


class Alignment(Method):
    """A method that leaves the features alone, and makes a net's last hidden layer hide the domain.

    Attributes:
        weight: The weight of the alignment loss beside the task's loss, after the warm-up.
        warmup: The epochs over which the weight rises. Early stopping never picks one of them.
    """

    weight: float = number(1.0)
    warmup: int = count(20, traced=True)

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Refuses two plain matrices, as there is no net to train."""
        raise JaxemoError(
            f"{type(self).__name__} trains a net, so it learns nothing from two matrices alone: "
            "give it to a study with model=mlp, finetune or a Flax module"
        )

    def loss(self, source: Activations, target: Activations, strength: jax.Array) -> jax.Array:
        """Returns the scalar to add, for one batch. It may make Flax layers, which are trained too.

        Args:
            source: The labelled rows. Those of shots are masked out.
            target: As many unlabelled rows.
            strength: What to multiply the weight by. It rises from 0 to 1.
        """
        raise NotImplementedError

    def fit(self, key: jax.Array, source: Domain, labels: jax.Array, target: Domain) -> Identity:
        """Returns the identity: all is learnt with the net."""
        return Identity()
