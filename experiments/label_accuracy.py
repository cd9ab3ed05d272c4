"""The multilingual benchmark: how well `label` does on each of nine corpora, left out of training.

    python -m experiments.label_accuracy folders conditions calls [--half tuning]

A file's label is that of its stretches' mean probabilities. One with no speech found is wrong.
"""

import argparse
import re
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from sklearn.metrics import recall_score

from experiments import degradations, multilingual
from experiments.degradations import RATE, in_room, with_noise
from experiments.multilingual import CLASSES, CORPORA, NEW, utterances
from jaxemo.audio import Segment
from jaxemo.cli import compilation, configs
from jaxemo.corpora import Recording
from jaxemo.features.level import at_one_level
from jaxemo.recordings.batch import Log
from jaxemo.recordings.model import Model
from jaxemo.recordings.passages import Passage, Segmented

EACH_CLASS = 40
# The number of files of each class in a folder, and how many such folders are drawn.
FOLDERS = {
    "160 files": ([[40, 40, 40, 40]], 1),
    "20 files": ([[5, 5, 5, 5]], 16),
    "4 files": ([[1, 1, 1, 1]], 40),
    "80% neutral": ([[3, 3, 40, 3]], 12),
    "all neutral": ([[0, 0, 40, 0]], 1),
    "5 neutral files": ([[0, 0, 5, 0]], 16),
    "80% another class": ([[40, 3, 3, 3], [3, 40, 3, 3], [3, 3, 3, 40]], 2),
    "all another class": ([[40, 0, 0, 0], [0, 40, 0, 0], [0, 0, 0, 40]], 1),
}
# Patterns for the ids of the women, where the makers say who they are.
WOMEN = {
    "banglaser": r"\d[02468]",
    "ravdess_speech": r"\d[02468]",
    "emodb": "08|09|13|14|16",
    "korean": "em[ab]|ne[a-e]",
    "nemo": "EB0|IC0|KD0|MK0",
    "tess": ".*",
    "urdu": "SF.*",
}
POINTS = configs.shipped("join", "default")["points"]
PROBABILITIES = [f"p_{each}" for each in CLASSES]


