"""The tables of a continuous outcome."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from jaxemo import metrics
from jaxemo.corpora.corpus import DIMENSIONS
from jaxemo.training.stopping import Trained

_RATINGS = [f"{each}_rating" for each in DIMENSIONS]


def seconds(
    names: list[str], lengths: np.ndarray, folds: np.ndarray, ratings: np.ndarray
) -> pd.DataFrame:
    """Returns the file, time, fold and ratings of each second of the recordings."""
    table = pd.DataFrame({"file": np.repeat(names, lengths)})
    table["time"] = np.concatenate([np.arange(length) for length in lengths])
    table["fold"] = np.repeat(folds, lengths)
    table[_RATINGS] = ratings
    return table


def scores(seconds: pd.DataFrame, predictions: Mapping[int | str, np.ndarray]) -> pd.DataFrame:
    """Scores each trial's (seconds, 2) predictions on each fold, and on all folds together.

    A trial has NaN in a fold where it diverged, and then no score for that fold or for all.
    """
    ratings, files = seconds[_RATINGS].to_numpy(), pd.factorize(seconds.file)[0]
    spans = (seconds[_RATINGS].max() - seconds[_RATINGS].min()).to_numpy()
    parts = seconds.groupby("fold").indices if seconds.fold.nunique() > 1 else {}
    rows = [
        (fold, trial, metric, value)
        for fold, part in {**parts, "all": slice(None)}.items()
        for trial, values in predictions.items()
        if np.isfinite(values[part]).all()
        for metric, value in _both(ratings[part], values[part], files[part], spans)
    ]
    return pd.DataFrame(rows, columns=["fold", "trial", "metric", "value"])


def _both(
    ratings: np.ndarray, predictions: np.ndarray, files: np.ndarray, spans: np.ndarray
) -> Iterator[tuple[str, float]]:
    for dimension, rating, prediction, span in zip(
        DIMENSIONS, ratings.T, predictions.T, spans, strict=True
    ):
        if (rated := np.isfinite(rating)).any():
            found = metrics.continuous_scores(
                rating[rated], prediction[rated], files[rated], span=span
            )
            yield from ((f"{dimension}_{name}", value) for name, value in found.items())


def without_r(curves: pd.DataFrame) -> Iterator[str]:
    """Counts the rated recordings that the means of r leave out."""
    for dimension, column in zip(DIMENSIONS, _RATINGS, strict=True):
        rated = curves.dropna(subset=column)
        values = rated[column].to_numpy(), rated[dimension].to_numpy(), pd.factorize(rated.file)[0]
        if len(rated) and (constant := np.isnan(metrics.agreement(*values).r)).any():
            yield (
                f"In {constant.sum()} of {len(constant)} recordings the rated or predicted "
                f"{dimension} is constant, so r and r2 leave them out."
            )


def learning(trained: Trained) -> pd.DataFrame:
    """Returns the losses of each epoch that ran, from results that lead with (folds, trials)."""
    history = np.asarray(trained.history)
    ran = np.arange(history.shape[2]) < np.asarray(trained.epochs)[..., None]
    fold, trial, epoch = ran.nonzero()
    table = pd.DataFrame({"fold": fold, "trial": trial, "epoch": epoch + 1})
    table[["train", "held_out"]] = history[ran]
    return table
