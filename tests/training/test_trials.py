import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import joblib
import numpy as np
import pytest

from jaxemo.training import trials
from jaxemo.training.trials import default_width, map_trials

ON_THREE_DEVICES = """
import jax, numpy as np
from jaxemo.training.trials import map_trials

def trial(key, limit):
    grow = lambda total: total + jax.random.uniform(key, minval=0.1)
    return jax.lax.while_loop(lambda total: total < limit, grow, 0.0), jax.lax.axis_index("trials")

keys = jax.random.split(jax.random.key(0), 7)
steps = np.array([jax.random.uniform(key, minval=0.1) for key in keys])
for width in (None, 2):
    totals, devices = map_trials(trial, keys, 3.0, bytes_per_trial=1, width=width)
    np.testing.assert_allclose(totals, np.ceil(3 / steps) * steps, rtol=1e-5)
    assert set(devices) == {0, 1, 2}
"""


def draw(key, scale):
    return {"noise": scale * jax.random.normal(key, (3,)), "scale": scale}


@pytest.mark.parametrize("width", [None, 2, 7, 9])
def test_any_chunking_gives_the_plain_vmap(width):
    keys = jax.random.split(jax.random.key(0), 7)
    result = map_trials(draw, keys, 2.0, bytes_per_trial=1, width=width)
    expected = jax.vmap(draw, in_axes=(0, None))(keys, 2.0)
    for name, values in result.items():
        assert isinstance(values, np.ndarray)
        np.testing.assert_allclose(values, expected[name], rtol=1e-6)


def test_new_values_do_not_trace_again():
    traces = []

    def trial(x, y):
        traces.append(x)
        return x * y

    for y in (2.0, 3.0):
        result = map_trials(trial, np.arange(3.0), y, bytes_per_trial=1)
    assert result.tolist() == [0, 3, 6]
    assert len(traces) == 1


def test_an_accelerator_takes_equal_chunks_that_fit(monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    monkeypatch.setattr(jax, "local_device_count", lambda: 2)
    limit = (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit", trials.HOST_BYTES)
    assert default_width(20, 1) == 10
    assert default_width(20, limit / 2 / 8) == 5
    assert default_width(20, limit) == 1


@pytest.mark.parametrize("shape", [(120, 120), (8, 120, 120)])
def test_factorisations_on_every_core_finish(shape):
    def trial(key, _):
        matrix = jax.random.normal(key, shape)
        return jnp.linalg.eigvalsh(matrix @ matrix.mT).sum(), jnp.sum(matrix**2)

    keys = jax.random.split(jax.random.key(0), 6)
    np.testing.assert_allclose(*map_trials(trial, keys, bytes_per_trial=1), rtol=1e-4)


def test_trials_are_sharded_over_devices():
    devices = {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "3"}
    command = [sys.executable, "-c", ON_THREE_DEVICES]
    subprocess.run(command, env=os.environ | devices, check=True, timeout=300)


@pytest.mark.parametrize(("megabytes", "chunks"), [(1000, 1), (20, 3)])
def test_an_accelerator_compiles_only_a_width_that_fits(monkeypatch, megabytes, chunks):
    def trial(key, _):
        matrix = jax.random.normal(key, (500, 500))  # 1 MB
        return (matrix - matrix.mean()).max()

    sizes, measure = {}, trials.working_memory
    monkeypatch.setattr(trials, "working_memory", lambda e: sizes.setdefault(e, measure(e)))
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    limit = (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit", trials.HOST_BYTES)
    scale = limit / 2 / (1e6 * megabytes)  # as if half of the device's memory were this small
    monkeypatch.setattr(trials, "default_width", lambda n, size: default_width(n, scale * size))
    assert len(map_trials(trial, jax.random.split(jax.random.key(0), 6))) == 6
    ((program, size),) = sizes.items()
    assert program.out_info.shape == (6 // chunks,) and size <= 1e6 * megabytes


@pytest.mark.parametrize(("shape", "threads"), [((4, 4), 4), ((1, 4, 4), 4), ((3, 4, 4), 1)])
@pytest.mark.skipif(jax.default_backend() != "cpu", reason="only a CPU runs trials in threads")
def test_a_stack_of_factorisations_inside_loops_runs_on_one_thread(monkeypatch, shape, threads):
    def nested(matrix, _):
        return jax.lax.fori_loop(0, 2, lambda _, each: jax.jit(jnp.linalg.cholesky)(each), matrix)

    pools = []
    monkeypatch.setattr(joblib, "cpu_count", lambda: 4)
    monkeypatch.setattr(
        trials, "ThreadPoolExecutor", lambda n: pools.append(n) or ThreadPoolExecutor(1)
    )
    identities = np.broadcast_to(np.eye(4), (2, *shape))
    np.testing.assert_array_equal(map_trials(nested, identities), identities)
    assert pools == [threads]
