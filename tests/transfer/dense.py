"""The compared methods as their papers write them: float64, with matrices of rows by rows.

Each takes (rows, features) and class numbers, and returns the embedded source above the target.
"""

import numpy as np
import scipy.linalg
from scipy.spatial.distance import cdist


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def mmd(classes, guesses, mu):
    """Returns (1 - mu) C M0 + mu N, or M0 before there are pseudo-labels."""

    def term(in_source, in_target):
        e = np.r_[in_source / in_source.sum(), in_target / -max(in_target.sum(), 1)]
        return np.outer(e, e)

    marginal = len(set(classes)) * term(classes >= 0, np.ones(len(guesses)))
    if (guesses < 0).all():
        return marginal
    return (1 - mu) * marginal + mu * sum(term(classes == c, guesses == c) for c in set(classes))


def norm(matrix):
    return matrix / (np.linalg.norm(matrix) or 1)


def eig(k, m, penalty, dimension):
    """Returns the unit solutions A of (K M K^T + penalty) a = phi K H K^T a with least |phi|."""
    h = np.eye(len(m)) - 1 / len(m)
    inverses, vectors = scipy.linalg.eig(k @ h @ k.T, k @ m @ k.T + penalty)
    return unit(vectors[:, np.argsort(-np.abs(inverses))[:dimension]].real.T).T


def nearest(z, classes):
    return classes[cdist(z[len(classes) :], z[: len(classes)]).argmin(axis=1)]


def laplacian(w):
    return np.diag(w.sum(axis=1)) - w


def links(distances, count):
    picked = distances.argsort(axis=1).argsort(axis=1) < count
    return picked | picked.T


def scatters(rows, classes):
    means = np.stack([rows[classes == c].mean(axis=0) for c in classes])
    return (means - rows.mean(0)).T @ (means - rows.mean(0)), (rows - means).T @ (rows - means)


def tjm(source, classes, target, *, dimension, lam, iterations):
    """One iteration is TCA."""
    x = np.vstack([source, target])
    k = x @ x.T / (x**2).sum(axis=1).mean()
    m, g = norm(mmd(classes, np.full(len(target), -1), 0)), np.ones(len(k))
    for _ in range(iterations):
        a = eig(k, m, lam * np.diag(g), dimension)
        g[: len(source)] = 1 / np.sqrt((a[: len(source)] ** 2).sum(axis=1) + 2.2e-16)
    return k @ a * np.linalg.norm(x) / np.linalg.norm(k @ a)


def bda(source, classes, target, *, dimension, lam, iterations, mu=0.5, primal=False):
    x, guesses = unit(np.vstack([source, target])), np.full(len(target), -1)
    k = x.T if primal else x @ x.T
    for _ in range(iterations):
        z = unit(k.T @ eig(k, norm(mmd(classes, guesses, mu)), lam * np.eye(len(k)), dimension))
        guesses = nearest(z, classes)
    return z


def tlda(source, classes, target, *, lam, ridge):
    x = unit(np.vstack([source, target]))
    between, within = scatters(x[: len(source)], classes)
    cost = within + lam * x.T @ norm(mmd(classes, np.full(len(target), -1), 0)) @ x
    cost += ridge * np.trace(within) / len(within) * np.eye(len(within))
    return unit(x @ unit(scipy.linalg.eigh(between, cost)[1].T[1 - len(set(classes)) :]).T)


def coral(source, classes, target, *, ridge):
    def power(rows, exponent):
        covariance = np.cov(rows.T) + ridge * np.eye(rows.shape[1])
        return scipy.linalg.fractional_matrix_power(covariance, exponent)

    recoloured = (source - source.mean(axis=0)) @ power(source, -0.5) @ power(target, 0.5)
    return np.vstack([recoloured, target - target.mean(axis=0)])


def hardest_pairs(rows, classes):
    distances, alike = cdist(rows, rows), classes[:, None] == classes
    eye = np.eye(len(rows))
    s = eye[np.where(alike, distances, -1).argmax(1)] - eye[np.where(alike, 9, distances).argmin(1)]
    return laplacian(s + s.T)


def dtlc(source, classes, target, *, dimension, lam, alpha, iterations):
    """Also returns the target's scores."""
    x, guesses = unit(np.vstack([source, target])), np.full(len(target), -1)
    k, pairs = x @ x.T, 0
    for _ in range(iterations):
        m = norm(mmd(classes, guesses, 0.5)) + alpha * pairs
        z = unit(k @ eig(k, m, lam * np.eye(len(k)), dimension))
        guesses = nearest(z, classes)
        zs, zt = np.split(z - z.mean(axis=0), [len(source)])
        t, kt = np.diag(len(target) / 2 / np.bincount(guesses)[guesses]), zt @ zt.T
        lt = laplacian(1.0 * links(cdist(zt, zt) + 9 * np.eye(len(zt)), 5))
        wanted = kt @ t @ np.eye(classes.max() + 1)[guesses]
        thetas = [
            np.linalg.solve(kt @ (t + rho * lt) @ kt + 0.01 * np.eye(len(kt)), wanted)
            for rho in np.logspace(-5, 5, 11)
        ]
        right = [(zs @ zt.T @ theta).argmax(axis=1) == classes for theta in thetas]
        scores = kt @ thetas[np.round(right @ (1 / np.bincount(classes)[classes]), 9).argmax()]
        guesses = scores.argmax(axis=1)
        both = hardest_pairs(unit(source), classes), hardest_pairs(unit(target), guesses)
        pairs = norm(scipy.linalg.block_diag(*both))
    return z, scores


def jdsc(source, classes, target, *, dimension, alpha, beta, mu, rho, eta, omegas):
    """Runs an iteration for each omega. Also returns the target's scores."""
    xs, xt, eye = unit(source), unit(target), np.eye(source.shape[1])
    x, guesses = scipy.linalg.block_diag(xs, xt), nearest(np.vstack([xs, xt]), classes)
    between, within = scatters(xs, classes)
    gain = scipy.linalg.block_diag(beta * between, mu * len(xt) * np.cov(xt.T, bias=True))
    coupling = np.kron([[alpha, -alpha], [-alpha, alpha + mu]], eye)
    fixed = coupling + scipy.linalg.block_diag(beta * within, 0 * eye)
    y = np.pad(np.eye(classes.max() + 1)[classes], ((0, len(xt)), (0, 0)))
    for omega in omegas:
        m = mmd(classes, guesses, omega) / (y.shape[1] * (1 / len(xs) + 1 / len(xt)))
        z = unit(x @ scipy.linalg.eigh(gain, fixed + x.T @ m @ x)[1][:, -dimension:])
        w = links(cdist(z, z), 1 + 5) * np.maximum(z @ z.T, 0)
        graph = np.eye(len(z)) - w / np.sqrt(np.outer(w.sum(axis=1), w.sum(axis=1)))
        k = np.exp(-cdist(z, z, "sqeuclidean") / 2)
        theta = np.linalg.solve((np.diag(y.sum(1)) + rho * graph) @ k + eta * np.eye(len(k)), y)
        scores = (k @ theta)[len(xs) :]
        guesses = scores.argmax(axis=1)
    return z, scores
