import numpy as np
import pytest

from experiments import psychoacoustic_peers as peers
from jaxemo.features.psychoacoustic.tempo import beats, tempo
from tests.features.psychoacoustic.sounds import RATE, clicks, sound


def same_up_to_metre(bpm, other):
    return any(abs(bpm / other / ratio - 1) < 0.04 for ratio in (1 / 3, 1 / 2, 1, 2, 3))


@pytest.mark.parametrize(
    ("played", "tapped"), [(50, 100), (70, 70), (120, 120), (180, 180), (240, 120)]
)
def test_click_tracks(played, tapped):
    assert tempo(clicks(played)).bridged() == pytest.approx(tapped, rel=0.02)


def test_beats_fall_on_the_clicks():
    assert beats(clicks(120, 10)) == pytest.approx(np.arange(0.1, 10, 0.5), abs=0.02)


def test_tracking_restarts_after_a_long_pause():
    parts = clicks(100, 10).samples, np.zeros(15 * RATE), clicks(140, 10).samples
    frames = tempo(sound(np.concatenate(parts)))
    assert frames.values[:10] == pytest.approx(100, rel=0.02)
    assert not frames.valid[10:25].any()
    assert frames.values[25:] == pytest.approx(140, rel=0.02)


def test_one_click_has_no_tempo():
    assert not tempo(clicks(20, 3)).valid.any()


def test_a_guitarist_who_follows_a_metronome(clip):
    assert same_up_to_metre(np.median(tempo(clip("BN1-129")).bridged()), 129)


def test_librosa_agrees_loosely(clip):
    pytest.importorskip("librosa")
    score = pytest.importorskip("mir_eval.beat").f_measure
    music = clip("Vibe_Ace")
    ours, theirs = beats(music), peers.librosa_beats(music)
    assert same_up_to_metre(np.median(np.diff(ours)), np.median(np.diff(theirs)))
    assert score(theirs, ours) > 0.4
