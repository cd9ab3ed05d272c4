"""The settings that every study has, and what sets one kind of target apart from another."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, get_args

import numpy as np
import pandas as pd

from jaxemo.corpora.corpus import Corpus
from jaxemo.errors import JaxemoError
from jaxemo.features.extractor import Unit
from jaxemo.studies.dataset import Dataset
from jaxemo.studies.normalise import CLIP
from jaxemo.training import Training

if TYPE_CHECKING:
    from jaxemo.studies.study import Fitted

SplitKind = Literal["random", "speaker", "whole"]

# For nets on whole segments. At Adam's usual momentum of 0.9, a net and its adversary circle.
ADAM = Training(optimiser="adam", momentum=0.5, batch=32, epochs=None, patience=10)


@dataclasses.dataclass(frozen=True)
class Task:
    """Targets, and how a model's outputs become predictions and scores. Checkpoints store it.

    A row is a segment or one of its seconds. Targets are (rows, outputs), and NaN where unknown.

    Attributes:
        name: By which a report knows how to show its results.
        has_classes: Whether the targets are one-hot.
        names: Those of the outputs.
    """

    name: ClassVar[str]
    has_classes: ClassVar[bool] = False
    names: tuple[str, ...]

    def targets(self, dataset: Dataset) -> np.ndarray:
        """Returns those of all rows of a dataset."""
        raise NotImplementedError

    def moments(self, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns the (outputs,) offset and gain that lead from a model's scores to targets."""
        raise NotImplementedError

    def loss(self, targets: np.ndarray, outputs: np.ndarray) -> float:
        """Returns what selection lowers, for a model that has no validation loss of its own."""
        raise NotImplementedError

    def combine(self, outputs: np.ndarray, voters: np.ndarray) -> np.ndarray:
        """Averages (trials, rows, outputs) over the (trials, rows) voters."""
        raise NotImplementedError

    def table(self, outputs: np.ndarray, voters: np.ndarray) -> pd.DataFrame:
        """Returns the same as the rows of ``jaxemo predict``."""
        raise NotImplementedError

    def scores(self, fitted: "Fitted", rows: np.ndarray, outputs: np.ndarray) -> dict[str, float]:
        """Returns the metrics of some rows that have targets, given the outputs for those."""
        raise NotImplementedError

    def describe(self, fitted: "Fitted") -> tuple[pd.DataFrame, dict[str, pd.DataFrame], list[str]]:
        """Returns predictions.csv, further tables by name, and notes."""
        raise NotImplementedError


@dataclasses.dataclass(frozen=True, kw_only=True)
class Protocol:
    """How a study splits and prepares its data. Each task has a subclass, with its own defaults.

    Attributes:
        split: Across corpora, ``random`` draws each corpus's training segments and ``speaker``
            draws whole speakers, and the target's rest is scored. ``whole`` fits on every segment,
            the target's unlabelled, and scores all. None is ``whole``, unless a target is given.
        train_share: The share of segments or speakers that such a draw takes.
        apart: Whether a speaker who is in both source and target is kept to one of them in a trial.
        folds: Within a corpus, their number. None is one for each of up to 12 groups, and else 5.
        together: Whether to cross-validate in the target, with the sources added to each fold.
        held_out_share: The share of the training speakers or pieces that validates a blind net.
        training: The optimiser, the loss and the stopping rule, if the model is a net.
        best: How many of a net's trials make a fold's ensemble. They then share one split, on
            which they compete. With None all are kept, as they are of other models.
        reduce: The number of columns that the method is given, or None for all features.
        wide: With None, those columns are principal components. Otherwise only more features than
            this are reduced: to a ridge regression on each rating, and then principal components.
        context: Each input is followed by its mean over so many seconds before and after. None is
            10 after such a regression and else 0, with which a net never looks ahead.
        method_rows: The most rows of each domain that a trial draws for its method. None is all.
        unit_length: Whether rows are scaled to length 1 before the model.
        clip: The largest z-score.
        calibrate: Whether three more fits in each fold find the temperature of the probabilities.
            A net needs none, as it stops where their loss on held-out speakers is lowest. A
            fine-tuned encoder's comes from those speakers, with no more fits.
    """

    unit: ClassVar[Unit] = "utterance"

    split: SplitKind | None = "whole"
    train_share: float = 0.7
    apart: bool = False
    folds: int | None = None
    together: bool = False
    held_out_share: float = 0.2
    training: Training = dataclasses.field(default_factory=Training)
    best: int | None = 5
    reduce: int | None = None
    wide: int | None = None
    context: int | None = None
    method_rows: int | None = None
    unit_length: bool = False
    clip: float = CLIP
    calibrate: bool = False

    def __post_init__(self) -> None:
        self.training.check()
        if self.split not in (*get_args(SplitKind), None):
            raise JaxemoError(f"study.split={self.split} is not random, speaker or whole")
        lowest = {"folds": 2, "best": 1, "wide": 0, "context": 0, "method_rows": 2}
        for name, least in (lowest | {"reduce": 1 if self.wide is None else 2}).items():
            if (value := getattr(self, name)) is not None:
                check_count(f"study.{name}", value, least)
        for name, limit in (("train_share", 1), ("held_out_share", 1), ("clip", None)):
            value = getattr(self, name)
            if not isinstance(value, int | float) or not value > 0 or (limit and value >= limit):
                raise JaxemoError(f"study.{name}={value} is not in (0, {limit or math.inf})")

    def select(
        self, corpus: Corpus, label_map: Mapping[str, str], join: Mapping[str, Any] | None
    ) -> Corpus:
        """Returns the segments of a corpus that the study uses."""
        return corpus

    def task(self, sources: Sequence[Corpus], target: Corpus | None) -> Task:
        """Returns the task, or refuses corpora that lack its targets."""
        raise NotImplementedError


def check_count(key: str, value: Any, least: int) -> None:
    """Refuses a setting that is not a whole number from the least one up."""
    if type(value) is not int or value < least:
        raise JaxemoError(f"{key}={value} is not a whole number from {least} up")


def mean(values: np.ndarray, voters: np.ndarray) -> np.ndarray:
    """Averages (trials, rows, outputs) over the (trials, rows) voters. A row with none gets 0."""
    total = values.sum(axis=0, dtype=float, where=voters[..., None])
    return total / np.maximum(voters.sum(axis=0), 1)[:, None]
