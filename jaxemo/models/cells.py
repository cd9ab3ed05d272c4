"""Recurrent cells. A cell is its forward step alone: the layer around it does the rest."""

from typing import ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp

State = tuple[jax.Array, ...]

WEIGHT_RANGE = 0.1


def small_uniform(key: jax.Array, shape: tuple[int, ...], dtype: type = float) -> jax.Array:
    """Draws weights from [-0.1, 0.1], as Coutinho et al. (2014) do."""
    return jax.random.uniform(key, shape, dtype, -WEIGHT_RANGE, WEIGHT_RANGE)


class Cell(nn.Module):
    """One time step of one layer.

    Attributes:
        units: The size of the output.
        drives: How many weighted sums of the input each unit is given.
        states: How many values each unit carries to the next step. All start at 0.
    """

    units: int = 12
    drives: ClassVar[int] = 1
    states: ClassVar[int] = 1

    def __call__(self, state: State, drive: jax.Array) -> State:
        """Returns the next state, whose first part is the output.

        Args:
            state: ``states`` arrays of (units,).
            drive: (drives * units,), the weighted input with its bias.
        """
        raise NotImplementedError


class SRN(Cell):
    """Elman's simple recurrent layer, with tanh."""

    @nn.compact
    def __call__(self, state: State, drive: jax.Array) -> State:
        """Takes one step."""
        recurrent = self.param("recurrent", small_uniform, (self.units, self.units))
        return (jnp.tanh(drive + state[0] @ recurrent),)


class LSTM(Cell):
    """Memory blocks with diagonal peepholes: Eq. 1 to 5 of Coutinho et al. (2014).

    Eq. 3 is printed without the input gate, which is restored here.
    """

    drives = 4
    states = 2

    @nn.compact
    def __call__(self, state: State, drive: jax.Array) -> State:
        """Takes one step. The drives are those of the input and forget gates, cell and output."""
        output, memory = state
        recurrent = self.param("recurrent", small_uniform, (self.units, 4 * self.units))
        peepholes = self.param("peepholes", small_uniform, (3, self.units))
        write, keep, content, read = (drive + output @ recurrent).reshape(4, -1)
        write = nn.sigmoid(write + peepholes[0] * memory)  # Eq. 1
        keep = nn.sigmoid(keep + peepholes[1] * memory)  # Eq. 2
        memory = write * jnp.tanh(content) + keep * memory  # Eq. 3
        read = nn.sigmoid(read + peepholes[2] * memory)  # Eq. 4
        return read * jnp.tanh(memory), memory  # Eq. 5
