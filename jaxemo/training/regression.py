"""Training a net on rated or labelled sequences: the trainer, with their batches and losses."""

import os
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from flax import struct
from jax.flatten_util import ravel_pytree

from jaxemo.errors import JaxemoError
from jaxemo.models import Network, Regressor
from jaxemo.training.adaptation import Adaptation
from jaxemo.training.losses import LOSSES, Loss, over_rated
from jaxemo.training.sequences import Bucket, Frames
from jaxemo.training.settings import check_ranges, count, number
from jaxemo.training.trainer import Batches, Trained, fit

# The error of a longer sequence is scaled down to that of so many frames, or its step diverges.
_MOST_FRAMES = 160
# On standardised targets, always predicting their mean has a loss of 1.
_DIVERGED = 100.0
_EPOCHS = 200
_ALIGNMENT = "alignment"  # its parameters are trained beside the net's, and then dropped
TUNED = "tuned"  # the name of a `Tuning`'s parameters among the net's
_OPTIMISERS = {"sgd": optax.sgd, "adam": optax.adam}


class Training(struct.PyTreeNode):
    """How a net is trained. The defaults are those of Coutinho et al. (2014).

    Attributes:
        weight_range: If set, every first weight is drawn again, uniform within ± this.
        optimiser: ``sgd``, ``adam``, or any optax transformation, which has a rate of its own.
        learning_rate: The size of a step.
        momentum: The momentum of SGD, or the decay of Adam's first moment.
        loss: ``squared``, ``ccc`` for the concordance of a batch's frames, ``cross_entropy`` for
            classes, or a ``loss(predictions, targets)`` such as ``optax.huber_loss``. As in the
            paper, a step is on its sum over a sequence's rated frames, of which up to 160 count.
        batch: The number of sequences in each update.
        epochs: The most passes over the training sequences. None is 200, unless a model has
            a default of its own.
        patience: Training stops after so many epochs without a lower validation loss.
        shift: In each epoch, each training sequence's inputs are offset by noise of this SD, as by
            another microphone. The net then leans less on fine contrasts. None adds nothing.
    """

    weight_range: float | None = number(None)
    optimiser: str | optax.GradientTransformation = struct.field(pytree_node=False, default="sgd")
    learning_rate: float = number(1e-3)
    momentum: float = number(0.9, most=1)
    loss: str | Loss = struct.field(pytree_node=False, default="squared")
    batch: int = count(1)
    epochs: int | None = count(2000, optional=True)
    patience: int = count(20, traced=True)
    shift: float | None = number(None)

    def check(self) -> None:
        """Raises a `JaxemoError`, before tracing, for a setting that cannot work."""
        if not isinstance(self.optimiser, optax.GradientTransformation) and (
            str(self.optimiser) not in _OPTIMISERS
        ):
            raise JaxemoError(f"training.optimiser={self.optimiser} is not sgd, adam or optax's")
        if not callable(self.loss) and str(self.loss) not in LOSSES:
            raise JaxemoError(f"training.loss={self.loss} is not {', '.join(LOSSES)} or a function")
        check_ranges(self, "training")
        if self.momentum == 1:
            raise JaxemoError("training.momentum must be below 1")


class Tuning(NamedTuple):
    """A function that makes a net's inputs, and is trained along with the net.

    Attributes:
        parameters: Its first parameters.
        inputs: ``inputs(parameters, batch, key)`` returns (sequences, width, features). The key
            draws any augmentation in training, and is None in validation.
    """

    parameters: Any
    inputs: Callable[[Any, Any, jax.Array | None], jax.Array]


