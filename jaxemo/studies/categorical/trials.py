"""All trials of a categorical study, as one compiled program for each stage."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxemo.studies.categorical.pipeline import Classifier, Front, Head, Plan, fit_front, fit_head
from jaxemo.training.trials import map_trials
from jaxemo.transfer.base import Domain, Method
from jaxemo.transfer.none import Identity


class Trial(NamedTuple):
    """What sets one trial apart: its number, which settles its key, and its training masks."""

    number: jax.typing.ArrayLike
    source_train: jax.typing.ArrayLike
    target_train: jax.typing.ArrayLike


class Data(NamedTuple):
    """What all trials share. The target's labels are not here, so no fit can depend on them."""

    source: Domain
    labels: jax.Array
    target: Domain
    seed: jax.typing.ArrayLike
    plan: Plan


class Result(NamedTuple):
    """The second stage of a trial, or of all trials on a leading axis.

    Attributes:
        head: The fitted stage.
        source_scores: (source rows, classes).
        target_scores: (target rows, classes).
        history: The method's objective at each iteration, if it has one.
        feature_weights: (features,), how much each counts, if the method selects features.
        faults: The method's warnings, each with whether it applies.
    """

    head: Head
    source_scores: jax.Array
    target_scores: jax.Array
    history: jax.Array | None
    feature_weights: jax.Array | None
    faults: dict[str, jax.Array]


def fit_fronts(trials: Trial, data: Data) -> Front:
    """Fits the first stage of each trial."""
    rows, features = _size(data)
    memory = 16 * (rows * features + min(rows, features) ** 2)
    return map_trials(_front, trials, data, bytes_per_trial=memory)


def fit_heads(
    trials: Trial, fronts: Front, data: Data, *, method: Method, model: Classifier | None
) -> Result:
    """Fits the second stage of each trial. Methods that differ in weights alone compile once."""
    rows, features = _size(data)
    given = min(features, data.plan.protocol.reduce or features)
    # A method may hold a few copies of the data, and square matrices of either side.
    memory = 16 * (rows * features + given**2 + sum(data.plan.widths) ** 2)
    return map_trials(_head, (trials, fronts), (data, method, model), bytes_per_trial=memory)


@jax.jit
def embed(front: Front, head: Head, source: Domain, target: Domain) -> dict[str, jax.Array]:
    """Returns the source's rows above the target's, ``before`` and ``after`` one trial's method."""
    before = front.apply(source, "source").features, front.apply(target, "target").features
    after = head.embed(before[0], "source"), head.embed(before[1], "target")
    return {"before": jnp.concatenate(before), "after": jnp.concatenate(after)}


def _size(data: Data) -> tuple[int, int]:
    return len(data.source.mask) + len(data.target.mask), data.source.features.shape[1]


def _view(trial: Trial, data: Data) -> tuple[jax.Array, Domain, Domain]:
    """Returns a key for each stage, and the domains with the trial's masks."""
    keys = jax.random.split(jax.random.fold_in(jax.random.key(data.seed), trial.number))
    source = data.source._replace(mask=jnp.asarray(trial.source_train))
    return keys, source, data.target._replace(mask=jnp.asarray(trial.target_train))


def _front(trial: Trial, data: Data) -> Front:
    keys, source, target = _view(trial, data)
    return fit_front(keys[0], source, target, plan=data.plan)


def _head(each: tuple[Trial, Front], shared: tuple[Data, Method, Classifier | None]) -> Result:
    (trial, front), (data, method, model) = each, shared
    keys, source, target = _view(trial, data)
    source, target = front.apply(source, "source"), front.apply(target, "target")
    head = fit_head(
        keys[1], source, data.labels, target, method=method, model=model, plan=data.plan
    )
    return Result(
        head,
        head.scores(source.features, "source"),
        head.scores(target.features, "target"),
        head.transfer.history(),
        _input_weights(front, head, data.source.features.shape[1]),
        head.transfer.faults(),
    )


def _input_weights(front: Front, head: Head, features: int) -> jax.Array | None:
    """Returns the method's feature weights, in terms of the named features."""
    weights = head.transfer.feature_weights()
    if weights is None or isinstance(front.reduction, Identity):
        return weights

    # The method weighed principal components, so take the row norms of both maps together.
    def both(row: jax.Array) -> jax.Array:
        return head.transfer.transform(front.reduction.transform(row[None], "target"), "target")[0]

    return jnp.linalg.norm(jax.jacrev(both)(jnp.zeros(features)), axis=0)
