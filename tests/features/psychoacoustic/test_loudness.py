"""Reference values are those of Chalupper's own program."""

import numpy as np
import pytest

from experiments import psychoacoustic_peers as peers
from jaxemo.features.psychoacoustic.loudness import (
    loudness,
    loudness_and_sharpness,
    sharpness,
    spread_upwards,
)
from jaxemo.features.psychoacoustic.sharpness import aures_sharpness
from tests.features.psychoacoustic.sounds import band_noise, burst, cut, sound


@pytest.mark.parametrize(
    ("hertz", "decibels", "sone", "acum"),
    [
        (1000, 20, 0.157, 0.805),
        (1000, 40, 0.993, 0.863),
        (1000, 60, 3.815, 1.172),
        (1000, 80, 14.47, 1.846),
        (1000, 100, 50.96, 2.933),
        (100, 60, 2.432, 0.449),
        (250, 60, 3.161, 0.494),
        (250, 80, 13.11, 1.081),
        (4000, 40, 1.395, 4.086),
        (4000, 60, 4.886, 4.444),
        (8000, 60, 2.877, 7.304),
    ],
)
def test_steady_tones(hertz, decibels, sone, acum):
    loud, sharp = loudness_and_sharpness(burst(hertz, decibels))
    steady = slice(216, 266)  # the program's frames 200 to 249: its first is centred on 32 ms
    assert loud.values[steady].mean() == pytest.approx(sone, rel=0.01)
    assert sharp.values[steady].mean() == pytest.approx(acum, rel=0.02)


@pytest.mark.parametrize(
    ("seconds", "sone"), [(0.01, 4.45), (0.05, 7.18), (0.1, 7.59), (0.2, 7.63), (0.5, 7.63)]
)
def test_short_bursts_are_quieter(seconds, sone):
    frames = loudness(burst(1000, 70, seconds, ramp=0.001, silence=0.2))
    assert frames.values.max() == pytest.approx(sone, rel=0.02)


def test_loudness_outlasts_a_burst():
    times, values, _ = loudness(burst(1000, 70, 0.5, ramp=0.001, silence=0.2))
    after = np.interp([0.72, 0.75, 0.8], times, values / values.max())
    assert after == pytest.approx([0.72, 0.22, 0.02], abs=0.03)


@pytest.mark.parametrize(
    ("low", "high", "acum"),
    [
        (200, 300, 0.48),
        (920, 1080, 1.15),
        (2320, 2700, 2.86),
        (3700, 4400, 4.45),
        (7700, 9500, 7.46),
    ],
)
def test_sharpness_of_noise_bands(low, high, acum):
    assert sharpness(band_noise(low, high, 60)).mean_and_sd()[0] == pytest.approx(acum, rel=0.05)


def test_silence_is_exactly_zero_and_has_no_sharpness():
    loud, sharp = loudness_and_sharpness(sound(np.zeros(9000)))
    assert not loud.values.any()
    assert not sharp.valid.any()


def test_calibration_is_a_gain():
    louder = loudness(burst(1000, 47), full_scale_db=107).values
    np.testing.assert_allclose(louder, loudness(burst(1000, 60)).values, rtol=1e-3)


def test_sharpness_equals_mosqitos_on_the_same_pattern():
    metrics = pytest.importorskip("mosqito.sq_metrics")
    total, pattern = spread_upwards(np.random.default_rng(0).gamma(0.5, 2, (7, 24)).astype("f4"))
    expected = metrics.sharpness_din_from_loudness(np.array(total), np.array(pattern), "aures")
    np.testing.assert_allclose(aures_sharpness(total, pattern), expected, rtol=1e-4)


def test_speech_follows_the_iso_model_loosely(clip):
    pytest.importorskip("mosqito")
    speech = cut(clip("198-209"), 0.5, 1.5)
    ours, (theirs, _) = loudness(speech).values, peers.mosqito_loudness_and_sharpness(speech)
    assert np.corrcoef(ours[:495], theirs[:495])[0, 1] > 0.95
    assert 0.73 < ours.mean() / theirs.mean() < 1.39  # how far the models differ on tones
