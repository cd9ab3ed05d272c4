"""TCA and TJM against skada's, with the linear kernel, on 1000 rows of 1582 features.

skada is given float32, which serves for its kernel. It builds its other matrices in float64.

Each domain is centred, as under ``normalise=corpus``. Only then can the results be compared, since
skada's TCA takes a matrix to be symmetric that otherwise is not. Its TJM scales the solutions in
another way than the authors' code, so the two agree on the subspace and not on each value.
"""

import warnings
from collections.abc import Iterator
from functools import partial

import jax
import numpy as np
import scipy.linalg
import skada

from experiments.benchmarks.harness import Timing, cold_and_warm
from experiments.benchmarks.inputs import speech_like
from jaxemo.transfer import TCA, TJM, Domain

ROWS, FEATURES = 1000, 1582
# skada's TJM runs so many iterations, and its time is scaled up.
PEER_ITERATIONS = 2


def measure() -> Iterator[Timing]:
    """Times each method, and the one with the lower ratio as ``baselines``."""
    source, labels, target = speech_like(ROWS, FEATURES)
    pair = [np.asarray(each.features - each.features.mean(axis=0)) for each in (source, target)]
    scale = np.linalg.norm(np.vstack(pair)) / ROWS**0.5
    parts = list(_compare([each / scale for each in pair], labels))
    yield min(parts, key=lambda each: each.peer_s / each.ours_s)._replace(name="baselines")
    yield from parts


def _compare(pair: list[np.ndarray], labels: np.ndarray) -> Iterator[Timing]:
    rows, sides = np.vstack(pair), np.repeat([1, -1], [len(each) for each in pair])
    tca, tjm = TCA(), TJM()
    peer_tca = skada.TransferComponentAnalysisAdapter("linear", tca.dimension, mu=1 / tca.lam)
    peer_tjm = skada.TransferJointMatchingAdapter(
        tjm.dimension, tjm.lam, PEER_ITERATIONS, "linear", tol=-1
    )
    data = jax.random.key(0), Domain.of(pair[0]), labels, Domain.of(pair[1])
    for method, peer, share in (
        (tca, peer_tca, 1),
        (tjm, peer_tjm, PEER_ITERATIONS / tjm.iterations),
    ):
        fit, ours, compiling = cold_and_warm(partial(method.fit, *data))
        with warnings.catch_warnings(action="ignore"):  # skada's own check of its eigenvectors
            _, theirs, _ = cold_and_warm(partial(peer.fit, rows, sample_domain=sides))
        embedded = peer.transform(rows, sample_domain=sides, allow_source=True)
        angles = scipy.linalg.subspace_angles(fit.transform(rows, "source"), embedded)
        if (overlap := np.mean(np.cos(angles) ** 2)) < 0.9:
            raise AssertionError(
                f"{type(method).__name__}'s subspaces overlap by only {overlap:.2f}"
            )
        name = f"baselines_{type(method).__name__.lower()}"
        yield Timing(name, "skada", ours, theirs / share, compiling, 2)
