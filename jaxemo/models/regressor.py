"""The net that turns a sequence of features into arousal and valence."""

import functools
from typing import Any

import chex
import flax.linen as nn
import jax
import jax.numpy as jnp

from jaxemo.models.cells import LSTM, Cell, State, small_uniform

_Dense = functools.partial(nn.Dense, kernel_init=small_uniform, bias_init=small_uniform)


@jax.tree_util.register_static
class Regressor(nn.Module):
    """Recurrent layers under a linear output. No output depends on a later input.

    Attributes:
        cell: The step of each layer. Every layer has weights of its own.
        layers: The number of recurrent layers.
        outputs: The number of values for each time step.

    >>> net, inputs = Regressor(LSTM(units=12), layers=2), jnp.ones((30, 8))
    >>> net.apply(net.init(jax.random.key(0), inputs), inputs).shape
    (30, 2)
    """

    cell: Cell = LSTM()
    layers: int = 2
    outputs: int = 2

    @nn.compact
    def __call__(self, inputs: jax.Array) -> jax.Array:
        """Maps (time, features) to (time, outputs)."""
        chex.assert_rank(inputs, 2)
        cell = self.cell.clone(parent=None, name=None)
        for layer in range(self.layers):
            drives = _Dense(cell.drives * cell.units, name=f"input_{layer}")(inputs)
            start = (jnp.zeros(cell.units, drives.dtype),) * cell.states
            weights = self.param(f"cell_{layer}", cell.init, start, drives[0])
            inputs = jax.lax.scan(functools.partial(_step, cell, weights), start, drives)[1]
        return _Dense(self.outputs, name="output")(inputs)


def _step(cell: Cell, weights: Any, state: State, drive: jax.Array) -> tuple[Any, jax.Array]:
    after: Any = cell.apply(weights, state, drive)
    return after, after[0]
