"""The tonal features of decoded songs and utterances, against Essentia's key and librosa's chroma.

All three take about ten frames a second. The peers do less: Essentia gives one key for the whole
recording, and librosa stops at the chroma. Each side has a thread or a process for each core.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import essentia.standard
import joblib
import librosa
import numpy as np

from experiments.benchmarks.harness import Timing, cold_and_warm
from experiments.benchmarks.psychoacoustic import total
from experiments.benchmarks.speech import in_threads, utterances
from jaxemo import audio
from jaxemo.audio import Audio
from jaxemo.features.tonal import FEATURES, Tonal
from jaxemo.output.files import data_folder

RATE, FRAME, HOP = 16_000, 4096, 1600
SONGS, UTTERANCES = 200, 1000


def measure() -> Iterator[Timing]:
    """Times audio that is already at 16 kHz, and sums music and speech against the faster peer."""
    songs = audio.find_audio(data_folder() / "deam-excerpts")[:SONGS]
    parts = [_timing("music", songs), _timing("speech", utterances(UTTERANCES))]
    yield total("tonal", " and ".join(sorted({each.peer for each in parts})), parts, target=2)
    yield from parts


def _timing(domain: str, paths: list[Path]) -> Timing:
    clips = in_threads(lambda path: audio.resample(audio.read(path), RATE), paths)
    ours, ours_s, compile_s = cold_and_warm(partial(in_threads, Tonal().per_utterance, clips))
    keys, essentia_s, _ = cold_and_warm(partial(_in_processes, _essentia, clips))
    _, librosa_s, _ = cold_and_warm(partial(_in_processes, _librosa, clips))
    agreement = np.corrcoef(np.array(ours)[:, FEATURES.index("key_mode")], keys)[0, 1]
    print(f"tonal, {domain}: key_mode correlates with Essentia's mode by {agreement:.2f}")
    if domain == "music" and not agreement > 0.5:
        raise AssertionError("jaxemo and Essentia do not find the same modes")
    peer_s, peer = min((essentia_s, "Essentia"), (librosa_s, "librosa"))
    return Timing(f"tonal: {domain}", peer, ours_s, peer_s, compile_s, 2)


def _in_processes(work: Callable[[Audio], Any], clips: list[Audio]) -> list[Any]:
    return joblib.Parallel(n_jobs=-1, batch_size=25)(map(joblib.delayed(work), clips))


def _essentia(clip: Audio) -> bool:
    settings = {"frameSize": FRAME, "hopSize": HOP, "profileType": "temperley"}
    return essentia.standard.KeyExtractor(sampleRate=RATE, **settings)(clip.samples)[1] == "major"


def _librosa(clip: Audio) -> np.ndarray:
    return librosa.feature.chroma_stft(y=clip.samples, sr=RATE, n_fft=FRAME, hop_length=HOP)
