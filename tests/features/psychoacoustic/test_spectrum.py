import numpy as np
import pytest

from experiments import psychoacoustic_peers as peers
from jaxemo.audio import resample
from jaxemo.features.psychoacoustic.spectrum import centroid, flux
from tests.features.psychoacoustic.sounds import RATE, band_noise, sines, sound


@pytest.fixture(scope="module")
def music(clip):
    samples = resample(clip("trumpet"), RATE).samples[: 3 * RATE]
    return sound(samples - samples.mean())


def test_centroid_is_weighted_by_power():
    assert centroid(sines([1000], [1])).values == pytest.approx(1000, abs=1)
    assert centroid(sines([1000, 3000], [1, 0.5])).values == pytest.approx(1400, abs=1)


def test_silence_has_no_centroid():
    assert not centroid(sound(np.zeros(9000))).valid.any()


def test_a_steady_tone_has_no_flux():
    assert flux(sines([1000], [1], seconds=3)).values.max() < 1e-4


@pytest.mark.parametrize(("scale", "factor"), [("power", 100), ("magnitude", 10), ("unit_sum", 1)])
def test_flux_under_a_gain_of_ten(scale, factor):
    quiet, loud = (flux(band_noise(100, 5000, level), scale=scale).values for level in (50, 70))
    assert quiet[0] == 0 < quiet[1:].min()
    np.testing.assert_allclose(loud, factor * quiet, rtol=1e-4)


def test_flux_agrees_with_essentia(music):
    pytest.importorskip("essentia", reason="Essentia has no build for this Python or platform")
    expected, _ = peers.essentia_flux_and_centroid(music)
    np.testing.assert_allclose(flux(music).values[1:], expected[1:], rtol=1e-3)


def test_centroid_agrees_with_librosa(music):
    librosa = pytest.importorskip("librosa")
    power = abs(librosa.stft(music.samples, hop_length=1024, center=False)) ** 2
    (expected,) = librosa.feature.spectral_centroid(S=power, sr=RATE)
    np.testing.assert_allclose(centroid(music).values, expected, rtol=1e-4)
