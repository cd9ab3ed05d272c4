"""Training at the size of Coutinho et al. (2014): 8 folds x 20 trials on sequences of 105 frames.

``lstm_torch`` trains for equal epochs against PyTorch's ``nn.LSTM``, which has no peepholes and so
does a little less. It gets one process for each core and a share of the trials, and is scaled up.
``lstm_flax`` trains to the early stops against a plain vmap of a plain Flax scan, which runs until
its slowest trial stops. It too gets one process for each core, on a share of the folds.
"""

from collections.abc import Iterator
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import joblib
import numpy as np
import optax
import scipy.signal

from experiments.benchmarks.harness import Timing, timed
from jaxemo.models.cells import LSTM, small_uniform
from jaxemo.models.regressor import Regressor
from jaxemo.training.regression import Training, train
from jaxemo.training.sequences import Frames, buckets
from jaxemo.training.trainer import Trained
from jaxemo.training.trials import map_trials

FOLDS, TRIALS, FRAMES, FEATURES, UNITS = 8, 20, 105, 8, 12
EQUAL_EPOCHS = 50
TORCH_TRIALS_PER_CORE = 4
# The peers draw other weights and orders, so their mean losses and epochs agree only so far.
TOLERANCE = 0.2

Data = tuple[np.ndarray, np.ndarray]


def measure() -> Iterator[Timing]:
    """Yields both timings."""
    data, cores = _data(), min(joblib.cpu_count(), FOLDS)
    in_processes = joblib.Parallel(cores)
    _, compile_s = timed(lambda: _ours(data, Training(patience=0)))  # which runs no epoch
    ours, ours_s = timed(lambda: _ours(data, Training()))
    found = in_processes(joblib.delayed(_flax)(data, fold) for fold in range(cores))
    losses, epochs, seconds = zip(*found, strict=True)
    _agree("validation loss", ours.loss[: cores * TRIALS], losses)
    _agree("number of epochs", ours.epochs[: cores * TRIALS], epochs)
    # Scaled by epochs, so that the choice of the folds that the peer ran favours neither side.
    peer_s = np.mean(seconds) * ours.epochs.sum() / ours.epochs[: cores * TRIALS].sum()
    yield Timing("lstm_flax", "a plain vmap of a Flax scan", ours_s, peer_s, compile_s, 2)

    equal = Training(epochs=EQUAL_EPOCHS, patience=EQUAL_EPOCHS)
    _, compile_s = timed(lambda: _ours(data, equal.replace(patience=0)))
    ours, ours_s = timed(lambda: _ours(data, equal))
    found = in_processes(joblib.delayed(_torch)(data, fold) for fold in range(cores))
    losses, seconds = zip(*found, strict=True)
    _agree("training loss", ours.history[: cores * TRIALS, -1, 0], losses)
    peer_s = np.mean(seconds) * FOLDS * TRIALS / (cores * TORCH_TRIALS_PER_CORE)
    yield Timing("lstm_torch", "a loop of PyTorch nn.LSTM", ours_s, peer_s, compile_s, 10)


def _agree(what: str, ours: Any, theirs: Any) -> None:
    if not np.isclose(np.mean(ours), np.mean(theirs), rtol=TOLERANCE):
        raise AssertionError(
            f"The mean {what} is {np.mean(ours)}, and the peer's {np.mean(theirs)}"
        )


def _data() -> Data:
    """Returns (folds, frames, ...) drifting features, and noisy ratings that follow them slowly."""
    rng = np.random.default_rng(0)

    def drift(values: np.ndarray) -> np.ndarray:
        smooth = scipy.signal.lfilter([1], [1, -0.8], values, axis=1)
        return ((smooth - smooth.mean((0, 1))) / smooth.std((0, 1))).astype(np.float32)

    inputs = drift(rng.normal(size=(FOLDS, FRAMES, FEATURES)))
    felt = np.tanh(inputs @ rng.normal(size=(FEATURES, 2)))
    return inputs, drift(felt + rng.normal(size=felt.shape))


def _ours(data: Data, training: Training) -> Trained:
    frames = Frames(*(np.concatenate(each) for each in data))
    lengths, validation = np.full(FOLDS, FRAMES), np.eye(FOLDS, dtype=bool).repeat(TRIALS, axis=0)
    each = np.arange(FOLDS * TRIALS), buckets(lengths, ~validation), buckets(lengths, validation)
    return map_trials(_trial, each, (frames, training))


