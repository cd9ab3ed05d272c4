"""A fitted pipeline as one pytree: scale, reduce, transfer and model. And ensembles of them."""

import dataclasses
import functools
from typing import Any, Self
from typing import Protocol as Interface

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from flax import struct

from jaxemo.features.pretrained.states import States
from jaxemo.models.finetune import ADAPTERS, Adapters, Blocks, FineTune
from jaxemo.studies.normalise import Scaler
from jaxemo.studies.protocol import Task
from jaxemo.transfer.base import Fit, Side
from jaxemo.transfer.linalg import unit_rows

# Sequences are padded to one of a few lengths, each compiled once.
_SHORTEST = 16
_GROWTH = 4


class Scorer(Interface):
    """A fitted model."""

    def scores(self, rows: jax.Array) -> jax.Array:
        """Maps the rows of one segment, or any rows if it has no memory, to (rows, outputs)."""


class Preprocessor(struct.PyTreeNode):
    """The steps that come before the transfer method, which all its settings share.

    Attributes:
        scaler: The normalisation.
        reduction: The way to fewer columns, or the identity.
        context: If not 0, each input is followed by its mean over so many seconds either side.
    """

    scaler: Scaler
    reduction: Fit
    context: int = struct.field(pytree_node=False)

    def __call__(self, rows: jax.Array, scalings: jax.Array, segments: jax.Array) -> jax.Array:
        """Maps (rows, features), given each one's row of the scaler and its segment."""
        reduced = self.reduction.transform(self.scaler(rows, scalings), "target")
        return with_context(reduced, segments, self.context)


class Pipeline(struct.PyTreeNode):
    """One trial, or several on a leading axis. Trials that share a preprocessor hold it once.

    Attributes:
        preprocessor: The way to the method's input.
        transfer: The fitted method.
        model: The fitted model, or None for the method's own classifier.
        offset: (outputs,), which is added to the model's scores.
        gain: (outputs,), by which they are first multiplied: the deviation of the training
            ratings, or one over the temperature.
        unit_length: Whether rows are scaled to length 1 before the model.
        side: The domain for which it predicts.
    """

    preprocessor: Preprocessor
    transfer: Fit
    model: Scorer | None
    offset: Any
    gain: Any
    unit_length: bool = struct.field(pytree_node=False)
    side: Side = struct.field(pytree_node=False)


@dataclasses.dataclass(frozen=True, eq=False)
class Ensemble:
    """The chosen trials of every fold, as one predictor.

    Attributes:
        task: What they predict.
        folds: Each one's trials, stacked.
        names: The segments that the study could score.
        scalings: (names,), the row of the scalers that each of those takes.
        tested: (trials of all folds, names), whether a trial scored a segment.
        encoder: The extractor, if states follow the features. It names the frozen weights.
    """

    task: Task
    folds: tuple[Pipeline, ...]
    names: tuple[str, ...]
    scalings: np.ndarray
    tested: np.ndarray
    encoder: States | None = None

    @classmethod
    def of(cls, task: Task, trials: Pipeline) -> Self:
        """Returns stacked trials that were fitted outside a study, and so have scored nothing."""
        return cls(task, (trials,), (), np.zeros(0, int), np.zeros((_count(trials), 0), bool))

    def predict(self, name: str, features: np.ndarray) -> pd.DataFrame:
        """Returns the rows of ``jaxemo predict`` for one segment, without the ``file`` column.

        The trials that scored a segment of this name vote on it, or all trials if none did.
        """
        scaling, voters = -1, np.zeros(len(self.tested), bool)
        if name in self.names:
            at = self.names.index(name)
            scaling, voters = self.scalings[at], self.tested[:, at]
        voters = voters | ~voters.any()
        ends = np.cumsum([_count(each) for each in self.folds])
        outputs = np.concatenate(
            [
                self._of_fold(fold, features, np.int32(scaling))[own]
                for fold, own in zip(self._placed, np.split(voters, ends[:-1]), strict=True)
                if own.any()
            ]
        )
        return self.task.table(outputs, np.ones(outputs.shape[:2], bool))

    def _of_fold(self, fold: Pipeline, features: np.ndarray, scaling: np.int32) -> np.ndarray:
        """Returns (trials, rows, outputs)."""
        features, windows = self.encoder.split(features) if self.encoder else (features, [])
        rows = np.atleast_2d(features).astype(np.float32)
        if self.encoder and isinstance(getattr(fold.model, "module", None), FineTune):
            blocks = frozen_blocks(self.encoder)
            each = [_tuned(fold.model, blocks, *_padded(states, 2), rows) for states in windows]
            tuned = _joined(blocks, np.hstack(each), np.array(list(map(len, windows))))
            return np.asarray(_outputs(fold, tuned, np.ones(1, bool), scaling))
        padded, real = _padded(rows, _GROWTH)
        return np.asarray(_outputs(fold, padded[None], real, scaling))[:, : len(rows)]

    @functools.cached_property
    def _placed(self) -> tuple[Pipeline, ...]:
        return jax.device_put(self.folds)


