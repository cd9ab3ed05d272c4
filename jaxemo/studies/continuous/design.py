"""From datasets to seconds laid end to end, and to the folds that divide them."""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxemo.corpora.corpus import Corpus, Recording
from jaxemo.errors import JaxemoError, raise_together
from jaxemo.studies.continuous.protocol import Folds, Protocol, deal, hold_out
from jaxemo.studies.dataset import Dataset

Scale = tuple[float, float] | None

_UNIT_SCALE = (-1.0, 1.0)


class Design(NamedTuple):
    """The source's recordings, followed by the target's if there is one.

    Attributes:
        features: (seconds, features).
        sets: The number of features in each feature set.
        ratings: (seconds, 2) on the scale of the corpus that is scored, and NaN where unrated.
        lengths: (recordings,) in seconds.
        speakers: (recordings,) ids within their own corpus, or -1.
        groups: (recordings,) ids of the speaker, or else the piece, across both corpora.
        in_target: (recordings,) bool.
        folds: What each fold learns from, stops on and scores.
        notes: What a reader must know of the splits and the scales.
    """

    features: np.ndarray
    sets: tuple[int, ...]
    ratings: np.ndarray
    lengths: np.ndarray
    speakers: np.ndarray
    groups: np.ndarray
    in_target: np.ndarray
    folds: Folds
    notes: tuple[str, ...]

    def per_second(self, values: np.ndarray) -> np.ndarray:
        """Repeats (..., recordings) values as (..., seconds)."""
        return np.repeat(values, self.lengths, axis=-1)


def design(
    source: Dataset, target: Dataset | None, *, protocol: Protocol, oracle: bool, seed: int
) -> Design:
    """Lays out the data and draws the folds."""
    datasets = [source] if target is None else [source, target]
    _check(datasets)
    features = [each for dataset in datasets for each in dataset.features]
    scale = datasets[-1].corpus.scale
    ratings = [each for dataset in datasets for each in _ratings(dataset, scale)]
    in_target = np.arange(len(features)) >= len(source.features)
    groups = np.array([_group(d.corpus, each) for d in datasets for each in d.corpus.recordings])
    contents = pd.factorize(pd.Series([key for each in datasets for key in each.contents()]))[0]

    scored = in_target if target else ~in_target
    if target is None or protocol.together:
        dealt = deal(groups[scored], protocol.folds, seed=seed)
        tested = np.pad(dealt, [(0, 0), (int(np.sum(~scored)), 0)])
        barred = np.array([np.isin(groups, groups[each]) for each in tested])
    else:
        tested = barred = scored[None]
    barred = barred | np.array([np.isin(contents, contents[each]) for each in tested])
    rated = np.array([np.isfinite(each).any() for each in ratings])
    usable = rated & ~barred
    if usable.sum(axis=1).min() < 2:
        raise JaxemoError(
            "Training needs two rated recordings besides those that are scored and their copies. "
            f"Found {source.corpus.summary()}"
        )
    held_out = tested & rated if oracle else _held_out(groups, usable, in_target, protocol, seed)
    if not held_out.any(axis=1).all():
        raise JaxemoError("selection=oracle needs ratings in every test set")
    return Design(
        np.concatenate(features, dtype=np.float32),
        source.sets or (len(source.names),),
        np.concatenate(ratings),
        np.array([len(each) for each in features]),
        np.concatenate([dataset.speaker_ids() for dataset in datasets]),
        pd.factorize(groups)[0],
        in_target,
        Folds(usable & ~held_out, held_out, tested),
        tuple(_notes(source, target, groups, contents, protocol)) if target else (),
    )


