"""How well `adapt` labels one corpus from another.

    python -m experiments.adapt_accuracy speech   # or song

CREMA-D is 15 actors, whether or not the data folder has more.
"""

import argparse
import dataclasses
import itertools
from collections.abc import Iterator

import pandas as pd
from sklearn.metrics import recall_score

from experiments.multilingual import CLASSES
from jaxemo.cli import compilation
from jaxemo.corpora import Corpus, find, select_classes, select_speakers
from jaxemo.corpora.labels import sample_classes
from jaxemo.output.files import data_folder
from jaxemo.recordings.adapt import adapt, files_of


def pairs(part: str) -> list[tuple[Corpus, Corpus]]:
    """Returns the pairs whose target is speech, or song. No pair shares an actor."""
    emodb, speech, song, crema = (
        select_classes(find(name, data_folder()), CLASSES, {})
        for name in ("emodb", "ravdess_speech", "ravdess_song", "crema_d")
    )
    crema = select_speakers(crema, range(1002, 1087, 6))
    if part == "speech":
        return list(itertools.permutations((emodb, speech, crema), 2))
    return [(emodb, song), (crema, song)]


def targets(corpus: Corpus) -> Iterator[tuple[str, Corpus]]:
    """Yields the whole corpus, and the calm folders that people really have."""
    yield "whole, with speaker ids", corpus
    corpus = corpus.with_recordings(dataclasses.replace(e, speaker=None) for e in corpus.recordings)
    yield "whole", corpus
    neutral = [each for each in corpus.recordings if each.label == "neutral"]
    few = sample_classes(corpus, len(neutral) // 12).recordings
    yield "80% neutral", corpus.with_recordings({*neutral, *few})
    yield "all neutral", corpus.with_recordings(neutral)


def scores(source: Corpus, target: Corpus) -> dict[str, float]:
    """Returns the scores in %. A recording in several stretches takes the label of its first."""
    table = adapt(source, target, classes=CLASSES)[0].table
    files = files_of(target)
    truth = pd.Series({files[each.path]: each.label for each in target.recordings})
    found = table.groupby("file").label.first()[truth.index]
    uar = recall_score(truth, found, labels=truth.unique(), average="macro")
    return {
        "accuracy": 100 * (found == truth).mean(),
        "uar": 100 * uar,
        "cut": len(table) - len(truth),
    }


def main() -> None:
    """Prints the scores of each pair and kind of target, and their means."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=("speech", "song"))
    compilation.keep_compiled_programs()
    table = pd.DataFrame(
        {"target": kind, "pair": f"{source.name} to {corpus.name}", **scores(source, target)}
        for source, corpus in pairs(parser.parse_args().part)
        for kind, target in targets(corpus)
    ).set_index(["target", "pair"])
    print(table.sort_index().round(1).to_string(), end="\n\n")
    print(table.groupby("target").mean().round(1).to_string())


if __name__ == "__main__":
    main()
