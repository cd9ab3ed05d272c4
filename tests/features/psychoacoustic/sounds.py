"""Test signals. Levels are in dB SPL under the default calibration."""

import numpy as np

from jaxemo.audio import Audio

RATE = 44_100
FULL_SCALE_DB = 94  # dB SPL of a full-scale sine


def clock(seconds, rate=RATE):
    return np.arange(round(seconds * rate)) / rate


def sound(samples, rate=RATE):
    return Audio(np.asarray(samples, np.float32), rate)


def at_level(samples, decibels):
    return samples * 10 ** ((decibels - FULL_SCALE_DB) / 20) / np.sqrt(2 * np.mean(samples**2))


def sines(hertz, amplitudes, seconds=1):
    return sound(np.sin(2 * np.pi * np.outer(clock(seconds), hertz)) @ amplitudes)


def burst(hertz, decibels, seconds=0.6, *, ramp=0.01, silence=0):
    time = clock(seconds)
    gate = np.sin(np.pi / 2 * np.clip(np.minimum(time, seconds - time) / ramp, 0, 1)) ** 2
    tone = gate * at_level(np.sin(2 * np.pi * hertz * time), decibels)
    return sound(np.pad(tone, round(silence * RATE)))


def band_noise(low, high, decibels, seconds=3):
    spectrum = np.fft.rfft(np.random.default_rng(0).normal(size=seconds * RATE))
    hertz = np.arange(len(spectrum)) / seconds
    return sound(at_level(np.fft.irfft(spectrum * (hertz >= low) * (hertz <= high)), decibels))


def modulated(carrier, rate, depth, decibels):
    phase = 2 * np.pi * clock(0.6)
    return sound(at_level((1 + depth * np.sin(rate * phase)) * np.sin(carrier * phase), decibels))


def clicks(bpm, seconds=20):
    since = (clock(seconds) - 0.1) % (60 / bpm)
    return sound(0.5 * np.sin(2 * np.pi * 1000 * since) * np.exp(-since / 0.005))


def harmonics(f0, rate=RATE):
    """Returns a buzz that follows an F0 given for each sample."""
    phase = 2 * np.pi * np.cumsum(f0) / rate
    return 0.1 * sum(np.sin(number * phase) / number for number in range(1, 9))


def sung(notes, rate=RATE):
    """Returns a quarter of a second for each note in Hz, with a dip between them."""
    f0 = np.repeat(notes, rate // 4)
    return sound(harmonics(f0, rate) * np.sin(4 * np.pi * np.arange(len(f0)) / rate) ** 2, rate)


def cut(audio, start, stop):
    return Audio(audio.samples[round(start * audio.rate) : round(stop * audio.rate)], audio.rate)
