"""The fitted trials of a study: their outputs on the test sets, their scores, their ensemble."""

import dataclasses
import functools
import operator
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import jax
import numpy as np
import pandas as pd
import scipy  # loads its parts on first use

from jaxemo.models import FineTune
from jaxemo.studies.designs import Design
from jaxemo.studies.pipeline import Ensemble, Pipeline
from jaxemo.studies.protocol import Task
from jaxemo.studies.splits import CALIBRATION_FOLDS, Splitter
from jaxemo.studies.trials import Result
from jaxemo.transfer.alignment import Alignment

if TYPE_CHECKING:
    from jaxemo.studies.study import Study

_TEMPERATURES = np.geomspace(1e2, 1e-3, 200)


@dataclasses.dataclass(frozen=True, eq=False)
class Fitted:
    """All trials of all folds. Test sets do not overlap, so trial k of all folds is one array.

    Attributes:
        study: The settings.
        task: The targets and the metrics.
        splitter: What drew the splits, with the data.
        plan: The splits and their preprocessors.
        draws: The draw on which each trial was fitted, followed by those that calibrate.
        results: Each fold's, with a leading axis of those.
        losses: (folds, trials) on the validation sets, or infinity for a trial that broke down.
            Trials that would all be the same were fitted once.
        grid: The validation loss of each setting, if a grid was searched.
    """

    study: "Study"
    task: Task
    splitter: Splitter
    plan: Design
    draws: np.ndarray
    results: tuple[Result, ...]
    losses: np.ndarray
    grid: pd.DataFrame | None

    @functools.cached_property
    def segments(self) -> pd.DataFrame:
        """``file,speaker,label,fold,recording`` of the scored corpora, by their place in the stack.

        A recording is named after the first of its segments.
        """
        data, several = self.splitter.data, not (self.splitter.has_target or self.splitter.within)
        split, corpora = self.plan.prepared.split, [each.corpus for each in data.datasets]
        rows = [
            (f"{corpus.name}/" * several + each.name, each.speaker, each.label)
            for corpus in corpora
            for each in corpus.recordings
        ]
        table = pd.DataFrame(rows, columns=["file", "speaker", "label"])
        table["fold"] = split.test.any(axis=1).argmax(axis=0)
        if several:
            table["fold"] = [corpora[at].name for at in data.corpora]
            casts = [f"{corpora[at].cast or corpora[at].name}/" for at in data.corpora]
            table["speaker"] = casts + table.speaker.astype("string")
        table["recording"] = data.groups.recordings
        table = table[several | (data.corpora == data.corpora[-1])]
        return table.assign(recording=table.groupby("recording").file.transform("first"))

    @functools.cached_property
    def rows(self) -> pd.DataFrame:
        """The same for each of their rows, with its ``segment`` and its ``time``."""
        segments = pd.Series(self.splitter.data.segments, name="segment").to_frame()
        rows = segments.join(self.segments, on="segment", how="inner")
        return rows.assign(time=rows.groupby("segment").cumcount()).reset_index(drop=True)

    @property
    def targets(self) -> np.ndarray:
        """(rows, outputs)."""
        return self.splitter.data.targets[-len(self.rows) :]

    @functools.cached_property
    def members(self) -> list[np.ndarray]:
        """The trials in each fold's ensemble."""
        best = self.study.best
        return [np.argsort(e, kind="stable")[: np.isfinite(e).sum()][:best] for e in self.losses]

    @functools.cached_property
    def test(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(trials, rows, outputs), NaN after a breakdown, and who scores and votes on a row."""
        own, trials = self.plan.prepared, self.losses.shape[1]
        outputs = np.zeros((trials, *self.targets.shape))
        tested, voters = np.zeros((2, trials, len(self.rows)), bool)
        for fold, trial in np.ndindex(self.losses.shape):
            at = fold, self.draws[trial]
            rows = own.split.test[at][self.rows.segment]
            scores = self.results[fold].scores[trial, -len(rows) :][rows]
            gain = self._gains[at] if np.isfinite(self.losses[fold, trial]) else np.nan
            outputs[trial, rows] = own.offset[at] + gain * scores
            tested[trial, rows], voters[trial, rows] = True, trial in self.members[fold]
        return outputs, tested, voters

    def each_trial(self) -> Iterator[tuple[int | str, np.ndarray, Any]]:
        """Yields each trial's name, outputs and tested rows, and then the ensemble's."""
        outputs, tested, voters = self.test
        for trial in range(self.study.trials):
            yield trial, outputs[trial % len(outputs)], tested[trial % len(outputs)]
        yield "ensemble", self.task.combine(outputs, voters), voters.any(axis=0)

    def scores(self) -> pd.DataFrame:
        """Scores each trial on each fold, and on all. One that broke down in a fold has neither."""
        known, folds = np.isfinite(self.targets).any(axis=1), self.rows.fold
        parts = {name: (folds == name).to_numpy() for name in sorted(set(folds))}
        parts = (parts if len(parts) > 1 else {}) | {"all": known}
        trials = list(self.each_trial())
        found = [
            (fold, trial, *score)
            for fold, part in parts.items()
            for trial, outputs, tested in trials
            if (rows := part & tested & known).any() and not np.isnan(outputs[rows]).any()
            for score in self.task.scores(self, rows, outputs[rows]).items()
        ]
        return pd.DataFrame(found, columns=["fold", "trial", "metric", "value"])

    def ensemble(self) -> Ensemble:
        """Returns the members of every fold as one predictor."""
        own, scored, folds, tested = self.plan.prepared, self.segments.index, [], []
        side: Any = "target" if own.split.target.any() else "source"
        for fold, (members, result) in enumerate(zip(self.members, self.results, strict=True)):
            draws = self.draws[members]
            at = fold, draws if np.ptp(draws) else draws[:1]
            shared = own.preprocessor, own.offset, self._gains
            first, offset, gain = jax.tree.map(operator.itemgetter(at), shared)
            learnt = result.transfer, result.model, result.preprocessor
            transfer, model, tuned = jax.tree.map(operator.itemgetter(members), learnt)
            folds.append(
                Pipeline(tuned or first, transfer, model, offset, gain, self.plan.unit_length, side)
            )
            tested.append(own.split.test[fold, draws][:, scored])
        firsts = np.searchsorted(self.plan.segments, scored)
        scalings = np.asarray(self.plan.scaling.rows())[firsts]
        names, encoder = tuple(self.segments.file), self.splitter.data.datasets[-1].encoder
        return Ensemble(self.task, tuple(folds), names, scalings, np.vstack(tested), encoder)

    def details(self) -> dict[str, pd.DataFrame]:
        """Returns those of the tables about the fitting itself that the pipeline has."""
        tables = {} if self.grid is None else {"grid": self.grid}
        tables["coverage"] = self._coverage()
        sound = list(zip(self.results, map(np.sort, self.members), strict=True))
        if self.results[0].history is not None:
            histories = [row for each, trials in sound for row in each.history[trials].tolist()]
            wide = pd.DataFrame(histories).rename_axis(index="trial", columns="iteration")
            tables["history"] = wide.stack().dropna().rename("objective").reset_index()
        if self.results[0].feature_weights is not None:
            weights = np.vstack([each.feature_weights[trials] for each, trials in sound])
            table = pd.DataFrame({"feature": self.splitter.data.datasets[0].names})
            table["weight"], table["sd"] = weights.mean(axis=0), weights.std(axis=0)
            tables["feature_weights"] = table.sort_values("weight", ascending=False)
        if trained := [each.trained for each in self.results if each.trained]:
            history = np.array([each.history for each in trained])
            ran = np.arange(history.shape[2]) < np.array([e.epochs for e in trained])[..., None]
            fold, trial, epoch = ran.nonzero()
            tables["learning"] = pd.DataFrame({"fold": fold, "trial": trial, "epoch": epoch + 1})
            tables["learning"][["train", "validation"]] = history[ran]
        return tables

    def notes(self) -> Iterator[str]:
        """Yields what went wrong in some trials, and whether they differ at all."""
        faults = {"Training diverged, so the trial is left out": np.isinf(self.losses)}
        for sentence in self.results[0].faults:
            faults[sentence] = np.array(
                [e.faults[sentence][: self.losses.shape[1]] for e in self.results]
            )
        for sentence, flags in faults.items():
            if flags.any():
                yield f"{sentence.rstrip('.')} (in {flags.sum()} of {flags.size} trials)."
        if isinstance(self.study.method, Alignment) and not self.plan.prepared.split.target.any():
            yield "There is no target, so the method only aligns the training set with itself."
        if self.losses.shape[1] < self.study.trials:
            yield "Neither the split nor the pipeline is random, so all trials are the same."

    def _coverage(self) -> pd.DataFrame:
        """Counts each scored corpus's segments: those with targets, and a trial's mean scored."""
        data, tested = self.splitter.data, self.plan.prepared.split.test
        scored = tested[:, self.draws[: self.losses.shape[1]]].any(axis=0).mean(axis=0)
        recordings = [each for dataset in data.datasets for each in dataset.corpus.recordings]
        sizes = np.array([len(each.origins) or 1 for each in recordings]) * data.labelled
        counts = pd.DataFrame({"labelled": sizes, "scored": sizes * scored})
        counts = counts.loc[self.segments.index].groupby(data.corpora[self.segments.index]).sum()
        corpora = [data.datasets[at].corpus for at in counts.index]
        counts.insert(0, "segments", [each.loaded or len(each.recordings) for each in corpora])
        return counts.set_axis([each.name for each in corpora]).reset_index(names="corpus")

    @functools.cached_property
    def _gains(self) -> np.ndarray:
        """(folds, draws, outputs), over the temperature that each fold finds for itself."""
        own, data = self.plan.prepared, self.splitter.data
        gains, trials = own.gain.copy(), self._calibrating
        for fold, result in enumerate(self.results if trials else ()):
            scored = data.groups.same_sound(own.split.test[fold].any(axis=0))
            left_out = own.split.validation[fold, self.draws[trials]] & ~scored
            scores, rows = result.scores[trials][left_out], left_out.nonzero()[1]
            if (usable := np.isfinite(scores.max(axis=1))).any():
                gains[fold] /= temperature(
                    scores[usable], data.targets[rows[usable]].argmax(axis=1)
                )
        return gains

    @property
    def _calibrating(self) -> slice | None:
        """The trials whose scores of their validation sets tell the temperature, if one is due."""
        if self.splitter.protocol.calibrate:
            return slice(-CALIBRATION_FOLDS, None)
        ends_in_svm = isinstance(self.study.model, FineTune) and self.task.has_classes
        return slice(None) if ends_in_svm and self.study.protocol.calibrate else None


def temperature(scores: np.ndarray, labels: np.ndarray) -> float:
    """Returns that under which held-out (rows, classes) scores best predict the labels."""
    shares = scipy.special.softmax(scores.astype(float) / _TEMPERATURES[:, None, None], axis=-1)
    right = shares[:, np.arange(len(labels)), labels]
    # Platt's soft targets: a few rows that are all right are no ground for certainty.
    doubt = 1 / (len(labels) + 2)
    tiny = np.finfo(np.float32).tiny  # a class that a fold lacks has probability 0
    fit = (1 - doubt) * np.log(right + tiny) + doubt * np.log(shares + tiny).mean(axis=-1)
    return float(_TEMPERATURES[fit.sum(axis=1).argmax()])
