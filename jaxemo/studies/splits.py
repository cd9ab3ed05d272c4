"""Which segments a trial trains on, validates on and scores. Only shots are drawn by label."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np

from jaxemo.errors import JaxemoError
from jaxemo.studies.protocol import Protocol
from jaxemo.studies.stack import Stack

# Up to so many speakers or pieces, each is a fold, as in Coutinho et al. (2014).
_MOST_LEFT_OUT_ALONE = 12
_FEW_FOLDS = 5
CALIBRATION_FOLDS = 3


class Split(NamedTuple):
    """Masks over the segments: (segments,), or stacked as (folds, draws, segments).

    Attributes:
        train: What the model learns from, with its targets.
        validation: What stops a net, and picks trials and settings.
        test: What is scored.
        unlabelled: What the scaler and the transfer method see of the target domain.
        target: The target domain, which is empty when cross-validating within one corpus.
    """

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray
    unlabelled: np.ndarray
    target: np.ndarray

    def domains(self) -> tuple[Any, Any]:
        """Returns what a method sees as source and target. Within one corpus they are the same."""
        source = self.train & ~self.unlabelled
        return source, self.unlabelled | source & ~self.unlabelled.any(axis=-1, keepdims=True)

    def final_train(self) -> Any:
        """Returns all that a last fit may learn from, once validation has done its work."""
        return self.train | self.validation & ~self.test

    def used(self) -> Any:
        """Returns all that has a part in the trial."""
        return self.train | self.validation | self.test | self.unlabelled


class Splitter(NamedTuple):
    """Draws the splits of a study. A trial's depends on the seed and its own number alone.

    Attributes:
        data: The segments.
        protocol: How to split.
        has_target: Whether the last corpus is a target. Otherwise the sources are cross-validated.
        validation: What validates: a share of the ``train`` set, the ``test`` set, or nothing.
        shots: How many labelled test segments of each stratum join the training side.
        strata: (segments,), each one's class, or 0 for ratings. It is -1 without a label.
        seed: Settles all draws.
        scoring: Whether the test set will be scored, so that no copy of it may be trained on.
    """

    data: Stack
    protocol: Protocol
    has_target: bool
    validation: Literal["train", "test"] | None
    shots: int
    strata: np.ndarray
    seed: int
    scoring: bool = True

    @property
    def within(self) -> bool:
        """Whether folds are made of speakers or pieces, and not of corpora."""
        return self.protocol.together or len(self.data.datasets) == 1

    @property
    def kind(self) -> str:
        """How each corpus is divided, if folds are made of corpora."""
        return self.protocol.split or ("random" if self.has_target else "whole")

    @property
    def varies(self) -> bool:
        """Whether another trial would draw another split."""
        return self.shots > 0 or (not self.within and (self.kind != "whole" or self.protocol.apart))

    def draw(self, draws: int) -> Split:
        """Returns (folds, draws, segments) masks, and then any draws that calibrate."""
        tests, splits = list(self._test_sets()), []
        for fold, test in enumerate(tests):
            splits += [self._draw(test, fold, trial) for trial in range(draws)]
            splits += self._calibration(test, fold) if self.protocol.calibrate else []
        return Split(*np.stack(splits, axis=1).reshape(5, len(tests), -1, len(tests[0])))

    def _test_sets(self) -> Iterator[np.ndarray]:
        corpora, groups = self.data.corpora, self.data.groups
        last = corpora == corpora[-1]
        if not self.within:
            yield from [last] if self.has_target else corpora == np.unique(corpora)[:, None]
            return
        from sklearn.model_selection import GroupKFold, LeaveOneGroupOut

        count = len(np.unique(groups[last]))
        folds = self.protocol.folds or (count if count <= _MOST_LEFT_OUT_ALONE else _FEW_FOLDS)
        if count < max(folds, 2):
            raise JaxemoError(
                f"Cross-validation needs {max(folds, 2)} speakers or pieces, and there are {count}"
            )
        folding = GroupKFold(folds, shuffle=True, random_state=self.seed)
        folding = LeaveOneGroupOut() if folds == count else folding
        for _, tested in folding.split(groups[last], groups=groups[last]):
            yield last & np.isin(groups, groups[last][tested])

    def _draw(self, test: np.ndarray, fold: int, trial: int) -> Split:
        data, labelled = self.data, self.strata >= 0
        *rngs, shot_rng = np.random.default_rng([self.seed, trial]).spawn(4)
        if self.within:
            target = self.has_target & (data.corpora == data.corpora[-1])
            train, unlabelled = ~np.isin(data.groups, data.groups[test]), np.zeros_like(test)
        else:
            target = test
            train, unlabelled, test = self._across(target, *rngs)
        # Shots come from the part of the target that is not scored, where there is one.
        spare = unlabelled & ~test
        shots, seen = self._shots(spare if spare.any() else test, shot_rng)
        test = test & ~seen
        copies = self.scoring & np.isin(data.contents, data.contents[test])
        train, shots = train & labelled & ~copies, shots & ~copies
        if train.sum() < 2 or not test.any():
            found = "; ".join(each.corpus.summary() for each in data.datasets)
            raise JaxemoError(
                "A trial needs something to score, and two labelled or rated recordings besides "
                f"those and their copies. Found {found}"
            )
        validation = self._validation(train, test & labelled, [self.seed, fold])
        train = train & ~validation
        return Split(
            train | shots, validation, test, (unlabelled | train & target) & ~shots, target
        )

    def _across(self, target: np.ndarray, *rngs: np.random.Generator) -> tuple[np.ndarray, ...]:
        """Returns the source's training part, the target's, and the target's test part."""
        (apart_rng, source_rng, target_rng), groups, source = rngs, self.data.groups, ~target
        if self.protocol.apart:
            shared = apart_rng.permutation(np.intersect1d(groups[source], groups[target]))
            source = source & ~np.isin(groups, shared[::2])
            target = target & ~np.isin(groups, shared[1::2])
        if self.kind == "whole":
            return source, target, target
        units = groups if self.kind == "speaker" else np.arange(len(groups))
        parts = [source & (self.data.corpora == each) for each in set(self.data.corpora[source])]
        if not parts or min(len(set(units[each])) for each in (*parts, target)) < 2:
            what = "speakers" if self.kind == "speaker" else "recordings"
            raise JaxemoError(f"study.split={self.kind} needs two or more {what} in each corpus")
        share = self.protocol.train_share
        train = np.any([_share(units, each, share, source_rng) for each in parts], axis=0)
        unlabelled = _share(units, target, share, target_rng)
        return train, unlabelled, target & ~unlabelled

    def _shots(self, pool: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Returns the shots, and all the segments whose labels were read to find them.

        Those are not scored either, or a test label would have decided which shots are taken.
        """
        order = rng.permutation(len(pool))
        order = order[(pool & (self.strata >= 0))[order]]
        shots, seen = masks = np.zeros((2, len(pool)), bool)
        for stratum in set(self.strata[order]) if self.shots else ():
            places = np.flatnonzero(self.strata[order] == stratum)[: self.shots]
            shots[order[places]] = seen[order[: places[-1] + 1]] = True
        return masks

    def _validation(self, train: np.ndarray, test: np.ndarray, seed: list[int]) -> np.ndarray:
        validation = test & (self.validation == "test")
        if self.validation == "test" and not test.any():
            raise JaxemoError("selection=oracle needs labels or ratings in every test set")
        if self.validation != "train":
            return validation
        for corpus in set(self.data.corpora[train]):  # so that each has a say
            part, units = train & (self.data.corpora == corpus), self.data.groups
            units = units if np.ptp(units[part]) else np.arange(len(units))
            if part.sum() > 1:
                rng = np.random.default_rng(seed)
                validation |= _share(units, part, self.protocol.held_out_share, rng)
        if not validation.any():
            raise JaxemoError("Early stopping needs two rated training recordings in one corpus")
        return validation

    def _calibration(self, test: np.ndarray, fold: int) -> list[Split]:
        """Returns copies of the first split that validate on some training speakers, or segments.

        They have no shots and no copies of what any trial may score.
        """
        split, contents = self._replace(shots=0)._draw(test, fold, 0), self.data.contents
        train = split.train & ~np.isin(contents, contents[test])
        names, units = np.unique(self.data.groups[train], return_inverse=True)
        folds = np.full(len(train), -1)
        folds[train] = (units if len(names) > 1 else np.arange(len(units))) % CALIBRATION_FOLDS
        left_out = folds == np.arange(CALIBRATION_FOLDS)[:, None]
        return [split._replace(train=train & ~out, validation=out) for out in left_out]

    def notes(self, splits: Split) -> Iterator[str]:
        """Yields what a reader must know of (folds, draws, segments) splits."""
        data, last = self.data, self.data.datasets[-1].corpus
        if self.protocol.together:
            yield f"One model learns from all corpora, and is cross-validated on {last.name}."
        if self.within and last.domain == "speech" and not any(e.speaker for e in last.recordings):
            yield f"{last.name} names no speakers, so one person may be on both sides of a fold."
        targets = splits.target[:, 0]
        if copies := max(np.isin(data.contents[t], data.contents[~t]).sum() for t in targets):
            yield f"{copies} recordings are in both corpora. No trial learns one that it scores."
        shared = max(len(np.intersect1d(data.groups[t], data.groups[~t])) for t in targets)
        if shared and not self.within and self.protocol.apart:
            yield f"The {shared} speakers who are in both corpora are on one side in each trial."
        elif shared and not self.within:
            yield (
                f"Source and target share {shared} speakers, which flatters the scores. "
                "study.apart=true keeps them apart."
            )
        if self.shots:
            yield from self._notes_on_shots(splits)

    def _notes_on_shots(self, splits: Split) -> Iterator[str]:
        drawn = splits.test.shape[1] - CALIBRATION_FOLDS * self.protocol.calibrate
        without = self._replace(shots=0).draw(drawn)
        taken, lost = (
            each[:, :drawn].sum(axis=-1)
            for each in (splits.train & ~without.train, without.test & ~splits.test)
        )
        classes = np.array([[len(set(self.strata[each]) - {-1})] for each in self._test_sets()])
        if (fewest := (taken / np.maximum(classes, 1)).min()) < self.shots:
            yield f"For want of labels, a trial has only {fewest:.3g} shots on average."
        if (lost > taken).any():
            yield f"Finding the shots took up to {lost.max()} segments out of a trial's test set."


def _share(
    units: np.ndarray, pool: np.ndarray, share: float, rng: np.random.Generator
) -> np.ndarray:
    """Draws a share of the units in a pool: one at least, and never all."""
    from sklearn.model_selection import GroupShuffleSplit  # for which `predict` should not wait

    count = len(np.unique(units[pool]))
    size = int(np.clip(round(share * count), 1, count - 1))
    splitter = GroupShuffleSplit(
        1, test_size=size, random_state=np.random.RandomState(rng.bit_generator)
    )
    _, drawn = next(splitter.split(units[pool], groups=units[pool]))
    return pool & np.isin(units, units[pool][drawn])
