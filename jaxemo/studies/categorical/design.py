"""From two datasets to the arrays and splits of all trials. No target label is read here."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxemo.errors import JaxemoError
from jaxemo.studies.categorical.pipeline import Plan
from jaxemo.studies.categorical.protocol import Protocol, Split, calibration_splits, draw_split
from jaxemo.studies.categorical.trials import Data, Trial
from jaxemo.studies.dataset import Dataset
from jaxemo.studies.normalise import Normalisation
from jaxemo.transfer.base import Domain


class Design(NamedTuple):
    """The trials of a study, followed by those that calibrate its probabilities.

    Attributes:
        data: What all trials share.
        trials: Their numbers and training masks, stacked.
        tested: (study's trials, target rows), the rows that each scores.
        left_out: (calibration trials, source rows), the rows that each holds out.
        notes: What a reader must know of the splits.
    """

    data: Data
    trials: Trial
    tested: np.ndarray
    left_out: np.ndarray
    notes: tuple[str, ...]


def design(
    source: Dataset,
    target: Dataset,
    *,
    protocol: Protocol,
    normalise: Normalisation,
    trials: int,
    seed: int,
    testing: bool = True,
) -> Design:
    """Draws the splits. When testing, a trial's source loses any recording that it will score."""
    groups = _people(source, "source"), _people(target, "target")
    in_source, in_target = _identities(source, target)
    splits = []
    for trial in range(trials):
        split = draw_split(protocol, groups, seed=seed, trial=trial)
        scored = testing & np.isin(in_source, in_target[split.target_test])
        splits.append(split._replace(source_train=split.source_train & ~scored))
    if not all(split.source_train.any() and split.target_test.any() for split in splits):
        raise JaxemoError(
            f"A trial from {source.corpus.name} to {target.corpus.name} has nothing to train on or "
            "to score, since the two hold the same recordings or too few speakers"
        )
    extra, left_out = calibration_splits(splits[0], groups[0])
    if not protocol.calibrate:
        extra, left_out = [], left_out[:0]
    stacked = Split(*map(np.stack, zip(*splits, *extra, strict=True)))
    domains = _domain(source), _domain(target)
    plan = Plan(
        protocol,
        normalise,
        (int(domains[0].speakers.max()) + 1, int(domains[1].speakers.max()) + 1),
        (int(stacked.source_train.sum(axis=1).max()), int(stacked.target_train.sum(axis=1).max())),
    )
    labels = np.eye(len(protocol.classes), dtype=np.float32)[class_numbers(source, protocol)]
    numbers = np.concatenate([np.arange(trials), np.zeros(len(extra), int)])
    return Design(
        Data(domains[0], labels, domains[1], np.uint32(seed), plan),
        Trial(numbers, stacked.source_train, stacked.target_train),
        stacked.target_test[:trials],
        left_out,
        tuple(_notes(groups, np.isin(in_target, in_source).sum(), protocol)),
    )


def class_numbers(dataset: Dataset, protocol: Protocol) -> np.ndarray:
    """Returns each recording's place in the protocol's classes, or -1 if it has none."""
    labels = [each.label for each in dataset.corpus.recordings]
    return pd.Index(protocol.classes).get_indexer(labels)


def _domain(dataset: Dataset) -> Domain:
    features = np.stack(dataset.features).astype(np.float32)
    return Domain._make((features, np.ones(len(features), bool), dataset.speaker_ids()))


def _people(dataset: Dataset, side: str) -> np.ndarray:
    """Names each row's speaker, or the row itself, so that one person has one name in both."""
    cast = dataset.corpus.cast or side
    return np.array(
        [
            f"{cast}/{each.speaker}" if each.speaker else f"{side}:{each.name}"
            for each in dataset.corpus.recordings
        ]
    )


def _identities(source: Dataset, target: Dataset) -> list[np.ndarray]:
    """Numbers the recordings of both, with one number for copies of the same audio."""
    keys = source.contents() + target.contents()
    return np.split(pd.factorize(pd.Series(keys))[0], [len(source.features)])


def _notes(groups: tuple[np.ndarray, np.ndarray], copies: int, protocol: Protocol) -> Iterator[str]:
    if copies:
        yield (
            f"{copies} recordings are in both corpora. A trial that scores one does not train on "
            "its copy."
        )
    shared = len(np.intersect1d(*groups))
    if shared and protocol.apart:
        yield f"The {shared} speakers who are in both corpora are dealt to one side in each trial."
    elif shared:
        yield (
            f"Source and target share {shared} speakers, which flatters the scores. "
            "study.apart=true keeps them apart."
        )
