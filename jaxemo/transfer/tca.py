"""Transfer component analysis (Pan, Tsang, Kwok and Yang, IEEE TNN 2011)."""

import jax
from flax import struct

from jaxemo.transfer.base import Domain
from jaxemo.transfer.discrepancy import marginal_contrast
from jaxemo.transfer.projection import Projection
from jaxemo.transfer.subspace import SubspaceMethod


class TCA(SubspaceMethod):
    """Keeps the directions in which the rows vary and the domains' means agree.

    Rows keep their lengths by default: among a few features of one second, length is the signal.
    """

    deterministic = True

    unit_input: bool = struct.field(pytree_node=False, default=False)
    unit_output: bool = struct.field(pytree_node=False, default=False)

    @jax.jit
    def fit(self, key: jax.Array, source: Domain, labels: jax.Array, target: Domain) -> Projection:
        """Solves one eigenproblem. The key and the labels are not used."""
        span = self.span(source, target)
        return self.projection(span, self.solve(span, marginal_contrast(source, target)))
