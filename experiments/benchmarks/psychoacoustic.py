"""The psychoacoustic features against the fastest package that has each.

The row ``psychoacoustic`` sums the features that Essentia, librosa or Praat also have, over music
and speech, and ``mosqito`` the three that only it has. Both sides start from decoded audio,
resample it for each job, and take one recording after another on one core, since the peers would
leave a second one idle. Praat gets 16 kHz, as jaxemo does. mosqito is timed on the middle of a few
recordings, and its time is scaled up.
"""

import multiprocessing
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from experiments import psychoacoustic_peers as peers
from experiments.benchmarks.harness import Timing, timed
from experiments.benchmarks.speech import utterances
from jaxemo import audio
from jaxemo.audio import Audio
from jaxemo.features.psychoacoustic import Psychoacoustic
from jaxemo.features.psychoacoustic.blocks import SPEECH_RATE
from jaxemo.output.files import data_folder

SONGS, UTTERANCES = 3, 40
MOSQITO_EXCERPTS, MOSQITO_SECONDS = 2, 2
LEAST_SECONDS = 0.5  # a shorter job is repeated for this long, and its fastest run counts


class Job(NamedTuple):
    """Some features, and their fastest peer."""

    features: tuple[str, ...]
    peer: str
    work: Callable[[Audio], Any]


JOBS = (
    Job(("roughness",), "Essentia", peers.essentia_dissonance),
    Job(("flux", "centroid"), "Essentia", peers.essentia_flux_and_centroid),
    Job(("tempo",), "librosa", peers.librosa_beats),
    Job(("speech_rate",), "Praat", peers.praat_syllables),
    Job(("melody",), "Essentia", peers.essentia_melody),
    Job(("prosody",), "Praat", peers.praat_prosody_inputs),
    Job(("loudness", "sharpness"), "mosqito", peers.mosqito_loudness_and_sharpness),
    Job(("dissonance",), "mosqito", peers.mosqito_roughness),
)


def measure() -> Iterator[Timing]:
    """Times DEAM songs of 45 s, and a sample of acted utterances. Needs Linux, to pick a core."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})  # binds a new process, but no thread that JAX has started
    try:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            paths = audio.find_audio(data_folder() / "deam")[:SONGS], utterances(UTTERANCES)
            music, speech = process.map(_timings, ("music", "speech"), paths)
    finally:
        os.sched_setaffinity(0, cores)
    parts = [each for each in music + speech if each.peer != "mosqito"]
    yield total("psychoacoustic", "Essentia, librosa and Praat", parts, target=6)
    yield from parts
    yield total("mosqito", "mosqito", [each for each in music + speech if each not in parts])


def total(name: str, peer: str, parts: list[Timing], *, target: float = 2) -> Timing:
    """Returns one row for the sum of several."""
    ours_s, peer_s, compile_s = np.sum([(t.ours_s, t.peer_s, t.compile_s) for t in parts], axis=0)
    return Timing(name, peer, ours_s, peer_s, compile_s, target)


def _timings(domain: str, paths: list[Path]) -> list[Timing]:
    clips, timings = [audio.read(path) for path in paths], []
    for job in JOBS:
        ours_s, compile_s = _ours(Psychoacoustic(job.features), clips)
        name = f"psychoacoustic: {' and '.join(job.features)}, {domain}"
        timings.append(Timing(name, job.peer, ours_s, _theirs(job, clips), compile_s, 2))
    _check(clips[0])
    return timings


def _ours(extractor: Psychoacoustic, clips: list[Audio]) -> tuple[float, float]:
    _, cold = timed(lambda: [extractor.per_second(clip) for clip in clips])
    warm = _fastest(extractor.per_second, clips)
    return warm, max(0.0, cold - warm)


def _theirs(job: Job, clips: list[Audio]) -> float:
    def work(clip: Audio) -> Any:
        return job.work(audio.resample(clip, SPEECH_RATE) if job.peer == "Praat" else clip)

    share = clips
    if job.peer == "mosqito":
        share = [_middle(clip, MOSQITO_SECONDS) for clip in clips[:MOSQITO_EXCERPTS]]
    work(_middle(clips[0], 0.5))  # to import and compile
    scale = sum(clip.duration for clip in clips) / sum(clip.duration for clip in share)
    return scale * _fastest(work, share)


def _fastest(work: Callable[[Audio], Any], clips: list[Audio]) -> float:
    times: list[float] = []
    while sum(times) < LEAST_SECONDS:
        times.append(timed(lambda: [work(clip) for clip in clips])[1])
    return min(times)


def _middle(clip: Audio, seconds: float) -> Audio:
    length = round(seconds * clip.rate)
    return Audio(clip.samples[max(0, len(clip.samples) - length) // 2 :][:length], clip.rate)


def _check(clip: Audio) -> None:
    """Compares with mosqito where both have the same model. The tests compare the rest."""
    excerpt = _middle(clip, 1)
    ours = Psychoacoustic(("dissonance",)).frames(excerpt)["dissonance"].values
    np.testing.assert_allclose(ours.mean(), peers.mosqito_roughness(excerpt).mean(), rtol=0.1)
