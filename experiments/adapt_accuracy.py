"""The tables of docs/adapt.md: how well `adapt`'s recipe labels targets of many kinds.

    python -m experiments.adapt_accuracy development
    python -m experiments.adapt_accuracy alike
    python -m experiments.adapt_accuracy held_out     # which needs all of CREMA-D

Each target is a mask over one corpus, so that a pair compiles once for each size.
"""

import argparse
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import jax
import numpy as np
import pandas as pd

from jaxemo import metrics
from jaxemo.cli import compilation, configs
from jaxemo.corpora.corpus import Corpus
from jaxemo.corpora.labels import select_classes, select_speakers
from jaxemo.features.cache import Recipe
from jaxemo.features.whisper import Whisper
from jaxemo.files import data_folder
from jaxemo.models.svm import SVM
from jaxemo.progress import track
from jaxemo.recordings.adapt import WHISPER
from jaxemo.studies.categorical import Protocol
from jaxemo.studies.dataset import with_features
from jaxemo.studies.job import SPEECH_BANDWIDTH
from jaxemo.studies.normalise import fit_scaler
from jaxemo.transfer.base import Domain
from jaxemo.transfer.linalg import unit_rows
from jaxemo.transfer.recommended import Recommended

CLASSES = tuple(Protocol().classes)
NEUTRAL = CLASSES.index("neutral")
DEVELOPMENT_ACTORS = {str(actor) for actor in range(1002, 1087, 6)}
DRAWS = 4
SIZES = (8, 64, 256)  # to which small targets are padded


class Rows(NamedTuple):
    """A corpus as (rows, features), and (rows,) classes and speakers."""

    features: np.ndarray
    labels: np.ndarray
    speakers: np.ndarray


class Target(NamedTuple):
    """Some rows of a corpus, and what the user tells of them."""

    name: str
    rows: np.ndarray
    with_speakers: bool = False
    shares: dict[str, float] | None = None


def targets(corpus: Rows, rng: np.random.Generator) -> Iterator[Target]:
    """Yields the whole corpus, and draws of the uneven folders that people really have."""
    labels, every = corpus.labels, np.arange(len(corpus.labels))
    yield Target("whole corpus", every)
    yield Target("whole corpus, with speaker ids", every, True)
    for _ in range(DRAWS):
        rows = dominated(labels, NEUTRAL, rng)
        yield Target("80% neutral", rows)
        yield Target("80% neutral, with speaker ids", rows, True)
        yield Target("80% neutral, stated", rows, shares={"neutral": 0.8})
    for label in range(len(CLASSES)):
        yield Target("lacking a class", every[labels != label])
        if label != NEUTRAL:
            rows = dominated(labels, label, rng)
            yield Target("80% another class", rows)
            yield Target("80% another class, stated", rows, shares={CLASSES[label]: 0.8})
    yield Target("all neutral", every[labels == NEUTRAL])
    for speaker in rng.permutation(np.unique(corpus.speakers))[: 2 * DRAWS]:
        yield Target("one speaker", every[corpus.speakers == speaker])
    for _ in range(5 * DRAWS):
        yield Target("five files", rng.choice(every, 5, replace=False))


