"""UTCL as fast as NumPy and SciPy run its printed equations: the benchmarks' peer.

All is in float32, L is a sparse matrix, and Eq. 13 is solved by Cholesky. As in jaxemo, distances
come in blocks and a sweep shares one start. Rows are samples.
"""

from typing import NamedTuple

import numpy as np
import scipy.linalg
import scipy.sparse

from experiments.benchmarks.dense_utcl import row_lengths

_BLOCK = 256  # rows whose distances stay in the cache


class Start(NamedTuple):
    """What no weight changes: X, Vs, Vt, the first P, the first lists and lambda over gamma."""

    x: np.ndarray
    vs: np.ndarray
    vt: np.ndarray
    p: np.ndarray
    lists: tuple[np.ndarray, np.ndarray]
    spread: float


def start(source: np.ndarray, target: np.ndarray, *, dimension: int, neighbours: int) -> Start:
    """Scales the rows, and finds their leading axes from the smaller Gram matrix."""
    x = np.concatenate([source, target], dtype=np.float32)
    x -= x.mean(axis=0)
    x /= np.sqrt((x**2).sum(axis=1).mean())
    vs, vt = (each.T @ each for each in np.split(x, [len(source)]))
    wide = len(x) < len(vs)
    gram = x @ x.T if wide else vs + vt
    values, p = scipy.linalg.eigh(gram, subset_by_index=(len(gram) - dimension, len(gram) - 1))
    p = x.T @ p / np.sqrt(values) if wide else p
    lists = _nearest(x @ p, 4 * neighbours)
    gaps = lists[1][:, neighbours, None] - lists[1][:, :neighbours]
    return Start(x, vs, vt, p, lists, float(gaps.sum(axis=1).mean() / 4))


def refine(first: Start, *, alpha: float, beta: float, gamma: float, iterations: int) -> np.ndarray:
    """Returns Eq. 9 at the start and after each iteration."""
    x, vs, vt, p, (neighbours, m), spread = first
    qs, qt, s, vps, vpt = p, p, _links(m, spread), vs @ p, vt @ p
    ridge = alpha * np.eye(p.shape[1], dtype=p.dtype)

    def objective() -> float:
        errors = len(x) + sum(
            np.vdot(p.T @ vp, q.T @ q) - 2 * np.vdot(vp, q) for vp, q in ((vps, qs), (vpt, qt))
        )
        graph = (s * (m / 2 + spread * s)).sum()
        return errors + alpha * ((qs - qt) ** 2).sum() + beta * row_lengths(p).sum() + gamma * graph

    history = [objective()]
    for _ in range(iterations):
        matrix = _upper_product(x, _smoother(neighbours, s, gamma) @ x)  # Vs + Vt + gamma X L X^T
        matrix[np.diag_indices_from(matrix)] += 1 + beta / (2 * row_lengths(p))
        factor = scipy.linalg.cho_factor(matrix.T, lower=True, overwrite_a=True, check_finite=False)
        p = scipy.linalg.cho_solve(factor, vs @ qs + vt @ qt, check_finite=False)  # Eq. 13
        neighbours, m = _nearest(x @ p, m.shape[1])
        s, vps, vpt = _links(m, spread), vs @ p, vt @ p
        qs = (alpha * qt + vps) @ np.linalg.inv(p.T @ vps + ridge)  # Eq. 18
        qt = (alpha * qs + vpt) @ np.linalg.inv(p.T @ vpt + ridge)  # Eq. 19
        history.append(objective())
    return np.array(history)


def _upper_product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Returns as much of the symmetric ``left.T @ right`` as Cholesky reads, in half the time."""
    product = np.zeros((left.shape[1],) * 2, left.dtype)
    for at in range(0, len(product), _BLOCK):
        product[at : at + _BLOCK, at:] = left[:, at : at + _BLOCK].T @ right[:, at:]
    return product


def _nearest(z: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns each row's nearest others and their squared distances, nearest first."""
    lengths, columns, found = (z**2).sum(axis=1), -2 * z.T, []
    for at in range(0, len(z), _BLOCK):
        m = z[at : at + _BLOCK] @ columns
        m += lengths
        np.fill_diagonal(m[:, at:], np.inf)
        nearest = np.argpartition(m, width - 1, axis=1)[:, :width]
        nearest = np.take_along_axis(nearest, np.take_along_axis(m, nearest, 1).argsort(), 1)
        found.append((nearest, np.take_along_axis(m, nearest, 1)))
    neighbours, m = map(np.concatenate, zip(*found, strict=True))
    return neighbours, m + lengths[:, None]


def _links(m: np.ndarray, spread: float) -> np.ndarray:
    """Eq. 15."""
    levels = (4 * spread + m.cumsum(axis=1)) / np.arange(1, m.shape[1] + 1, dtype=m.dtype)
    return np.maximum(levels.min(axis=1, keepdims=True) - m, 0) / (4 * spread)


def _smoother(neighbours: np.ndarray, s: np.ndarray, gamma: float) -> scipy.sparse.csr_array:
    """Returns I + gamma L."""
    rows, slots = s.nonzero()
    links = scipy.sparse.csr_array((s[rows, slots], (rows, neighbours[rows, slots])), (len(s),) * 2)
    links = (links + links.T) * np.float32(gamma / 2)
    return (scipy.sparse.diags_array(1 + links.sum(axis=1)) - links).tocsr()
