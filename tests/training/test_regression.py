import functools

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from jaxemo.errors import JaxemoError
from jaxemo.models.cells import LSTM, Cell
from jaxemo.models.regressor import Regressor
from jaxemo.training import losses
from jaxemo.training.regression import Training, train
from jaxemo.training.sequences import Bucket, Frames, buckets

NET = Regressor(LSTM(4), layers=1)
KEY = jax.random.key(0)
fit = jax.jit(train, static_argnames="net")


class Forgetful(Cell):
    """A user's own cell, which has no memory."""

    def step(self, state, drive):
        return (jnp.tanh(drive),)


def split(lengths, validation):
    """The buckets of one fold that holds out its last sequences."""
    last = np.arange(len(lengths)) >= len(lengths) - validation
    return buckets(np.array(lengths), ~last), buckets(np.array(lengths), last)


def noisy_frames(count):
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(count, 3)).astype(np.float32)
    return Frames(inputs, inputs[:, :2] + rng.normal(size=(count, 2)).astype(np.float32))


def assert_same(one, other):
    jax.tree.map(functools.partial(np.testing.assert_allclose, atol=2e-5), one, other)


def test_updates_are_the_papers_momentum_steps_on_the_summed_error():
    frames, net = noisy_frames(30), nn.Dense(2, use_bias=False, precision="highest")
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
    frames, (training_set, validation) = noisy_frames(sum(lengths)), split(lengths, 1)
    assert len(training_set) == 2
    settings = {"net": NET, "training": Training(learning_rate=0.01, epochs=60, patience=3)}
    keys = jax.random.split(KEY, 3)
    together = jax.jit(
        jax.vmap(lambda key: train(key, frames, training_set, validation, **settings))
    )(keys)
    assert len(set(together.epochs.tolist())) > 1
    for trial, key in enumerate(keys):
        alone = fit(key, frames, training_set, validation, **settings)
        assert_same(jax.tree.map(lambda each, at=trial: each[at], together), alone)

    junk = jax.tree.map(lambda each: np.pad(each, [(0, 9), (0, 0)], constant_values=np.inf), frames)
    wider = [each.replace(width=each.width + 5) for each in training_set]
    spare = [Bucket(np.pad(e.starts, (1, 0)), np.pad(e.lengths, (1, 0)), 20) for e in validation]
    assert_same(fit(keys[-1], junk, tuple(wider), tuple(spare), **settings), alone)


def test_empty_places_and_unrated_frames_teach_nothing():
    frames, ((training_set,), validation) = noisy_frames(40), split([10] * 4, 1)
    frames.targets[5:10] = np.nan
    settings = {"net": nn.Dense(2), "training": Training(epochs=5, batch=2)}
    padded = jax.tree.map(lambda each: np.pad(each, (2, 1)), training_set)
    changed = frames._replace(inputs=np.where(np.isnan(frames.targets[:, :1]), 9, frames.inputs))
    expected = fit(KEY, frames, (training_set,), validation, **settings)
    assert_same(fit(KEY, changed, (padded,), validation, **settings), expected)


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

    def validation_losses(cell):
        data, net = (frames, *split([length] * count, 100)), Regressor(cell, layers=1)
        return (fit(jax.random.key(n), *data, net=net, training=training).loss for n in range(6))

    # Measured: 0.004, 0.006, 0.04, 0.05, 0.22 and 0.85. Four must learn, and one of them fully.
    losses = sorted(validation_losses(LSTM()))
    assert losses[3] < 0.3 and losses[0] < 0.1
    assert all(loss > 0.8 for loss in validation_losses(Forgetful()))


