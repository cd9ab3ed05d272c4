"""The tables of a categorical outcome."""

from collections.abc import Sequence

import jax
import numpy as np
import pandas as pd
import scipy.linalg

from jaxemo import metrics
from jaxemo.studies.categorical.design import Design
from jaxemo.studies.categorical.pipeline import Front
from jaxemo.studies.categorical.trials import Result, embed
from jaxemo.studies.dataset import Dataset
from jaxemo.transfer.none import Identity

# What a report's t-SNE is given: so many rows of each corpus, in so many principal components.
_EMBEDDED_ROWS = 250
_EMBEDDED_DIMENSIONS = 30


def scores(
    labels: np.ndarray,
    guesses: np.ndarray,
    tested: np.ndarray,
    classes: Sequence[str],
    trials: Sequence[int | str] | None = None,
) -> pd.DataFrame:
    """Scores (trials, rows) guesses on the rows that are tested and have a label."""
    rows = [
        ("all", trial, metric, value)
        for trial, guess, kept in zip(
            trials or range(len(guesses)), guesses, tested & (labels >= 0), strict=True
        )
        if kept.any()
        for metric, value in metrics.categorical_scores(
            labels[kept], guess[kept], len(classes)
        ).items()
    ]
    return pd.DataFrame(rows, columns=["fold", "trial", "metric", "value"])


def predictions(
    target: Dataset,
    guesses: np.ndarray,
    tested: np.ndarray,
    classes: Sequence[str],
    trials: Sequence[int | str] | None = None,
) -> pd.DataFrame:
    """Returns ``file,trial,prediction,label`` for the tested cells of (trials, rows) guesses."""
    trial, row = tested.nonzero()
    known = recordings(target).iloc[row]
    return pd.DataFrame(
        {
            "file": known.file.to_numpy(),
            "trial": np.array(trials or range(len(guesses)), object)[trial],
            "prediction": np.array(classes)[guesses[tested]],
            "label": known.label.to_numpy(),
        }
    )


def recordings(dataset: Dataset) -> pd.DataFrame:
    """Returns ``file,speaker,label``."""
    rows = [(each.name, each.speaker, each.label) for each in dataset.corpus.recordings]
    return pd.DataFrame(rows, columns=["file", "speaker", "label"])


def diagnostics(
    source: Dataset, target: Dataset, plan: Design, *, fronts: Front, result: Result
) -> dict[str, pd.DataFrame]:
    """Returns those of ``history``, ``feature_weights`` and ``embedding`` that the method has."""
    tables = {}
    if result.history is not None:
        wide = pd.DataFrame(result.history).rename_axis(index="trial", columns="iteration")
        tables["history"] = wide.stack().dropna().rename("objective").reset_index()
    if result.feature_weights is not None:
        weights = np.asarray(result.feature_weights)
        tables["feature_weights"] = pd.DataFrame(
            {"feature": source.names, "weight": weights.mean(axis=0), "sd": weights.std(axis=0)}
        ).sort_values("weight", ascending=False)
    if not isinstance(result.head.transfer, Identity):
        tables["embedding"] = _embedding(source, target, plan, fronts=fronts, result=result)
    return tables


def _embedding(
    source: Dataset, target: Dataset, plan: Design, *, fronts: Front, result: Result
) -> pd.DataFrame:
    """Returns a sample of both corpora before and after the first trial's method."""
    rng = np.random.default_rng(0)
    domains, who = [], []
    for side, dataset in (("source", source), ("target", target)):
        rows = rng.permutation(len(dataset.features))[:_EMBEDDED_ROWS]
        domains.append(jax.tree.map(lambda each, at=rows: each[at], getattr(plan.data, side)))
        who.append(recordings(dataset).iloc[rows][["label"]].assign(side=side))
    front, head = jax.tree.map(lambda each: each[0], (fronts, result.head))
    return pd.concat(
        pd.concat(who, ignore_index=True).assign(stage=stage).join(_leading_components(rows))
        for stage, rows in embed(front, head, *domains).items()
    )


def _leading_components(rows: jax.Array) -> pd.DataFrame:
    centred = np.asarray(rows, float) - np.mean(np.asarray(rows, float), axis=0)
    last = len(centred) - 1
    leading = max(0, last + 1 - _EMBEDDED_DIMENSIONS), last
    variances, axes = scipy.linalg.eigh(centred @ centred.T, subset_by_index=leading)
    components = axes * np.sqrt(np.maximum(variances, 0) / (variances[-1] or 1) * len(centred))
    return pd.DataFrame(components[:, ::-1].round(3)).add_prefix("x")
