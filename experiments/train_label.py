"""Remakes a bundled model of `label`, from the allowed speech under $JAXEMO_DATA.

python -m experiments.train_label distilled|whisper
"""

import argparse
import collections
import dataclasses
import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.linalg
import scipy.signal
import soxr

from experiments import allowed, degradations, multilingual
from experiments.bundling import bundle
from experiments.degradations import RATE
from experiments.multilingual import ALL_CLASSES, CALM, CLASSES, Degradation
from experiments.speech_checks import discriminant, is_mean
from jaxemo.cli import configs
from jaxemo.corpora import Recording, demo
from jaxemo.errors import raise_together
from jaxemo.features import Distilled, Recipe, Whisper, extract_all
from jaxemo.features.activity import FRAME_RATE
from jaxemo.features.activity.spans import smoothed
from jaxemo.recordings.batch import Log
from jaxemo.recordings.cutting import detect_all
from jaxemo.recordings.labeller import Labeller
from jaxemo.recordings.model import Model
from jaxemo.recordings.pieces import Joiner, in_pieces, pieces
from jaxemo.recordings.predict import BUNDLED_FOLDER, ENCODERS
from jaxemo.recordings.rules import Stretches
from jaxemo.recordings.speech_check import SpeechCheck
from jaxemo.transfer import Recommended

# The most files of each class that are taken. Half as many are taken in each of `VERSIONS`.
TRAINING = {"emodb": 130, "ravdess_speech": 100, "crema_d": 180, "nemo": 130, "banglaser": 130}
TRAINING |= {"ravdess_song": 100, "librispeech": 200, "speechocean762": 500}
assert set(TRAINING) == {*allowed.ACTED, allowed.SUNG, *CALM}
# Within a class each acted corpus counts as 1, and each of calm speech as this.
CALM_WEIGHT = 0.15
# Speakers stay in the rows, since a file alone has no speaker's mean to remove.
METHOD = Recommended(source_ridge=5.0, speaker_share=0.0)
# With this threshold, about one acted utterance in ten is left in two or more stretches.
JOINER_DIRECTIONS, JOINER_RIDGE, JOINER_THRESHOLD = 24, 0.3, 46.0
CHECK_RIDGE, CHECK_THRESHOLD = 1e-3, 0.4
SCRAP = 1.0
# Calm conversation is softer than acted calm. It lies this share of the way to acted sadness.
TALK_OFFSET = 0.35


class Utterance(NamedTuple):
    """A recording with the (pieces, features) of its speech, and the (pieces,) seconds of each."""

    recording: Recording
    features: np.ndarray
    seconds: np.ndarray

    @property
    def mean(self) -> np.ndarray:
        """Its features as a whole."""
        return np.float32(np.average(self.features, 0, self.seconds))


@functools.cache
def recipe(encoder: str) -> Recipe:
    """Returns the features of one of `ENCODERS`."""
    if encoder == "distilled":
        return Recipe(Distilled(), "utterance")
    return Recipe(Whisper("openai/whisper-small", (4, 5, 6), unit_states=True), "utterance")


