import flax.linen as nn
import jax
import numpy as np
import pytest
from scipy.special import expit

from jaxemo.models.cells import LSTM, SRN
from jaxemo.models.regressor import Regressor


def srn_layer(inputs, dense, cell):
    h, outputs = np.zeros(len(cell["recurrent"])), []
    for x in inputs:
        h = np.tanh(dense["kernel"].T @ x + cell["recurrent"].T @ h + dense["bias"])
        outputs.append(h)
    return np.array(outputs)


def lstm_layer(inputs, dense, cell):
    """Eq. 1 to 5, with a matrix for each term."""
    w_xi, w_xf, w_xc, w_xo = np.split(dense["kernel"].T, 4)
    w_hi, w_hf, w_hc, w_ho = np.split(cell["recurrent"].T, 4)
    b_i, b_f, b_c, b_o = np.split(dense["bias"], 4)
    w_ci, w_cf, w_co = map(np.diag, cell["peepholes"])
    h, c, outputs = np.zeros(len(b_i)), np.zeros(len(b_i)), []
    for x in inputs:
        i = expit(w_xi @ x + w_hi @ h + w_ci @ c + b_i)
        f = expit(w_xf @ x + w_hf @ h + w_cf @ c + b_f)
        c = i * np.tanh(w_xc @ x + w_hc @ h + b_c) + f * c
        o = expit(w_xo @ x + w_ho @ h + w_co @ c + b_o)
        h = o * np.tanh(c)
        outputs.append(h)
    return np.array(outputs)


@pytest.mark.parametrize(("cell", "layer"), [(SRN(5), srn_layer), (LSTM(5), lstm_layer)])
def test_nets_follow_the_equations_in_float64(cell, layer):
    rng, net = np.random.default_rng(0), Regressor(cell)
    inputs = expected = rng.normal(size=(17, 3))
    shapes = jax.eval_shape(net.init, jax.random.key(0), inputs)
    weights = jax.tree.map(lambda each: rng.normal(size=each.shape) * 0.6, shapes)
    parts = weights["params"]
    for n in range(2):
        expected = layer(expected, parts[f"cell_{n}"]["input"], parts[f"cell_{n}"])
    expected = expected @ parts["output"]["kernel"] + parts["output"]["bias"]
    np.testing.assert_allclose(jax.jit(net.apply)(weights, inputs), expected, atol=1e-4)
    with jax.enable_x64():
        np.testing.assert_allclose(jax.jit(net.apply)(weights, inputs), expected, atol=1e-12)


def test_the_default_net_is_the_papers():
    weights = jax.jit(Regressor().init)(jax.random.key(0), np.ones((1, 8)))
    values = np.concatenate([each.ravel() for each in jax.tree.leaves(weights)])
    assert len(values) == 48 * (8 + 12 + 1) + 48 * (12 + 12 + 1) + 2 * 36 + 2 * (12 + 1)
    assert 0.099 < np.abs(values).max() <= 0.1


@pytest.mark.parametrize("cell", [SRN(5), LSTM(5)])
def test_flaxs_own_layer_gives_what_unrolling_does_on_a_batch(cell):
    inputs, layer = np.random.default_rng(0).normal(size=(3, 17, 4)), nn.RNN(cell)
    variables = layer.init(jax.random.key(0), inputs)
    own = {"params": variables["params"]["cell"]}
    expected = [cell.apply(own, each, method="unroll") for each in inputs]
    np.testing.assert_allclose(layer.apply(variables, inputs), expected, atol=1e-6)


def test_a_flax_cell_keeps_its_own_first_weights_in_each_layer():
    layers = Regressor(nn.GRUCell(8)).init(jax.random.key(0), np.ones((1, 3)))["params"]
    first, second = (np.asarray(layers[f"cell_{n}"]["hr"]["kernel"]) for n in range(2))
    np.testing.assert_allclose(first.T @ first, np.eye(8), atol=1e-5)  # Flax's are orthogonal
    assert not np.allclose(first, second)
