"""Fitting the method and the model on every split, as one program."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxemo.studies.designs import Design, View, draw_domains, fit_preprocessor
from jaxemo.studies.nets import Net
from jaxemo.studies.pipeline import Preprocessor, Scorer, embed_rows
from jaxemo.studies.tuning import Tuned, TunedNet
from jaxemo.training import Frames, Trained, map_trials
from jaxemo.transfer.base import Fit, Method
from jaxemo.transfer.none import Identity

_MOST_SHARING = 9  # settings that share a start, whose results are all held at once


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
        own = own._replace(preprocessor=fit_preprocessor(plan, split, split.final_train()))
    inputs = plan.inputs(own, split)
    source, target, rows = draw_domains(draw_key, plan, split, inputs)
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
        planes = _fit_rows(model.linear, embedded, targets, split.final_train())
        held_out = _fit_rows(model.linear, embedded, targets, split.train, plan.widths[2])
        scores = jnp.where(split.test[:, None], planes.scores(embedded), held_out.scores(embedded))
        model, trained, preprocessor = model.network(planes), model.trained, own.preprocessor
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


def _feature_weights(preprocessor: Preprocessor, transfer: Fit) -> jax.Array | None:
    """Returns the method's feature weights, in terms of the named features."""
    weights, reduction = transfer.feature_weights(), preprocessor.reduction
    if weights is None or isinstance(reduction, Identity):
        return weights

    # The method weighed reduced columns, so take the row norms of both maps together.
    def both(row: jax.Array) -> jax.Array:
        return transfer.transform(reduction.transform(row[None], "target"), "target")[0]

    return jnp.linalg.norm(jax.jacrev(both)(jnp.zeros(preprocessor.scaler.mean.shape[1])), axis=0)
