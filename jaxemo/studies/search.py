"""Fitting a pipeline under each setting of its method, and keeping each fold's best."""

import dataclasses
import functools
import itertools
import operator
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxemo.errors import JaxemoError
from jaxemo.progress import track
from jaxemo.steps import Split
from jaxemo.studies.calibration import Calibration, temperature
from jaxemo.studies.stack import Stack
from jaxemo.studies.task import Task
from jaxemo.studies.trials import Data, Fits, Steps, Trials, columns_after, fit_steps, take
from jaxemo.transfer import Method

_MOST_SHARING = 9  # settings that share a start, whose results are all held at once


class Fold(NamedTuple):
    """The trials of one fold. Leaves lead with the trials, or with 1 where all trials agree.

    Attributes:
        fits: The fitted steps up to the model, without their values.
        calibration: The last step.
        scores: (trials, rows, outputs), the model's outputs before that step.
        losses: (trials,) on the validation set, or infinity for a trial that broke down.
        members: The trials that make the fold's ensemble.
        setting: The index of the setting that was chosen.
        merits: (settings,), the mean validation loss of each setting's best trials.
    """

    fits: Fits
    calibration: Calibration
    scores: np.ndarray
    losses: np.ndarray
    members: np.ndarray
    setting: int
    merits: np.ndarray


