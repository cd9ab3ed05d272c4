"""A class for each segment. The defaults are those of Jiang et al. (2023)."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import jax
import numpy as np
import pandas as pd
import scipy  # loads its parts on first use
from threadpoolctl import threadpool_limits

from jaxemo import metrics
from jaxemo.corpora.corpus import Corpus
from jaxemo.corpora.labels import sample_classes, select_classes
from jaxemo.errors import JaxemoError
from jaxemo.models import SVM, FineTune
from jaxemo.studies import protocol as base
from jaxemo.studies.dataset import Dataset, Outcome
from jaxemo.studies.designs import Design
from jaxemo.studies.fitted import Fitted
from jaxemo.studies.pipeline import embed_rows
from jaxemo.studies.study import Sources, Study
from jaxemo.training import Training
from jaxemo.transfer import Alignment, Fit, NoTransfer

# Predictions have collapsed if one class takes this share of them.
_COLLAPSE = 0.9
# What a report's t-SNE is given: so many rows of each domain, in so many principal components.
_EMBEDDED_ROWS = 250
_EMBEDDED_DIMENSIONS = 30
_TRAINING = base.ADAM.replace(loss="cross_entropy")


@dataclasses.dataclass(frozen=True)
class Protocol(base.Protocol):
    """The settings of ``study=categorical``, beside those that every study has.

    Attributes:
        classes: The emotions to tell apart, in the order of the outputs.
        oracle_metric: The test score by which ``selection=oracle`` picks from the grid.
        per_class: The most segments of each class that each corpus keeps, or None for all.
    """

    classes: Sequence[str] = ("anger", "happiness", "neutral", "sadness")
    _: dataclasses.KW_ONLY
    split: base.SplitKind | None = None
    training: Training = _TRAINING
    best: int | None = None
    unit_length: bool = True
    calibrate: bool = True
    oracle_metric: str = "accuracy"
    per_class: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.classes, list | tuple):
            raise JaxemoError(
                f"study.classes is a list such as [anger,sadness], not {self.classes}"
            )
        object.__setattr__(self, "classes", tuple(str(name) for name in self.classes))
        if len(set(self.classes)) < max(2, len(self.classes)):
            raise JaxemoError(f"study.classes needs two or more different names: {self.classes}")
        if self.oracle_metric not in ("accuracy", "uar", "macro_f1"):
            raise JaxemoError("study.oracle_metric is accuracy, uar or macro_f1")
        if self.per_class is not None and not (type(self.per_class) is int and self.per_class > 0):
            raise JaxemoError(f"study.per_class is 1 or more, or null, not {self.per_class}")

    def select(self, corpus: Corpus, label_map: Mapping[str, str], join: Any) -> Corpus:
        """Keeps the segments of the study's classes."""
        corpus = select_classes(corpus, self.classes, label_map)
        return sample_classes(corpus, self.per_class) if self.per_class else corpus

    def task(self, sources: Sequence[Corpus], target: Corpus | None) -> "Classes":
        """Returns the task, if the sources have its classes."""
        for corpus in sources:
            corpus.check_labels()
        labels = {each.label for corpus in sources for each in corpus.recordings}
        if len(labels) < 2 or labels - set(self.classes):
            raise JaxemoError(
                f"Each recording of the source needs one of the classes {', '.join(self.classes)}, "
                f"and two or more must occur. Found {'; '.join(e.summary() for e in sources)}"
            )
        return Classes(tuple(self.classes), self.oracle_metric)


