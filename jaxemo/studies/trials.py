"""Fitting the pipeline on every split: one program for the preprocessors, one for the rest."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct

from jaxemo.studies.nets import Net, Sequences
from jaxemo.studies.normalise import Normalisation, Scaler, Scaling, scaling_for
from jaxemo.studies.pipeline import Preprocessor, Scorer, embed_rows, with_context
from jaxemo.studies.protocol import Protocol, Task
from jaxemo.studies.splits import Split
from jaxemo.studies.stack import Stack
from jaxemo.studies.tuning import Tuned, TunedNet
from jaxemo.training import Frames, Trained, map_trials
from jaxemo.transfer.base import Domain, Fit, Method
from jaxemo.transfer.none import Identity
from jaxemo.transfer.pca import PCA
from jaxemo.transfer.projection import Projection
from jaxemo.transfer.reduction import fit_reduction

_WIDE_CONTEXT = 10
_MOST_SHARING = 9  # settings that share a start, whose results are all held at once
_STRIP = 256  # wide features that are scaled at a time


class Result(NamedTuple):
    """What a trial has learnt, or all trials on leading axes.

    Attributes:
        transfer: The fitted method.
        model: The fitted model, or None for the method's own classifier.
        scores: (rows, outputs). A net gives them for the test set alone. After fine-tuning, those
            of the validation set come from a model that was fitted without it.
        trained: A net's losses, without its weights.
        preprocessor: That of a fine-tuned encoder's features, in place of the split's.
        history: The method's objective at each iteration, if it has one.
        feature_weights: (features,), how much each counts, if the method selects features.
        faults: The method's warnings, each with whether it applies.
    """

    transfer: Fit
    model: Scorer | None
    scores: Any
    trained: Trained | None
    preprocessor: Preprocessor | None
    history: Any
    feature_weights: Any
    faults: dict[str, jax.Array]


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


def fit_trials(
    plan: Design, draws: np.ndarray, methods: Sequence[Method], model: Any
) -> Iterator[Result]:
    """Yields each method's trials, on these draws in every fold. They lead with (folds, trials)."""
    own, split = plan.prepared, plan.prepared.split
    inputs = jax.eval_shape(lambda plan: plan.inputs(*plan.view(0, 0)[:2]), plan)
    for method in methods:
        method.check(plan.widths[0], plan.widths[1], inputs.shape[1])
    if isinstance(model, Net):
        own = own._replace(sequences=model.sequences(np.bincount(plan.segments), split))
    shape = len(split.train), len(draws)
    folds, trials = np.indices(shape).reshape(2, -1)
    for batch in _batches(methods):
        shared = plan.replace(prepared=own), batch, model
        results = map_trials(_fit_trial, (folds, draws[trials], trials), shared)
        results = jax.tree.map(lambda leaf: leaf.reshape(*shape, *leaf.shape[1:]), results)
        for place in range(len(batch)):  # copied, so that a fold's best does not hold the rest
            yield jax.tree.map(functools.partial(np.take, indices=place, axis=2), results)


def _batches(methods: Sequence[Method]) -> Iterator[list[Method]]:
    """Yields runs of methods that differ only in their weights, if they have a start to share."""
    for _, run in itertools.groupby(methods, jax.tree.structure):
        alike = list(run)
        size = 1 if type(alike[0]).sharing is Method.sharing else _MOST_SHARING
        yield from (alike[at : at + size] for at in range(0, len(alike), size))


