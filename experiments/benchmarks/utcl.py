"""UTCL against its printed equations in dense NumPy and SciPy: one large fit, and a sweep.

The peer is timed in NumPy's usual float64 and in float32, which is jaxemo's precision.
"""

import itertools
from collections.abc import Iterator

import jax
import joblib
import numpy as np

from experiments.benchmarks import dense_utcl
from experiments.benchmarks.harness import Timing, cold_and_warm, timed
from experiments.benchmarks.inputs import domain, real_pair, speech_like
from jaxemo.training.trials import map_trials
from jaxemo.transfer.base import Domain
from jaxemo.transfer.utcl import UTCL

PRECISIONS = ("float64", "float32")
TRIALS = 20
GRID = tuple(itertools.product((0.1, 1.0, 10.0), (0.01, 0.1, 1.0), (0.1, 1.0, 10.0)))
# To keep the run short, times are scaled up from these shares of the work.
OUR_TRIALS = 4
PEER_ITERATIONS = 4
PEER_STRIDE = 2  # through the grid, on one trial


def measure() -> Iterator[Timing]:
    """Times both jobs."""
    yield from one_fit()
    yield from sweep()


def one_fit() -> Iterator[Timing]:
    """Fits 5000 rows of 1582 features in 100 dimensions."""
    source, labels, target = speech_like(5000, 1582)
    method = UTCL(dimension=100)
    fit, ours, compiling = cold_and_warm(
        lambda: method.fit(jax.random.key(0), source, labels, target)
    )
    for precision in PRECISIONS:
        _, start = _dense(method.replace(iterations=0), source, target, precision)
        history, part = _dense(
            method.replace(iterations=PEER_ITERATIONS), source, target, precision
        )
        _check(fit.history()[: len(history)], history)
        peer = start + (part - start) * method.iterations / PEER_ITERATIONS
        yield Timing("utcl_fit", f"dense NumPy, {precision}", ours, peer, compiling, 10)


def sweep() -> Iterator[Timing]:
    """Fits 20 splits of EmoDB and RAVDESS speech, with 1582 features, at each of 27 settings."""
    rng = np.random.default_rng(0)
    whole = real_pair()
    splits = [
        np.stack([rng.permutation(len(rows))[: round(0.7 * len(rows))] for _ in range(TRIALS)])
        for rows in whole
    ]
    methods = [UTCL(alpha=alpha, beta=beta, gamma=gamma) for alpha, beta, gamma in GRID]
    shared = whole, jax.tree.map(lambda *each: np.stack(each), *methods)

    def run(trials: int) -> np.ndarray:
        rows = [each[:trials] for each in splits]
        return map_trials(_trial, rows, shared, bytes_per_trial=1e8)

    _, _, compiling = cold_and_warm(lambda: run(1))
    histories, ours = timed(lambda: run(OUR_TRIALS))
    ours *= TRIALS / OUR_TRIALS
    first = [domain(rows[split[0]]) for rows, split in zip(whole, splits, strict=True)]
    with joblib.Parallel(-1) as processes:  # one for each core, each with one BLAS thread
        for precision in PRECISIONS:
            jobs = [
                joblib.delayed(_dense)(each, *first, precision) for each in methods[::PEER_STRIDE]
            ]
            theirs, seconds = zip(*processes(jobs), strict=True)
            _check(histories[0, ::PEER_STRIDE], np.stack(theirs))
            peer = np.mean(seconds) * TRIALS * len(GRID) / joblib.cpu_count()
            yield Timing("utcl_sweep", f"dense NumPy, {precision}", ours, peer, compiling, 10)


def _trial(split: list[jax.Array], shared: tuple[list[jax.Array], UTCL]) -> jax.Array:
    """Returns the objective's history at each setting, from one start."""
    whole, methods = shared
    start = methods.start(*(domain(rows[at]) for rows, at in zip(whole, split, strict=True)))
    return jax.lax.map(lambda method: method.refine(start).history(), methods)


def _dense(
    method: UTCL, source: Domain, target: Domain, precision: str
) -> tuple[np.ndarray, float]:
    """Returns the peer's history and its seconds."""
    names = ("dimension", "alpha", "beta", "gamma", "neighbours", "iterations")
    rows = np.array(source.features, precision), np.array(target.features, precision)
    return timed(
        lambda: dense_utcl.fit(*rows, **{name: getattr(method, name) for name in names})[1]
    )


def _check(ours: np.ndarray, theirs: np.ndarray) -> None:
    np.testing.assert_allclose(ours, theirs, rtol=0.01, err_msg="The objectives differ")
