"""Brings recordings of unknown gain to one level."""

import numpy as np

LEVEL = 0.1  # puts speech near 26 dB below full scale

_QUIETEST = 1e-7  # about one step of 24-bit audio


def at_one_level(samples: np.ndarray) -> np.ndarray:
    """Removes a waveform's offset and its gain.

    The level is the mean amplitude weighted by amplitude. Pauses lower the RMS, but not this.
    """
    if len(samples) < 2:
        return np.zeros(1, np.float32)
    centred = samples - np.float32(samples.mean(dtype=float))
    energy = np.einsum("t,t", centred, centred, dtype=float)
    level = energy / max(np.abs(centred).sum(dtype=float), _QUIETEST)
    return np.multiply(centred, LEVEL / max(level, _QUIETEST), dtype=np.float32)
