"""Two small domains of unequal sizes, which the transfer tests share."""

import jax
import numpy as np

from jaxemo.transfer.base import Domain

KEY = jax.random.key(0)
CLASSES = 3


def domain(rows):
    return Domain(rows, np.ones(len(rows), bool), np.full(len(rows), -1, np.int32))


def problem(seed=0, *, features=11, sizes=(47, 38), dtype=np.float32):
    """Returns a source, its one-hot classes and a shifted target. Row i has class i % 3."""
    rng = np.random.default_rng(seed)
    centres, spreads = 1.5 * rng.normal(size=(CLASSES, features)), rng.uniform(0.3, 1.5, features)
    source, target = (
        centres[np.arange(size) % CLASSES] + spreads * rng.normal(size=(size, features))
        for size in sizes
    )
    target += 0.4 * rng.normal(size=features)
    labels = np.eye(CLASSES, dtype=dtype)[np.arange(sizes[0]) % CLASSES]
    return domain(source.astype(dtype)), labels, domain(target.astype(dtype))


def padded(source, labels, target, *, seed, sizes):
    """Brings both domains to these sizes with scattered masked rows, of large values or NaN."""
    rng = np.random.default_rng(seed)

    def pad(old, size):
        places = rng.integers(len(old.mask) + 1, size=size - len(old.mask))
        junk = rng.choice([-1e3, 1e30, np.nan], size=(len(places), old.features.shape[1]))
        new = domain(np.insert(old.features, places, junk, axis=0))
        return new._replace(mask=np.insert(old.mask, places, False)), places

    (source, places), (target, _) = pad(source, sizes[0]), pad(target, sizes[1])
    junk = np.eye(CLASSES)[rng.integers(CLASSES, size=len(places))]
    return source, np.insert(labels, places, junk, axis=0), target


@jax.jit
def embedded(fit, source, target):
    return fit.transform(source.features, "source"), fit.transform(target.features, "target")


def products(fit, source, target):
    """Returns the products of all pairs of transformed rows, which signs do not change."""
    rows = np.concatenate(embedded(fit, source, target))
    return rows @ rows.T


def assert_close(actual, expected, share):
    """The largest error is at most this share of the largest expected value."""
    np.testing.assert_allclose(actual, expected, rtol=0, atol=share * np.abs(expected).max())
