"""A study: it splits the data, fits a pipeline in every trial, and scores the predictions."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, get_args

import flax.linen as nn
import numpy as np
import pandas as pd

from jaxemo.corpora.corpus import Corpus
from jaxemo.corpora.labels import canonical
from jaxemo.errors import JaxemoError
from jaxemo.models import SVM
from jaxemo.steps import FeatureLearner, Rows, Split
from jaxemo.studies import diagnostics
from jaxemo.studies.calibration import Calibration
from jaxemo.studies.dataset import Dataset
from jaxemo.studies.normalise import Normalisation, Scale
from jaxemo.studies.outcome import Outcome, Testing
from jaxemo.studies.pipeline import first_steps, last_steps
from jaxemo.studies.protocol import Protocol, check_count
from jaxemo.studies.search import Fold, Search
from jaxemo.studies.split_notes import split_notes
from jaxemo.studies.splits import Splitter
from jaxemo.studies.stack import stack
from jaxemo.studies.task import Task
from jaxemo.studies.trials import Data, Trials
from jaxemo.transfer import Alignment, Method, NoTransfer

_HELD_BYTES = 2**30  # of features that trials have learnt, and that wait for the later steps

Sources = Dataset | Sequence[Dataset]


class Result(NamedTuple):
    """A study's fitted folds, and for classes the same folds without transfer."""

    testing: Testing
    folds: list[Fold]
    baseline: list[Fold]


