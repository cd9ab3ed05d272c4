"""Which recordings a fold learns from, stops on and scores. No function here sees a rating."""

import dataclasses
from typing import NamedTuple

import numpy as np

from jaxemo.errors import JaxemoError
from jaxemo.studies.normalise import CLIP
from jaxemo.training.regression import Training

# Up to so many speakers or pieces, each is a fold, as in the paper. More are dealt into a few.
_MOST_LEFT_OUT_ALONE = 12
_FEW_FOLDS = 5


@dataclasses.dataclass(frozen=True)
class Protocol:
    """The settings of the continuous study.

    Attributes:
        training: The optimiser, the loss and the stopping rule.
        folds: The number of folds, or None for one for each of up to 12 groups, and else 5.
        held_out_share: The share of the training speakers or pieces on which a blind run stops.
        best: The number of trials in the ensemble.
        together: Whether to cross-validate in the target, with the source added to each fold.
        wide: More features than this are reduced.
        reduce: To so many: a ridge regression on each rating, and then principal components.
        context: Each input is followed by its mean over so many seconds before and after. None is
            10 for reduced features and 0 for others, whose net then never looks ahead.
        method_rows: The most seconds of each domain that a trial draws for its transfer method.
        clip: The largest z-score.
    """

    training: Training = dataclasses.field(default_factory=Training)
    folds: int | None = None
    held_out_share: float = 0.2
    best: int = 5
    together: bool = False
    wide: int = 64
    reduce: int = 8
    context: int | None = None
    method_rows: int = 2000
    clip: float = CLIP

    def __post_init__(self) -> None:
        self.training.check()
        lowest = {"folds": 2, "best": 1, "wide": 0, "reduce": 2, "context": 0, "method_rows": 2}
        for name, least in lowest.items():
            value = getattr(self, name)
            unset = value is None and name in ("folds", "context")
            if not unset and not (isinstance(value, int) and value >= least):
                raise JaxemoError(f"study.{name}={value} is not a whole number from {least} up")
        for name, limit in (("held_out_share", 1), ("clip", np.inf)):
            if not isinstance(value := getattr(self, name), int | float) or not 0 < value < limit:
                raise JaxemoError(f"study.{name}={value} is not a number in (0, {limit})")


class Folds(NamedTuple):
    """Three (folds, recordings) masks.

    Attributes:
        taught: What the net learns from.
        held_out: What stops it, and picks the trials and the settings.
        tested: What is scored.
    """

    taught: np.ndarray
    held_out: np.ndarray
    tested: np.ndarray


def deal(groups: np.ndarray, folds: int | None, *, seed: int) -> np.ndarray:
    """Deals whole groups into test sets, as a (folds, recordings) mask.

    >>> deal(np.array(["a", "b", "a"]), None, seed=0).tolist()
    [[True, False, True], [False, True, False]]
    """
    names, ids = np.unique(groups, return_inverse=True)
    folds = folds or (len(names) if len(names) <= _MOST_LEFT_OUT_ALONE else _FEW_FOLDS)
    if len(names) < max(folds, 2):
        raise JaxemoError(
            f"Cross-validation needs {max(folds, 2)} speakers or pieces, and there are {len(names)}"
        )
    order = np.random.default_rng(seed).permutation(len(names))
    fold_of = order % folds if folds < len(names) else np.arange(folds)
    return fold_of[ids] == np.arange(folds)[:, None]


def hold_out(
    groups: np.ndarray, usable: np.ndarray, share: float, *, seed: list[int]
) -> np.ndarray:
    """Returns a (recordings,) mask of whole usable groups, or of recordings if they are one."""
    if len(np.unique(groups[usable])) == 1:
        groups = np.arange(len(groups))
    names = np.random.default_rng(seed).permutation(np.unique(groups[usable]))
    count = min(max(round(share * len(names)), 1), len(names) - 1)
    return usable & np.isin(groups, names[:count])
