"""What can be known of a GPU or a TPU without one."""

import dataclasses
import os
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest

from jaxemo.cli.configs import build, shipped
from jaxemo.features import States, Whisper
from jaxemo.finetune import FineTune
from jaxemo.models import LSTM, MLP, SRN, Nearest, Regressor
from jaxemo.studies import Dataset, categorical, continuous, dimensional, trials
from jaxemo.training import Training
from jaxemo.training.trials import equations
from jaxemo.transfer import DANN, MMD
from jaxemo.transfer.reduction import fit_reduction
from tests.features.whisper.reference import WIDTH, random_weights, save_model
from tests.toys import CLASSES
from tests.transfer.domains import KEY, problem

METHODS = "none pca coral tca tjm jda bda tlda dtlc jdsc utcl utcl_orthogonal dae recommended"


def products(jaxpr):
    names = "dot_general", "conv_general_dilated"
    return (each for each in equations(jaxpr) if each.primitive.name in names)


def assert_ready(function, *arguments):
    """It lowers for both platforms, and no product of it would be rounded to TF32."""
    leaves, structure = jax.tree.flatten(arguments)
    flat = jax.jit(lambda *leaves: jax.tree.leaves(function(*structure.unflatten(leaves))))
    assert jax.export.export(flat, platforms=("cuda", "tpu"))(*leaves).mlir_module_serialized
    precisions = {each.params["precision"] for each in products(flat.trace(*leaves).jaxpr.jaxpr)}
    assert precisions <= {(jax.lax.Precision.HIGHEST,) * 2}


@pytest.mark.parametrize("name", METHODS.split())
def test_every_method_is_ready_under_vmap(name):
    def trial(key, method, source, labels, target):
        return method.fit(key, source, labels, target).transform(target.features, "target")

    many = jax.vmap(trial, in_axes=(0, None, None, None, None))
    assert_ready(many, jax.random.split(KEY), build(shipped("method", name)), *problem())


def dataset(*seconds):
    rows = np.random.default_rng(0).normal(size=(16, *seconds, 5))
    return Dataset.from_arrays(
        rows, CLASSES * 4, ratings=rows[..., :2], speakers=np.arange(16) // 4
    )


def with_states():
    encoder = States(Whisper(str(save_model(Path.cwd(), random_weights(seed=0))), (1,)), 1)
    rows = np.random.default_rng(0).normal(size=(16, 5, WIDTH)).astype(np.float32)
    features, states = tuple(rows[:, :2].reshape(16, -1)), [encoder.of([e[2:]]) for e in rows]
    return dataclasses.replace(dataset(), features=features, states=states)


QUICK = continuous.Protocol(Training(epochs=2))
STUDIES = {
    "svm": lambda: categorical.run(
        dataset(), protocol=categorical.Protocol(reduce=3), normalise="speaker"
    ),
    "nearest": lambda: categorical.run(dataset(), model=Nearest()),
    "ridge": lambda: dimensional.run(dataset()),
    "dann": lambda: categorical.run(dataset(), model=MLP(), method=DANN()),
    "finetune": lambda: dimensional.run(with_states(), model=FineTune(blocks=1), method=MMD()),
    "lstm": lambda: continuous.run(dataset(6), model=Regressor(LSTM(3), 1), protocol=QUICK),
    "srn": lambda: continuous.run(dataset(6), model=Regressor(SRN(3), 1), protocol=QUICK),
}


@pytest.mark.parametrize("name", STUDIES)
def test_every_task_is_two_calls_that_are_ready_under_vmap(name, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    calls = []

    def lowered(function, batched, shared, **_):
        calls.append(many := jax.vmap(function, in_axes=(0, None)))
        assert_ready(many, batched, shared)
        if len(calls) == 2:  # the first steps, and then the method with the model
            sys.exit()
        return jax.tree.map(
            lambda e: np.ones(e.shape, e.dtype), jax.eval_shape(many, batched, shared)
        )

    monkeypatch.setattr(trials, "map_trials", lowered)
    with pytest.raises(SystemExit):
        STUDIES[name]()


def test_the_reduction_of_wide_features_is_ready():
    rows, ids = np.ones((30, 9), np.float32), np.arange(30)

    def fit(strip):
        return fit_reduction(lambda: [strip], rows[:, :2], ids, ids, sets=(4, 5), columns=4)

    assert_ready(fit, rows)


def test_a_users_own_flag_is_kept():
    program = "import os, jaxemo; jaxemo.configure_xla(); print(os.environ['XLA_FLAGS'])"
    own = os.environ | {"XLA_FLAGS": "--xla_gpu_autotune_level=4"}
    flags = subprocess.check_output([sys.executable, "-c", program], env=own, text=True).split()
    assert [each for each in flags if "autotune" in each] == ["--xla_gpu_autotune_level=4"]
    assert "--xla_gpu_enable_triton_gemm=false" in flags


@pytest.mark.parametrize(
    ("program", "fused", "warning"),
    [
        ("jaxemo.configure_xla(); jax.numpy.ones(1)", True, ""),
        ("jax.numpy.ones(1); jaxemo.configure_xla()", False, "too late"),
        (
            "train(jax.random.key(0), *data, net=Regressor(), training=Training(epochs=1))",
            False,
            "4 times",
        ),
    ],
)
def test_only_the_documented_call_edits_the_flags(program, fused, warning):
    start = (
        "import os, jax, jaxemo, numpy as np; from jaxemo.models import Regressor;"
        "from jaxemo.training import *; one = buckets(np.array([3]), np.array([True]));"
        "data = Frames(np.ones((3, 2)), np.ones((3, 2))), one, one"
    )
    command = [sys.executable, "-c", f"{start}; {program}; print(os.environ['XLA_FLAGS'])"]
    plain = os.environ | {"XLA_FLAGS": "", "JAX_PLATFORMS": "cpu"}
    done = subprocess.run(command, env=plain, capture_output=True, text=True, check=True)
    assert ("small_while_loop" in done.stdout) == fused
    assert warning in done.stderr and ("Warning" in done.stderr) == bool(warning)
