"""Joint distribution adaptation (Long, Wang, Ding, Sun and Yu, ICCV 2013)."""

from typing import ClassVar

import jax
import jax.numpy as jnp
from flax import struct

from jaxemo.models.nearest import Nearest
from jaxemo.models.svm import SVM
from jaxemo.training.settings import count
from jaxemo.transfer.base import Domain
from jaxemo.transfer.discrepancy import joint_contrasts, memberships
from jaxemo.transfer.inputs import check_rows
from jaxemo.transfer.projection import Projection
from jaxemo.transfer.subspace import SubspaceMethod


class JDA(SubspaceMethod):
    """TCA that also matches the mean of each class, with pseudo-labels for the target.

    Attributes:
        iterations: How many times the projection is found. The first has no pseudo-labels.
        labeller: The classifier that gives the pseudo-labels.
    """

    deterministic: ClassVar[bool] = True
    needs_classes: ClassVar[bool] = True

    iterations: int = count(10)
    labeller: Nearest | SVM = struct.field(default_factory=Nearest)

    @jax.jit
    def fit(self, key: jax.Array, source: Domain, labels: jax.Array, target: Domain) -> Projection:
        """Finds the projection and the pseudo-labels in turn. The key is not used."""
        span, labels = self.span(source, target), memberships(labels, source.mask)

        def iterate(guesses: jax.Array, iteration: jax.Array) -> tuple[jax.Array, jax.Array]:
            directions = self.solve(span, self.contrasts(labels, guesses, iteration))
            return self.guess(self.embed(span, directions), labels, target.mask), directions

        guesses = memberships(jnp.zeros((len(target.mask), labels.shape[1])), target.mask)
        _, directions = jax.lax.scan(iterate, guesses, jnp.arange(self.iterations))
        return self.projection(span, directions[-1])

    def balance(self) -> float:
        """Returns the weight of the classes' means against that of the domains'."""
        return 0.5

    def contrasts(self, labels: jax.Array, guesses: jax.Array, iteration: jax.Array) -> jax.Array:
        """Returns the E of an iteration's M. Iteration 0 gives the pseudo-labels no weight."""
        return joint_contrasts(labels, guesses, jnp.where(iteration > 0, self.balance(), 0))

    def guess(self, embedded: jax.Array, labels: jax.Array, target_mask: jax.Array) -> jax.Array:
        """Returns the target's pseudo-labels, from the pooled (rows, dimension)."""
        in_source, in_target = jnp.split(embedded, [len(labels)])
        classifier = self.labeller.fit(in_source, labels, labels.any(axis=1))
        return memberships(classifier.scores(in_target), target_mask)

    def check(self, source_rows: int, target_rows: int, features: int) -> None:
        """Refuses settings that are out of range, and more rows than the search can take."""
        super().check(source_rows, target_rows, features)
        check_rows(type(self).__name__, source_rows + target_rows)
