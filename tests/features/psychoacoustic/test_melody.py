import numpy as np
import pytest

from experiments import psychoacoustic_peers as peers
from jaxemo.audio import resample
from jaxemo.features.psychoacoustic.melody import melody
from tests.features.psychoacoustic.sounds import RATE, clock, harmonics, sound


def hertz(frames):
    return 2 ** (frames.values / 12) * frames.valid


def test_a_vibrato_is_followed_over_a_quieter_note():
    time = clock(3)
    semitones = 105 + np.sin(2 * np.pi * 5 * time)
    frames = melody(sound(harmonics(2 ** (semitones / 12)) + 0.3 * harmonics(0 * time + 165)))
    assert frames.valid.mean() > 0.95
    error = frames.values - np.interp(frames.times, time, semitones)
    assert np.quantile(abs(error[frames.valid]), 0.95) < 0.25


def test_silence_has_no_melody():
    assert not melody(sound(np.zeros(RATE))).valid.any()


@pytest.mark.parametrize("name", ["vocadito", "Vibe_Ace", "hungarian", "trumpet", "BN1-129"])
def test_frames_agree_with_essentia(clip, name):
    pytest.importorskip("essentia", reason="Essentia has no build for this Python or platform")
    ours = hertz(melody(clip(name)))
    theirs = peers.essentia_melody(clip(name))[: len(ours)]
    cents = 1200 * np.log2(ours.clip(1) / theirs.clip(1))
    assert np.mean(abs(cents) < 50) >= 0.97


@pytest.mark.parametrize(("backing", "raw_pitch", "overall"), [(0, 0.98, 0.86), (1, 0.80, 0.77)])
def test_accuracy_on_an_annotated_singer(clip, checks, backing, raw_pitch, overall):
    evaluate = pytest.importorskip("mir_eval.melody").evaluate
    voice = resample(clip("vocadito"), RATE).samples
    band = resample(clip("Vibe_Ace"), RATE).samples[: len(voice)]
    frames = melody(sound(voice + backing * band * voice.std() / band.std()))
    truth = np.loadtxt(checks / "vocadito" / "vocadito_1_f0.csv", delimiter=",").T
    scores = evaluate(*truth, frames.times, hertz(frames))
    assert scores["Raw Pitch Accuracy"] >= raw_pitch - 0.005
    assert scores["Overall Accuracy"] >= overall - 0.005