def varied(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A slightly higher or lower voice, under noise, a room, the telephone or a codec."""
    return degradations.at_random(soxr.resample(samples, RATE * rng.uniform(0.92, 1.08), RATE), rng)


def in_a_meeting(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A few seconds of a slightly lower voice, as a microphone on a table hears it."""
    length = round(RATE * rng.uniform(1, 3))
    start = round(max(0, len(samples) - length) * rng.uniform(0.2, 0.8))
    lower = soxr.resample(samples[start : start + length], RATE * rng.uniform(0.85, 1.05), RATE)
    far = degradations.from_afar(lower, rng, rng.uniform(0.3, 0.8), rng.uniform(-8, 4))
    return degradations.with_noise(far, rng, rng.uniform(3, 20))


def one_word(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Up to a second around a loud moment, with silence on either side."""
    length = round(RATE * rng.uniform(0.5, 1))
    middle = rng.choice(len(samples), p=(size := np.abs(samples, dtype=float)) / size.sum())
    word = samples[max(0, middle - length // 2) :][:length]
    return np.pad(word * scipy.signal.windows.tukey(len(word), 0.15), RATE // 5)


# Every class is heard in each of these ways, so that no kind of sound can stand for an emotion.
VERSIONS = (varied, in_a_meeting, one_word)


@functools.cache
def utterances(encoder: str, name: str, version: Degradation | None) -> list[Utterance]:
    """Returns a corpus's part in training, clean or in a version, as `label` encodes it."""
    if version is None:
        return encoded(encoder, multilingual.files(name, TRAINING[name], None, ALL_CLASSES))
    few = multilingual.files(name, TRAINING[name] // 2, None, ALL_CLASSES)
    return encoded(encoder, multilingual.degraded(few, version))


def encoded(encoder: str, recordings: Sequence[Recording]) -> list[Utterance]:
    """Returns the recordings in which the detector finds speech, with their pieces' features."""
    detections = detect_all([each.segment for each in recordings], log := Log())
    raise_together("These could not be read", log.problems)
    cut = (in_pieces(Stretches()(each), each).passages for each in detections)
    parts = [[part for passage in each for part in passage.parts] for each in cut]
    features = iter(extract_all(list(itertools.chain(*parts)), recipe(encoder)))
    used = is_mean(recipe(encoder))
    return [
        Utterance(
            recording,
            np.stack([next(features) * used for _ in own]),
            np.array([each.end - each.start for each in own]),
        )
        for recording, own in zip(recordings, parts, strict=True)
        if own
    ]


def fit_labeller(encoder: str, corpora: Sequence[str]) -> Labeller:
    """Returns the labeller of all seven classes."""
    rng, rows = np.random.default_rng(0), []
    for name, version in itertools.product(corpora, (None, *VERSIONS)):
        own, cast = utterances(encoder, name, version), multilingual.corpus(name).cast or name
        counts = collections.Counter(each.recording.label for each in own)
        for each in own:
            label, speaker = each.recording.label, (cast, each.recording.speaker)
            weight = (CALM_WEIGHT if name in CALM else 1) / counts[label]
            about = label, speaker, (name, version), weight
            rows.append((each.mean, *about))
            if version is None:  # without pieces, short stretches are taken for sad ones
                rows.append((rng.choice(each.features), *about))
    features, labels, speakers, domains, weights = zip(*rows, strict=True)
    weights = np.divide(weights, np.mean(weights))
    fit_rows = functools.partial(Labeller.fit, np.stack(features), labels, classes=ALL_CLASSES)
    labeller = fit_rows(speakers, method=METHOD, weights=weights)
    # With domains as its speakers, this fit centres each. A calm one has no classes to tell apart.
    centring, is_acted = METHOD.replace(speaker_share=1.0), [e not in CALM for e, _ in domains]
    centred = fit_rows(domains, method=centring, weights=weights * is_acted).summary
    gain = (centred.scaling.gain / labeller.summary.scaling.gain)[:, None]
    bonus = gain * centred.centred_logits() - labeller.summary.centred_logits()
    points = configs.shipped("join", "default")["points"]
    summary = labeller.summary._replace(fragility=np.float32(0), centred_bonus=bonus)
    means = dict(zip(ALL_CLASSES, summary.class_means / summary.scaling.gain, strict=True))
    offset = np.float32(TALK_OFFSET * (means["sadness"] - means["neutral"]))
    return dataclasses.replace(
        labeller,
        summary=summary,
        talk_offset=offset,
        points=np.float32([points[e] for e in ALL_CLASSES]),
    )


def fit_joiner(corpora: Sequence[list[Utterance]]) -> Joiner:
    """Finds the directions in which utterances differ most, against the pieces of one utterance."""
    every = [each for own in corpora for each in own]
    within = np.vstack([(e.features - e.mean) * np.sqrt(e.seconds[:, None]) for e in every])
    between = np.vstack([(m := np.stack([e.mean for e in own])) - m.mean(0) for own in corpora])
    used, freedom = within.any(axis=0), len(within) - len(every)
    spread = np.sqrt((within[:, used] ** 2).sum(axis=0) / freedom)
    within, between = (np.float32(each[:, used] / spread) for each in (within, between))
    covariance = within.T @ within / freedom + JOINER_RIDGE * np.eye(used.sum(), dtype=np.float32)
    largest = used.sum() - JOINER_DIRECTIONS, used.sum() - 1
    directions = scipy.linalg.eigh(between.T @ between, covariance, subset_by_index=largest)[1]
    directions /= np.sqrt(((within @ directions) ** 2).sum(axis=0) / freedom)
    projection = np.zeros((len(used), JOINER_DIRECTIONS), np.float32)
    projection[used] = directions / spread[:, None]
    return Joiner(projection, JOINER_THRESHOLD)


@functools.cache
def other_sounds(encoder: str) -> np.ndarray:
    """Returns the (pieces, features) of what is most like speech in sounds that have none."""
    rng, parts = np.random.default_rng(0), []
    for found in detect_all(
        [*allowed.cries(), *allowed.everyday_sounds(), *allowed.sonancia()], Log()
    ):
        if (kind := found.stretches[0].kind) == "speech":
            parts += [piece for each in found.stretches for piece in pieces(each.segment, found)]
        elif kind != "silence":
            middle = smoothed(found.frames[None][:, 0], 0.5).argmax() / FRAME_RATE
            times = middle + rng.uniform(0.3, 1) * np.array([-1, 1])
            start, end = times.clip(0, found.seconds - 0.02).round(2).tolist()
            parts.append(found.source._replace(start=start, end=end))
    return np.stack(extract_all(parts, recipe(encoder)))


def fit_check(speech: Sequence[Utterance], others: np.ndarray) -> SpeechCheck:
    """Returns Fisher's discriminant between pieces of speech and those of other sounds."""
    spoken = np.vstack([each.features for each in speech])[::2]
    spread = np.stack([each.mean for each in speech]).std(axis=0)
    return discriminant(spoken, others, spread=spread, ridge=CHECK_RIDGE, threshold=CHECK_THRESHOLD)


@functools.cache
def fit(encoder: str, without: str = "") -> Model:
    """Returns the model, or one that has met neither a corpus nor its statistics."""
    if without and without not in TRAINING:
        return fit(encoder, "")
    names = [name for name in TRAINING if name != without]
    used, labeller = recipe(encoder), fit_labeller(encoder, names)
    corpora = [utterances(encoder, e, None) + utterances(encoder, e, varied) for e in names]
    # The demo's synthetic voices have no words, and would otherwise fail the check.
    voices = [*demo.studio(seed=1).recordings, *demo.phone(seed=1).recordings]
    voices += demo.speech(recordings=8, seed=1).recordings
    spoken = [*itertools.chain(*corpora), *encoded(encoder, voices) * 3]
    check = fit_check(spoken, other_sounds(encoder))
    model = Model(
        Stretches(),
        used,
        used.extractor.version,
        labeller,
        joiner=fit_joiner(corpora),
        check=check,
        scrap=SCRAP,
    )
    return model.with_classes(CLASSES)


def main() -> None:
    """Replaces the model."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("encoder", choices=ENCODERS)
    encoder = parser.parse_args().encoder
    bundle(fit(encoder, ""), BUNDLED_FOLDER / encoder / "label")


if __name__ == "__main__":
    main()
