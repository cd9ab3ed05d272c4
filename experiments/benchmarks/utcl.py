"""UTCL against NumPy in float32, with a sparse Laplacian and Cholesky: one large fit, and a sweep.

The peer's iterations cost the same whatever their number and the weights, so it runs a share of
them. It has both one BLAS thread and all of them for the fit, and the faster counts.
"""

from collections.abc import Iterator

import jax
import joblib
import numpy as np
from threadpoolctl import threadpool_limits

from experiments.benchmarks import sparse_utcl
from experiments.benchmarks.harness import Timing, cold_and_warm, timed
from experiments.benchmarks.inputs import real_pair, speech_like
from jaxemo.models import SVM
from jaxemo.studies import Study, categorical
from jaxemo.studies.trials import take
from jaxemo.transfer import UTCL

PEER = "NumPy in float32, sparse, Cholesky"
TRIALS = 20
GRID = {"alpha": (0.1, 1.0, 10.0), "beta": (0.01, 0.1, 1.0), "gamma": (0.1, 1.0, 10.0)}
# To keep the run short, times are scaled up from these shares of the work.
OUR_TRIALS = 4
PEER_ITERATIONS = 5
PEER_FITS = 3  # on each core, from one start


def measure() -> Iterator[Timing]:
    """Times both jobs."""
    yield one_fit()
    yield sweep()


def one_fit() -> Timing:
    """Fits 5000 rows of 1582 features in 100 dimensions."""
    source, labels, target = speech_like(5000, 1582)
    method = UTCL(dimension=100)
    fit, ours, compiling = cold_and_warm(
        lambda: method.fit(jax.random.key(0), source, labels, target)
    )
    rows, times = (np.asarray(source.features), np.asarray(target.features)), []
    for threads in (1, None):
        with threadpool_limits(threads, "blas"):
            history, start, part = _peer(method.replace(iterations=PEER_ITERATIONS), rows)
        _check(fit.history()[: len(history)], history)
        times.append(start + part * method.iterations / PEER_ITERATIONS)
    return Timing("utcl_fit", PEER, ours, min(times), compiling, 2.5)


def sweep() -> Timing:
    """Fits 20 splits of EmoDB and RAVDESS speech, with 1582 features, at each of 27 settings.

    The study also scales the rows, and trains and scores an SVM for each fit and for the baseline.
    The peer is spared that, and neither side makes the three fits that calibrate probabilities.
    """
    protocol, pair = categorical.Protocol(calibrate=False), real_pair()
    study = Study(protocol, SVM(), UTCL(), GRID, selection="oracle", trials=OUR_TRIALS)
    outcome, ours, compiling = cold_and_warm(lambda: study.run(*pair))
    grid, (trials, _) = outcome.details["grid"], study.prepare(*pair)
    chosen = UTCL().replace(**grid.query("chosen")[list(GRID)].to_dict("records")[0])
    scaler, split = take(outcome.predictor.folds[0].transforms[0], 0), take(trials.splits, (0, 0))
    inputs = np.asarray(scaler.apply(trials.rows))
    rows, cores = (inputs[split.train], inputs[split.unlabelled]), joblib.cpu_count()
    with joblib.Parallel(cores) as processes:  # each with one BLAS thread
        for fits in (1, PEER_FITS):  # the first round starts them
            runs = processes(joblib.delayed(_peer)(chosen, rows, fits) for _ in range(cores))
    histories, starts, each = zip(*runs, strict=True)
    _check(outcome.details["history"].query("trial == 0").objective, histories[0])
    peer = (np.mean(starts) + len(grid) * np.mean(each)) * TRIALS / cores
    return Timing("utcl_sweep", PEER, ours * TRIALS / OUR_TRIALS, peer, compiling, 4)


def _peer(
    method: UTCL, rows: tuple[np.ndarray, np.ndarray], fits: int = 1
) -> tuple[np.ndarray, float, float]:
    """Returns the peer's history, and the seconds of its start and of each fit from there."""
    sizes = {"dimension": method.dimension, "neighbours": method.neighbours}
    settings = {name: getattr(method, name) for name in (*GRID, "iterations")}
    start, starting = timed(lambda: sparse_utcl.start(*rows, **sizes))
    histories, fitting = timed(lambda: [sparse_utcl.refine(start, **settings) for _ in range(fits)])
    return histories[0], starting, fitting / fits


def _check(ours: np.ndarray, theirs: np.ndarray) -> None:
    np.testing.assert_allclose(ours, theirs, rtol=0.01, err_msg="The objectives differ")
