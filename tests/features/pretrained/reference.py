"""The waveform that every pretrained encoder is given, made without jaxemo."""

import numpy as np
import soxr


def waveform(clip):
    """Returns float64 samples at 16 kHz, limited to 7.5 kHz, with no offset and at level 0.1."""
    narrow = soxr.resample(clip.samples, clip.rate, 15_000)
    samples = soxr.resample(narrow, 15_000, 16_000).astype(float)
    samples -= samples.mean()
    return samples * 0.1 * np.abs(samples).sum() / (samples**2).sum()
