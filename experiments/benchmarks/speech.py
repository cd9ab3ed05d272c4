"""Real utterances for the benchmarks of feature extractors."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np

from jaxemo.corpora.named import crema_d, emodb, ravdess
from jaxemo.output.files import data_folder


def utterances(count: int) -> list[Path]:
    """Returns a fixed random sample of EmoDB, RAVDESS speech and CREMA-D."""
    corpora = [load(data_folder()) for load in (emodb.load, ravdess.speech, crema_d.load)]
    paths = [each.path for corpus in corpora for each in corpus.recordings if each.path]
    return [paths[index] for index in np.random.default_rng(0).permutation(len(paths))[:count]]


def in_threads(compute: Callable[[Path], np.ndarray], paths: list[Path]) -> list[np.ndarray]:
    """Spreads files over the cores as the feature cache does, but stores nothing."""
    with ThreadPoolExecutor(joblib.cpu_count()) as pool:
        return list(pool.map(compute, paths))
