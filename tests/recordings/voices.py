"""Synthetic calls, whose low voices are sad and whose high ones are angry."""

import dataclasses

import av
import numpy as np
import soundfile

from jaxemo.audio import Audio
from jaxemo.corpora import synthesis
from jaxemo.features.cache import Recipe
from jaxemo.features.extractor import Extractor
from jaxemo.recordings.labeller import Labeller
from jaxemo.recordings.model import Model
from jaxemo.recordings.rules import Stretches

RATE = synthesis.RATE
PITCHES = {"anger": 175, "sadness": 100}


@dataclasses.dataclass(frozen=True)
class Pitch(Extractor):
    """The strongest low frequency, and the length."""

    version = 1

    def names(self, unit):
        return ("pitch", "seconds")

    def per_second(self, audio):
        raise NotImplementedError

    def per_utterance(self, audio):
        hertz = np.fft.rfftfreq(len(audio.samples), 1 / audio.rate)
        power = abs(np.fft.rfft(audio.samples)) ** 2 * ((hertz > 60) & (hertz < 330))
        lowest = hertz[np.searchsorted(power.cumsum(), 0.15 * power.sum())]
        return np.array([np.log(lowest + 1), len(audio.samples) / audio.rate])


def speak(label, seed, seconds=1.5):
    rng = np.random.default_rng(seed)
    voice = synthesis.Voice(PITCHES[label] * rng.uniform(0.95, 1.05), 4.2, 0.78, -28)
    return synthesis.speak(rng, voice, np.full((round(10 * seconds), 2), 0.6))


def pitch_model():
    """Returns a model for `label` that needs no encoder."""
    labels = [*PITCHES] * 6
    sounds = [Audio(speak(each, seed, 1 + seed / 10), RATE) for seed, each in enumerate(labels)]
    features = np.float32(Pitch().each(sounds, "utterance"))
    fitted = Labeller.fit(features, labels, [None] * 12, classes=[*PITCHES])
    labeller = dataclasses.replace(fitted, points=np.array([[0.8, -0.6], [-0.6, -0.7]]))
    return Model(Stretches(), Recipe(Pitch(), "utterance"), 1, labeller, tuple(PITCHES))


def call(labels, seed=0, pause=1.5):
    """Returns the samples, and when each turn starts."""
    turns = [speak(label, [seed, number]) for number, label in enumerate(labels)]
    parts = [each for turn in turns for each in (np.zeros(round(pause * RATE)), turn)]
    samples = np.hstack(parts)
    hiss = 1e-3 * np.random.default_rng(seed).normal(size=len(samples))
    return samples + hiss, np.cumsum(list(map(len, parts)))[::2] / RATE


def write(path, samples):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, RATE, "FLOAT")
    return path


def write_tracks(path, tracks):
    """Writes a Matroska file with some mono sound tracks."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w", "matroska") as file:
        streams = [file.add_stream("pcm_f32le", RATE, layout="mono") for _ in tracks]
        for stream, samples in zip(streams, tracks, strict=True):
            frame = av.AudioFrame.from_ndarray(np.float32(samples)[None], "flt", "mono")
            frame.rate, frame.pts = RATE, 0
            file.mux([*stream.encode(frame), *stream.encode(None)])
    return path
