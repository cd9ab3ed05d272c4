"""What the trials of a study share: the data, the splits, and a preprocessor fitted to each."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct

from jaxemo.studies.nets import Sequences
from jaxemo.studies.normalise import Normalisation, Scaler, Scaling, scaling_for
from jaxemo.studies.pipeline import Preprocessor, with_context
from jaxemo.studies.protocol import Protocol, Task
from jaxemo.studies.splits import Split
from jaxemo.studies.stack import Stack
from jaxemo.training import map_trials
from jaxemo.transfer.base import Domain
from jaxemo.transfer.none import Identity
from jaxemo.transfer.pca import PCA
from jaxemo.transfer.projection import Projection
from jaxemo.transfer.reduction import fit_reduction

_WIDE_CONTEXT = 10
_STRIP = 256  # wide features that are scaled at a time


class Prepared(NamedTuple):
    """What the trials of one split share, or of all splits on leading axes of (folds, draws).

    Attributes:
        split: The masks.
        offset: (outputs,), the centre of the training targets.
        gain: (outputs,), their spread.
        preprocessor: The fitted first steps.
        inputs: (rows, columns), if training must not use what the preprocessor would give.
        sequences: For a net, the buckets to train on, to validate on, to adapt to and to score.
    """

    split: Split
    offset: Any
    gain: Any
    preprocessor: Any = None
    inputs: Any = None
    sequences: Sequences = ()


View = tuple[Prepared, Split, jax.Array]


class Design(struct.PyTreeNode):
    """All that trials are given besides their method and their model.

    Attributes:
        prepared: What belongs to each split.
        features: (rows, features), or None if every split has its own inputs.
        targets: (rows, outputs). A trial first blanks those that it may not read.
        segments: (rows,), the segment of each.
        speakers: (rows,), its speaker's id, or -1.
        scaling: Whose statistics scale each row.
        pca: The reduction of features that are not wide, if any.
        seed: Settles the trials' keys.
        widths: The most rows that any split gives its method from each domain, and its model.
        drawn: Whether a method is given only some of those, drawn at random.
        unit_length: Whether rows are scaled to length 1 before the model.
    """

    prepared: Prepared
    features: Any
    targets: Any
    segments: Any
    speakers: Any
    scaling: Scaling
    pca: PCA | None
    seed: np.uint32
    widths: tuple[int, ...] = struct.field(pytree_node=False)
    drawn: bool = struct.field(pytree_node=False)
    unit_length: bool = struct.field(pytree_node=False)

    def view(self, fold: Any, draw: Any) -> View:
        """Returns one split's share, its masks by row, and the standardised targets it may read."""
        own = jax.tree.map(lambda leaf: leaf[fold, draw], self.prepared)
        split = jax.tree.map(lambda mask: mask[self.segments], own.split)
        known = (split.train | split.validation)[:, None]
        return own, split, jnp.where(known, (self.targets - own.offset) / own.gain, jnp.nan)

    def inputs(self, own: Prepared, split: Split) -> jax.Array:
        """Returns all rows as one split's method is given them."""
        if own.inputs is not None:
            return own.inputs
        return own.preprocessor(self.features, self.scaling.rows(split.used()), self.segments)


def design(
    data: Stack, splits: Split, task: Task, protocol: Protocol, normalise: Normalisation, seed: int
) -> Design:
    """Fits the preprocessor of every split."""
    shape, speakers = splits.train.shape[:2], data.per_row(data.speakers)
    trained_on = (data.targets[data.per_row(splits.train[at])] for at in np.ndindex(shape))
    moments = np.array([task.moments(each) for each in trained_on], np.float32)
    sizes = [int((each @ data.lengths).max()) for each in (*splits.domains(), splits.train)]
    widths = [min(each, protocol.method_rows or each) for each in sizes[:2]]
    plan = Design(
        Prepared(splits, *moments.swapaxes(0, 1).reshape(2, *shape, -1)),
        data.features,
        np.float32(data.targets),
        data.segments,
        speakers,
        scaling_for(normalise, data.per_row(data.corpora), speakers, protocol.clip),
        PCA(dimension=protocol.reduce) if protocol.reduce and protocol.wide is None else None,
        np.uint32(seed),
        (*widths, sizes[2]),
        widths != sizes[:2],
        protocol.unit_length,
    )
    places = np.indices(shape).reshape(2, -1)
    if protocol.wide is not None and protocol.reduce and data.features.shape[1] > protocol.wide:
        context = _WIDE_CONTEXT if protocol.context is None else protocol.context
        each = [_fit_wide(plan, data, at, protocol.reduce, context) for at in places.T]
        fitted = jax.tree.map(lambda *leaves: np.stack(leaves), *each)
        plan = plan.replace(features=None)
    else:
        narrow = map_trials(_fit_narrow, tuple(places), plan)
        fitted = narrow.replace(context=protocol.context or 0), None
    preprocessor, inputs = jax.tree.map(lambda leaf: leaf.reshape(*shape, *leaf.shape[1:]), fitted)
    return plan.replace(prepared=plan.prepared._replace(preprocessor=preprocessor, inputs=inputs))


