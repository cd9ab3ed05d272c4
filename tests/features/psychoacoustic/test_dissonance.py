import numpy as np
import pytest

from experiments import psychoacoustic_peers as peers
from jaxemo.features.psychoacoustic.dissonance import dissonance
from tests.features.psychoacoustic.sounds import cut, modulated, sound


@pytest.mark.parametrize(
    ("carrier", "rate", "depth", "decibels", "model", "listeners"),
    [
        (1000, 70, 1, 60, 1.006, 0.99),
        (1000, 20, 1, 60, 0.185, 0.24),
        (1000, 40, 1, 60, 0.627, 0.65),
        (1000, 100, 1, 60, 0.769, 0.75),
        (1000, 160, 1, 60, 0.314, 0.34),
        (250, 40, 1, 60, 0.433, 0.48),
        (4000, 70, 1, 60, 0.612, 0.65),
        (1000, 70, 0.5, 60, 0.386, 0.33),
        (1000, 70, 1, 40, 0.494, None),
        (1000, 70, 1, 80, 1.373, None),
    ],
)
def test_modulated_tones(carrier, rate, depth, decibels, model, listeners):
    """The model's values are from its direct form, and the listeners' from Zwicker and Fastl."""
    asper = dissonance(modulated(carrier, rate, depth, decibels)).values.mean()
    assert asper == pytest.approx(model, rel=0.02)
    assert listeners is None or asper == pytest.approx(listeners, abs=0.1)


def test_nothing_beats_in_a_steady_tone_or_in_silence():
    assert dissonance(modulated(1000, 70, 0, 60)).values.max() < 0.005
    assert not dissonance(sound(np.zeros(20_000))).values.any()


@pytest.mark.parametrize(("name", "start"), [("198-209", 1), ("Vibe_Ace", 10)])
def test_recordings_agree_with_mosqito(clip, name, start):
    pytest.importorskip("mosqito")
    audio = cut(clip(name), start, start + 1.2)
    ours, theirs = dissonance(audio).values, peers.mosqito_roughness(audio)
    assert np.corrcoef(ours, theirs)[0, 1] > 0.999
    assert ours.mean() == pytest.approx(theirs.mean(), rel=0.04)
