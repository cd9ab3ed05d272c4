"""Every trial of every fold of a continuous study, as one compiled program."""

import functools
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from flax import struct

from jaxemo.studies.continuous.design import Design
from jaxemo.studies.continuous.front import Seen
from jaxemo.studies.continuous.protocol import Protocol
from jaxemo.training.regression import Training, train
from jaxemo.training.sequences import Bucket, Frames, buckets
from jaxemo.training.stopping import Trained
from jaxemo.training.trials import map_trials
from jaxemo.transfer.base import Domain, Fit, Method


class Result(NamedTuple):
    """What a trial has learnt: its transfer, its net, and the transfer's warnings."""

    transfer: Fit
    trained: Trained
    faults: dict[str, jax.Array]


class _Shared(struct.PyTreeNode):
    """What all trials are given. The first three have a leading axis of folds."""

    seen: Seen
    taught: tuple[Bucket, ...]
    held_out: tuple[Bucket, ...]
    speakers: np.ndarray
    seed: np.uint32
    method: Method
    training: Training
    net: nn.Module = struct.field(pytree_node=False)
    source_seconds: int = struct.field(pytree_node=False)
    drawn: tuple[int, int] = struct.field(pytree_node=False)


def fit_trials(
    design: Design,
    seen: Seen,
    *,
    method: Method,
    net: nn.Module,
    protocol: Protocol,
    trials: int,
    seed: int,
) -> Result:
    """Returns results that lead with (folds, trials). A sweep over weights compiles once."""
    folds, seconds, features = seen.inputs.shape
    rows = [min(int(each.sum(axis=1).max()), protocol.method_rows) for each in seen[2:]]
    method.check(rows[0], rows[1], features)
    shared = _Shared(
        seen,
        buckets(design.lengths, design.folds.taught),
        buckets(design.lengths, design.folds.held_out),
        design.per_second(design.speakers),
        np.uint32(seed),
        method,
        protocol.training,
        net,
        int(design.lengths[~design.in_target].sum()),
        (rows[0], rows[1]),
    )
    # A trial holds a few copies of the inputs, and its method may compare all pairs of its rows.
    memory = 16 * (seconds * (features + 4) + sum(rows) ** 2 // 4)
    numbers = np.divmod(np.arange(folds * trials), trials)
    results = map_trials(_trial, numbers, shared, bytes_per_trial=memory)
    return jax.tree.map(lambda each: each.reshape(folds, trials, *each.shape[1:]), results)


def _trial(numbers: tuple[jax.Array, jax.Array], shared: _Shared) -> Result:
    key = functools.reduce(jax.random.fold_in, numbers, jax.random.key(shared.seed))
    source_key, target_key, method_key, net_key = jax.random.split(key, 4)
    of_folds: Any = shared.seen, shared.taught, shared.held_out
    seen, taught, held_out = jax.tree.map(lambda each: each[numbers[0]], of_folds)

    def draw(key: jax.Array, mask: jax.Array, count: int) -> tuple[Domain, jax.Array]:
        order = jnp.argsort(jnp.where(mask, jax.random.uniform(key, mask.shape), jnp.inf))
        rows = order[:count]
        return Domain(seen.inputs[rows], mask[rows], shared.speakers[rows]), rows

    source, rows = draw(source_key, seen.source, shared.drawn[0])
    target, _ = draw(target_key, seen.target, shared.drawn[1])
    labels = jnp.where(source.mask[:, None], jnp.nan_to_num(seen.targets[rows]), 0)
    fit = shared.method.fit(method_key, source, labels, target)
    of_source, of_target = jnp.split(seen.inputs, [shared.source_seconds])
    inputs = jnp.vstack([fit.transform(of_source, "source"), fit.transform(of_target, "target")])
    frames = Frames(inputs, seen.targets)
    trained = train(net_key, frames, taught, held_out, net=shared.net, training=shared.training)
    return Result(fit, trained, fit.faults())
