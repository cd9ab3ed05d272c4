"""TCA and TJM against skada's, with the linear kernel, at three sizes.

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

from experiments.benchmarks.harness import Timing, cold_and_warm, timed
from experiments.benchmarks.inputs import domain, speech_like
from jaxemo.transfer.tca import TCA
from jaxemo.transfer.tjm import TJM

# Two corpora after PCA, the same before it, and two larger ones.
SIZES = ((1000, 150), (1000, 1582), (3000, 1582))
# skada's TJM runs so many iterations, and its time is scaled up.
PEER_ITERATIONS = 2


def measure() -> Iterator[Timing]:
    """Times both methods at each size, and adds up those times."""
    parts: list[Timing] = []
    for rows, features in SIZES:
        source, labels, target = speech_like(rows, features)
        pair = [np.asarray(each.features - each.features.mean(axis=0)) for each in (source, target)]
        scale = np.linalg.norm(np.vstack(pair)) / rows**0.5
        parts += _compare([each / scale for each in pair], labels, f"{rows}x{features}")
    seconds = [(each.ours_s, each.peer_s, each.compile_s) for each in parts]
    ours, theirs, compiling = np.sum(seconds, axis=0)
    yield Timing("baselines", "skada", ours, theirs, compiling, 5)
    yield from parts


def _compare(pair: list[np.ndarray], labels: np.ndarray, size: str) -> Iterator[Timing]:
    rows, sides = np.vstack(pair).astype(float), np.repeat([1, -1], [len(each) for each in pair])
    tca, tjm = TCA(), TJM()
    peer_tca = skada.TransferComponentAnalysisAdapter("linear", tca.dimension, mu=1 / tca.lam)
    peer_tjm = skada.TransferJointMatchingAdapter(
        tjm.dimension, tjm.lam, PEER_ITERATIONS, "linear", tol=-1
    )
    data = jax.random.key(0), domain(pair[0]), labels, domain(pair[1])
    for method, peer, share in (
        (tca, peer_tca, 1),
        (tjm, peer_tjm, PEER_ITERATIONS / tjm.iterations),
    ):
        fit, ours, compiling = cold_and_warm(partial(method.fit, *data))
        with warnings.catch_warnings(action="ignore"):  # skada's own check of its eigenvectors
            _, theirs = timed(partial(peer.fit, rows, sample_domain=sides))
        embedded = peer.transform(rows, sample_domain=sides, allow_source=True)
        angles = scipy.linalg.subspace_angles(fit.transform(rows, "source"), embedded)
        if (overlap := np.mean(np.cos(angles) ** 2)) < 0.9:
            raise AssertionError(
                f"{type(method).__name__}'s subspaces overlap by only {overlap:.2f}"
            )
        name = f"baselines_{type(method).__name__.lower()}_{size}"
        yield Timing(name, "skada", ours, theirs / share, compiling, 5)