@dataclasses.dataclass(frozen=True, eq=False)
class Search:
    """Some folds of a study, with the first steps of its pipeline.

    Those steps are fitted once. Every setting, the baseline and the calibration go on from them,
    unless the method itself takes part in them.

    Attributes:
        task: The targets and the validation loss.
        stack: The segments.
        data: Their rows, as the trials take them.
        trials: The trials of all folds.
        folds: The numbers of the folds to fit.
        first_steps: The steps before the transfer method.
        best: How many trials of a fold make its ensemble, or None for all.
    """

    task: Task
    stack: Stack
    data: Data
    trials: Trials
    folds: np.ndarray
    first_steps: Steps
    best: int | None

    def run(
        self, last_steps: Steps, methods: Sequence[Method], held_out: Split | None = None
    ) -> list[Fold]:
        """Fits every setting, and returns each fold's best.

        Each fold chooses for itself, since another's validation set may be this one's test set.

        Args:
            last_steps: The transfer step and any model.
            methods: The method under each setting.
            held_out: (folds, refits, segments) masks whose validation sets calibrate the scores.
        """
        chosen: dict[int, tuple[tuple[int, float, int], Fits, Fits, np.ndarray]] = {}
        merits = []
        fitted = self._fit_settings(last_steps, methods)
        for first, last in (
            track(fitted, "Searching the grid", len(methods)) if methods[1:] else fitted
        ):
            losses = self._losses((*first, *last))
            counted = np.sort(losses)[:, : self.best]
            merits.append(np.ma.masked_invalid(counted).mean(axis=1).filled(np.inf))
            for place, failures in enumerate(np.isinf(counted).sum(axis=1)):
                rank = failures, merits[-1][place], len(merits) - 1  # a lucky survivor must not win
                if place not in chosen or rank < chosen[place][0]:
                    chosen[place] = rank, first, take(last, place), losses[place]
        if not all(np.isfinite(losses).any() for *_, losses in chosen.values()):
            raise JaxemoError(
                "Every trial of a fold diverged, with scores that are not finite: lower the "
                "method's weights, or study.training.learning_rate"
            )
        temperatures = np.ones(len(chosen))
        settings = np.array([rank[-1] for rank, *_ in chosen.values()])
        for setting in set(settings) if held_out else ():
            places = np.flatnonzero(settings == setting)
            steps, first = _under(last_steps, methods[setting]), chosen[places[0]][1]
            temperatures[places] = self._temperatures(steps, first, places, held_out)
        folds = []
        for place, (_, first, last, losses) in chosen.items():
            moments = take(self.trials.moments, self.folds[place])
            folds.append(
                Fold(
                    (*take(_without_values(first), place), *_without_values(last)),
                    moments.replace(scale=moments.scale / np.float32(temperatures[place])),
                    last[-1].values,
                    losses,
                    np.argsort(losses, kind="stable")[: np.isfinite(losses).sum()][: self.best],
                    settings[place],
                    np.array(merits)[:, place],
                )
            )
        return folds

    def _fit_settings(self, steps: Steps, methods: Sequence[Method]) -> Iterator[tuple[Fits, Fits]]:
        """Yields the fits of the first and of the last steps under each setting."""
        for batch in _batches(methods):
            own = _under(self.first_steps, batch[0])
            is_unchanged = all(map(operator.is_, own, self.first_steps))
            first = self._first_fits if is_unchanged else self._fit_first(own)
            variants, columns = (
                [_under(steps, each) for each in batch],
                columns_after(first, self.data),
            )
            for each in variants:
                each[0].check(columns)
            trials = self._trials(variants[0], (*own, *variants[0]))
            draws = trials.number % len(jax.tree.leaves(first)[0][0])
            trials = trials._replace(earlier=(np.arange(len(self.folds))[:, None], draws))
            for last in fit_steps(variants, self.data, trials, first, score=True):
                yield first, last

    @functools.cached_property
    def _first_fits(self) -> Fits:
        return self._fit_first(self.first_steps)

    def _fit_first(self, steps: Steps) -> Fits:
        return fit_steps([steps], self.data, self._trials(steps, steps), score=False)[0]

    def _trials(self, steps: Steps, so_far: Steps) -> Trials:
        """Returns these folds' trials of some steps. If nothing so far is random, one is enough."""
        # Laying out all folds gives every search the same shapes, and so one compiled program.
        layouts = tuple(step.layout(self.trials.split, self.stack.lengths) for step in steps)
        trials = take(self.trials._replace(layouts=layouts), self.folds)
        is_random = trials.split.train.shape[1] > 1 or any(step.is_random for step in so_far)
        return trials if is_random else trials._replace(number=trials.number[:, :1])

    def _losses(self, fits: Fits) -> np.ndarray:
        """Returns the (folds, trials) validation losses, or infinity after a breakdown."""
        scores, net = fits[-1].values, fits[-1].trained
        losses = np.array(net.loss) if net else np.zeros(scores.shape[:2])
        for place, trial in () if net else np.ndindex(losses.shape):
            at = self.folds[place], trial % self.trials.split.train.shape[1]
            if (rows := self.stack.per_row(self.trials.split.validation[at])).any():
                moments = take(self.trials.moments, at)
                outputs = moments.offset + moments.scale * scores[place, trial, rows]
                losses[place, trial] = self.task.loss(self.stack.targets[rows], outputs)
        # Minus infinity is only a class that a trial never saw.
        is_broken = ~np.isfinite(scores.max(axis=-1)).all(axis=-1)
        for each in fits:
            is_broken |= each.trained.diverged if each.trained else False
        return np.where(is_broken, np.inf, losses)

    def _temperatures(
        self, steps: Steps, first: Fits, places: np.ndarray, held_out: Any
    ) -> list[float]:
        """Fits the first trial's last steps again without each held-out set, to calibrate them."""
        folds, zero = self.folds[places], np.zeros((1, 1), int)
        split, moments = take(held_out, folds), take(self.trials.moments, np.s_[folds, :1])
        layouts = tuple(step.layout(split, self.stack.lengths) for step in steps)
        trials = Trials(folds[:, None], zero, split, moments, layouts, (places[:, None], zero))
        ((*_, model),) = fit_steps([steps], self.data, trials, first, score=True)
        labels = np.nan_to_num(self.stack.targets).argmax(axis=1)
        return [
            temperature(scores[rows], labels[rows.nonzero()[1]])
            for scores, rows in zip(model.values, self.stack.per_row(split.validation), strict=True)
        ]


def _under(steps: Steps, method: Method) -> Steps:
    return tuple(step.under(method) for step in steps)


def _without_values(fits: Fits) -> Fits:
    return tuple(each._replace(values=None) for each in fits)


def _batches(methods: Sequence[Method]) -> Iterator[list[Method]]:
    """Yields runs of methods that differ only in their weights, if they have a start to share."""
    for _, run in itertools.groupby(methods, jax.tree.structure):
        alike = list(run)
        size = 1 if type(alike[0]).sharing is Method.sharing else _MOST_SHARING
        yield from (alike[at : at + size] for at in range(0, len(alike), size))
