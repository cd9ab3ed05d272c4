"""Compares `paralinguistic` with `opensmile` by UAR over six cross-corpus pairs.

The classifier is scikit-learn's, with no transfer and no tuning, so that only the features differ.
"""

import itertools
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score
from sklearn.preprocessing import normalize, scale
from sklearn.svm import SVC

from jaxemo.corpora.corpus import Corpus
from jaxemo.corpora.labels import select_classes
from jaxemo.corpora.named import crema_d, emodb, ravdess
from jaxemo.features.cache import Recipe
from jaxemo.features.extractor import Extractor
from jaxemo.features.opensmile import OpenSmile
from jaxemo.features.paralinguistic import Paralinguistic
from jaxemo.output.files import data_folder
from jaxemo.studies.categorical import Protocol
from jaxemo.studies.dataset import with_features
from jaxemo.studies.job import SPEECH_BANDWIDTH
from jaxemo.studies.normalise import CLIP


class Labelled(NamedTuple):
    """A corpus as (utterances, features) and (utterances,) class names."""

    features: np.ndarray
    labels: list[str | None]


def corpora() -> list[Corpus]:
    """Returns the four classes of EmoDB, RAVDESS speech and CREMA-D."""
    loaders = emodb.load, ravdess.speech, crema_d.load
    return [select_classes(load(data_folder()), Protocol().classes, {}) for load in loaders]


def extracted(corpus: Corpus, extractor: Extractor) -> Labelled:
    """Returns a corpus's features, through the cache."""
    features = with_features(corpus, Recipe(extractor, "utterance", SPEECH_BANDWIDTH)).features
    return Labelled(np.array(features, float), [each.label for each in corpus.recordings])


def pair_scores(data: dict[str, Labelled]) -> pd.Series:
    """Returns the UAR in per cent of each ordered pair, with each corpus z-scored on its own."""
    rows = {name: normalize(scale(each.features).clip(-CLIP, CLIP)) for name, each in data.items()}
    scores = {}
    for source, target in itertools.permutations(data, 2):
        svm = SVC(kernel="precomputed", class_weight="balanced")
        svm.fit(rows[source] @ rows[source].T, data[source].labels)
        predicted = svm.predict(rows[target] @ rows[source].T)
        scores[source, target] = 100 * balanced_accuracy_score(data[target].labels, predicted)
    return pd.Series(scores)


def main() -> None:
    """Prints each pair's UAR, and the means."""
    table = pd.DataFrame(
        {
            type(extractor).__name__: pair_scores(
                {corpus.name: extracted(corpus, extractor) for corpus in corpora()}
            )
            for extractor in (Paralinguistic(), OpenSmile())
        }
    )
    table.loc[("mean", ""), :] = table.mean()
    print(table.round(1).to_string())


if __name__ == "__main__":
    main()
