import itertools

import numpy as np
import pytest

from jaxemo import audio
from jaxemo.features.paralinguistic import pitch
from jaxemo.features.paralinguistic.frames import RATE
from tests.features.paralinguistic.voices import steady, voice


def shares(found, expected):
    """Of frames with the same voicing, and of those voiced in both with F0 within 50 cents."""
    both = (found > 0) & (expected > 0)
    cents = 1200 * np.abs(np.log2(found[both] / expected[both]))
    return np.mean((found > 0) == (expected > 0)), np.mean(cents < 50)


@pytest.mark.parametrize("hertz", [55, 83, 130, 247, 410, 600])
def test_finds_a_steady_pitch_over_the_whole_range(hertz):
    f0, voicing = pitch.track(steady(hertz))
    np.testing.assert_allclose(f0, hertz, rtol=0.01)
    assert np.median(voicing) > 0.9


def test_follows_a_glide_across_the_joins_of_the_search():
    periods = 1 / np.linspace(100, 300, 1800)
    f0, _ = pitch.track(voice(periods))
    expected = np.interp((np.arange(len(f0)) + 0.5) / 100, np.cumsum(periods), 1 / periods)
    np.testing.assert_allclose(f0, expected, rtol=0.01)


def test_noise_is_unvoiced():
    f0, voicing = pitch.track(np.random.default_rng(0).normal(0, 0.1, RATE).astype(np.float32))
    assert not f0.any()
    assert voicing.mean() < 0.3


def test_the_best_path_is_the_best_of_all():
    rng = np.random.default_rng(0)

    def score(path):
        total = strengths[np.arange(6), path].sum()
        for t, (a, b) in enumerate(itertools.pairwise(path)):
            jump = abs(octaves[t + 1, b] - octaves[t, a])
            total -= 0.35 * jump if a and b else 0.14 * (a != b)
        return total

    for _ in range(5):
        octaves, strengths = rng.uniform(6, 8, (6, 3)), rng.uniform(0, 0.6, (6, 3))
        best = max(itertools.product(range(3), repeat=6), key=score)
        assert tuple(pitch.best_path(octaves, strengths).tolist()) == best


def test_agrees_with_the_annotation_of_a_singer(data_root):
    folder = data_root / "feature-checks" / "vocadito"
    if not folder.is_dir():
        pytest.skip(f"needs {folder}")
    f0, _ = pitch.track(audio.resample(audio.read(folder / "vocadito_1.flac"), RATE).samples)
    times, hertz = np.loadtxt(folder / "vocadito_1_f0.csv", delimiter=",").T
    nearest = np.searchsorted(times, (np.arange(len(f0)) + 0.5) / 100 - times[1] / 2)
    voicing, close = shares(f0, hertz[nearest.clip(max=len(hertz) - 1)])
    assert voicing > 0.9
    assert close > 0.95


def test_agrees_with_praat_on_speech(utterances):
    parselmouth = pytest.importorskip("parselmouth")
    ours, theirs = [], []
    for each in utterances:
        ours.append(pitch.track(each.samples)[0])
        sound = parselmouth.Sound(each.samples, RATE)
        praat = sound.to_pitch_ac(0.01, pitch.LOWEST, pitch_ceiling=pitch.HIGHEST)
        theirs += [praat.get_value_at_time((t + 0.5) / 100) for t in range(len(ours[-1]))]
    voicing, close = shares(np.concatenate(ours), np.nan_to_num(theirs))
    assert voicing > 0.9
    assert close > 0.9
