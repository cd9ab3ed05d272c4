"""Which segments a trial trains on, validates on and scores. Only shots are drawn by label.

Every split deals the groups of `jaxemo.studies.groups`, and never single rows.
"""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np

from jaxemo.errors import JaxemoError
from jaxemo.studies.groups import related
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
        shots: How many labelled target segments of each stratum join the training side.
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
        return not self.within and (self.shots > 0 or self.kind != "whole" or self.protocol.apart)

    def draw(self, draws: int) -> Split:
        """Returns (folds, draws, segments) masks, and then any draws that calibrate."""
        tests, splits = list(self._test_sets()), []
        for fold, test in enumerate(tests):
            splits += [self._draw(test, fold, trial) for trial in range(draws)]
            splits += self._calibration(test, fold) if self.protocol.calibrate else []
        return Split(*np.stack(splits, axis=1).reshape(5, len(tests), -1, len(tests[0])))

    def _test_sets(self) -> Iterator[np.ndarray]:
        corpora, groups = self.data.corpora, self.data.groups.units
        last = corpora == corpora[-1]
        if not self.within:
            yield from [last] if self.has_target else corpora == np.unique(corpora)[:, None]
            return
        from sklearn.model_selection import GroupKFold, LeaveOneGroupOut

        count = len(np.unique(groups[last]))
        folds = self.protocol.folds or (count if count <= _MOST_LEFT_OUT_ALONE else _FEW_FOLDS)
        if count < max(folds, 2):
            raise JaxemoError(
                f"Cross-validation needs {max(folds, 2)} speakers or pieces, and there are {count}."
                f"{self._why_joined(last)}"
            )
        folding = GroupKFold(folds, shuffle=True, random_state=self.seed)
        folding = LeaveOneGroupOut() if folds == count else folding
        for _, tested in folding.split(groups[last], groups=groups[last]):
            yield last & np.isin(groups, groups[last][tested])

    def _draw(self, test: np.ndarray, fold: int, trial: int) -> Split:
        data, groups, labelled = self.data, self.data.groups, self.strata >= 0
        apart_rng, source_rng, target_rng, shot_rng = np.random.default_rng(
            [self.seed, trial]
        ).spawn(4)
        shots = unlabelled = np.zeros_like(test)
        if self.within:
            target = self.has_target & (data.corpora == data.corpora[-1])
            train = ~related(groups.units, test)
        else:
            target = test
            source, kept = self._apart(~target, target, apart_rng)
            train = self._source_part(source, source_rng)
            unlabelled, test = self._target_parts(kept, target_rng)
            if self.shots:
                shots, test = self._shots(kept, test, shot_rng)
            if self.kind == "speaker":
                train = train & ~related(groups.units, test)
        copies = self.scoring & groups.same_sound(test)
        if (train & labelled & ~copies).sum() < 2 or not test.any():
            raise self._nothing_left(train & labelled & copies, test)
        train, shots = train & labelled & ~copies, shots & ~copies
        validation = self._validation(train, test & labelled, [self.seed, fold])
        train = train & ~validation
        return Split(
            train | shots, validation, test, (unlabelled | train & target) & ~shots, target
        )

    def _apart(
        self, source: np.ndarray, target: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Gives each group that is in both domains to one of them, if the protocol asks."""
        if not self.protocol.apart:
            return source, target
        units = self.data.groups.units
        shared = rng.permutation(np.intersect1d(units[source], units[target]))
        return source & ~np.isin(units, shared[::2]), target & ~np.isin(units, shared[1::2])

    def _source_part(self, source: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Returns the segments of the sources that a trial may train on."""
        if self.kind == "whole" or not source.any():
            return source
        corpora = [source & (self.data.corpora == each) for each in set(self.data.corpora[source])]
        share = self.protocol.train_share
        return np.any([_share(self._dealt(each), each, share, rng) for each in corpora], axis=0)

    def _target_parts(
        self, target: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Returns the target's unlabelled part and its test part. One recording serves as both."""
        if self.kind == "whole":
            return target, target
        ids = self._dealt(target)
        if self.shots:  # they come from the unlabelled part, which must then hold no scored speaker
            ids = self._dealt_for_shots(target)
        unlabelled = _share(ids, target, self.protocol.train_share, rng)
        return unlabelled, target & ~unlabelled if (target & ~unlabelled).any() else target

    def _dealt(self, pool: np.ndarray) -> np.ndarray:
        """Returns the ids that the kind of split deals: of recordings, or of whole groups."""
        if self.kind != "speaker":
            return self.data.groups.recordings
        if _count(self.data.groups.units, pool) < 2:
            raise JaxemoError(
                "study.split=speaker needs two or more speakers in each corpus."
                f"{self._why_joined(pool)}"
            )
        return self.data.groups.units

    def _dealt_for_shots(self, target: np.ndarray) -> np.ndarray:
        """Returns the ids of whole groups, or of recordings if no second speaker is named."""
        groups = self.data.groups
        has_others = _count(groups.speakers, target & (groups.speakers >= 0)) > 1
        ids = groups.units if has_others or _count(groups.units, target) > 1 else groups.recordings
        if _count(ids, target) < 2:
            raise JaxemoError(
                "Shots come from other speakers or recordings than those that are scored, but the "
                f"target has no others.{self._why_joined(target)}"
            )
        return ids

    def _shots(
        self, target: np.ndarray, test: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Returns the shots, and the test set without any group whose labels were read for them.

        If such a group were scored, a test label would have decided which shots are taken.
        """
        ids, order = self._dealt_for_shots(target), rng.permutation(len(target))
        if not (pool := target & ~test).any():
            # All the target could be scored, so the shots use up one group before the next.
            pool = _share(ids, target, self.protocol.train_share, rng)
            order = order[np.argsort(rng.permutation(ids.max() + 1)[ids[order]], kind="stable")]
        order = order[(pool & (self.strata >= 0))[order]]
        shots, seen = np.zeros((2, len(pool)), bool)
        for stratum in set(self.strata[order]):
            places = np.flatnonzero(self.strata[order] == stratum)[: self.shots]
            shots[order[places]] = seen[order[: places[-1] + 1]] = True
        return shots, test & ~related(ids, seen)

    def _validation(self, train: np.ndarray, test: np.ndarray, seed: list[int]) -> np.ndarray:
        validation = test & (self.validation == "test")
        if self.validation == "test" and not test.any():
            raise JaxemoError("selection=oracle needs labels or ratings in every test set")
        if self.validation != "train":
            return validation
        for corpus in set(self.data.corpora[train]):  # so that each has a say
            if (part := train & (self.data.corpora == corpus)).sum() > 1:
                rng = np.random.default_rng(seed)
                validation |= _share(self._largest(part), part, self.protocol.held_out_share, rng)
        if not validation.any():
            raise JaxemoError("Early stopping needs two rated training recordings in one corpus")
        return validation

    def _largest(self, train: np.ndarray) -> np.ndarray:
        """Returns the ids of the largest groups into which a training set can be divided.

        Nothing there is scored, so the rows of its only recording may be divided as a last resort.
        """
        groups = self.data.groups
        levels = (each for each in (groups.units, groups.recordings) if _count(each, train) > 1)
        return next(levels, np.arange(len(train)))

    def _calibration(self, test: np.ndarray, fold: int) -> list[Split]:
        """Returns copies of the first split that validate on some of the training groups.

        They have no shots and no copies of what any trial may score.
        """
        split = self._replace(shots=0)._draw(test, fold, 0)
        train = split.train & ~self.data.groups.same_sound(test)
        folds = np.full(len(train), -1)
        folds[train] = (
            np.unique(self._largest(train)[train], return_inverse=True)[1] % CALIBRATION_FOLDS
        )
        left_out = folds == np.arange(CALIBRATION_FOLDS)[:, None]
        return [split._replace(train=train & ~out, validation=out) for out in left_out]

    def _nothing_left(self, dropped: np.ndarray, test: np.ndarray) -> JaxemoError:
        """Returns the error of a trial that lacks something to train on or to score."""
        recordings = [e for each in self.data.datasets for e in each.corpus.recordings]
        if dropped.any():
            first = np.arange(len(dropped)) == dropped.argmax()
            scored = recordings[(self.data.groups.same_sound(first) & test).argmax()]
            return JaxemoError(
                f"Nothing is left to train on: {dropped.sum()} labelled segments are copies of "
                "scored ones or parts of the same recordings, such as "
                f"{recordings[first.argmax()].name} and {scored.name}. Give source and target "
                "different recordings, or put all rows in one table and cross-validate it."
            )
        found = "; ".join(each.corpus.summary() for each in self.data.datasets)
        return JaxemoError(
            "A trial needs something to score, and two labelled or rated recordings besides "
            f"those and their copies. Found {found}"
        )

    def _why_joined(self, pool: np.ndarray) -> str:
        """Returns sentences on the speakers whom recordings join into one group, if any."""
        groups = self.data.groups
        named = pool & (groups.speakers >= 0)
        people, count = _count(groups.speakers, named), _count(groups.units, named)
        if people == count:
            return ""
        return (
            f" Speakers who share a recording stay together, so {people} speakers make {count} "
            f"group{'s' * (count > 1)}. If one of them is in many recordings, as an interviewer "
            "is, keep the others with source.speakers or target.speakers."
        )

    def notes(self, splits: Split) -> Iterator[str]:
        """Yields what a reader must know of (folds, draws, segments) splits."""
        groups, last = self.data.groups, self.data.datasets[-1].corpus
        if self.protocol.together:
            yield f"One model learns from all corpora, and is cross-validated on {last.name}."
        if self.within and last.domain == "speech" and not any(e.speaker for e in last.recordings):
            yield f"{last.name} names no speakers, so one person may be on both sides of a fold."
        if self.within and (why := self._why_joined(self.data.corpora == self.data.corpora[-1])):
            yield why.strip()
        targets = splits.target[:, 0]
        if copies := max((groups.same_sound(~each) & each).sum() for each in targets):
            yield (
                f"{copies} recordings are in both corpora, whole or in part. No trial learns one "
                "that it scores."
            )
        named = np.where(groups.speakers >= 0, groups.speakers, np.nan)
        shared = max(len(np.intersect1d(named[each], named[~each])) for each in targets)
        if shared and not self.within and (self.protocol.apart or self.kind == "speaker"):
            yield f"The {shared} speakers who are in both corpora are on one side in each trial."
        elif shared and not self.within:
            yield (
                f"Source and target share {shared} speakers, which flatters the scores. "
                "study.apart=true keeps them apart."
            )
        if self.shots:
            yield from self._notes_on_shots(splits)

    def _notes_on_shots(self, splits: Split) -> Iterator[str]:
        if self.within:
            yield (
                "Shots add nothing here. They never come from a speaker or a recording that is "
                "scored, and cross-validation trains on all the others already."
            )
            return
        drawn = splits.test.shape[1] - CALIBRATION_FOLDS * self.protocol.calibrate
        taken = (splits.train & splits.target)[:, :drawn].sum(axis=-1)
        classes = np.array([[len(set(self.strata[each]) - {-1})] for each in self._test_sets()])
        if (fewest := (taken / np.maximum(classes, 1)).min()) < self.shots:
            yield f"For want of labels, a trial has only {fewest:.3g} shots on average."
        if any(self._dealt_for_shots(e) is self.data.groups.recordings for e in self._test_sets()):
            yield "The target has one speaker, so shots come from that speaker's other recordings."


def _count(ids: np.ndarray, mask: np.ndarray) -> int:
    return len(np.unique(ids[mask]))


def _share(
    units: np.ndarray, pool: np.ndarray, share: float, rng: np.random.Generator
) -> np.ndarray:
    """Draws a share of the units in a pool: one at least, and never all of several."""
    from sklearn.model_selection import GroupShuffleSplit  # for which `predict` should not wait

    if (count := _count(units, pool)) < 2:
        return pool
    size = int(np.clip(round(share * count), 1, count - 1))
    splitter = GroupShuffleSplit(
        1, test_size=size, random_state=np.random.RandomState(rng.bit_generator)
    )
    _, drawn = next(splitter.split(units[pool], groups=units[pool]))
    return pool & np.isin(units, units[pool][drawn])
