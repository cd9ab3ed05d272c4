import numpy as np
import pytest

from jaxemo.audio import Audio
from jaxemo.features.paralinguistic.extractor import descriptors
from jaxemo.features.paralinguistic.frames import RATE
from tests.features.paralinguistic.voices import steady, voice


def measured(samples):
    """The mean jitter, jitter of differences and shimmer."""
    _, voiced = descriptors(Audio(samples, RATE))
    return voiced.values[:, 1:].mean(axis=0)


@pytest.mark.parametrize("hertz", [70, 123, 217, 330])
def test_a_steady_voice_has_none(hertz):
    assert (measured(steady(hertz)) < [0.001, 0.001, 0.005]).all()


@pytest.mark.parametrize(("hertz", "spread"), [(110, 0.004), (190, 0.01), (280, 0.015)])
def test_recovers_planted_jitter_and_shimmer(hertz, spread):
    rng = np.random.default_rng(0)
    periods, amplitudes = rng.normal(1, [[spread], [5 * spread]], (2, 3 * hertz))
    changes = np.diff(periods), np.diff(periods, 2), np.diff(amplitudes)
    planted = [np.abs(each).mean() for each in changes]
    np.testing.assert_allclose(measured(voice(periods / hertz, amplitudes)), planted, rtol=0.1)
