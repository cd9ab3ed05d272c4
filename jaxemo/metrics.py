"""The scores of every task, in float64 NumPy. The reference comes before the estimate."""

from typing import NamedTuple

import numpy as np

# A deviation this small beside the mean is float32 rounding of a constant.
_CONSTANT = 1e-6


def confusion(labels: np.ndarray, predictions: np.ndarray, classes: int) -> np.ndarray:
    """Returns (classes, classes) counts, a row for each true class and a column for each guess.

    >>> confusion(np.array([0, 0, 1]), np.array([0, 1, 1]), 2).tolist()
    [[1, 1], [0, 1]]
    """
    cells = np.ravel_multi_index((labels, predictions), (classes, classes))
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)


def categorical_scores(
    labels: np.ndarray, predictions: np.ndarray, classes: int
) -> dict[str, float]:
    """Returns ``accuracy``, ``uar`` and ``macro_f1``, from 0 to 1, of (rows,) class numbers.

    UAR is the mean recall of the classes that occur in the labels. Macro F1 also counts a class
    that is only predicted, with an F1 of 0.
    """
    counts = confusion(labels, predictions, classes)
    hits, true, guessed = counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0)
    return {
        "accuracy": _mean_defined(_ratio(hits.sum(), true.sum())),
        "uar": _mean_defined(_ratio(hits, true)),
        "macro_f1": _mean_defined(_ratio(2 * hits, true + guessed)),
    }


class Agreement(NamedTuple):
    """How well predictions follow ratings, with a value for each sequence.

    Attributes:
        rmse: The root mean squared error.
        r: Pearson's correlation, or NaN where the rating or the prediction is constant.
        ccc: Lin's concordance correlation, or NaN where the rating is constant.
    """

    rmse: np.ndarray
    r: np.ndarray
    ccc: np.ndarray


def agreement(ratings: np.ndarray, predictions: np.ndarray, sequences: np.ndarray) -> Agreement:
    """Compares (seconds,) values within each sequence, in the order of their (seconds,) ids."""
    _, ids, lengths = np.unique(sequences, return_inverse=True, return_counts=True)

    def mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(ids, values) / lengths

    def centred(values: np.ndarray) -> np.ndarray:
        offsets = values - mean(values)[ids]
        varies = np.sqrt(mean(offsets**2)) > _CONSTANT * np.abs(mean(values))
        return offsets * varies[ids]

    x, y = centred(ratings), centred(predictions)
    xx, yy, xy = mean(x * x), mean(y * y), mean(x * y)
    errors = predictions.astype(float) - ratings
    spread = np.where(xx > 0, xx + yy + mean(errors) ** 2, 0)
    return Agreement(np.sqrt(mean(errors**2)), _ratio(xy, np.sqrt(xx * yy)), _ratio(2 * xy, spread))


def continuous_scores(
    ratings: np.ndarray, predictions: np.ndarray, sequences: np.ndarray, *, span: float
) -> dict[str, float]:
    """Scores one dimension over rated seconds.

    Args:
        ratings: (seconds,), finite.
        predictions: (seconds,), on the ratings' scale.
        sequences: (seconds,), the id of each second's sequence.
        span: The range of the corpus's ratings, by which ``nrmse`` divides.

    Returns:
        ``rmse``, ``nrmse``, ``r``, ``r2`` and ``ccc``, each a mean over the sequences that have
        one (or NaN if none has), and ``pooled_r`` and ``pooled_ccc`` over all seconds together.
        As in Coutinho et al. (2014), ``r2`` is the mean of r squared, which an inverted curve
        also earns.
    """
    each = agreement(ratings, predictions, sequences)
    pooled = agreement(ratings, predictions, np.zeros(len(ratings), int))
    values = {
        "rmse": each.rmse,
        "nrmse": _ratio(each.rmse, span),
        "r": each.r,
        "r2": each.r**2,
        "ccc": each.ccc,
        "pooled_r": pooled.r,
        "pooled_ccc": pooled.ccc,
    }
    return {name: _mean_defined(value) for name, value in values.items()}


def _ratio(above: np.ndarray, below: np.ndarray | float) -> np.ndarray:
    """Divides, with NaN for a denominator of zero."""
    return above / np.where(below > 0, below, np.nan)


def _mean_defined(values: np.ndarray) -> float:
    defined = np.extract(~np.isnan(values), values)
    return float(defined.mean()) if defined.size else np.nan
