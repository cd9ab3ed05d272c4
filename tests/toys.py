"""Small corpora and parts that several test modules share."""

import contextlib
import dataclasses

import av
import jax
import numpy as np
import pandas as pd
import soundfile

from jaxemo.corpora.corpus import Corpus, Recording
from jaxemo.features.extractor import Extractor
from jaxemo.studies.dataset import Dataset
from jaxemo.studies.splits import Splitter
from jaxemo.studies.stack import stack

CLASSES = ("anger", "happiness", "neutral", "sadness")
RATE = 16000


@contextlib.contextmanager
def unoptimised():
    """Has XLA compile in half the time, which on toy data is most of a test's."""
    jax.config.update("jax_disable_most_optimizations", True)
    try:
        yield
    finally:
        jax.config.update("jax_disable_most_optimizations", False)


def clusters(name, *, seed, rows=64, features=9, shift=0.0, noise=1.0, cast=None):
    """Four Gaussian classes, whose centres are the same in every corpus, from four speakers."""
    centres = np.random.default_rng(0).normal(size=(4, features)) * 1.2
    values = centres[np.arange(rows) % 4] + shift
    values += noise * np.random.default_rng(seed).normal(size=values.shape)
    recordings = tuple(
        Recording(f"{name}{row:03}.wav", None, f"s{row // 4 % 4}", CLASSES[row % 4])
        for row in range(rows)
    )
    names = tuple(f"f{column}" for column in range(features))
    corpus = Corpus(name, "speech", recordings, cast=cast)
    return Dataset(corpus, tuple(values.astype(np.float32)), names)


def relabelled(dataset, labels):
    pairs = zip(dataset.corpus.recordings, labels, strict=True)
    recordings = [dataclasses.replace(each, label=label) for each, label in pairs]
    return dataclasses.replace(dataset, corpus=dataset.corpus.with_recordings(recordings))


def splitter_of(protocol, sources, target=None, *, validation=None, shots=0):
    task = protocol.task([each.corpus for each in sources], target and target.corpus)
    data = stack([*sources, *filter(None, [target])], task, protocol.unit)
    strata = np.nan_to_num(data.targets).argmax(axis=1) if task.has_classes else 0
    strata = np.where(data.labelled, strata, -1)
    return task, Splitter(data, protocol, bool(target), validation, shots, strata, seed=0)


def splits_of(*data, trials=1, **options):
    """The (folds, draws, segments) masks, and each segment's group."""
    _, splitter = splitter_of(*data, **options)
    return splitter.draw(trials), splitter.stack.groups.units


def write_manifest(dataset, path):
    rows = [(e.name, e.label, f"{path.stem}-{e.speaker}") for e in dataset.corpus.recordings]
    table = pd.DataFrame(rows, columns=["file", "label", "speaker"])
    table.join(pd.DataFrame(np.stack(dataset.features), columns=dataset.names)).to_csv(
        path, index=False
    )
    return path


def write_tone(path, hertz=440.0, *, seconds=1.0, gain=0.1, rate=16000):
    path.parent.mkdir(parents=True, exist_ok=True)
    times = np.arange(round(seconds * rate)) / rate
    soundfile.write(path, gain * np.sin(2 * np.pi * hertz * times), rate)
    return path


def babble(seed, seconds):
    """Harmonics whose pitch, level and timbre wander, so that no two moments sound alike."""
    rng, times = np.random.default_rng(seed), np.arange(round(seconds * RATE)) / RATE
    knots = np.arange(0, seconds + 0.2, 0.12)

    def wander(low, high):
        return np.interp(times, knots, rng.uniform(low, high, len(knots)))

    phase = 2 * np.pi * np.cumsum(wander(100, 220)) / RATE
    voice = sum(wander(0, 1) * np.sin(number * phase) for number in range(1, 16))
    return np.float32(0.04 * wander(0.2, 1) * voice)


def write_mp3(path, samples):
    frame = av.AudioFrame.from_ndarray(np.float32(samples)[None], "fltp", "mono")
    frame.rate = RATE
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libmp3lame", RATE, layout="mono", bit_rate=24000)
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


@dataclasses.dataclass(frozen=True)
class Crossings(Extractor):
    """The level and the zero crossings, which need no compiling."""

    version = 1
    scale: float = 1.0

    def names(self, unit):
        return ("level", "crossings")

    def per_second(self, audio):
        seconds = np.split(audio.samples, np.arange(1, audio.seconds) * audio.rate)
        return np.stack([self._describe(each) for each in seconds])

    def per_utterance(self, audio):
        return self._describe(audio.samples)

    def _describe(self, samples):
        return self.scale * np.array([samples.std(), np.diff(samples > 0).mean()])
