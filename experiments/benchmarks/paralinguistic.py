"""The 1582 features of utterances, against openSMILE's IS10 with one process per core."""

import functools
import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import opensmile

from experiments.benchmarks.harness import Timing, cold_and_warm, timed
from experiments.benchmarks.speech import in_threads, utterances
from jaxemo import audio
from jaxemo.features.cache import Recipe
from jaxemo.features.paralinguistic import Paralinguistic
from jaxemo.features.paralinguistic.frames import RATE

UTTERANCES = 1000
WARM_UP = 8  # utterances for each core


def measure() -> Iterator[Timing]:
    """Times both from files, decoded alike, once they are compiled and started."""
    paths, cores = utterances(UTTERANCES), joblib.cpu_count()
    few = paths[: WARM_UP * cores]
    recipe = Recipe(Paralinguistic(), "utterance", RATE / 2)
    _, _, compiling = cold_and_warm(lambda: in_threads(recipe.compute, few))
    ours, ours_s = timed(lambda: in_threads(recipe.compute, paths))
    with ProcessPoolExecutor(cores, multiprocessing.get_context("spawn")) as pool:
        list(pool.map(_peer, few))
        theirs, peer_s = timed(lambda: list(pool.map(_peer, paths, chunksize=WARM_UP)))

    # On quiet speech that FFmpeg decodes from Opus, with its top band empty, the two agree less.
    lossless = [path.suffix in audio.LOSSLESS_SUFFIXES for path in paths]
    column = recipe.names.index("mfcc1_sd")
    agreement = np.corrcoef(*(np.array(each)[lossless, column] for each in (ours, theirs)))[0, 1]
    if np.shape(ours) != np.shape(theirs) or not agreement > 0.99:
        raise AssertionError(f"The features correlate with openSMILE's by only {agreement:.2f}")
    yield Timing("paralinguistic", "openSMILE IS10", ours_s, peer_s, compiling, 3)


@functools.cache
def _smile() -> opensmile.Smile:
    return opensmile.Smile(opensmile.FeatureSet.IS10, opensmile.FeatureLevel.Functionals)


def _peer(path: Path) -> np.ndarray:
    return _smile()(audio.resample(audio.read(path), RATE).samples, RATE).ravel()
