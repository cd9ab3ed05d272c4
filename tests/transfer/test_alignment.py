"""The methods that train a net on both domains."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from jaxemo.errors import JaxemoError
from jaxemo.models import MLP, Network
from jaxemo.studies import Dataset, Study, categorical, continuous
from jaxemo.training import Activations, Adaptation, Training, buckets, losses
from jaxemo.transfer import DANN, MMD, Alignment, reverse_gradient
from jaxemo.transfer.mmd import discrepancy
from tests.toys import CLASSES

KEY = jax.random.key(0)


def activations(values, real=None):
    hidden = np.array(values, np.float32)[:, None]
    return Activations(hidden, hidden, np.arange(len(hidden)) < (real or len(hidden)))


def test_a_reversal_keeps_the_value_and_turns_the_gradient():
    value, gradient = jax.value_and_grad(lambda x: (reverse_gradient(x, 0.25) ** 2).sum())(
        np.array([1.0, -3.0])
    )
    assert value == 10 and gradient.tolist() == [-0.5, 1.5]


def test_the_discriminator_descends_its_loss_and_the_net_climbs_it():
    one = {"kernel": np.ones((1, 1)), "bias": np.zeros(1)}  # so the logit is the hidden unit
    adaptation = Adaptation(DANN(weight=0.5, units=1).loss, 1, np.ones(2, bool), ())

    def loss(last, hidden):
        parameters = {"MLP_0": {"Dense_0": one, "Dense_1": last}}
        return adaptation.apply(parameters, KEY, (hidden, hidden), np.array([[0], [1]]), 0.4)

    # The target's probability is 3/4 for the source's row, and 4/5 for its own.
    value, (last, hidden) = jax.jit(jax.value_and_grad(loss, (0, 1)))(one, np.log([[[3]], [[4]]]))
    assert value == pytest.approx(-(np.log(1 / 4) + np.log(4 / 5)) / 2)
    assert last["bias"] == pytest.approx((3 / 4 - 1 / 5) / 2)
    np.testing.assert_allclose(hidden.ravel(), -0.5 * 0.4 * np.array([3 / 4, -1 / 5]) / 2, 1e-5)


@pytest.mark.parametrize(("kernels", "widths"), [(1, [4]), (3, [2, 4, 8])])
def test_the_mmd_is_the_value_worked_by_hand(kernels, widths):
    # The squared distances are 1 and 4 within the domains, and 4, 1, 16 and 9 across: 35/6 a pair.
    def kernel(distance):
        return np.mean(np.exp(-distance / (35 / 6 * np.array(widths) / 4)))

    expected = kernel(1) + kernel(4) - 2 * np.mean([kernel(each) for each in (4, 1, 16, 9)])
    source, target = activations([0, 1, 99], real=2), activations([2, 4])
    measure = jax.jit(discrepancy, static_argnums=2)
    assert measure(source, target, kernels) == pytest.approx(expected, 1e-5)
    assert measure(activations([0, 1, 99], real=1), target, kernels) == 0


def test_cross_entropy_counts_each_class_alike_and_a_loss_of_ones_own_each_row():
    logits = np.log([[0.5, 0.4, 0.1], [0.8, 0.1, 0.1], [0.3, 0.6, 0.1], [0.1, 0.1, 0.8]])
    targets = np.array([[1, 0, 0], [1, 0, 0], [0, 1, 0], [np.nan] * 3])
    balanced = jax.jit(losses.cross_entropy)(logits, targets)
    assert balanced == pytest.approx(-(np.log(0.5 * 0.8) / 2 + np.log(0.6)) / 2)
    plain = jax.jit(losses.over_rated(optax.softmax_cross_entropy))(logits, targets)
    assert plain == pytest.approx(-np.log(0.5 * 0.8 * 0.6) / 3)


def planted(seed, shift):
    """Each class shows in two features. In the target, one feature of anger's is far too high."""
    rows = 3 * np.tile(np.eye(4), (40, 2)) + 0.6 * np.random.default_rng(seed).normal(size=(160, 8))
    rows[:, 4] += shift
    return Dataset.from_arrays(rows, CLASSES * 40, speakers=np.arange(160) // 16, name=str(seed))


@pytest.mark.parametrize("method", [DANN(), MMD()], ids=["dann", "mmd"])
def test_most_seeds_recover_most_of_what_a_planted_shift_costs(method):
    def accuracies(method):
        study = Study(categorical.Protocol(split="whole"), MLP(), method, None, "source", trials=5)
        scores = study.run(planted(2, 0), planted(3, 9)).scores
        return scores.query("metric == 'accuracy' and trial != 'ensemble'").value.to_numpy()

    without = accuracies(method.replace(weight=0.0))
    assert np.median(without) < 0.5
    assert ((accuracies(method) - without) / (1 - without) > 0.8).sum() >= 4


@pytest.mark.parametrize(("warmup", "rising_steps"), [(3, 9), (20, 12)])
def test_a_loss_sees_the_source_without_its_shots_and_the_target_under_a_rising_strength(
    warmup, rising_steps
):
    seen = []

    class Spy(Alignment):
        def loss(self, source, target, strength):
            jax.debug.callback(lambda *each: seen.append(each), source, target, strength)
            return jnp.zeros(())

    def corpus(sign, lengths):
        rows = [sign + np.linspace(0, 0.1 * n + 0.1, e)[:, None] for n, e in enumerate(lengths)]
        return Dataset.from_arrays(rows, ratings=[np.tile(e, 2) for e in rows], name=str(sign))

    protocol = continuous.Protocol(Training(epochs=4, batch=2))
    study = Study(protocol, MLP(()), Spy(warmup=warmup), normalise="source", trials=1, shots=2)
    study.run(corpus(-1, [4, 5, 6, 6, 6]), corpus(1, [3, 9, 9, 20]))
    sources, targets, strengths = zip(*seen[1:], strict=True)  # the first made its layers
    source, target = (np.vstack([e.hidden[e.mask] for e in each]) for each in (sources, targets))
    assert len(source) and source.max() < target.min()
    progress = np.arange(12) / rising_steps
    np.testing.assert_allclose(strengths, 2 / (1 + np.exp(-10 * progress)) - 1, atol=1e-6)


def test_target_sequences_are_cut_at_random_to_the_sources_width():
    lengths = np.array([4] * 50 + [2, 10])
    (source,) = buckets(lengths, lengths == 4)
    drawn = jax.jit(source.batches(5).like)(KEY, buckets(lengths, lengths != 4))
    found = set(zip(drawn.starts.ravel().tolist(), drawn.lengths.ravel().tolist(), strict=True))
    assert found == {(200, 2)} | {(start, 4) for start in range(202, 209)}


def test_a_net_with_no_dense_layer_is_refused():
    with pytest.raises(JaxemoError, match=r"must end in an nn\.Dense"):
        Network(nn.Dropout(0.1), {}).layers(np.ones((1, 3)))
