import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from jaxemo.training import Batches, fit, minibatches

KEY = jax.random.key(0)


def counting(weights):
    """The arguments with which each step adds its batch's weight to the parameter."""
    batches = [Batches(jnp.zeros(len(weights)), jnp.array(weights))]
    return 0.0, lambda value, *_: -value, optax.sgd(1.0), lambda *_: batches


@pytest.mark.parametrize(
    ("losses", "epochs", "best", "diverged"),
    [([5, 3, 4, 2, 2, 3, 1], 6, 4, False), ([5, 3, np.nan, 1, 1, 1, 1], 3, 2, True)],
)
def test_stopping_keeps_the_best_epoch(losses, epochs, best, diverged):
    def validate(value):
        return jnp.array(losses, float)[value.astype(int) - 1]

    trained = fit(KEY, *counting([1.0]), validate, epochs=7, patience=2)
    assert (trained.epochs, trained.weights, trained.diverged) == (epochs, best, diverged)
    assert np.isnan(trained.history[epochs:]).all()


def test_training_neither_stops_in_its_warmup_nor_goes_back_to_it():
    def validate(value):
        return jnp.array([1, 2, 3, 6, 5, 7, 8, 0], float)[value.astype(int) - 1]

    trained = fit(KEY, *counting([1.0]), validate, epochs=8, patience=2, warmup=4)
    assert (trained.epochs, trained.weights, trained.loss) == (7, 5, 5)


def test_an_average_is_what_is_validated_and_kept_while_the_steps_go_on_from_the_last():
    trained = fit(KEY, *counting([1.0] * 4), jnp.negative, epochs=3, average=True)
    # After n steps of 1, the weights of the average put it at (5 n + 5) / 6, from n = 5 on.
    np.testing.assert_allclose(trained.history[:, 1], [-4, -7.5, -65 / 6], rtol=1e-6)
    np.testing.assert_allclose(trained.history[:, 0], [-1.5, -5.5, -9.5])
    assert trained.weights == pytest.approx(65 / 6)


def test_an_average_keeps_the_parameters_type():
    _, *steps = counting([1.0])
    trained = fit(KEY, jnp.zeros((), jnp.bfloat16), *steps, jnp.negative, epochs=2, average=True)
    assert (trained.weights, trained.weights.dtype) == (2, jnp.bfloat16)


def test_trials_on_an_accelerator_share_what_their_loss_reads_and_skip_their_own_batches(
    monkeypatch,
):
    def trial(weights, frozen):
        _, _, optimiser, batches = counting(weights)
        steps = lambda value, *_: -value * frozen.mean(), optimiser, batches
        return fit(KEY, 0.0, *steps, jnp.negative, epochs=2).weights

    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    many, data = jax.vmap(trial, (0, None)), (jnp.array([[1.0, 0], [1, 2]]), jnp.ones(77))
    assert many(*data).tolist() == [2, 6]
    assert "[2,77]" not in str(jax.make_jaxpr(many)(*data))


def test_a_batch_of_no_weight_does_not_move_a_schedule():
    start, loss, _, batches = counting([2.0, 0.0, 1.0])
    schedule = optax.sgd(lambda step: 10.0**step)
    assert fit(KEY, start, loss, schedule, batches, jnp.negative, epochs=1).weights == 12


def test_twenty_seeds_under_vmap_find_the_least_squares_solution():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(64, 3)).astype(np.float32)
    y = x @ [1, -2, 3] + rng.normal(size=64)

    def error(weights, batch, key=None):
        return jnp.mean((batch[0] @ weights - batch[1]) ** 2)

    def trial(key):
        steps = error, optax.adam(optax.cosine_decay_schedule(0.3, 400)), minibatches((x, y), 16)
        start = jax.random.normal(key, (3,))
        return fit(key, start, *steps, lambda w: error(w, (x, y)), epochs=100, patience=100).weights

    found = jax.vmap(trial)(jax.random.split(KEY, 20))
    np.testing.assert_allclose(found, np.tile(np.linalg.lstsq(x, y)[0], (20, 1)), atol=0.01)
