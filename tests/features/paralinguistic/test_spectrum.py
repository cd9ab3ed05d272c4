import numpy as np
import pytest
from scipy import fft, linalg, signal

from jaxemo.features.paralinguistic import spectrum
from jaxemo.features.paralinguistic.frames import RATE

WINDOW = np.hamming(400)


def described(frames, prefix):
    columns = [name.startswith(prefix) for name in spectrum.NAMES]
    return np.asarray(spectrum.describe(frames.astype(np.float32)))[:, columns]


def resonant_noise(seed, count=400):
    rng = np.random.default_rng(seed)
    poles = rng.uniform(0.6, 0.97, 4) * np.exp(1j * rng.uniform(0.1, 3, 4))
    return signal.lfilter([0.01], np.poly([*poles, *poles.conj()]), rng.normal(size=count))


FRAMES = np.array([resonant_noise(seed) for seed in range(5)])


def emphasise(frame):
    frame = frame - np.average(frame, weights=WINDOW)
    return np.append(0.03 * frame[0], frame[1:] - 0.97 * frame[:-1]) * WINDOW


def log_mel(frame, bands, top):
    power = np.abs(np.fft.rfft(emphasise(frame), 512)) ** 2
    mel = 1127 * np.log(1 + np.append(np.arange(257) * RATE / 512, [20, top]) / 700)
    edges = np.linspace(*mel[-2:], bands + 2)
    return np.log([power @ np.interp(mel[:-2], edges[k : k + 3], [0, 1, 0]) for k in range(bands)])


def frequencies_by_roots(autocorrelation):
    weights = linalg.solve_toeplitz(autocorrelation[:-1], autocorrelation[1:])
    polynomial = np.concatenate([[1], -weights, [0]])
    angles = np.angle([np.roots(polynomial + sign * polynomial[::-1]) for sign in (1, -1)])
    return np.sort(angles[(angles > 1e-6) & (angles < np.pi - 1e-6)])


def test_mel_bands_and_cepstra_match_numpy():
    bands = [log_mel(frame, 8, 6500) for frame in FRAMES]
    np.testing.assert_allclose(described(FRAMES, "mel"), bands, atol=1e-3)
    cepstra = fft.dct([log_mel(frame, 26, 8000) for frame in FRAMES])[:, :15] / np.sqrt(2 * 26)
    lifter = 1 + 11 * np.sin(np.pi * np.arange(15) / 22)
    np.testing.assert_allclose(described(FRAMES, "mfcc"), cepstra * lifter, atol=0.01)


def test_loudness_follows_the_whole_frame_and_not_its_first_sample():
    tones = 0.1 * np.sin(2 * np.pi * 1000 * np.arange(400) / RATE + np.arange(5)[:, None])
    np.testing.assert_allclose(described(tones, "loudness"), (0.1**2 / 2 / 1e-6) ** 0.3, rtol=1e-3)


def test_line_spectral_frequencies_match_the_roots_of_their_polynomials():
    lags = np.array([np.correlate(x, x, "full")[399:408] for x in FRAMES * WINDOW])
    lags[:, 0] *= 1.001
    found = spectrum.line_spectral_frequencies(lags.T.astype(np.float32)).T
    np.testing.assert_allclose(found, [frequencies_by_roots(each) for each in lags], atol=1e-3)


def test_line_spectral_frequencies_are_those_at_11_khz():
    expected = []
    for frame in FRAMES:
        slower = signal.resample(np.pad(emphasise(frame), 600), 1100)
        lags = np.correlate(slower, slower, "full")[1099:1108]
        lags[0] *= 1 + 1e-5  # the noise at -50 dB
        expected.append(frequencies_by_roots(lags))
    assert described(FRAMES, "lsf") == pytest.approx(np.array(expected), abs=0.02)