def _trial(each: Any, shared: tuple[Frames, Training]) -> Trained:
    (seed, training_set, validation), (frames, training) = each, shared
    return train(
        jax.random.key(seed), frames, training_set, validation, net=Regressor(), training=training
    )


def _torch(data: Data, fold: int) -> tuple[float, float]:
    """Returns the last epoch's mean training loss, and the seconds that the trials took."""
    import torch

    torch.set_num_threads(1)
    torch.manual_seed(fold)
    inputs, targets = (torch.tensor(each)[:, :, None] for each in data)

    def trial(epochs: int) -> float:
        layers, output = torch.nn.LSTM(FEATURES, UNITS, 2), torch.nn.Linear(UNITS, 2)
        weights = [*layers.parameters(), *output.parameters()]
        for each in weights:
            torch.nn.init.uniform_(each, -0.1, 0.1)
        optimiser = torch.optim.SGD(weights, 1e-3, 0.9, fused=True)

        def error(sequence: int) -> Any:
            return (output(layers(inputs[sequence])[0]) - targets[sequence]).square().sum() / 2

        for _ in range(epochs):
            total = 0.0
            for sequence in (fold + 1 + torch.randperm(FOLDS - 1)) % FOLDS:
                optimiser.zero_grad()
                (loss := error(sequence)).backward()
                optimiser.step()
                total += loss.item()
            with torch.no_grad():
                error(fold)
        return total / (FOLDS - 1) / FRAMES

    trial(1)
    losses, seconds = timed(lambda: [trial(EQUAL_EPOCHS) for _ in range(TORCH_TRIALS_PER_CORE)])
    return float(np.mean(losses)), seconds


class _Step(nn.Module):
    @nn.compact
    def __call__(self, state: Any, drive: jax.Array) -> Any:
        state = LSTM(UNITS).step(state, drive)
        return state, state[0]


class _PlainNet(nn.Module):
    """The same peephole net, under Flax's own scan."""

    @nn.compact
    def __call__(self, inputs: jax.Array) -> jax.Array:
        layer = nn.scan(_Step, variable_broadcast="params", split_rngs={"params": False})
        small: Any = {"kernel_init": small_uniform, "bias_init": small_uniform}
        for _ in range(2):
            _, inputs = layer()((jnp.zeros(UNITS),) * 2, nn.Dense(4 * UNITS, **small)(inputs))
        return nn.Dense(2, **small)(inputs)


def _flax(data: Data, fold: int) -> tuple[float, float, float]:
    """Returns one fold's mean best loss and mean epochs, and the seconds once compiled."""
    inputs, targets = map(jnp.asarray, data)
    net, optimiser, limits = _PlainNet(), optax.sgd(1e-3, 0.9), Training()

    def error(weights: Any, sequence: Any) -> jax.Array:
        return optax.l2_loss(net.apply(weights, inputs[sequence]), targets[sequence]).sum()

    def update(carry: Any, sequence: jax.Array) -> Any:
        change, state = optimiser.update(jax.grad(error)(carry[0], sequence), carry[1])
        return (optax.apply_updates(carry[0], change), state), None

    def trial(key: jax.Array) -> Any:
        def epoch(loop: Any) -> Any:
            number, waited, lowest, best, carry = loop
            order = jax.random.permutation(jax.random.fold_in(key, number), FOLDS - 1)
            carry, _ = jax.lax.scan(update, carry, (fold + 1 + order) % FOLDS)
            loss = error(carry[0], fold) / FRAMES
            kept = optax.tree.where(loss < lowest, (0, loss, carry[0]), (waited + 1, lowest, best))
            return number + 1, *kept, carry

        def goes_on(loop: Any) -> jax.Array:
            return (loop[0] < limits.epochs) & (loop[1] < limits.patience)

        weights = net.init(key, inputs[0])
        start = 0, 0, jnp.inf, weights, (weights, optimiser.init(weights))
        return jax.lax.while_loop(goes_on, epoch, start)[:4]

    keys = jax.random.split(jax.random.key(fold), TRIALS)
    program = jax.jit(jax.vmap(trial)).lower(keys).compile()
    (epochs, _, losses, _), seconds = timed(lambda: program(keys))
    return float(losses.mean()), float(epochs.mean()), seconds
