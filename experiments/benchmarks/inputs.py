"""Features for timing the transfer methods: synthetic ones of any size, and a real pair."""

import numpy as np

from jaxemo.corpora.labels import select_classes
from jaxemo.corpora.named import emodb, ravdess
from jaxemo.features.cache import Recipe
from jaxemo.features.paralinguistic import Paralinguistic
from jaxemo.output.files import data_folder
from jaxemo.studies.categorical import Protocol
from jaxemo.studies.dataset import Dataset, with_features
from jaxemo.studies.job import SPEECH_BANDWIDTH
from jaxemo.transfer.base import Domain

CLASSES = 4


def speech_like(rows: int, features: int, seed: int = 0) -> tuple[Domain, np.ndarray, Domain]:
    """Returns a source, its one-hot classes and a shifted target, with so many rows in all.

    As with functionals of speech, the variances of the principal axes fall as one over their rank,
    and the classes overlap.
    """
    rng = np.random.default_rng(seed)
    spreads = np.arange(1, features + 1) ** -0.5
    axes = np.linalg.qr(rng.normal(size=(features, features)))[0]
    mixing = (spreads[:, None] * axes / np.sqrt((spreads**2).mean())).astype(np.float32)
    centres = 0.3 * rng.normal(size=(CLASSES, features))

    def draw(count: int) -> Domain:
        means = (centres + 0.3 * rng.normal(size=features)).astype(np.float32)
        latent = rng.standard_normal((count, features), np.float32)
        latent += means[np.arange(count) % CLASSES]
        return Domain.of(latent @ mixing)

    in_source = rows * 9 // 20
    labels = np.eye(CLASSES, dtype=np.float32)[np.arange(in_source) % CLASSES]
    return draw(in_source), labels, draw(rows - in_source)


def real_pair() -> tuple[Dataset, Dataset]:
    """Returns EmoDB and RAVDESS speech, with their paralinguistic features."""
    recipe = Recipe(Paralinguistic(), "utterance", SPEECH_BANDWIDTH)
    source, target = (
        with_features(select_classes(load(data_folder()), Protocol().classes, {}), recipe)
        for load in (emodb.load, ravdess.speech)
    )
    return source, target