def embed(transfer: Fit, rows: jax.Array, side: Side, unit_length: bool) -> jax.Array:
    """Maps a preprocessor's rows to a model's."""
    embedded = transfer.transform(rows, side)
    return unit_rows(embedded) if unit_length else embedded


def embed_rows(transfer: Fit, rows: jax.Array, in_target: Any, unit_length: bool) -> jax.Array:
    """The same for rows of both domains."""
    target, source = (embed(transfer, rows, side, unit_length) for side in ("target", "source"))
    return jnp.where(in_target[:, None], target, source)


@functools.partial(jax.jit, static_argnames="context")
def with_context(rows: jax.Array, segments: jax.Array, context: int) -> jax.Array:
    """Follows each row by the mean of its segment's rows within so many places of it."""
    if not context:
        return rows
    near = jnp.arange(len(rows))[:, None] + jnp.arange(-context, context + 1)
    inside = (near >= 0) & (near < len(rows)) & (segments[near] == segments[:, None])
    return jnp.hstack([rows, rows[near].mean(axis=1, where=inside[..., None])])


def frozen_blocks(states: States) -> Blocks:
    """Returns the blocks that go on from those states, with their pretrained weights."""
    features = states.features
    return Blocks(features.parameters, features.encoder, states.layer, features.unit_states)


def _count(trials: Any) -> int:
    return max(map(len, jax.tree.leaves(trials)))


def _padded(rows: np.ndarray, growth: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns the rows at one of a few lengths, and which are real."""
    length = 1 if len(rows) == 1 else _SHORTEST
    while length < len(rows):
        length *= growth
    return np.pad(rows, [(0, length - len(rows)), (0, 0)]), np.arange(length) < len(rows)


@jax.jit
def _tuned(
    trials: Any, blocks: Blocks, states: jax.Array, real: jax.Array, frozen: jax.Array
) -> jax.Array:
    """Returns the (trials, 1, features) of one padded window, under each net's adapters."""

    def features(adapters: Adapters) -> jax.Array:
        return trials.module.features(adapters, blocks, states, jnp.where(real, 0, -1), frozen)

    return jax.vmap(features)(trials.variables["params"][ADAPTERS])


@jax.jit
def _joined(blocks: Blocks, features: jax.Array, steps: jax.Array) -> jax.Array:
    """Maps the (trials, windows, features) of one segment to (trials, 1, features)."""
    return jax.vmap(lambda each: blocks.joined(each, steps, 0 * steps, 1))(features)


@jax.jit
def _outputs(trials: Pipeline, rows: jax.Array, real: jax.Array, scaling: jax.Array) -> jax.Array:
    """Returns (trials, rows, outputs) for one padded segment, as (1 or trials, rows, features)."""

    def scores(transfer: Fit, model: Scorer | None, inputs: jax.Array) -> jax.Array:
        if model is None:
            return transfer.scores(inputs)
        return model.scores(embed(transfer, inputs, trials.side, trials.unit_length))

    def repeated(tree: Any, count: int) -> Any:
        return jax.tree.map(lambda each: jnp.broadcast_to(each, (count, *each.shape[1:])), tree)

    first = trials.preprocessor, rows
    inputs = jax.vmap(lambda each, rows: each(rows, scaling, real))(*repeated(first, _count(first)))
    found = jax.vmap(scores)(trials.transfer, trials.model, repeated(inputs, _count(trials)))
    return trials.offset[:, None] + trials.gain[:, None] * found