def pool(*datasets: Dataset) -> Dataset:
    """Joins corpora, such as music and speech, into one on a scale of -1 to 1.

    Features are matched by position, so tempo shares its slot with the speech rate. Names gain
    their corpus's as a prefix, and speakers their cast's.
    """
    _check(list(datasets))
    corpora = [each.corpus for each in datasets]
    rows = [
        (_renamed(dataset.corpus, recording, ratings), features)
        for dataset in datasets
        for recording, ratings, features in zip(
            dataset.corpus.recordings, _ratings(dataset, _UNIT_SCALE), dataset.features, strict=True
        )
    ]
    recordings, features = zip(*sorted(rows, key=lambda row: row[0].name), strict=True)
    corpus = Corpus(
        "+".join(each.name for each in corpora),
        "+".join(sorted({each.domain for each in corpora})),
        recordings,
        _UNIT_SCALE if all(each.scale for each in corpora) else None,
        notes=tuple(dict.fromkeys(note for each in corpora for note in each.notes)),
    )
    return Dataset(corpus, features, datasets[0].names, datasets[0].sets)


def _renamed(corpus: Corpus, recording: Recording, ratings: np.ndarray) -> Recording:
    name, speaker = f"{corpus.name}/{recording.name}", recording.speaker
    speaker = speaker and _group(corpus, recording)
    return dataclasses.replace(recording, name=name, speaker=speaker, ratings=ratings)


def _check(datasets: list[Dataset]) -> None:
    if len({len(each.names) for each in datasets}) > 1:
        widths = ", ".join(f"{each.corpus.name} has {len(each.names)}" for each in datasets)
        raise JaxemoError(f"The corpora need the same number of features, but {widths}")
    broken = [
        recording.name
        for dataset in datasets
        for recording, features in zip(dataset.corpus.recordings, dataset.features, strict=True)
        if features.ndim != 2 or not len(features) or not np.isfinite(features).all()
    ]
    raise_together("These recordings lack a row of finite features for each second", broken)


def _ratings(dataset: Dataset, scale: Scale) -> Iterator[np.ndarray]:
    """Yields a rating, or NaN, for each second that has features, moved to the given scale."""
    own = dataset.corpus.scale
    for recording, features in zip(dataset.corpus.recordings, dataset.features, strict=True):
        ratings = np.full((len(features), 2), np.nan)
        if recording.ratings is not None:
            ratings[: len(recording.ratings)] = recording.ratings[: len(features)]
        if own and scale and tuple(own) != tuple(scale):
            ratings = scale[0] + (ratings - own[0]) * np.ptp(scale) / np.ptp(own)
        yield ratings


def _group(corpus: Corpus, recording: Recording) -> str:
    """Names the speaker, or else the piece, so that one person has one name in both corpora."""
    return f"{(recording.speaker and corpus.cast) or corpus.name}/{recording.group}"


def _held_out(
    groups: np.ndarray, usable: np.ndarray, in_target: np.ndarray, protocol: Protocol, seed: int
) -> np.ndarray:
    """Holds out a share of each corpus that a fold trains on, so that both have a say."""
    held_out = np.zeros_like(usable)
    for fold, row in enumerate(usable):
        for side in (row & ~in_target, row & in_target):
            held_out[fold] |= hold_out(groups, side, protocol.held_out_share, seed=[seed, fold])
    if not held_out.any(axis=1).all():
        raise JaxemoError("Early stopping needs two rated training recordings in one corpus")
    return held_out


def _notes(
    source: Dataset, target: Dataset, groups: np.ndarray, contents: np.ndarray, protocol: Protocol
) -> Iterator[str]:
    first = len(source.features)
    if protocol.together:
        yield (
            f"One model learns from {source.corpus.name} and {target.corpus.name} together, and is "
            "cross-validated on the latter."
        )
    if copies := np.isin(contents[:first], contents[first:]).sum():
        yield f"{copies} recordings are in both corpora. No net is scored on one that it learnt."
    people = [groups[row] for row, each in enumerate(source.corpus.recordings) if each.speaker]
    if not protocol.together and (shared := len(np.intersect1d(people, groups[first:]))):
        yield f"Source and target share {shared} speakers, which flatters the scores."
    if (source.corpus.scale is None) != (target.corpus.scale is None):
        yield "Only one corpus declares its scale, so read r here, and not the errors or ccc."
