"""One trial of a recurrent net, with its early stopping, as a pure function of a key and data."""

import functools
import math
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import struct
from jax.flatten_util import ravel_pytree

from jaxemo.errors import JaxemoError
from jaxemo.models.cells import WEIGHT_RANGE
from jaxemo.training import losses
from jaxemo.training.sequences import Bucket, Frames
from jaxemo.training.stopping import Trained, stop_early

# The error of a longer sequence is scaled down to that of so many frames, or its step diverges.
_MOST_FRAMES = 160
# On standardised targets, always predicting their mean has a loss of 1.
_DIVERGED = 100.0
_HELD_OUT_BATCH = 32
_OPTIMISERS = {"sgd": optax.sgd, "adam": optax.adam}


class Training(struct.PyTreeNode):
    """How a net is trained. The defaults are those of Coutinho et al. (2014).

    Attributes:
        weight_range: All weights start uniform within ± this. None leaves them to the net.
        optimiser: ``sgd`` or ``adam``.
        learning_rate: The size of a step.
        momentum: That of SGD, or Adam's first decay.
        loss: ``squared``, or ``ccc`` for the concordance of a batch's frames.
        batch: The number of sequences in each update.
        epochs: The most passes over the training sequences.
        patience: Training stops after so many epochs without a lower held-out loss.
        shift: In each epoch, each training sequence's inputs are offset by noise of this SD, as by
            another microphone. The net then leans less on fine contrasts. None adds nothing.
    """

    weight_range: float | None = WEIGHT_RANGE
    optimiser: str = struct.field(pytree_node=False, default="sgd")
    learning_rate: float = 1e-3
    momentum: float = 0.9
    loss: str = struct.field(pytree_node=False, default="squared")
    batch: int = struct.field(pytree_node=False, default=1)
    epochs: int = struct.field(pytree_node=False, default=2000)
    patience: int = 20
    shift: float | None = None

    def check(self) -> None:
        """Raises a `JaxemoError`, before tracing, for a setting that cannot work."""
        for name, known in (("optimiser", _OPTIMISERS), ("loss", losses.LOSSES)):
            if (value := getattr(self, name)) not in known:
                raise JaxemoError(f"training.{name}={value} is not {' or '.join(known)}")
        for name in ("batch", "epochs", "patience"):
            if not isinstance(value := getattr(self, name), int) or value < 1:
                raise JaxemoError(f"training.{name}={value} is not a whole number from 1 up")
        for name, limit in (
            ("weight_range", math.inf),
            ("learning_rate", math.inf),
            ("momentum", 1),
            ("shift", math.inf),
        ):
            value = getattr(self, name)
            unset = value is None and name in ("weight_range", "shift")
            if not unset and not (isinstance(value, int | float) and 0 <= value < limit):
                raise JaxemoError(f"training.{name}={value} is not a number in [0, {limit})")


def train(
    key: jax.Array,
    frames: Frames,
    taught: tuple[Bucket, ...],
    held_out: tuple[Bucket, ...],
    *,
    net: nn.Module,
    training: Training,
) -> Trained:
    """Trains a net from random weights, until its loss on the held-out sequences stops falling.

    Args:
        key: Settles the first weights and the order of the sequences in each epoch.
        frames: Inputs and targets, both standardised.
        taught: The sequences to learn from.
        held_out: The sequences that say when to stop.
        net: Maps (time, features) to (time, outputs), with no look at later inputs.
        training: The settings.
    """
    frames, taught, held_out = jax.tree.map(jnp.asarray, (frames, taught, held_out))
    start_key, order_key, shift_key = jax.random.split(key, 3)
    # As one vector, the weights take the optimiser one operation instead of one for each layer.
    start, unravel = ravel_pytree(net.init(start_key, frames.inputs[:1]))
    if (limit := training.weight_range) is not None:  # one draw, which also compiles much faster
        start = jax.random.uniform(start_key, start.shape, start.dtype, -limit, limit)
    optimiser = _OPTIMISERS[training.optimiser](training.learning_rate, training.momentum)
    loss = losses.LOSSES[training.loss]

    def measure(weights: jax.Array, batch: Bucket, key: jax.Array | None = None) -> jax.Array:
        inputs, targets = batch.read(frames)
        if key is not None and training.shift is not None:
            inputs += training.shift * batch.noise(key, inputs.shape[-1])[:, None]
        return losses.sums(targets, _each(functools.partial(net.apply, unravel(weights)), inputs))

    def objective(weights: jax.Array, batch: Bucket, key: jax.Array) -> tuple[jax.Array, jax.Array]:
        sums = measure(weights, batch, key)
        rated = sums[0].max() / jnp.maximum((batch.lengths > 0).sum(), 1)
        return loss(sums) * jnp.minimum(rated, _MOST_FRAMES), sums

    def update(key: jax.Array, carry: Any, batch: Bucket) -> Any:
        weights, state, total = carry
        gradient, sums = jax.grad(objective, has_aux=True)(weights, batch, key)
        change, state = optimiser.update(gradient, state)
        return weights + change, state, total + sums

    def epoch(weights: jax.Array, state: Any, number: jax.Array) -> tuple[Any, Any, jax.Array]:
        key = jax.random.fold_in(order_key, number)
        batches = [each.shuffled(key).batches(training.batch) for each in taught]
        nothing = jnp.zeros((5, frames.targets.shape[1]), weights.dtype)
        step = functools.partial(update, jax.random.fold_in(shift_key, number))
        weights, state, seen = _visit(step, (weights, state, nothing), batches)
        batches = [each.batches(_HELD_OUT_BATCH) for each in held_out]
        unseen = _visit(lambda total, batch: total + measure(weights, batch), nothing, batches)
        return weights, state, jnp.stack([loss(seen), loss(unseen)])

    limits = {"epochs": training.epochs, "patience": training.patience}
    trained = stop_early(epoch, start, optimiser.init(start), **limits, ceiling=_DIVERGED)
    return trained._replace(weights=unravel(trained.weights))


def _each(function: Callable[[jax.Array], Any], batch: jax.Array) -> jax.Array:
    """A vmap that leaves a batch of one as vectors, for which XLA has faster code."""
    return function(batch[0])[None] if len(batch) == 1 else jax.vmap(function)(batch)


def _visit(step: Callable[[Any, Bucket], Any], carry: Any, batches: list[Bucket]) -> Any:
    """Folds a step over all batches that hold a sequence, with the buckets evenly interleaved.

    Whose turn it is depends on shapes alone, so under vmap the switch still runs just one bucket.
    """
    counts = [len(each.starts) for each in batches]
    turns = np.array([(which, at) for which, count in enumerate(counts) for at in range(count)])
    turns = turns[np.argsort((turns[:, 1] + 0.5) / np.repeat(counts, counts), kind="stable")]

    def take(bucket: Bucket, carry: Any, at: jax.Array) -> Any:
        batch = jax.tree.map(lambda each: each[at], bucket)
        return jax.lax.cond(batch.lengths.any(), step, lambda carry, _: carry, carry, batch)

    def take_turn(carry: Any, turn: jax.Array) -> tuple[Any, None]:
        branches = [functools.partial(take, each) for each in batches]
        return jax.lax.switch(turn[0], branches, carry, turn[1]), None

    return jax.lax.scan(take_turn, carry, jnp.asarray(turns))[0]
