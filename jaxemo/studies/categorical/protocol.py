"""Which rows a trial fits on and which it scores. No function here sees a label."""

import dataclasses
from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

import numpy as np
import pandas as pd

from jaxemo.errors import JaxemoError
from jaxemo.studies.normalise import CLIP

SplitKind = Literal["random", "speaker", "whole"]

# Calibration trials each leave this fraction of the source's speakers out, in turn.
CALIBRATION_FOLDS = 3


@dataclasses.dataclass(frozen=True)
class Protocol:
    """The settings of the categorical study.

    Attributes:
        classes: The emotions to tell apart, in the order of the outputs.
        split: ``random`` draws each corpus's training rows, as in the paper, and ``speaker`` draws
            whole speakers. ``whole`` fits on every row, the target's unlabelled, and scores all.
        train_share: The share of rows or speakers that trains. The target's rest is scored.
        apart: Whether speakers who are in both corpora are dealt to one or the other in each trial.
        reduce: The number of principal components that the method is given, or None for all inputs.
        unit_length: Whether rows are scaled to length 1 before the classifier.
        clip: The largest z-score.
        calibrate: Whether to spend three more fits on calibrating the checkpoint's probabilities.
        oracle_metric: The test score by which ``selection=oracle`` picks from the grid.
    """

    classes: Sequence[str] = ("anger", "happiness", "neutral", "sadness")
    split: SplitKind = "random"
    train_share: float = 0.7
    apart: bool = False
    reduce: int | None = None
    unit_length: bool = True
    clip: float = CLIP
    calibrate: bool = True
    oracle_metric: str = "accuracy"

    def __post_init__(self) -> None:
        if not isinstance(self.classes, list | tuple):
            raise JaxemoError(
                f"study.classes is a list such as [anger,sadness], not {self.classes}"
            )
        object.__setattr__(self, "classes", tuple(str(name) for name in self.classes))
        if len(set(self.classes)) < max(2, len(self.classes)):
            raise JaxemoError(f"study.classes needs two or more different names: {self.classes}")
        if self.split not in get_args(SplitKind):
            raise JaxemoError(f"study.split={self.split} is not random, speaker or whole")
        if not 0 < self.train_share < 1:
            raise JaxemoError("study.train_share lies between 0 and 1; for all rows, split=whole")
        if self.reduce is not None and (not isinstance(self.reduce, int) or self.reduce < 1):
            raise JaxemoError("study.reduce is a whole number from 1 up, or null")
        if not self.clip > 0:
            raise JaxemoError("study.clip is a z-score above 0")
        if self.oracle_metric not in ("accuracy", "uar", "macro_f1"):
            raise JaxemoError("study.oracle_metric is accuracy, uar or macro_f1")


class Split(NamedTuple):
    """Boolean masks over the rows of the two corpora, for one trial or stacked for several."""

    source_train: np.ndarray
    target_train: np.ndarray
    target_test: np.ndarray


def draw_split(
    protocol: Protocol, groups: tuple[np.ndarray, np.ndarray], *, seed: int, trial: int
) -> Split:
    """Draws one trial's split, which depends on the seed and the trial's number alone.

    Args:
        protocol: How to split.
        groups: Each row's speaker, or its own name, in the source and in the target. A value that
            is in both is one person.
        seed: The study's seed.
        trial: The trial's number.
    """
    apart_rng, source_rng, target_rng = np.random.default_rng([seed, trial]).spawn(3)
    in_source, in_target = (np.ones(len(each), bool) for each in groups)
    if protocol.apart:
        shared = apart_rng.permutation(np.intersect1d(*groups))
        in_source = ~np.isin(groups[0], shared[::2])
        in_target = ~np.isin(groups[1], shared[1::2])
    if protocol.split == "whole":
        return Split(in_source, in_target, in_target)
    source_train = _draw_training(protocol, source_rng, groups[0], in_source)
    target_train = _draw_training(protocol, target_rng, groups[1], in_target)
    return Split(source_train, target_train, in_target & ~target_train)


def calibration_splits(split: Split, groups: np.ndarray) -> tuple[list[Split], np.ndarray]:
    """Returns copies of a split that each leave out some source speakers, and the rows left out.

    With a single speaker, rows are left out in place of speakers.
    """
    present = groups[split.source_train]
    units = (
        pd.factorize(present, sort=True)[0] if len(set(present)) > 1 else np.arange(len(present))
    )
    folds = np.full(len(groups), -1)
    folds[split.source_train] = units % CALIBRATION_FOLDS
    left_out = folds == np.arange(CALIBRATION_FOLDS)[:, None]
    return [split._replace(source_train=split.source_train & ~out) for out in left_out], left_out


def _draw_training(
    protocol: Protocol, rng: np.random.Generator, groups: np.ndarray, usable: np.ndarray
) -> np.ndarray:
    by_speaker = protocol.split == "speaker"
    units = groups if by_speaker else np.arange(len(groups))
    candidates = rng.permutation(np.unique(units[usable]))
    if len(candidates) < 2:
        what = "speakers" if by_speaker else "recordings"
        raise JaxemoError(f"study.split={protocol.split} needs two or more {what} in each corpus")
    count = np.clip(round(protocol.train_share * len(candidates)), 1, len(candidates) - 1)
    return np.isin(units, candidates[:count])
