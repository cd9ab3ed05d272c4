"""`label` on a long recording, against Silero and then whisper-small in PyTorch on each stretch.

The peer has Silero's fastest form, which takes blocks of frames in ONNX Runtime, and the fastest
arrangement of the encoder. It stops at the features, so it is spared the classifier. The
models differ: `label` has the distilled encoder.
"""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import numpy as np
import silero_vad

from experiments.benchmarks import encoder
from experiments.benchmarks.harness import Timing, cold_and_warm, timed
from experiments.timeline_hours import write_call
from jaxemo import audio
from jaxemo.features.activity import spans
from jaxemo.features.whisper import Whisper
from jaxemo.recordings.label import label

SECONDS = 300
# Silero cuts by the rule of `label`, so that both encoders get about as much sound.
RULE = {
    "max_speech_duration_s": spans.LONGEST,
    "min_silence_duration_ms": round(1000 * spans.PAUSE),
    "speech_pad_ms": round(1000 * spans.MARGIN),
}


def label_afresh(path: Path) -> float:
    """Labels into an empty cache, and returns the seconds of speech."""
    with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, JAXEMO_CACHE=cache):
        table = label([path]).table
    return (table.end - table.start).sum()


def by_silero(model: silero_vad.SileroVADSequence, path: Path) -> list[audio.Audio]:
    """Reads a recording at 16 kHz, and returns its stretches of speech."""
    samples, rate = audio.read(path)
    found = silero_vad.get_speech_timestamps_sequence(samples, model, **RULE)
    return [audio.Audio(samples[each["start"] : each["end"]], rate) for each in found]


def measure() -> Iterator[Timing]:
    """Times both from the file, and checks that they found about as much speech."""
    model = silero_vad.load_silero_vad(sequence=True)
    peer = encoder.Peer(Whisper(**encoder.SETTINGS))
    with tempfile.TemporaryDirectory() as folder:
        path = write_call(Path(folder, "call.wav"), SECONDS)
        speech, ours, compiling = cold_and_warm(lambda: label_afresh(path))
        stretches, cutting, _ = cold_and_warm(lambda: by_silero(model, path))
    np.testing.assert_allclose(speech, sum(each.duration for each in stretches), rtol=0.1)
    with mock.patch.object(audio, "read", lambda sound: sound):  # these are decoded already
        _, encoding = timed(encoder.fastest(peer, stretches))
    name = f"Silero, then PyTorch float32 on {encoder.another_model()}"
    yield Timing("timeline", name, ours, cutting + encoding, compiling, 3)
