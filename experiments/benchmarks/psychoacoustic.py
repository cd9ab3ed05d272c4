"""The ten psychoacoustic features, together and apart, against the packages that have them.

Both sides start from decoded audio and take one recording after another on one core, since the
peers would leave a second one idle. mosqito is timed on the middle of a few recordings, and its
time is scaled up.
"""

import multiprocessing
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from experiments import psychoacoustic_peers as peers
from experiments.benchmarks.harness import Timing, cold_and_warm, timed
from experiments.benchmarks.speech import utterances
from jaxemo import audio
from jaxemo.audio import Audio
from jaxemo.features.psychoacoustic import Psychoacoustic
from jaxemo.files import data_folder

SONGS, UTTERANCES = 3, 40
MOSQITO_EXCERPTS, MOSQITO_SECONDS = 3, 2


class Job(NamedTuple):
    """Some features, their fastest peer, the ratio to reach, and whether the chain has them."""

    features: tuple[str, ...]
    peer: str
    work: Callable[[Audio], Any]
    target: float = 2
    in_chain: bool = True


JOBS = (
    Job(("loudness", "sharpness"), "mosqito", peers.mosqito_loudness_and_sharpness, 200),
    Job(("roughness",), "Essentia", peers.essentia_dissonance, in_chain=False),
    Job(("dissonance",), "mosqito", peers.mosqito_roughness),
    Job(("flux", "centroid"), "Essentia", peers.essentia_flux_and_centroid, in_chain=False),
    Job(("tempo",), "librosa", peers.librosa_beats),
    Job(("speech_rate",), "Praat", peers.praat_syllables),
    Job(("melody",), "Essentia", peers.essentia_melody),
    Job(("prosody",), "Praat", peers.praat_prosody_inputs),
)


def measure() -> Iterator[Timing]:
    """Times DEAM songs of 45 s, and a sample of acted utterances. Needs Linux, to pick a core."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})  # binds a new process, but no thread that JAX has started
    try:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            songs = audio.find_audio(data_folder() / "deam")[:SONGS]
            tables = list(
                process.map(_timings, ("music", "speech"), (songs, utterances(UTTERANCES)))
            )
    finally:
        os.sched_setaffinity(0, cores)
    for table in tables:
        yield from table


def _timings(domain: str, paths: list[Path]) -> list[Timing]:
    clips = [audio.read(path) for path in paths]
    (all_s, all_compile_s), chain_s, timings = _ours(Psychoacoustic(), clips), 0.0, []
    _check(clips[0])
    for job in JOBS:
        ours_s, compile_s = _ours(Psychoacoustic(job.features), clips)
        peer_s = _theirs(job, clips)
        chain_s += peer_s * job.in_chain
        name = f"{' and '.join(job.features)}, {domain}"
        timings.append(Timing(name, job.peer, ours_s, peer_s, compile_s, job.target))
    name, chain = f"all ten psychoacoustic, {domain}", "mosqito, Essentia, librosa and Praat"
    return [*timings, Timing(name, chain, all_s, chain_s, all_compile_s, 100)]


def _ours(extractor: Psychoacoustic, clips: list[Audio]) -> tuple[float, float]:
    _, warm, compiling = cold_and_warm(lambda: [extractor.per_second(clip) for clip in clips])
    return warm, compiling


def _theirs(job: Job, clips: list[Audio]) -> float:
    share = clips
    if job.peer == "mosqito":
        share = [_middle(clip, MOSQITO_SECONDS) for clip in clips[:MOSQITO_EXCERPTS]]
    job.work(_middle(clips[0], 0.5))  # to import and compile
    _, seconds = timed(lambda: [job.work(clip) for clip in share])
    return seconds * sum(clip.duration for clip in clips) / sum(clip.duration for clip in share)


def _middle(clip: Audio, seconds: float) -> Audio:
    length = round(seconds * clip.rate)
    return Audio(clip.samples[max(0, len(clip.samples) - length) // 2 :][:length], clip.rate)


def _check(clip: Audio) -> None:
    """Compares with mosqito where both have the same model. The tests compare the rest."""
    excerpt = _middle(clip, 1)
    ours = Psychoacoustic(("dissonance",)).frames(excerpt)["dissonance"].values
    np.testing.assert_allclose(ours.mean(), peers.mosqito_roughness(excerpt).mean(), rtol=0.1)
