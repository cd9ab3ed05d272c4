"""Finds where a channel's polarity is inverted, so that it would cancel the others in a mix."""

import numpy as np

from jaxemo.audio.frames import covariance, framed, moving_mean

# Over so many seconds, a correlation below this value shows an inversion. Ordinary stereo is often
# out of phase for a moment, so a short stretch needs stronger evidence.
_EVIDENCE = {0.06: -0.98, 0.3: -0.85, 1.5: -0.55}
# The least share of the two channels' power that must cancel. A channel 12 dB down cancels this.
_LOSS = 0.45
_IN_PHASE = 0.5  # the correlation of a frame that ends an inversion
_HOLD = 1  # seconds for which an inversion carries on through pauses and noise
_FLOOR = 1e-12  # the power of a frame that is too faint to have a polarity


def aligned(channel: np.ndarray, reference: np.ndarray, frame: int) -> np.ndarray:
    """Returns a channel with its sign turned wherever it is an inverted copy of a reference.

    Args:
        channel: (time,) samples.
        reference: (time,) samples that the channel will be added to.
        frame: The number of samples in a frame.
    """
    frame = min(frame, len(channel))
    inverted = _inverted_frames(framed(channel, frame), framed(reference, frame))
    if not inverted.any():
        return channel
    turned = channel.copy()
    for start, end in np.flatnonzero(np.diff(inverted, prepend=False, append=False)).reshape(-1, 2):
        first = _switch(channel, reference, start * frame, frame, 1) if start else 0
        last = _switch(channel, reference, end * frame, frame, -1) if end < len(inverted) else None
        turned[first:last] = -channel[first:last]
    return turned


def _inverted_frames(channel: np.ndarray, reference: np.ndarray) -> np.ndarray:
    cross = covariance(channel, reference)
    own, other = (np.maximum(covariance(each, each), 0) + _FLOOR for each in (channel, reference))
    inverted = np.zeros(len(cross), bool)
    for seconds, limit in _EVIDENCE.items():
        both, first, second = (moving_mean(each, seconds) for each in (cross, own, other))
        inverted |= (both < limit * np.sqrt(first * second)) & (
            -2 * both > _LOSS * (first + second)
        )
    if not inverted.any():
        return inverted
    possible = cross < _IN_PHASE * np.sqrt(own * other)
    inverted &= possible
    runs = np.cumsum(~possible)
    return possible & np.isin(runs, runs[inverted]) & (moving_mean(inverted, 2 * _HOLD) > 0)


def _switch(channel: np.ndarray, reference: np.ndarray, near: int, reach: int, sign: int) -> int:
    """Returns the sample at which an inversion starts (sign 1) or ends (-1), within some reach."""
    around = slice(near - reach, near + reach)
    agreement = np.cumsum(sign * channel[around].astype(float) * reference[around])
    return around.start + int(np.argmax(np.r_[0, agreement]))
