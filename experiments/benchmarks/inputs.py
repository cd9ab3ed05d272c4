"""Synthetic features of any size, for timing the transfer methods."""

import numpy as np

from jaxemo.transfer.base import Domain

CLASSES = 4


def domain(rows: np.ndarray) -> Domain:
    """Returns a domain of all these rows, whose speakers are unknown."""
    return Domain(rows, np.ones(len(rows), bool), np.full(len(rows), -1, np.int32))


def speech_like(rows: int, features: int, seed: int = 0) -> tuple[Domain, np.ndarray, Domain]:
    """Returns a source, its one-hot classes and a shifted target, with so many rows in all.

    As with functionals of speech, the variances of the principal axes fall as one over their rank,
    and the classes overlap.
    """
    rng = np.random.default_rng(seed)
    spreads = np.arange(1, features + 1) ** -0.5
    axes = np.linalg.qr(rng.normal(size=(features, features)))[0]
    mixing = (spreads[:, None] * axes / np.sqrt((spreads**2).mean())).astype(np.float32)
    centres = 0.3 * rng.normal(size=(CLASSES, features))

    def draw(count: int) -> Domain:
        means = (centres + 0.3 * rng.normal(size=features)).astype(np.float32)
        latent = rng.standard_normal((count, features), np.float32)
        latent += means[np.arange(count) % CLASSES]
        return domain(latent @ mixing)

    in_source = rows * 9 // 20
    labels = np.eye(CLASSES, dtype=np.float32)[np.arange(in_source) % CLASSES]
    return draw(in_source), labels, draw(rows - in_source)
