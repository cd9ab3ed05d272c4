"""`adapt` with corrections, with a few labelled files, and with another corpus."""

import dataclasses
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeClassifierCV

from experiments import multilingual
from experiments.label_accuracy.scoring import Trial, labelled, of_files, read
from experiments.multilingual import CLASSES
from jaxemo.corpora import Corpus, Recording, find
from jaxemo.output.spreadsheet import write_csv
from jaxemo.recordings.adapt import adapt
from jaxemo.recordings.label import label
from jaxemo.recordings.rules import Stretches

CORRECTED = (4, 16)
LABELLED = (1, 2, 5, 10)  # files of each class
DRAWS = 3  # of folders and of labelled files, since one draw moves a score by several points
FROM_ANOTHER = (2, 10, 40)
OTHER_CORPORA = ("emodb", "crema_d")


def corrections(trial: Trial) -> Iterator[tuple[str, pd.DataFrame]]:
    """Mends the least certain rows of `label`'s table, and gives those rows to `adapt`.

    Only the files without a corrected row are scored.
    """
    every, folders = trial.recordings(40), []
    for draw in range(DRAWS):
        even = [each for name in CLASSES for each in _rotated(every, name, 3 * draw)[:30]]
        folders += [("even", even), ("mostly neutral", _mostly_neutral(even))]
    for kind, recordings in folders:
        table = label([each.path for each in recordings], trial.model).table
        owners, before = pd.factorize(table.file)[0], of_files(table, recordings)
        for count in CORRECTED:
            chosen = table.filter(regex="^p_").max(axis=1).nsmallest(count).index
            mended = table.loc[chosen].assign(label=[recordings[e].label for e in owners[chosen]])
            with tempfile.TemporaryDirectory() as folder:
                write_csv(mended, path := Path(folder, "checked.csv"))
                after = _adapted(trial, find(path), recordings, classes=())
            yield f"{kind}, {count} rows: before", before.drop(owners[chosen])
            yield f"{kind}, {count} rows: after", after.drop(owners[chosen])


def labelled_files(trial: Trial) -> Iterator[tuple[str, pd.DataFrame]]:
    """Labels a folder from a few other files of the same corpus."""
    every = trial.recordings(40)
    for draw in range(DRAWS):
        classes = [_rotated(every, name, draw * max(LABELLED)) for name in CLASSES]
        target = [each for own in classes for each in own[max(LABELLED) :]]
        yield "label", labelled(trial.model, read(trial.model, target))
        for count in LABELLED:
            source = [each for own in classes for each in own[:count]]
            yield from _compared(trial, source, target, f"{count} of each class")
        angry = _corpus(classes[0][:5])
        yield "5 of anger alone: adapt", _adapted(trial, angry, target, classes=())
        calm, few = _mostly_neutral(target), _corpus([e for own in classes for e in own[:5]])
        yield "mostly neutral: label", labelled(trial.model, read(trial.model, calm))
        yield "mostly neutral: adapt with 5 of each class", _adapted(trial, few, calm)


def other_corpus(trial: Trial) -> Iterator[tuple[str, pd.DataFrame]]:
    """Labels a folder from files of another corpus."""
    target = trial.recordings(30)
    for name in OTHER_CORPORA:
        for count in FROM_ANOTHER:
            source = multilingual.files(name, count)
            yield from _compared(trial, source, target, f"{count} of each class")


def _mostly_neutral(recordings: Sequence[Recording]) -> list[Recording]:
    return [e for at, e in enumerate(recordings) if e.label == "neutral" or at % 10 == 0]


def _rotated(recordings: Sequence[Recording], label: str, start: int) -> list[Recording]:
    own = [each for each in recordings if each.label == label]
    return own[start:] + own[:start]


def _compared(
    trial: Trial, source: Sequence[Recording], target: Sequence[Recording], kind: str
) -> Iterator[tuple[str, pd.DataFrame]]:
    yield f"{kind}: adapt", _adapted(trial, _corpus(source), target)
    if len(source) >= 2 * len(CLASSES):
        yield f"{kind}: from scratch", _adapted(trial, _corpus(source), target, from_scratch=True)
        yield f"{kind}: RidgeClassifierCV", _ridge(trial, source, target)


def _adapted(
    trial: Trial, source: Corpus, target: Sequence[Recording], classes=CLASSES, **options: bool
) -> pd.DataFrame:
    batch, _ = adapt(source, _corpus(target), classes=classes, bundled=trial.model, **options)
    return of_files(batch.table, target)


def _ridge(trial: Trial, source: Sequence[Recording], target: Sequence[Recording]) -> pd.DataFrame:
    """The peer gets the same features, centred on each side and scaled by the source's spread."""
    known, unknown = (_centred_features(trial, each) for each in (source, target))
    spread = known.std(axis=0) * np.sqrt(known.shape[1])
    peer = RidgeClassifierCV(np.logspace(-3, 3, 13)).fit(known / spread, [e.label for e in source])
    guesses = peer.predict(unknown / spread)
    return pd.DataFrame(
        {"guess": guesses, "confidence": np.nan, "label": [e.label for e in target]}
    )


def _centred_features(trial: Trial, recordings: Sequence[Recording]) -> np.ndarray:
    model = dataclasses.replace(trial.model, rule=Stretches(keep_utterances=True), check=None)
    found = [own.features for _, own in read(model, recordings)]
    average = np.mean([row for own in found for row in own], axis=0)  # for a file with no speech
    rows = np.stack([np.mean(own, axis=0) if own else average for own in found])
    return rows - rows.mean(axis=0)


def _corpus(recordings: Sequence[Recording]) -> Corpus:
    """Returns a user's own files, whose speakers are not known."""
    unnamed = (dataclasses.replace(each, speaker=None) for each in recordings)
    return Corpus("files", "speech", tuple(unnamed))


def new_class(trial: Trial) -> Iterator[tuple[str, pd.DataFrame]]:
    """Teaches surprise under another name, beside the default four, where a corpus has it."""
    novel = [dataclasses.replace(each, label="new") for each in trial.recordings(35, ["surprise"])]
    for count, first in [(1, 0), (1, 1), (1, 2), (5, 0)] if novel else []:
        source, target = _corpus(novel[first : first + count]), trial.recordings(30) + novel[5:]
        yield f"{count} examples", (found := _adapted(trial, source, target, classes=()))
        yield f"{count} examples: the new class", found[found.label == "new"]