def _fit_trial(numbers: tuple[jax.Array, ...], shared: tuple[Design, list[Method], Any]) -> Result:
    """Returns one trial of each method, on a leading axis."""
    (fold, draw, trial), (plan, methods, model) = numbers, shared
    key = functools.reduce(jax.random.fold_in, (fold, trial), jax.random.key(plan.seed))
    draw_key, method_key, model_key = jax.random.split(key, 3)
    (own, split, targets), tuned = plan.view(fold, draw), None
    if isinstance(model, TunedNet):
        frozen, scalings = own.preprocessor.scaler, plan.scaling.rows(split.used())
        data = Frames(plan.features, targets), split, own.sequences
        tuned = model.under(methods[0]).tune(
            model_key, *data, lambda x, at: frozen(x, scalings[at])
        )
        plan = plan.replace(features=tuned.features)
        own = own._replace(preprocessor=_fit_preprocessor(plan, split, split.known()))
    inputs = plan.inputs(own, split)
    source, target, rows = _draw_domains(draw_key, plan, split, inputs)
    labels = jnp.where(source.mask[:, None], jnp.nan_to_num(targets[rows]), 0)
    fit = methods[0].sharing(method_key, source, labels, target)

    def finish(method: Method) -> Result:
        step = tuned or (model.under(method) if isinstance(model, Net) else model)
        return _fit_model(model_key, plan, (own, split, targets), inputs, fit(method), step)

    if len(methods) == 1:
        return jax.tree.map(lambda leaf: jnp.asarray(leaf)[None], finish(methods[0]))
    # In turn: a vmap would make every solver wait for the slowest setting's.
    return jax.lax.map(finish, jax.tree.map(lambda *weights: jnp.array(weights), *methods))


def _fit_model(
    key: jax.Array, plan: Design, view: View, inputs: jax.Array, transfer: Fit, model: Any
) -> Result:
    own, split, targets = view
    embedded = embed_rows(transfer, inputs, split.target, plan.unit_length)
    trained = preprocessor = None
    if model is None:
        scores = transfer.scores(inputs)
    elif isinstance(model, Net):
        model, trained, scores = model.fit(key, Frames(embedded, targets), split, own.sequences)
    elif isinstance(model, Tuned):
        planes = _fit_rows(model.linear, embedded, targets, split.known())
        held_out = _fit_rows(model.linear, embedded, targets, split.train, plan.widths[2])
        scores = jnp.where(split.test[:, None], planes.scores(embedded), held_out.scores(embedded))
        model, trained, preprocessor = model.under(planes), model.trained, own.preprocessor
    else:
        model = _fit_rows(model, embedded, targets, split.train, plan.widths[2])
        scores = model.scores(embedded)
    weights = None if own.preprocessor.context else _feature_weights(own.preprocessor, transfer)
    history, faults = transfer.history(), transfer.faults()
    return Result(transfer, model, scores, trained, preprocessor, history, weights, faults)


def _fit_rows(
    model: Any, rows: jax.Array, targets: jax.Array, mask: Any, most: int | None = None
) -> Any:
    """Fits a model to those unmasked rows that have all targets, of which there are so many."""
    complete = mask & jnp.isfinite(targets).all(axis=1)
    taken = jnp.argsort(~complete, stable=True)[:most]
    return model.fit(rows[taken], jnp.nan_to_num(targets[taken]), complete[taken])


def _draw_domains(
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
    return _fit_preprocessor(plan, split, split.train)


def _fit_preprocessor(plan: Design, split: Split, labelled: Any) -> Preprocessor:
    """Fits the scaler to these rows and the unlabelled ones, and any PCA to the two domains."""
    scaler = _fit_scaler(plan.scaling, plan.features, split._replace(train=labelled))
    if plan.pca is None:
        return Preprocessor(scaler, Identity(), 0)
    key, scaled = jax.random.key(plan.seed), scaler(plan.features, plan.scaling.rows(split.used()))
    source, target, _ = _draw_domains(key, plan, split, scaled)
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
    groups = data.per_row(data.groups)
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


def _feature_weights(preprocessor: Preprocessor, transfer: Fit) -> jax.Array | None:
    """Returns the method's feature weights, in terms of the named features."""
    weights, reduction = transfer.feature_weights(), preprocessor.reduction
    if weights is None or isinstance(reduction, Identity):
        return weights

    # The method weighed reduced columns, so take the row norms of both maps together.
    def both(row: jax.Array) -> jax.Array:
        return transfer.transform(reduction.transform(row[None], "target"), "target")[0]

    return jnp.linalg.norm(jax.jacrev(both)(jnp.zeros(preprocessor.scaler.mean.shape[1])), axis=0)