def telephone(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The telephone band, which draws nothing."""
    return degradations.by_telephone(samples)


def labelled(
    model: Model, files: Sequence[tuple[Recording, Segmented]], *, ids: bool = False
) -> pd.DataFrame:
    """Labels a folder, and returns a row for each file."""
    table, _ = model.adapt([own._replace(speaker=e.speaker if ids else None) for e, own in files])
    owners = np.eye(len(files)).repeat([len(own.passages) for _, own in files], axis=1)
    return verdicts(table, owners * (table.end - table.start).to_numpy(), [e for e, _ in files])


def verdicts(table: pd.DataFrame, seconds: np.ndarray, truth: Sequence[Recording]) -> pd.DataFrame:
    """Averages the stretches by their (recordings, stretches) overlap with each recording."""
    values = table[[*PROBABILITIES, "arousal", "valence"]].fillna(0)
    weights = seconds / seconds.sum(axis=1, keepdims=True).clip(1e-9)
    means = pd.DataFrame(weights @ values.to_numpy(float), columns=values.columns)
    best = means[PROBABILITIES].max(axis=1)
    guesses = np.where(best > 0, np.array(CLASSES)[means[PROBABILITIES].values.argmax(1)], "none")
    labels, speakers = zip(*((each.label, each.speaker) for each in truth), strict=True)
    return means.assign(guess=guesses, confidence=best, label=labels, speaker=speakers)


def folders(name: str, half: str) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yields the results of folders of each kind."""
    model, rng = multilingual.fit_without(name), np.random.default_rng(0)
    recordings = multilingual.files(name, EACH_CLASS, half)
    files = list(zip(recordings, utterances(recordings), strict=True))
    classes = [[each for each in files if each[0].label == label] for label in CLASSES]
    for kind, (makeups, draws) in FOLDERS.items():
        for counts in makeups * draws:
            drawn = zip(classes, counts, strict=True)
            folder = [own[at] for own, count in drawn for at in rng.permutation(len(own))[:count]]
            yield kind, labelled(model, folder)
    yield "160 files, with speaker ids", labelled(model, files, ids=True)
    yield "each file alone", (alone := pd.concat(labelled(model, [each]) for each in files))
    yield "each neutral file alone", alone[alone.label == "neutral"]
    if name in WOMEN:
        whole = labelled(model, files)
        women = whole.speaker.map(lambda each: bool(re.fullmatch(WOMEN[name], each)))
        yield from {"160 files: women": whole[women], "160 files: men": whole[~women]}.items()


def conditions(name: str, half: str) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yields the results of one folder, and of its files alone, clean and in each condition."""
    model, clean = multilingual.fit_without(name), multilingual.files(name, EACH_CLASS, half)
    for change in (None, telephone, with_noise, in_room):
        recordings = multilingual.degraded(clean, change) if change else clean
        files = list(zip(recordings, utterances(recordings), strict=True))
        kind = change.__name__ if change else "clean"
        yield f"160 files, {kind}", labelled(model, files)
        yield f"each file alone, {kind}", pd.concat(labelled(model, [each]) for each in files)


def calls(name: str, half: str) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yields the results of one call of 100 utterances, as it is cut and at its true boundaries."""
    model, rng = multilingual.fit_without(name), np.random.default_rng(0)
    recordings = list(rng.permutation(np.array(multilingual.files(name, 25, half))))
    parts = [at_one_level(multilingual.samples_of(each)) for each in recordings]
    pauses = [np.zeros(round(RATE * rng.uniform(0.3, 2))) for _ in parts]
    sounds = [each for pair in zip(pauses, parts, strict=True) for each in pair]
    starts, ends = (np.cumsum(list(map(len, sounds))) / RATE).reshape(-1, 2).T
    path = multilingual.stored(
        f"calls/{name}-{half}", lambda: telephone(with_noise(np.hstack(sounds), rng, 20), rng)
    )
    call = Recording("call", path)
    spans = [Segment(path, *each) for each in zip(starts, ends, strict=True)]
    true = Segmented(call.segment, [Passage(each, "speech", [each]) for each in spans])
    cuts = {"as cut": utterances([call]), "at true boundaries": list(model.extract([true], Log()))}
    for kind, own in cuts.items():
        table, _ = model.adapt(own)
        overlaps = np.minimum.outer(ends, table.end.values) - np.maximum.outer(
            starts, table.start.values
        )
        yield kind, verdicts(table, overlaps.clip(0), recordings)


def scores(rows: pd.DataFrame) -> pd.Series:
    """Returns the scores in %. The calibration error is over ten equal ranges of confidence."""
    right, present = rows.guess == rows.label, sorted(set(rows.label))
    gaps = (rows.confidence - right).groupby((10 * rows.confidence).astype(int).clip(0, 9)).sum()
    points = np.array([POINTS[each] for each in rows.label])
    found = {
        "uar": recall_score(rows.label, rows.guess, labels=present, average="macro"),
        "accuracy": right.mean(),
        "calibration error": gaps.abs().sum() / len(rows),
        "no speech found": (rows.guess == "none").mean(),
    }
    if len(present) > 1:
        for dimension, wanted in zip(("arousal", "valence"), points.T, strict=True):
            found[f"{dimension} r"] = np.corrcoef(rows[dimension], wanted)[0, 1]
    return 100 * pd.Series(found)


PARTS = {"folders": folders, "conditions": conditions, "calls": calls}


def show(part: str, half: str) -> None:
    """Prints each corpus's UAR, and all scores for the six corpora that `adapt` was not made on."""
    rows = pd.concat(
        table.assign(kind=kind, corpus=name)
        for name in (CORPORA if part == "folders" else NEW)
        for kind, table in PARTS[part](name, half)
    ).reset_index(drop=True)
    each = rows.groupby(["kind", "corpus"], sort=False).apply(scores, include_groups=False)
    each = each.unstack() if isinstance(each, pd.Series) else each
    print(each.uar.unstack().round(1).to_string(), end="\n\n")
    means = each.query("corpus in @NEW").groupby("kind").mean()
    # Of 160 files, even perfect probabilities would seem to err by about 7 points.
    pooled = rows[rows.corpus.isin(NEW)].groupby("kind")
    means["calibration error"] = {kind: scores(own)["calibration error"] for kind, own in pooled}
    print(means.round(1).to_string(), end="\n\n", flush=True)


def main() -> None:
    """Runs the parts that are asked for."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="+", choices=PARTS)
    parser.add_argument("--half", choices=("tuning", "test"), default="test")
    chosen = parser.parse_args()
    compilation.keep_compiled_programs()
    for part in chosen.parts:
        show(part, chosen.half)


if __name__ == "__main__":
    main()
