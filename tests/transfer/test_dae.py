import jax
import numpy as np
import pytest

from jaxemo.errors import JaxemoError
from jaxemo.transfer.base import Domain
from jaxemo.transfer.dae import DAE

KEY = jax.random.key(0)
METHOD = DAE(dimension=4, epochs=60)


def domain(seed, rows=600):
    """Six features that are mixtures of two causes. Every tenth row is masked."""
    causes = np.random.default_rng(seed).normal(size=(rows, 2))
    features = causes @ np.random.default_rng(0).normal(size=(2, 6))
    features = (features / features.std(axis=0)).astype(np.float32)
    return Domain(features, np.arange(rows) % 10 > 0, np.full(rows, -1))


def fit(method, source=None, target=None):
    return method.fit(KEY, source or domain(1), np.zeros((600, 2)), target or domain(2))


def test_it_repairs_rows_that_it_never_saw():
    fitted, clean = fit(METHOD), domain(3).features
    noisy = clean * (np.random.default_rng(0).random(clean.shape) > 0.2)
    encoder, decoder = (fitted.weights["params"][each] for each in ("encoder", "decoder"))
    code = np.tanh(noisy @ encoder["kernel"] + encoder["bias"])
    np.testing.assert_allclose(fitted.transform(noisy, "target"), code, atol=1e-5)
    repaired = code @ decoder["kernel"] + decoder["bias"]
    assert np.mean((repaired - clean) ** 2) < 0.7 * np.mean((noisy - clean) ** 2)


def test_masked_rows_and_the_target_have_no_influence():
    source = domain(1)
    source.features[~source.mask] = np.nan
    np.testing.assert_equal(
        *(
            jax.tree.leaves(jax.device_get(each))
            for each in (fit(METHOD), fit(METHOD, source, domain(5)))
        )
    )


def test_the_target_counts_when_asked_for():
    method = METHOD.replace(both=True, gaussian=True, epochs=2)
    assert (fit(method).losses != fit(method, target=domain(5)).losses).all()


def test_decay_shrinks_the_weights():
    kernels = [fit(METHOD.replace(decay=each)).weights["params"]["decoder"] for each in (1e-4, 0.3)]
    light, heavy = (np.linalg.norm(each["kernel"]) for each in kernels)
    assert heavy < 0.8 * light


def test_a_chance_above_one_is_refused():
    with pytest.raises(JaxemoError, match=r"method\.noise"):
        DAE(noise=2.0).check(100, 100, 8)