@dataclasses.dataclass(frozen=True, eq=False)
class Study:
    """A task, a way to split, and a pipeline.

    Attributes:
        protocol: The task and the splits: that of `categorical`, `dimensional` or `continuous`.
        model: A Flax module, settings with ``fit(rows, targets, mask)``, a `FeatureLearner`, or
            None for the method's own classifier. A module's field ``outputs`` is filled in if it
            is None.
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
        if isinstance(self.method, Alignment) and not self.trains:
            name = type(self.method).__name__
            raise JaxemoError(f"{name} trains a net: use model=mlp or a Flax module")
        if self.model is None and not self.method.has_classifier:
            name = type(self.method).__name__
            raise JaxemoError(f"{name} has no classifier of its own: use model=svm")

    @property
    def is_net(self) -> bool:
        """Whether the model is trained until it stops improving on a validation set."""
        return isinstance(self.model, nn.Module)

    @property
    def trains(self) -> bool:
        """Whether any step of the pipeline trains by epochs."""
        return self.is_net or isinstance(self.model, FeatureLearner)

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
        if self.trains:
            self._check_net(task)
        if protocol.together and target is None:
            raise JaxemoError("study.together=true needs a source and a target")
        within = protocol.together or len(corpora) == 1
        by_group = within or protocol.apart or protocol.split == "speaker"
        for corpus in corpora:
            if by_group or self.normalise == "speaker" or (self.trains and corpus is not target):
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
        if isinstance(self.model, FeatureLearner) and (self.protocol.context or not by_segment):
            raise JaxemoError(
                f"{type(self.model).__name__} takes whole segments, with no study.wide or "
                "study.context: use study=categorical or dimensional"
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
        testing, folds, baseline = self.fit(source, target)
        task, splitter, predictions = testing.task, testing.splitter, testing.predictions(folds)
        table, details, task_notes = task.describe(predictions)
        if baseline:
            without = task.describe(testing.predictions(baseline))[0]
            details["baseline"] = without.query("trial != 'ensemble'")
        is_plain = isinstance(self.method, NoTransfer | Alignment) or splitter.stack.states
        if task.has_classes and not (splitter.within or is_plain):
            details["embedding"] = diagnostics.embedding(
                testing, folds[0], self.protocol.unit_length
            )
        if self.grid and splitter.validation:
            grid = pd.DataFrame(settings_of(self.grid))
            grid["validation_loss"] = np.mean([each.merits for each in folds], axis=0)
            details["grid"] = grid.assign(chosen=grid.index.isin([e.setting for e in folds]))
        details["coverage"] = testing.coverage()
        details |= diagnostics.tables(folds, splitter.stack.datasets[0].names)
        notes = [*split_notes(splitter, testing.splits), *task_notes]
        if isinstance(self.method, Alignment) and not testing.splits.target.any():
            notes.append(
                "There is no target, so the method only aligns the training set with itself."
            )
        notes += diagnostics.notes(folds, self.trials)
        scores, ensemble = task.scores(predictions), testing.ensemble(folds)
        return Outcome(scores, table, ensemble, details, tuple(notes))

    def fit(self, source: Sources, target: Dataset | None = None) -> Result:
        """Fits every trial as `run` does, and scores none."""
        sources = [source] if isinstance(source, Dataset) else list(source)
        task = self.check([each.corpus for each in sources], target.corpus if target else None)
        splitter = self._splitter(task, sources, target)
        # Trials that compete need one validation set, so they share a split.
        splits = splitter.draw(self.trials if splitter.varies and not self.best else 1)
        segments, speakers = splitter.stack, splitter.stack.per_row(splitter.stack.speakers)
        scale = Scale.by(
            self.normalise, segments.per_row(segments.corpora), speakers, self.protocol.clip
        )
        rows = Rows(segments.features, segments.segments, scale.statistics(), None)
        data = Data(rows, np.float32(segments.targets), speakers, np.uint32(self.seed))

        first = first_steps(self.model, scale, task, splitter, splits)
        last, plain = (
            last_steps(e, task, splitter, splits) for e in (self.model, self.model or SVM())
        )
        method = self.method.for_classes(task.names, canonical)
        grid = self.grid if self.grid and splitter.validation else {}
        methods = [method.replace(**each) for each in settings_of(grid)]
        gives_probabilities = self.is_net or (self.model is None and method.calibrated)
        calibrates = self.protocol.calibrate and task.has_classes and not gives_probabilities
        held_out = splitter.held_out(splits) if calibrates else None

        trials, folds, baseline = self._trials(task, splitter, splits), [], []
        held = self.trials * segments.features.nbytes * any(step.is_random for step in first)
        parts = np.clip(-(-held * len(splits.test) // _HELD_BYTES), 1, len(splits.test))
        for numbers in np.array_split(np.arange(len(splits.test)), parts):
            search = Search(task, segments, data, trials, numbers, first, self.best)
            folds += (chosen := search.run(last, methods, held_out))
            if task.has_classes:
                is_baseline = isinstance(method, NoTransfer)
                baseline += chosen if is_baseline else search.run(plain, [NoTransfer()])
        return Result(Testing(task, splitter, splits, data, self.trials), folds, baseline)

    def _splitter(self, task: Task, sources: list[Dataset], target: Dataset | None) -> Splitter:
        segments = stack([*sources, *filter(None, [target])], task, self.protocol.unit)
        classes = np.nan_to_num(segments.targets).argmax(axis=1) if task.has_classes else 0
        strata = np.where(segments.labelled, classes, -1)
        validation: Any = "test" if self.selection == "oracle" else "train" if self.is_net else None
        draws = self.shots, strata, self.seed, self.trains
        return Splitter(segments, self.protocol, bool(target), validation, *draws)

    def _trials(self, task: Task, splitter: Splitter, splits: Split) -> Trials:
        """Numbers the trials, and takes the mean and SD of each split's training targets."""
        targets, taught = splitter.stack.targets, splitter.stack.per_row(splits.train)
        moments = np.array(
            [[task.moments(targets[e]) for e in fold] for fold in taught], np.float32
        )
        folds = np.arange(len(taught))[:, None]
        numbers = np.tile(np.arange(self.trials), (len(taught), 1))
        return Trials(folds, numbers, splits, Calibration(moments[:, :, 0], moments[:, :, 1]))


def settings_of(grid: Mapping[str, Sequence[float]]) -> list[dict[str, float]]:
    """Returns every combination of a grid's values. An empty grid has one: the defaults."""
    return [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
