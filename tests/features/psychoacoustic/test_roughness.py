import numpy as np
import pytest

from experiments import psychoacoustic_peers as peers
from jaxemo.features.psychoacoustic.roughness import (
    PartialLimits,
    hutchinson_knopoff,
    pair_dissonance,
    roughness,
    vassilakis,
)
from tests.features.psychoacoustic.sounds import sines

SEMITONE, FIFTH, BEATING = (440, 466.16), (440, 659.26), (1000, 1070)


def of_partials(model, hertz, amplitudes=(1, 1)):
    return float(model(np.array(hertz, np.float32), np.array(amplitudes, np.float32)))


@pytest.mark.parametrize(
    ("hertz", "amplitudes", "expected"),
    [
        (SEMITONE, (1, 1), 0.090379),
        (FIFTH, (1, 1), 0.000696),
        (BEATING, (1, 1), 0.069755),
        (SEMITONE, (1, 0.5), 0.023896),
        (SEMITONE, (0.5, 1), 0.023896),
        (SEMITONE, (0.1, 0.1), 0.090379 * 0.1**0.2),
        ((440, 440 + 0.22064 / 0.24 * (0.0207 * 440 + 18.96)), (1, 1), 0.090387),
        (SEMITONE, (1, 0), 0),
    ],
)
def test_roughness_of_a_pair(hertz, amplitudes, expected):
    assert of_partials(vassilakis, hertz, amplitudes) == pytest.approx(expected, abs=1e-6)


def test_roughness_from_audio():
    semitone, fifth, beating = (roughness(sines(p, (1, 1))) for p in (SEMITONE, FIFTH, BEATING))
    assert 0.083 <= semitone.values.mean() <= 0.091
    assert fifth.values.mean() == pytest.approx(0.00068, abs=5e-6)
    assert beating.values.mean() == pytest.approx(0.0675, abs=5e-5)
    assert not roughness(sines([440], [1])).values.any()


def test_faint_partials_count_only_within_the_range():
    audio = sines((1000, 1100), (1, 0.005))
    assert not roughness(audio).values.any()
    assert roughness(audio, limits=PartialLimits(range_db=60)).values.all()


@pytest.mark.parametrize("count", [7, 12])
def test_roughness_is_half_that_of_dissonant_on_a_falling_spectrum(count):
    dissonant = pytest.importorskip("dissonant")
    hertz = np.sort(np.random.default_rng(count).uniform(200, 900, count))
    amplitudes = 0.8 ** np.arange(count)
    expected = dissonant.dissonance(hertz, amplitudes, model="vassilakis2001") / 2
    assert of_partials(vassilakis, hertz, amplitudes) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(("hertz", "expected"), [(SEMITONE, 0.4909), (FIFTH, 0), (BEATING, 0.3311)])
def test_hutchinson_and_knopoff(hertz, expected):
    assert of_partials(hutchinson_knopoff, hertz) == pytest.approx(expected, abs=1e-4)
    assert pair_dissonance(sines(hertz, (0.4, 0.4))).values.mean() == pytest.approx(expected, 0.03)
    assert of_partials(hutchinson_knopoff, hertz, (0, 0)) == 0


def test_pair_dissonance_has_the_trend_of_essentias_as_an_interval_widens():
    pytest.importorskip("essentia", reason="Essentia has no build for this Python or platform")
    dyads = [sines((440, 440 * 2 ** (step / 12)), (0.4, 0.4), 0.3) for step in range(1, 13)]
    ours = [pair_dissonance(dyad).values.mean() for dyad in dyads]
    theirs = [peers.essentia_dissonance(dyad).mean() for dyad in dyads]
    # r is 0.887, since Essentia's curve is wider: at a whole tone it is still at its peak of 0.5,
    # where Hutchinson and Knopoff's has fallen to 0.195. Both end by a fourth, and never rise.
    assert np.corrcoef(ours, theirs)[0, 1] > 0.88
    assert ours[1] == pytest.approx(0.195, abs=0.002) and ours[0] == pytest.approx(theirs[0], 0.03)
    for curve in (ours, theirs):
        assert max(np.diff(curve)) < 1e-3 and max(curve[4:]) < 1e-3 < curve[3]
