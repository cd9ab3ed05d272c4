"""The one loop: split, preprocess, fit each setting, choose, and score."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any, get_args

import flax.linen as nn
import jax
import numpy as np
import pandas as pd

from jaxemo.corpora.corpus import Corpus
from jaxemo.errors import JaxemoError
from jaxemo.models import SVM, FineTune, Ridge
from jaxemo.progress import track
from jaxemo.studies.dataset import Dataset, Outcome
from jaxemo.studies.designs import Design, design
from jaxemo.studies.fitted import Fitted
from jaxemo.studies.nets import Net
from jaxemo.studies.normalise import Normalisation
from jaxemo.studies.protocol import Protocol, Task, check_count
from jaxemo.studies.splits import CALIBRATION_FOLDS, Splitter
from jaxemo.studies.stack import Stack, stack
from jaxemo.studies.trials import Result, fit_trials
from jaxemo.studies.tuning import TunedNet, Windows
from jaxemo.transfer.alignment import Alignment
from jaxemo.transfer.base import Method
from jaxemo.transfer.none import NoTransfer

Sources = Dataset | Sequence[Dataset]


@dataclasses.dataclass(frozen=True, eq=False)
class Study:
    """A task, a way to split, and a pipeline.

    Attributes:
        protocol: The task and the splits: that of `categorical`, `dimensional` or `continuous`.
        model: A Flax module, settings with ``fit(rows, targets, mask)``, or None for the method's
            own classifier. A module's field ``outputs``, if it is None, is filled in.
        method: The transfer method.
        grid: Values of the method's fields. Each fold takes those that validate best. A blind run
            validates only a net, so with other models it keeps the method as it is.
        normalise: Whose statistics scale the features.
        selection: ``blind``, or ``oracle`` to validate on the test set as the papers do.
        trials: The number of trials in each fold.
        seed: Settles all that is random.
        shots: How many labelled target segments of each class, or in all for ratings, join the
            training side. They are never scored.
    """

    protocol: Protocol
    model: Any
    method: Method = dataclasses.field(default_factory=NoTransfer)
    grid: Mapping[str, Sequence[float]] | None = None
    normalise: Normalisation = "corpus"
    selection: str = "blind"
    trials: int = 20
    seed: int = 0
    shots: int = 0

    def __post_init__(self) -> None:
        if self.normalise not in get_args(Normalisation):
            raise JaxemoError(f"normalise={self.normalise} is not source, corpus or speaker")
        if self.selection not in ("blind", "oracle"):
            raise JaxemoError(f"selection={self.selection} is not blind or oracle")
        for key, least in (("trials", 1), ("shots", 0), ("seed", 0)):
            check_count(key, getattr(self, key), least)
        if self.seed >= 2**31:
            raise JaxemoError(f"seed={self.seed} is not a whole number from 0 to {2**31 - 1}")
        fields = {field.name for field in dataclasses.fields(self.method)}
        grid = (self.grid or {}).items()
        if wrong := [key for key, values in grid if key not in fields or not np.size(values)]:
            raise JaxemoError(f"method.grid needs the method's fields, each with values: {wrong}")
        if isinstance(self.method, Alignment) and not self.is_net:
            name = type(self.method).__name__
            raise JaxemoError(f"{name} trains a net: use model=mlp, finetune or a Flax module")
        if self.model is None and not self.method.has_classifier:
            name = type(self.method).__name__
            raise JaxemoError(f"{name} has no classifier of its own: use model=svm")

    @property
    def is_net(self) -> bool:
        """Whether the model is trained until it stops improving on a validation set."""
        return isinstance(self.model, nn.Module)

    @property
    def best(self) -> int | None:
        """How many trials of a fold make its ensemble, or None for all."""
        return self.protocol.best if self.is_net else None

    def check(self, sources: Sequence[Corpus], target: Corpus | None) -> Task:
        """Returns the task, or refuses what cannot work. It needs no features."""
        task, protocol = self.protocol.task(sources, target), self.protocol
        corpora = [*sources, *filter(None, [target])]
        if self.method.needs_classes and not task.has_classes:
            raise JaxemoError(f"{type(self.method).__name__} needs emotion classes, not ratings")
        classifies = self.model is None or getattr(self.model, "classifies", False)
        if classifies and not task.has_classes:
            raise JaxemoError("This model only classifies: ratings take ridge, mlp, lstm or srn")
        if self.is_net:
            self._check_net(task)
        if protocol.together and target is None:
            raise JaxemoError("study.together=true needs a source and a target")
        within = protocol.together or len(corpora) == 1
        by_group = within or protocol.apart or protocol.split == "speaker"
        for corpus in corpora:
            if by_group or self.normalise == "speaker" or (self.is_net and corpus is not target):
                corpus.check_groups()
        if self.normalise == "speaker" and not any(
            e.speaker for c in corpora for e in c.recordings
        ):
            raise JaxemoError("normalise=speaker needs speakers, and no recording has one")
        if target and (self.shots or self.selection == "oracle"):
            try:
                target.check_labels() if task.has_classes else target.check_ratings()
            except JaxemoError as error:
                asked = "shots" if self.shots else "selection=oracle"
                raise JaxemoError(f"{asked} needs labels or ratings: {error}") from None
        return task

    def _check_net(self, task: Task) -> None:
        outputs, loss = getattr(self.model, "outputs", None), self.protocol.training.loss
        if isinstance(outputs, int) and outputs != len(task.names):
            raise JaxemoError(
                f"The model has {outputs} outputs, but there are {len(task.names)} to predict: "
                f"{', '.join(task.names)}. Use model=mlp, or set ++model.outputs={len(task.names)}"
            )
        by_segment = self.protocol.unit == "utterance" and self.protocol.wide is None
        if isinstance(self.model, FineTune) and (self.protocol.context or not by_segment):
            raise JaxemoError(
                "model=finetune takes whole segments, with no study.wide or study.context: use "
                "study=categorical or dimensional"
            )
        if isinstance(loss, str) and (loss == "cross_entropy") != task.has_classes:
            raise JaxemoError(
                f"training.loss={loss} does not fit: classes take cross_entropy, and ratings "
                "squared or ccc"
            )

    def run(self, source: Sources, target: Dataset | None = None) -> Outcome:
        """Trains on one or several sources and scores the target.

        The target's labels serve only for scores, shots and ``selection="oracle"``. Without a
        target, it cross-validates: by speaker or piece in one source, and by corpus in several.
        """
        fitted = self.fit(source, target)
        predictions, details, notes = fitted.task.describe(fitted)
        notes = [*fitted.splitter.notes(fitted.plan.prepared.split), *notes, *fitted.notes()]
        details |= fitted.details()
        return Outcome(fitted.scores(), predictions, fitted.ensemble(), details, tuple(notes))

    def fit(self, source: Sources, target: Dataset | None, *, scoring: bool = True) -> Fitted:
        """Fits every trial. Without ``scoring``, the source may hold copies of the target."""
        sources = [source] if isinstance(source, Dataset) else list(source)
        task = self.check([each.corpus for each in sources], target.corpus if target else None)
        data = stack([*sources, *filter(None, [target])], task, self.protocol.unit)
        calibrated = self.is_net or (self.model is None and self.method.calibrated)
        calibrate = self.protocol.calibrate and task.has_classes and not calibrated
        protocol = dataclasses.replace(self.protocol, calibrate=calibrate)
        classes = np.nan_to_num(data.targets).argmax(axis=1) if task.has_classes else 0
        validation: Any = "test" if self.selection == "oracle" else "train" if self.is_net else None
        strata = np.where(data.labelled, classes, -1)
        splitter = Splitter(
            data, protocol, bool(target), validation, self.shots, strata, self.seed, scoring
        )
        # Trials that compete need one validation set, so they share a split.
        splits = splitter.draw(self.trials if splitter.varies and not self.best else 1)
        plan = design(data, splits, task, protocol, self.normalise, self.seed)
        return self.search(task, splitter, plan)

    def search(self, task: Task, splitter: Splitter, plan: Design) -> Fitted:
        """Fits each setting of the grid, and keeps each fold's best.

        Each fold chooses for itself, since another's validation set may be this one's test set.
        """
        extra = CALIBRATION_FOLDS * splitter.protocol.calibrate
        drawn = plan.prepared.split.train.shape[1] - extra
        alike = drawn == 1 and self.method.deterministic and not (self.is_net or plan.drawn)
        draws = np.r_[np.arange(1 if alike else self.trials) % drawn, drawn : drawn + extra]
        grid = self.grid if self.grid and splitter.validation else {}
        settings, method = settings_of(grid), self.method.for_classes(task.names)
        best: dict[int, tuple[tuple[int, float, int], Result, np.ndarray]] = {}
        merits = []
        methods = [method.replace(**setting) for setting in settings]
        fits = fit_trials(plan, draws, methods, self._model_for(task, splitter))
        for results in track(fits, "Searching the grid", len(settings)) if grid else fits:
            losses = _losses(task, splitter.data, plan, draws[: len(draws) - extra], results)
            counted = np.sort(losses)[:, : self.best]
            merits.append(np.ma.masked_invalid(counted).mean(axis=1).filled(np.inf))
            for fold, failures in enumerate(np.isinf(counted).sum(axis=1)):
                rank = failures, merits[-1][fold], len(merits) - 1  # a lucky survivor must not win
                if fold not in best or rank < best[fold][0]:
                    best[fold] = rank, jax.tree.map(itemgetter(fold), results), losses[fold]
        ranks, results, losses = zip(*best.values(), strict=True)
        if not np.isfinite(losses).any(axis=1).all():
            raise JaxemoError(
                "Every trial of a fold diverged, with scores that are not finite: lower the "
                "method's weights, or study.training.learning_rate"
            )
        table = pd.DataFrame(settings).assign(validation_loss=np.mean(merits, axis=1))
        table["chosen"] = table.index.isin([place for *_, place in ranks])
        return Fitted(
            self, task, splitter, plan, draws, results, np.array(losses), table if grid else None
        )

    def _model_for(self, task: Task, splitter: Splitter) -> Any:
        """Returns the model with all that it leaves to the study filled in."""
        model, training, within = self.model, self.protocol.training, splitter.within
        if isinstance(model, SVM):
            return model.replace(cost=model.cost_for(within=within))
        if not self.is_net:
            return model
        if getattr(model, "outputs", 0) is None:
            model = model.clone(outputs=len(task.names))
        if not isinstance(model, FineTune):
            return Net(model, training)
        linear = SVM(SVM().cost_for(within=within)) if task.has_classes else Ridge()
        windows = Windows.of(splitter.data, model.blocks)
        return TunedNet(model, training, windows=windows, linear=linear)


def settings_of(grid: Mapping[str, Sequence[float]]) -> list[dict[str, float]]:
    """Returns every combination of a grid's values. An empty grid has one: the defaults."""
    return [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]


def _losses(task: Task, data: Stack, plan: Design, draws: np.ndarray, found: Result) -> np.ndarray:
    """Returns the (folds, trials) validation losses, with infinity for a trial that broke down."""
    own, scores = plan.prepared, found.scores[:, : len(draws)]
    # A fine-tuned encoder, which has its own preprocessor, drops the head that had these losses.
    net = None if found.preprocessor else found.trained
    losses = np.array(net.loss) if net else np.zeros(scores.shape[:2])
    for fold, trial in () if net else np.ndindex(losses.shape):
        at = fold, draws[trial]
        if (rows := data.per_row(own.split.validation[at])).any():
            outputs = own.offset[at] + own.gain[at] * scores[fold, trial, rows]
            losses[fold, trial] = task.loss(data.targets[rows], outputs)
    # Minus infinity is only a class that a trial never saw.
    is_broken = ~np.isfinite(scores.max(axis=-1)).all(axis=-1)
    if found.trained:
        is_broken |= found.trained.diverged
    return np.where(is_broken, np.inf, losses)
