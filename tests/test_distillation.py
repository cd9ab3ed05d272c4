"""The parts of the script that makes the bundled encoder."""

from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from experiments.distillation import hearing, pruning, student
from experiments.distillation.lessons import Lesson


@pytest.mark.parametrize("size", [1, 3])
def test_pruning_drops_what_the_rest_predicts_and_refits_by_least_squares(size):
    rng = np.random.default_rng(0)
    own = rng.normal(1, 1, (400, 3 * size))
    nearly_constant = 2 + 0.01 * rng.normal(size=(400, size))
    repeated = own[:, :size] + 0.05 * rng.normal(size=(400, size))
    inputs = np.hstack([own, nearly_constant, repeated])
    layer = {"weight": rng.normal(size=(7, 5 * size)), "bias": rng.normal(size=7)}
    kept, narrow = pruning.narrowed(
        layer, pruning.Moments(inputs.mean(axis=0), np.cov(inputs.T)), 3, size
    )
    assert set(kept // size) in ({0, 1, 2}, {4, 1, 2})
    peer = LinearRegression().fit(inputs[:, kept], inputs @ layer["weight"].T + layer["bias"])
    np.testing.assert_allclose(narrow["weight"], peer.coef_, atol=2e-3)
    np.testing.assert_allclose(narrow["bias"], peer.intercept_, atol=5e-3)


def test_pruning_channels_drops_those_that_nothing_reads_and_keeps_the_other_weights():
    rng, used = np.random.default_rng(0), [1, 4]
    weights = {"conv1": rng.normal(size=(6, 5, 3)), "conv2": np.zeros((7, 6, 3))}
    weights["conv2"][:, used] = rng.normal(size=(7, 2, 3))
    whole = {name: {"weight": e, "bias": rng.normal(size=len(e))} for name, e in weights.items()}
    moments = {("conv2",): pruning.Moments(rng.normal(size=18), np.eye(18))}
    small = SimpleNamespace(channels=2, depth=0)
    narrow = pruning.pruned({"params": whole}, moments, small)["params"]
    np.testing.assert_array_equal(narrow["conv1"]["weight"], weights["conv1"][used])
    np.testing.assert_allclose(narrow["conv2"]["weight"], weights["conv2"][:, used], atol=1e-5)
    np.testing.assert_allclose(narrow["conv2"]["bias"], whole["conv2"]["bias"], atol=1e-5)


def test_each_lesson_is_dealt_once_and_its_states_lie_on_its_own_steps(monkeypatch):
    monkeypatch.setattr(hearing, "_backgrounds", lambda: [np.ones(99, np.float32)])
    rng = np.random.default_rng(0)
    lessons = [
        Lesson("speech", np.int16(rng.normal(0, 3000, 640 * steps)), np.full((steps, 3, 2), number))
        for number, steps in enumerate([250, 5, 90, 130, 33, 64, 17], start=1)
    ]
    rows = student.deal(lessons, rng)
    assert sorted(each.states[0, 0, 0] for row in rows for each in row) == list(range(1, 8))
    for dealt in rows:
        row = student.as_row(dealt, rng)
        numbers = np.array([0, *(each.states[0, 0, 0] for each in dealt)])
        assert (row.states[:, 0, 0] == numbers[row.clips[::4]]).all()
        assert ((row.clips > 0) == row.frames.any(axis=1)).all()
