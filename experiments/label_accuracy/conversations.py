"""Long recordings that are made of a corpus's utterances."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from experiments import degradations, multilingual
from experiments.label_accuracy.scoring import Trial, read, verdicts
from jaxemo.audio import Segment
from jaxemo.corpora import Recording
from jaxemo.recordings.batch import Log
from jaxemo.recordings.passages import Passage, Segmented

EACH_CLASS = 25


def noisy_telephone(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Hiss at 20 dB, and then the telephone band."""
    return degradations.by_telephone(degradations.with_noise(samples, rng, 20))


# The shortest and the longest pause in seconds, and what is done to the sound.
KINDS = {"quick turns": ((0, 0.3),), "a call": ((0.3, 2), noisy_telephone)}


def conversations(trial: Trial) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yields the verdicts as `label` cuts a recording, and at its true boundaries.

    A turn gets the label of the one stretch that covers most of it.
    """
    model, turns = trial.model, multilingual.in_turns(trial.recordings(EACH_CLASS))
    for kind, settings in KINDS.items():
        name = f"{kind}/{trial.corpus}-{trial.half}"
        path, times = multilingual.conversation(name, turns, *settings)
        spans = [Segment(path, *each) for each in times.tolist()]
        true = Segmented(Segment(path), [Passage(each, "speech", [each]) for each in spans])
        cuts = {
            "as cut": [read(model, [Recording(kind, path)])[0][1]],
            "at true boundaries": list(model.extract([true], Log())),
        }
        for how, recordings in cuts.items():
            table, _ = model.adapt(recordings)
            ends = np.minimum.outer(times[:, 1], table.end.to_numpy())
            overlaps = ends - np.maximum.outer(times[:, 0], table.start.to_numpy())
            largest = (overlaps == overlaps.max(axis=1, keepdims=True)) & (overlaps > 0)
            yield f"{kind}, {how}", verdicts(table, largest * 1.0, turns)


def monologues(trial: Trial) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yields the verdicts on the stretches of a long recording that has one emotion throughout."""
    for label in multilingual.CLASSES:
        table, _ = trial.model.adapt([monologue(trial, label)])
        truth = trial.recordings(1, [label]) * len(table)
        yield f"all {label}", verdicts(table, np.eye(len(table)), truth)


def monologue(trial: Trial, label: str) -> Segmented:
    """Returns 30 utterances of one emotion as one recording, cut and encoded."""
    name = f"{label}/{trial.corpus}-{trial.half}"
    path, _ = multilingual.conversation(name, trial.recordings(30, [label]), (0.5, 1))
    return read(trial.model, [Recording(name, path)])[0][1]