def draw_domains(
    key: jax.Array, plan: Design, split: Split, inputs: jax.Array
) -> tuple[Domain, Domain, jax.Array]:
    """Returns both domains, with no more padding than is needed, and which rows the first has."""
    order = jax.random.uniform(key, (len(inputs),)) if plan.drawn else 0
    masks, rows = split.domains(), []
    for mask, width in zip(masks, plan.widths, strict=False):
        rows.append(jnp.argsort(jnp.where(mask, order, jnp.inf), stable=True)[:width])
    source, target = (
        Domain(inputs[at], mask[at], plan.speakers[at])
        for mask, at in zip(masks, rows, strict=True)
    )
    return source, target, rows[0]


def _fit_narrow(at: tuple[jax.Array, ...], plan: Design) -> Preprocessor:
    _, split, _ = plan.view(*at)
    return fit_preprocessor(plan, split, split.train)


def fit_preprocessor(plan: Design, split: Split, labelled: Any) -> Preprocessor:
    """Fits the scaler to these rows and the unlabelled ones, and any PCA to the two domains."""
    scaler = _fit_scaler(plan.scaling, plan.features, split._replace(train=labelled))
    if plan.pca is None:
        return Preprocessor(scaler, Identity(), 0)
    key, scaled = jax.random.key(plan.seed), scaler(plan.features, plan.scaling.rows(split.used()))
    source, target, _ = draw_domains(key, plan, split, scaled)
    return Preprocessor(scaler, plan.pca.fit(key, source, jnp.zeros(0), target), 0)


def _fit_wide(
    plan: Design, data: Stack, at: np.ndarray, columns: int, context: int
) -> tuple[Preprocessor, jax.Array]:
    """Works in strips, since the features may take gigabytes."""
    _, split, targets = jax.device_get(plan.view(*at))
    strips = np.hsplit(data.features, range(_STRIP, data.features.shape[1], _STRIP))
    scalers, rows_of_scaler = list[Any](), plan.scaling.rows(split.used())

    def scaled() -> Iterator[jax.Array]:
        for place, strip in enumerate(map(jax.device_put, strips)):
            if place == len(scalers):
                scalers.append(_fit_scaler(plan.scaling, strip, split))
            # Waiting keeps the strips from piling up in the device's queue.
            yield _scale(scalers[place], strip, rows_of_scaler).block_until_ready()

    # A regression needs no stopping, so it also learns from what a blind run validates on.
    untested = np.where(split.test[:, None], np.nan, targets)
    sets = data.datasets[0].sets or (data.features.shape[1],)
    groups = data.per_row(data.groups.units)
    matrix, rows = fit_reduction(
        scaled, untested, plan.segments, groups, sets=sets, columns=columns
    )
    scaler = jax.tree.map(lambda *parts: np.hstack(parts), *scalers)
    preprocessor = Preprocessor(scaler, Projection(matrix), context)
    return preprocessor, with_context(rows, plan.segments, context)


@jax.jit
def _fit_scaler(scaling: Scaling, features: jax.Array, split: Split) -> Scaler:
    mask = split.train | split.unlabelled
    return scaling.fit(features, mask, used=split.used(), target=split.target)


_scale = jax.jit(Scaler.__call__)
