import functools

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxemo import metrics
from jaxemo.errors import JaxemoError
from jaxemo.models.cells import LSTM, Cell
from jaxemo.models.regressor import Regressor
from jaxemo.training import losses
from jaxemo.training.regression import Training, train
from jaxemo.training.sequences import Bucket, Frames, buckets
from jaxemo.training.stopping import stop_early

NET = Regressor(LSTM(4), layers=1)
KEY = jax.random.key(0)
fit = jax.jit(train, static_argnames="net")


class Forgetful(Cell):
    """A user's own cell, which has no memory."""

    def __call__(self, state, drive):
        return (jnp.tanh(drive),)


def split(lengths, held_out):
    """The buckets of one fold that holds out its last sequences."""
    last = np.arange(len(lengths))[None] >= len(lengths) - held_out
    both = buckets(np.array(lengths), ~last), buckets(np.array(lengths), last)
    return jax.tree.map(lambda each: each[0], both)


def noisy_frames(count):
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(count, 3)).astype(np.float32)
    return Frames(inputs, inputs[:, :2] + rng.normal(size=(count, 2)).astype(np.float32))


def assert_same(one, other):
    jax.tree.map(functools.partial(np.testing.assert_allclose, atol=2e-5), one, other)


def test_updates_are_the_papers_momentum_steps_on_the_summed_error():
    frames, net = noisy_frames(30), nn.Dense(2, use_bias=False)
    training = Training(weight_range=0.0, epochs=3)
    trained = fit(KEY, frames, *split([20, 10], 1), net=net, training=training)
    x, y = frames.inputs[:20], frames.targets[:20]
    weights = velocity = np.zeros((3, 2))
    for _ in range(3):
        velocity = 0.9 * velocity - 0.001 * x.T @ (x @ weights - y)
        weights = weights + velocity
    np.testing.assert_allclose(trained.weights["params"]["kernel"], weights, rtol=1e-4)
    errors = frames.inputs[20:] @ weights - frames.targets[20:]
    assert trained.loss == pytest.approx((errors**2).sum() / 2 / 10, rel=1e-4)


def test_a_trial_in_a_vmap_or_with_padding_equals_that_trial_alone():
    lengths = [9, 7, 8, 9, 6, 60, 12]
    frames, (taught, held_out) = noisy_frames(sum(lengths)), split(lengths, 1)
    assert len(taught) == 2
    settings = {"net": NET, "training": Training(learning_rate=0.01, epochs=60, patience=3)}
    keys = jax.random.split(KEY, 3)
    together = jax.jit(jax.vmap(lambda key: train(key, frames, taught, held_out, **settings)))(keys)
    assert len(set(together.epochs.tolist())) > 1
    for trial, key in enumerate(keys):
        alone = fit(key, frames, taught, held_out, **settings)
        assert_same(jax.tree.map(lambda each, at=trial: each[at], together), alone)

    junk = jax.tree.map(lambda each: np.pad(each, [(0, 9), (0, 0)], constant_values=np.inf), frames)
    wider = [each.replace(width=each.width + 5) for each in taught]
    spare = [Bucket(np.pad(e.starts, (1, 0)), np.pad(e.lengths, (1, 0)), 20) for e in held_out]
    assert_same(fit(keys[-1], junk, tuple(wider), tuple(spare), **settings), alone)


def test_empty_places_and_unrated_frames_teach_nothing():
    frames, ((taught,), held_out) = noisy_frames(40), split([10] * 4, 1)
    frames.targets[5:10] = np.nan
    settings = {"net": nn.Dense(2), "training": Training(epochs=5, batch=2)}
    padded = jax.tree.map(lambda each: np.pad(each, (2, 1)), taught)
    changed = frames._replace(inputs=np.where(np.isnan(frames.targets[:, :1]), 9, frames.inputs))
    expected = fit(KEY, frames, (taught,), held_out, **settings)
    assert_same(fit(KEY, changed, (padded,), held_out, **settings), expected)