def dominated(labels: np.ndarray, label: int, rng: np.random.Generator) -> np.ndarray:
    """Returns up to 200 rows of one class, and a twelfth as many of each other."""
    most = rng.permutation(np.flatnonzero(labels == label))[:200]
    others = (np.flatnonzero(labels == other) for other in set(labels) - {label})
    return np.concatenate([most, *(rng.permutation(each)[: len(most) // 12] for each in others)])


def score_pair(source: Rows, corpus: Rows, method: Recommended) -> Iterator[dict]:
    """Yields each target's scores with the recipe, and with the source's SVM alone."""
    known = Domain(source.features, np.ones(len(source.labels), bool), source.speakers)
    scaler, classes = fit_scaler(known), np.eye(len(CLASSES), dtype=np.float32)[source.labels]
    known, scaled = known._replace(features=scaler(source.features)), scaler(corpus.features)
    svm = SVM().fit(unit_rows(known.features), classes, known.mask)
    plain = np.asarray(svm.scores(unit_rows(scaled))).argmax(axis=1)

    for target in targets(corpus, np.random.default_rng(0)):
        size = next((each for each in SIZES if each >= len(target.rows)), len(scaled))
        rows, mask = np.resize(target.rows, size), np.arange(size) < len(target.rows)
        ours, theirs = source.speakers, corpus.speakers[rows]
        if not target.with_speakers:
            ours, theirs = np.full_like(ours, -1), np.full_like(theirs, -1)
        # Unstated shares are NaN, so that stating some compiles nothing new.
        fit = method.replace(shares=dict.fromkeys(CLASSES, np.nan) | (target.shares or {})).fit(
            jax.random.key(0),
            known._replace(speakers=ours),
            classes,
            Domain(scaled[rows], mask, theirs),
        )
        shares = np.asarray(jax.nn.softmax(fit.scores(scaled[target.rows])))
        labels = corpus.labels[target.rows]
        adapted = metrics.categorical_scores(labels, shares.argmax(axis=1), len(CLASSES))
        unadapted = metrics.categorical_scores(labels, plain[target.rows], len(CLASSES))
        yield {
            "target": target.name,
            "accuracy": adapted["accuracy"],
            "uar": adapted["uar"],
            "confidence": float(shares.max(axis=1).mean()),
            "unadapted accuracy": unadapted["accuracy"],
            "unadapted uar": unadapted["uar"],
        }


def pairs(part: str) -> Iterator[tuple[Corpus, Corpus]]:
    """Yields the pairs that the recipe was chosen on, or those that it never saw."""
    emodb, speech, song, crema = (
        select_classes(configs.corpus(name, data_folder()), CLASSES, {})
        for name in ("emodb", "ravdess_speech", "ravdess_song", "crema_d")
    )
    first = crema.with_recordings(e for e in crema.recordings if e.speaker in DEVELOPMENT_ACTORS)
    rest = crema.with_recordings(e for e in crema.recordings if e.speaker not in DEVELOPMENT_ACTORS)
    if part == "development":
        yield from itertools.permutations((emodb, speech, first), 2)
    elif part == "alike":
        yield from (halves(each) for each in (emodb, speech, first))
    elif not rest.recordings:
        raise SystemExit("held_out needs all 91 actors of CREMA-D in the data folder")
    else:  # no pair shares an actor
        yield from [(emodb, song), (first, song), (emodb, rest), (speech, rest)]


def halves(corpus: Corpus) -> tuple[Corpus, Corpus]:
    """Deals a corpus's speakers to a source and a target."""
    speakers = sorted({each.speaker for each in corpus.recordings})
    return select_speakers(corpus, speakers[::2]), select_speakers(corpus, speakers[1::2])


def rows_of(corpus: Corpus, recipe: Recipe) -> Rows:
    """Extracts a corpus."""
    dataset = with_features(corpus, recipe)
    labels = np.array([CLASSES.index(each.label) for each in corpus.recordings])
    return Rows(np.stack(dataset.features), labels, dataset.speaker_ids())


def main() -> None:
    """Prints the whole-corpus UAR of each pair, and the mean scores of each kind of target."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=("development", "alike", "held_out"))
    compilation.keep_compiled_programs()
    recipe, chosen = Recipe(Whisper(**WHISPER), "utterance", SPEECH_BANDWIDTH), parser.parse_args()
    method, corpora = Recommended(classes=CLASSES), list(pairs(chosen.part))
    table = pd.DataFrame(
        {"pair": f"{source.name} to {target.name}", **row}
        for source, target in track(corpora, "Scoring pairs", len(corpora))
        for row in score_pair(rows_of(source, recipe), rows_of(target, recipe), method)
    )
    means = 100 * table.groupby(["target", "pair"], sort=False).mean()
    print(means.filter(like="whole", axis=0).round(1).to_string(), end="\n\n")
    print(means.groupby("target", sort=False).mean().round(1).to_string())


if __name__ == "__main__":
    main()