def test_the_ccc_loss_is_one_minus_the_concordance_and_can_be_trained_on():
    frames = noisy_frames(200)
    frames.targets[:9] = np.nan
    guess = frames.inputs[:, :2] * 0.5 + 0.3
    pairs = zip(frames.targets[9:].T, guess[9:].T, strict=True)
    expected = sum(  # by Lin's formula
        1 - 2 * np.cov(x, y, bias=True)[0, 1] / (x.var() + y.var() + (x.mean() - y.mean()) ** 2)
        for x, y in pairs
    )
    assert losses.concordance(guess, frames.targets) == pytest.approx(expected, 1e-4)
    training = Training(loss="ccc", optimiser="adam", learning_rate=0.05, batch=4, epochs=30)
    trained = fit(KEY, frames, *split([20] * 10, 3), net=nn.Dense(2), training=training)
    assert trained.loss < 0.8  # the best possible is 2 - 2 / sqrt(2), and chance is 2


class Normed(nn.Module):
    @nn.compact
    def __call__(self, inputs, train):
        scale = self.variable("constants", "scale", lambda: jnp.float32(2)).value
        return nn.Dense(2)(nn.Dropout(0.5, deterministic=not train)(nn.LayerNorm()(inputs) * scale))


def test_a_module_keeps_its_own_or_the_given_weights_and_its_constants():
    data = noisy_frames(40), *split([10] * 4, 1)
    frozen = optax.masked(optax.set_to_zero(), {"LayerNorm_0": True, "Dense_0": False})
    training = Training(optimiser=optax.chain(optax.adamw(0.01), frozen), epochs=3)
    first = fit(KEY, *data, net=Normed(), training=training).weights
    assert first["params"]["LayerNorm_0"]["scale"].tolist() == [1, 1, 1]
    assert first["constants"]["scale"] == 2
    still = Training(learning_rate=0.0, epochs=1)
    assert_same(fit(KEY, *data, net=Normed(), training=still, variables=first).weights, first)


@pytest.mark.parametrize(
    "net", [Normed(), nn.Sequential((nn.Dropout(0.5, deterministic=False), nn.Dense(2)))]
)
def test_dropout_is_new_in_each_epoch_and_off_for_validation(net):
    still = Training(learning_rate=0.0, epochs=3)
    history = fit(KEY, noisy_frames(20), *split([10] * 2, 1), net=net, training=still).history
    assert (len(set(history[:, 0].tolist())), len(set(history[:, 1].tolist()))) == (3, 1)


def test_a_loss_of_ones_own_finds_the_median_where_the_square_finds_the_mean():
    targets = np.tile(np.float32([0, 0, 0, 0, 5, np.nan])[:, None], (4, 2))
    data = Frames(np.zeros((24, 1), np.float32), targets), *split([6] * 4, 1)
    for loss, centre in ((lambda y, x: abs(y - x), 0), ("squared", 1)):
        training = Training(1.0, "adam", 0.02, loss=loss, epochs=100, patience=100)
        bias = fit(KEY, *data, net=nn.Dense(2), training=training).weights["params"]["bias"]
        np.testing.assert_allclose(bias, centre, atol=0.03)


@pytest.mark.parametrize(
    ("net", "message"),
    [
        (nn.Dense(3), "but the targets are"),
        (nn.BatchNorm(False), "use LayerNorm"),
        (Regressor(Cell()), "define `step"),
    ],
)
def test_a_net_that_cannot_work_is_refused_with_the_cause(net, message):
    with pytest.raises(JaxemoError, match=message):
        fit(KEY, noisy_frames(20), *split([10] * 2, 1), net=net, training=Training())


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


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"loss": "mae"}, "training.loss=mae is not"),
        ({"batch": 0}, "training.batch must be a whole number from 1 up, not 0"),
        ({"patience": None}, "training.patience must be a whole number from 1 up, not None"),
        ({"learning_rate": "fast"}, "training.learning_rate must be a number .*, not 'fast'"),
        ({"shift": np.nan}, "training.shift must be a number of 0 or more, not nan"),
        ({"momentum": 1}, "training.momentum must be below 1"),
    ],
)
def test_bad_settings_are_named(setting, message):
    with pytest.raises(JaxemoError, match=message):
        Training(**setting).check()
