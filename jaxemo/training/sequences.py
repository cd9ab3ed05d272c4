"""Sequences of any lengths: laid end to end, and read in buckets of similar length."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct

# Each bucket is compiled apart, so one is added only if padding would otherwise double the work.
_MOST_PADDED = 2.0


class Frames(NamedTuple):
    """All sequences, end to end.

    Attributes:
        inputs: (frames, features).
        targets: (frames, outputs), NaN where a frame is heard but not rated.
    """

    inputs: jax.Array
    targets: jax.Array


class Bucket(struct.PyTreeNode):
    """Where some sequences lie in the frames.

    Attributes:
        starts: (sequences,), each one's first frame.
        lengths: (sequences,), or 0 for a place that holds no sequence.
        width: The length to which they are padded when read.
    """

    starts: jax.Array
    lengths: jax.Array
    width: int = struct.field(pytree_node=False)

    def read(self, frames: Frames) -> Frames:
        """Returns (sequences, width, ...) frames, padded with zero inputs that are not rated."""
        steps = jnp.arange(self.width)
        rows, real = self.starts[:, None] + steps, (steps < self.lengths[:, None])[..., None]
        inputs, targets = (jnp.take(each, rows, axis=0, mode="clip") for each in frames)
        return Frames(jnp.where(real, inputs, 0), jnp.where(real, targets, jnp.nan))

    def batches(self, size: int) -> "Bucket":
        """Returns the sequences as (batches, size or fewer), with empty places at the end."""
        size = min(size, len(self.starts))
        spare = -len(self.starts) % size
        return jax.tree.map(lambda each: jnp.pad(each, (0, spare)).reshape(-1, size), self)

    def noise(self, key: jax.Array, size: int) -> jax.Array:
        """Returns (sequences, size) normal draws, on which order and padding have no effect."""
        draw = jax.vmap(lambda start: jax.random.normal(jax.random.fold_in(key, start), (size,)))
        return draw(self.starts)

    def shuffled(self, key: jax.Array) -> "Bucket":
        """Returns the sequences in a random order, on which padding has no effect."""
        draws = jax.vmap(lambda start: jax.random.uniform(jax.random.fold_in(key, start)))
        order = jnp.argsort(jnp.where(self.lengths > 0, draws(self.starts), jnp.inf))
        return jax.tree.map(lambda each: each[order], self)


def buckets(lengths: np.ndarray, chosen: np.ndarray) -> tuple[Bucket, ...]:
    """Sorts the sequences that each fold has chosen into buckets, with a leading axis of folds.

    Args:
        lengths: (sequences,), in the order in which they lie in the frames.
        chosen: (folds, sequences) bool.

    >>> lengths = np.array([45] * 100 + [600] * 2)
    >>> [(each.width, each.starts.shape) for each in buckets(lengths, np.ones((1, 102), bool))]
    [(45, (1, 100)), (600, (1, 2))]
    """
    starts, widths = np.cumsum(lengths) - lengths, _widths(lengths[chosen.any(axis=0)])
    result = []
    for number, width in enumerate(widths):
        members = chosen & (np.searchsorted(widths, lengths) == number)
        places = np.argsort(~members, axis=1, kind="stable")[:, : members.sum(axis=1).max()]
        real = np.take_along_axis(members, places, axis=1)
        result.append(Bucket(starts[places] * real, lengths[places] * real, width))
    return tuple(result)


def _widths(lengths: np.ndarray) -> list[int]:
    """Splits the lengths where that saves the most padding, until each part has little."""
    lengths = np.sort(lengths)
    if lengths[-1] * len(lengths) <= _MOST_PADDED * lengths.sum():
        return [int(lengths[-1])]
    saved = (lengths[-1] - lengths) * np.arange(1, len(lengths) + 1)
    cut = saved.argmax() + 1
    return _widths(lengths[:cut]) + _widths(lengths[cut:])
