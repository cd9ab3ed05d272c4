"""Synthetic voices whose every cycle is known."""

import numpy as np

from jaxemo.features.paralinguistic.frames import RATE


def voice(periods, amplitudes=1.0):
    """A damped resonance for each period, in seconds, starting between samples."""
    onsets = np.cumsum(periods) - periods
    samples = np.zeros(round(np.sum(periods) * RATE))
    for onset, amplitude in np.broadcast(onsets, amplitudes):
        index = np.arange(np.ceil(onset * RATE), min(len(samples), onset * RATE + 200)).astype(int)
        age = index / RATE - onset
        samples[index] += amplitude * age * np.exp(-1500 * age) * np.sin(2 * np.pi * 700 * age)
    return (0.3 * samples / np.abs(samples).max()).astype(np.float32)


def steady(hertz, seconds=1.0):
    return voice(np.full(round(hertz * seconds), 1 / hertz))
