"""Windows of an encoder's states, packed into rows of one length so that little is padding."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct

from jaxemo.training.sequences import Bucket

# A row's steps are a multiple of this, and at least twice it, so that clips of seconds can share.
_GRAIN = 128
_MOST_SLOTS = 16
_ROWS_AT_ONCE = 8


class Pack(Bucket):
    """Rows of windows, with so many slots in each. A row's windows stay together in all batches.

    As a `Bucket`, a slot is a sequence of one frame: that of the segment which its window is from.

    Attributes:
        firsts: (rows * slots,), each window's first state.
        steps: (rows * slots,), its number of states, or 0 for an empty slot.
        spare: (rows * slots,), how many more it has, if those are only its middle.
        slots: The most windows in a row.
        size: The steps in a row.
        fill: The mean number of windows in a row.
    """

    firsts: jax.Array
    steps: jax.Array
    spare: jax.Array
    slots: int = struct.field(pytree_node=False)
    size: int = struct.field(pytree_node=False)
    fill: float = struct.field(pytree_node=False)

    def states(self, states: jax.Array) -> tuple[jax.Array, jax.Array]:
        """Returns (rows, size, width) of (all steps, width), and each step's slot, or -1."""
        firsts, steps = (each.reshape(-1, self.slots) for each in (self.firsts, self.steps))
        ends, places = steps.cumsum(axis=1), jnp.arange(self.size)
        slots = (places[:, None] >= ends[:, None]).sum(axis=-1)
        taken = jnp.take_along_axis(firsts + steps - ends, slots, axis=1, mode="clip") + places
        real = slots < self.slots
        return jnp.take(states, taken * real, axis=0, mode="clip"), jnp.where(real, slots, -1)

    def moved(self, key: jax.Array) -> "Pack":
        """Returns spans of the same lengths, from random places in their windows."""
        skipped = jax.random.randint(key, self.spare.shape, 0, self.spare + 1)
        return self.replace(firsts=self.firsts - self.spare // 2 + skipped)

    def batches(self, size: int) -> Bucket:
        """Returns batches of as many whole rows as hold about so many windows."""
        return super().batches(self.slots * max(1, round(size / self.fill)))

    def chunks(self) -> Bucket:
        """Returns batches to predict in, with few empty rows, since those cost as much as any."""
        rows = len(self.starts) // self.slots
        return super().batches(self.slots * math.ceil(rows / math.ceil(rows / _ROWS_AT_ONCE)))

    def shuffled(self, key: jax.Array) -> Bucket:
        """Returns the rows in a random order, with the empty ones last."""
        leading = Bucket(self.firsts[:: self.slots], self.steps[:: self.slots], 1)
        return self._rows(leading.order(key))

    def like(self, key: jax.Array, pool: tuple[Any, ...]) -> Bucket:
        """Returns as many rows of another pack, drawn at random."""
        (other,), shape = pool, self.starts[..., :: self.slots].shape
        real = other.lengths[:: self.slots]
        return other._rows(jax.random.choice(key, len(real), shape, p=real))

    def _rows(self, rows: jax.Array) -> "Pack":
        def take(values: jax.Array) -> jax.Array:
            return jnp.asarray(values).reshape(-1, self.slots)[rows].reshape(*rows.shape[:-1], -1)

        return jax.tree.map(take, self)


def packs(
    steps: np.ndarray, segments: np.ndarray, *choices: np.ndarray, crop: int = 0
) -> list[Pack]:
    """Packs the windows of each choice, into rows that are alike in all.

    Args:
        steps: (windows,), in the order in which their states lie.
        segments: (windows,), the one that each is from.
        *choices: Each (..., segments) bool. Its pack has the same leading axes.
        crop: The most steps that are taken of a window, or 0 for all.

    >>> steps = np.array([200, 100, 50, 150])
    >>> packs(steps, np.arange(4), np.ones(4, bool))[0].steps.tolist()
    [200, 50, 150, 100]
    """
    spare = np.maximum(steps - crop, 0) * bool(crop)
    starts, steps = np.cumsum(steps) - steps + spare // 2, steps - spare
    size = int(steps.max())
    if np.median(steps) < size:  # or else a row for each wastes least attention
        size = _GRAIN * max(2, math.ceil(size / _GRAIN))
    layouts = [
        [_first_fit(steps, mask[segments], size) for mask in each.reshape(-1, each.shape[-1])]
        for each in choices
    ]
    slots = max(len(row) for layout in layouts for rows in layout for row in rows)
    # From all windows, so that the size of one split's batches does not depend on another split.
    fill = len(steps) / len(_first_fit(steps, steps > 0, size))
    result = []
    for choice, layout in zip(choices, layouts, strict=True):
        windows = np.full((len(layout), max(map(len, layout)), slots), -1)
        for table, rows in zip(windows, layout, strict=True):
            for places, row in zip(table, rows, strict=False):
                places[: len(row)] = row
        windows = windows.reshape(*choice.shape[:-1], -1)
        columns = segments, np.ones_like(steps), starts, steps, spare
        taken: list[Any] = [np.where(windows >= 0, each[windows], 0) for each in columns]
        owners, real, firsts, counted, left = taken
        result.append(Pack(owners, real, 1, firsts, counted, left, slots, size, fill))
    return result


def _first_fit(steps: np.ndarray, chosen: np.ndarray, size: int) -> list[list[int]]:
    """Puts each chosen window, from the longest down, into the first row with room for it."""
    windows = np.flatnonzero(chosen)
    rows: list[list[int]] = [[] for _ in windows]
    room = np.full(len(windows), size)
    for window in windows[np.argsort(-steps[windows], kind="stable")]:
        rows[at := (room >= steps[window]).argmax()].append(window)
        room[at] = room[at] - steps[window] if len(rows[at]) < _MOST_SLOTS else 0
    return list(filter(None, rows))