def train(
    key: jax.Array,
    frames: Frames,
    train: tuple[Bucket, ...],
    validation: tuple[Bucket, ...],
    *,
    net: nn.Module,
    training: Training,
    variables: Any = None,
    adaptation: Adaptation | None = None,
    tuning: Tuning | None = None,
) -> Trained:
    """Trains a net until its loss on the validation sequences stops falling.

    Args:
        key: Settles the first weights, the order of the sequences in each epoch and the dropout.
        frames: Inputs and targets, both standardised.
        train: The sequences to learn from.
        validation: The sequences that say when to stop.
        net: Maps (time, features) to (time, outputs), with no look at later inputs.
        training: The settings.
        variables: The net's first variables. By default it draws its own.
        adaptation: Unlabelled sequences, and the loss that aligns the net on them.
        tuning: What makes the inputs anew for each batch. Its parameters join the net's under the
            name `TUNED`, and all are averaged over the steps.

    Returns:
        The result, whose weights are all the net's variables. Only ``params`` are trained.
    """
    is_configured = "--xla_backend_extra_options" in os.environ.get("XLA_FLAGS", "")
    if isinstance(net, Regressor) and jax.default_backend() == "cpu" and not is_configured:
        advice = "call jaxemo.configure_xla() before JAX first computes"
        warnings.warn(f"Recurrent nets train up to 4 times as fast if you {advice}", stacklevel=2)
    frames, train, validation = jax.tree.map(jnp.asarray, (frames, train, validation))
    start_key, fit_key = jax.random.split(key)
    variables = variables or Network.init(net, start_key, frames.inputs[:1]).variables
    _check_shapes(Network(net, variables), frames)
    first = {**variables["params"], **({TUNED: tuning.parameters} if tuning else {})}
    warmup: Any = 0
    epochs = training.epochs or _EPOCHS
    if adaptation:
        layers = jax.eval_shape(Network(net, variables).layers, frames.inputs[:1])
        first[_ALIGNMENT] = adaptation.init(jax.random.fold_in(start_key, 1), *layers)
        warmup = jnp.minimum(adaptation.warmup, epochs)  # so that a short run is aligned too
        adaptation = adaptation._replace(warmup=warmup)
    start, unravel, optimiser = _start(start_key, first, training)
    error = LOSSES[training.loss] if isinstance(training.loss, str) else over_rated(training.loss)
    rated = jnp.cumulative_sum(~jnp.isnan(frames.targets).all(axis=1), include_initial=True)

    def network(parameters: Any) -> Network:
        own = {name: each for name, each in parameters.items() if name != _ALIGNMENT}
        return Network(net, {**variables, "params": own})

    def batches(key: jax.Array, epoch: jax.Array) -> Iterator[Batches]:
        target_keys = jax.random.split(jax.random.split(key)[1], len(train))
        for bucket, target_key in zip(train, target_keys, strict=True):
            drawn = bucket.shuffled(key).batches(training.batch)
            data = adaptation.paired(target_key, drawn, epoch) if adaptation else (drawn, None)
            yield Batches(data, _weights(drawn, rated))

    def loss(parameters: Any, step: tuple[Any, jax.Array], key: jax.Array) -> jax.Array:
        (batch, strength), parameters = step, unravel(parameters)
        inputs, targets = _read(current := network(parameters), frames, batch, tuning, key)
        shift_key, dropout_key = jax.random.split(key)
        if training.shift is not None:
            inputs += training.shift * batch.noise(shift_key, inputs.shape[-1])[:, None]
        if not adaptation:
            return error(_each(current.scores, inputs, batch.keys(dropout_key)), targets)
        layers = _each(current.layers, inputs, batch.keys(dropout_key))
        own, labelled = parameters[_ALIGNMENT], slice(len(inputs) // 2)
        gap = adaptation.apply(own, key, layers, batch.rows(beyond=-1), strength)
        return error(layers[1][labelled], targets[labelled]) + gap

    def validate(parameters: Any) -> jax.Array:
        return error(*_predict(network(unravel(parameters)), frames, validation, tuning))

    limits: Any = {"epochs": epochs, "patience": training.patience, "ceiling": _DIVERGED}
    limits |= {"warmup": warmup, "average": bool(tuning)}
    trained = fit(fit_key, start, loss, optimiser, batches, validate, **limits)
    return trained._replace(weights=network(unravel(trained.weights)).variables)


def predict(network: Network, inputs: jax.Array, sequences: tuple[Bucket, ...]) -> jax.Array:
    """Returns (frames, outputs) for the sequences in (frames, features), and 0 for other frames."""
    values, _ = _predict(network, Frames(inputs, jnp.zeros((len(inputs), 1))), sequences, None)
    places = [each.chunks().rows(beyond=len(inputs)) for each in sequences]
    rows = jnp.concatenate([each.ravel() for each in places])
    return jax.ops.segment_sum(values, rows, len(inputs))


def _check_shapes(network: Network, frames: Frames) -> None:
    inputs, targets = (each[:2] for each in frames)
    if (found := jax.eval_shape(network.scores, inputs).shape) != targets.shape:
        raise JaxemoError(
            f"{type(network.module).__name__} maps inputs of {inputs.shape} to {found}, but the "
            f"targets are {targets.shape}"
        )


def _start(
    key: jax.Array, parameters: Any, training: Training
) -> tuple[Any, Callable[[Any], Any], optax.GradientTransformation]:
    """Returns what the trainer starts from, the way from that to a net's, and the optimiser."""
    flat, unravel = ravel_pytree(parameters)
    if (limit := training.weight_range) is not None:
        flat = jax.random.uniform(key, flat.shape, flat.dtype, -limit, limit)
    if not isinstance(training.optimiser, str):  # which may treat each layer in its own way
        return unravel(flat), lambda parameters: parameters, training.optimiser
    # As one vector, the weights take the optimiser one operation instead of one for each layer.
    return flat, unravel, _OPTIMISERS[training.optimiser](training.learning_rate, training.momentum)


def _weights(batches: Bucket, rated: jax.Array) -> jax.Array:
    """Returns the rated frames of each batch's average sequence, given their running count."""
    counts = (rated[batches.starts + batches.lengths] - rated[batches.starts]).sum(axis=1)
    return jnp.minimum(counts / jnp.maximum((batches.lengths > 0).sum(axis=1), 1), _MOST_FRAMES)


def _read(
    network: Network,
    frames: Frames,
    batch: Bucket,
    tuning: Tuning | None,
    key: jax.Array | None = None,
) -> Frames:
    if tuning is None:
        return batch.read(frames)
    key = None if key is None else jax.random.fold_in(key, 2)
    inputs = tuning.inputs(network.variables["params"][TUNED], batch, key)
    return batch.read(frames)._replace(inputs=inputs)


def _predict(
    network: Network, frames: Frames, sequences: tuple[Bucket, ...], tuning: Tuning | None
) -> list[jax.Array]:
    """Returns the (frames, outputs) predictions and targets of all buckets, padding included."""

    def of_batch(batch: Bucket) -> tuple[jax.Array, jax.Array]:
        inputs, targets = _read(network, frames, batch, tuning)
        return _each(network.scores, inputs), targets

    found = [jax.lax.map(of_batch, each.chunks()) for each in sequences]
    flat = jax.tree.map(lambda each: jax.lax.collapse(each, 0, 3), found)
    return [jnp.concatenate(each) for each in zip(*flat, strict=True)]


def _each(function: Callable[..., Any], *batch: jax.Array) -> Any:
    """A vmap that leaves a batch of one as vectors, for which XLA has faster code."""
    if len(batch[0]) > 1:
        return jax.vmap(function)(*batch)
    return jax.tree.map(lambda each: each[None], function(*(each[0] for each in batch)))
