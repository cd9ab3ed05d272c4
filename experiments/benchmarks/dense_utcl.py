"""UTCL's printed equations in dense NumPy and SciPy: the tests' oracle.

Samples are columns, as in the paper. The work is done in the precision of the input.
"""

import numpy as np
import scipy.linalg


def scaled(source: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns Xs and Xt from (rows, features), centred, with a mean squared length of 1."""
    x = np.concatenate([source, target]).T
    x = x - x.mean(axis=1, keepdims=True)
    x /= np.sqrt((x**2).sum(axis=0).mean())
    return x[:, : len(source)], x[:, len(source) :]


def distances(z: np.ndarray) -> np.ndarray:
    """Returns M, with an infinite diagonal so that no sample is its own neighbour."""
    lengths = (z**2).sum(axis=0)
    m = lengths[:, None] + lengths - 2 * z.T @ z
    np.fill_diagonal(m, np.inf)
    return m


def spread_for(m: np.ndarray, k: int) -> float:
    """Returns lambda over gamma for a mean of k neighbours."""
    ordered = np.sort(m, axis=1)
    return float((k / 2 * ordered[:, k] - ordered[:, :k].sum(axis=1) / 2).mean() / 2)


def similarities(m: np.ndarray, spread: float, width: int) -> np.ndarray:
    """Eq. 15, with at most ``width`` neighbours in a row."""
    nearest = np.sort(np.partition(m, width - 1, axis=1)[:, :width], axis=1)
    counts = np.arange(1, width + 1, dtype=m.dtype)
    level = ((4 * spread + nearest.cumsum(axis=1)) / counts).min(axis=1, keepdims=True)
    return np.where(m <= nearest[:, -1:], np.maximum(level - m, 0) / (4 * spread), 0)


def laplacian(s: np.ndarray) -> np.ndarray:
    """Returns L."""
    symmetric = (s + s.T) / 2
    return np.diag(symmetric.sum(axis=1)) - symmetric


def row_lengths(p: np.ndarray) -> np.ndarray:
    """Returns the smoothed lengths of Eq. 11."""
    return np.sqrt((p**2).sum(axis=1) + 1e-8)


def reconstruction(v: np.ndarray, p: np.ndarray, other: np.ndarray, alpha: float) -> np.ndarray:
    """Eq. 18 and 19."""
    vp = v @ p
    return (alpha * other + vp) @ np.linalg.inv(
        p.T @ vp + alpha * np.eye(p.shape[1], dtype=p.dtype)
    )


def fit(
    source: np.ndarray,
    target: np.ndarray,
    *,
    dimension: int,
    alpha: float,
    beta: float,
    gamma: float,
    neighbours: int,
    iterations: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Returns P, and Eq. 9 at the start and after each iteration."""
    xs, xt = scaled(source, target)
    x, vs, vt = np.hstack([xs, xt]), xs @ xs.T, xt @ xt.T
    leading = scipy.linalg.eigh(vs + vt, subset_by_index=(len(x) - dimension, len(x) - 1))[1]
    p = qs = qt = np.ascontiguousarray(leading[:, ::-1])
    m, width = distances(p.T @ x), min(4 * neighbours, x.shape[1] - 1)
    spread = spread_for(m, neighbours)
    s = similarities(m, spread, width)
    ls = laplacian(s)

    def objective() -> float:
        z = p.T @ x
        errors = ((xs - qs @ (p.T @ xs)) ** 2).sum() + ((xt - qt @ (p.T @ xt)) ** 2).sum()
        graph = np.vdot(z @ ls, z) + spread * np.vdot(s, s)
        return errors + alpha * ((qs - qt) ** 2).sum() + beta * row_lengths(p).sum() + gamma * graph

    history = [objective()]
    for _ in range(iterations):
        matrix = vs + vt + gamma * (x @ ls @ x.T) + np.diag(1 + beta / (2 * row_lengths(p)))
        p = scipy.linalg.cho_solve(scipy.linalg.cho_factor(matrix), vs @ qs + vt @ qt)  # Eq. 13
        s = similarities(distances(p.T @ x), spread, width)
        ls = laplacian(s)
        qs = reconstruction(vs, p, qt, alpha)
        qt = reconstruction(vt, p, qs, alpha)
        history.append(objective())
    return p, np.array(history)