@dataclasses.dataclass(frozen=True)
class Classes(base.Task):
    """One-hot targets. A model's outputs are log probabilities, up to a constant."""

    name, has_classes = "classes", True
    metric: str = "accuracy"

    def targets(self, dataset: Dataset) -> np.ndarray:
        """Returns NaN for a segment with none of the classes."""
        numbers = pd.Index(self.names).get_indexer([e.label for e in dataset.corpus.recordings])
        return np.where(numbers[:, None] < 0, np.nan, np.eye(len(self.names))[numbers])

    def moments(self, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Leaves scores as they are."""
        return np.zeros(len(self.names)), np.ones(len(self.names))

    def loss(self, targets: np.ndarray, outputs: np.ndarray) -> float:
        """Returns what the metric lacks of 1."""
        return 1 - self._scores(targets, outputs)[self.metric]

    def combine(self, outputs: np.ndarray, voters: np.ndarray) -> np.ndarray:
        """Averages the probabilities."""
        return base.mean(scipy.special.softmax(outputs.astype(float), axis=-1), voters)

    def table(self, outputs: np.ndarray, voters: np.ndarray) -> pd.DataFrame:
        """Returns ``label,p_<class>...``."""
        shares = self.combine(outputs, voters)
        table = pd.DataFrame(shares, columns=[f"p_{each}" for each in self.names])
        table.insert(0, "label", np.array(self.names)[shares.argmax(axis=1)])
        return table

    def scores(self, fitted: Fitted, rows: np.ndarray, outputs: np.ndarray) -> dict[str, float]:
        """Returns ``accuracy``, ``uar`` and ``macro_f1``."""
        return self._scores(fitted.targets[rows], outputs)

    def describe(self, fitted: Fitted) -> tuple[pd.DataFrame, dict[str, pd.DataFrame], list[str]]:
        """The details hold ``baseline``, which is the same trials without transfer."""
        study, baseline, details = fitted.study, fitted, {}
        if not isinstance(study.method, NoTransfer):
            plain = dataclasses.replace(
                study, method=NoTransfer(), model=study.model or SVM(), grid=None
            )
            baseline = plain.search(self, fitted.splitter, fitted.plan)
            is_deep = isinstance(study.method, Alignment) or isinstance(study.model, FineTune)
            if not (fitted.splitter.within or is_deep):
                details["embedding"] = _embedding(fitted)
        predictions = self._predictions(fitted)
        details["recordings"] = fitted.segments.reset_index(drop=True)
        details["baseline"] = self._predictions(baseline).query("trial != 'ensemble'")
        return predictions, details, list(self._notes(fitted, predictions))

    def _scores(self, targets: np.ndarray, outputs: np.ndarray) -> dict[str, float]:
        return metrics.categorical_scores(targets.argmax(1), outputs.argmax(1), len(self.names))

    def _predictions(self, fitted: Fitted) -> pd.DataFrame:
        parts = [
            fitted.rows.assign(
                trial=trial, prediction=np.array(self.names)[outputs.argmax(axis=1)]
            )[tested & ~np.isnan(outputs).any(axis=1)]
            for trial, outputs, tested in fitted.each_trial()
        ]
        return pd.concat(parts, ignore_index=True)[["file", "trial", "prediction", "label"]]

    def _notes(self, fitted: Fitted, predictions: pd.DataFrame) -> Iterator[str]:
        for corpus in (each.corpus for each in fitted.splitter.data.datasets):
            present = {each.label for each in corpus.recordings}
            if present == {None}:
                yield f"{corpus.name} has no labels, so there are predictions but no scores."
            elif absent := [name for name in self.names if name not in present]:
                yield f"{corpus.name} has no recording of {', '.join(absent)}."
        single = predictions.query("trial != 'ensemble'")
        shares = pd.crosstab(single.trial, single.prediction, normalize="index")
        if len(collapsed := shares[shares.max(axis=1) >= _COLLAPSE]):
            yield (
                f"Predictions collapse in {len(collapsed)} of {len(shares)} trials: one class, "
                f"mostly {collapsed.sum().idxmax()}, takes {_COLLAPSE:.0%} or more."
            )


def run(
    source: Sources,
    target: Dataset | None = None,
    *,
    protocol: Protocol | None = None,
    **settings: Any,
) -> Outcome:
    """Runs a `Study` of classes, which takes the other settings. The model is by default an SVM."""
    return Study(protocol or Protocol(), settings.pop("model", SVM()), **settings).run(
        source, target
    )


def _embedding(fitted: Fitted) -> pd.DataFrame:
    """Returns a sample of both domains before and after the first trial's method."""
    rng, in_target = np.random.default_rng(0), fitted.plan.prepared.split.target[0, 0]
    rows = np.hstack(
        [rng.permutation(np.flatnonzero(e))[:_EMBEDDED_ROWS] for e in (~in_target, in_target)]
    )
    labels = [each.label for d in fitted.splitter.data.datasets for each in d.corpus.recordings]
    who = pd.DataFrame(
        {"label": np.array(labels)[rows], "side": np.where(in_target[rows], "target", "source")}
    )
    transfer = jax.tree.map(lambda leaf: leaf[0], fitted.results[0].transfer)
    stages = _stages(fitted.plan, transfer, rows).items()
    return pd.concat(
        who.assign(stage=name).join(_leading_components(each)) for name, each in stages
    )


@jax.jit
def _stages(plan: Design, transfer: Fit, rows: jax.Array) -> dict[str, jax.Array]:
    own, split, _ = plan.view(0, 0)
    before = plan.inputs(own, split)[rows]
    return {
        "before": before,
        "after": embed_rows(transfer, before, split.target[rows], plan.unit_length),
    }


def _leading_components(rows: jax.Array) -> pd.DataFrame:
    centred = np.nan_to_num(np.asarray(rows, float) - np.mean(np.asarray(rows, float), axis=0))
    last = len(centred) - 1
    leading = max(0, last + 1 - _EMBEDDED_DIMENSIONS), last
    eigh = scipy.linalg.eigh  # which loads its BLAS, whose threads would spin on busy cores
    with threadpool_limits(1, "blas"):
        variances, axes = eigh(centred @ centred.T, subset_by_index=leading)
    components = axes * np.sqrt(np.maximum(variances, 0) / (variances[-1] or 1) * len(centred))
    return pd.DataFrame(components[:, ::-1].round(3)).add_prefix("x")