def test_shifts_act_as_a_ridge_penalty():
    inputs = np.random.default_rng(0).normal(size=(1000, 2)).astype(np.float32)
    data = Frames(inputs, inputs), *split([10] * 100, 10)
    training = Training(learning_rate=3e-4, epochs=6, shift=1.0)
    trained = fit(KEY, *data, net=nn.Dense(2), training=training)
    # With noise as strong as the signal, the best weight is 1 / (1 + 1).
    np.testing.assert_allclose(trained.weights["params"]["kernel"], np.eye(2) / 2, atol=0.15)


def test_an_lstm_learns_an_input_20_seconds_back_and_a_net_without_memory_does_not():
    rng, count, length = np.random.default_rng(0), 400, 26
    cues, times = rng.normal(size=(count, 2)), rng.integers(0, length - 20, count)
    inputs, targets = np.zeros((count, length, 3)), np.full((count, length, 2), np.nan)
    inputs[..., 2] = rng.normal(size=(count, length))
    inputs[np.arange(count), times, :2] = targets[np.arange(count), times + 20] = cues
    frames = Frames(*(np.concatenate(each, dtype=np.float32) for each in (inputs, targets)))
    # From the paper's small weights, few trials find so distant a cause. From these, most do.
    training = Training(1.0, "adam", learning_rate=0.01, batch=8, epochs=100, patience=100)

    def held_out_losses(cell):
        data, net = (frames, *split([length] * count, 100)), Regressor(cell, layers=1)
        return (fit(jax.random.key(n), *data, net=net, training=training).loss for n in range(6))

    assert any(loss < 0.1 for loss in held_out_losses(LSTM()))
    assert all(loss > 0.8 for loss in held_out_losses(Forgetful()))


def test_the_ccc_loss_is_one_minus_the_metric_and_can_be_trained_on():
    frames = noisy_frames(200)
    frames.targets[:9] = np.nan
    guess = frames.inputs[:, :2] * 0.5 + 0.3
    pairs = zip(frames.targets[9:].T, guess[9:].T, strict=True)
    expected = sum(1 - metrics.agreement(*each, np.zeros(191)).ccc[0] for each in pairs)
    assert losses.concordance(losses.sums(frames.targets, guess)) == pytest.approx(expected, 1e-4)
    training = Training(loss="ccc", optimiser="adam", learning_rate=0.05, batch=4, epochs=30)
    trained = fit(KEY, frames, *split([20] * 10, 3), net=nn.Dense(2), training=training)
    assert trained.loss < 0.8  # the best possible is 2 - 2 / sqrt(2), and chance is 2


@pytest.mark.parametrize(
    ("held_out", "epochs", "best", "diverged"),
    [([5, 3, 4, 2, 2, 3, 1], 6, 4, False), ([5, 3, np.nan, 1, 1, 1, 1], 3, 2, True)],
)
def test_stopping_keeps_the_best_epoch(held_out, epochs, best, diverged):
    def epoch(weights, state, number):
        return weights + 1, state, jnp.array([1.0, jnp.array(held_out, float)[number]])

    trained = stop_early(epoch, 0, (), epochs=7, patience=2)
    assert (trained.epochs, trained.weights, trained.diverged) == (epochs, best, diverged)
    assert np.isnan(trained.history[epochs:]).all()


@pytest.mark.parametrize("seed", range(5))
def test_buckets_hold_each_chosen_sequence_once_with_little_padding(seed):
    rng = np.random.default_rng(seed)
    lengths, chosen = rng.lognormal(4, 1.5, 300).astype(int) + 1, rng.random((3, 300)) < 0.8
    found = buckets(lengths, chosen)
    assert len(found) < 8
    for fold, row in enumerate(chosen):
        starts = np.concatenate([each.starts[fold][each.lengths[fold] > 0] for each in found])
        assert sorted(starts) == (np.cumsum(lengths) - lengths)[row].tolist()
    assert all(each.lengths.max() <= each.width for each in found)
    work = sum(each.width * (each.lengths > 0).sum() for each in found)
    assert work < 2.2 * (chosen * lengths).sum()


@pytest.mark.parametrize("setting", [{"loss": "mae"}, {"batch": 0}, {"learning_rate": "fast"}])
def test_bad_settings_are_named(setting):
    with pytest.raises(JaxemoError, match=f"training.{next(iter(setting))}="):
        Training(**setting).check()
