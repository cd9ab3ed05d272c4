"""What any decoded file must satisfy. A message lacks its subject, which is the file's name."""

import numpy as np

from jaxemo.errors import JaxemoError

MAX_HOURS = 6
MAX_SAMPLES = 2**30  # per channel: 4 GiB once decoded
MAX_CHANNELS = 64
RATES = (1_000, 768_000)

BLOCK = 2**16  # samples that are decoded at a time
UNREADABLE = "is damaged, or is not audio"


def finite_peak(samples: np.ndarray) -> float:
    """Returns the largest magnitude, which must be finite."""
    peak = float(np.maximum(samples.max(), -samples.min()))
    if not np.isfinite(peak):
        raise JaxemoError("holds samples that are NaN or infinite")
    return peak


def check_format(rate: int, channels: int) -> None:
    """Refuses a rate or a number of channels past the limits."""
    if not RATES[0] <= rate <= RATES[1]:
        raise JaxemoError(f"has a rate of {rate} Hz; the limits are {RATES[0]} to {RATES[1]} Hz")
    if channels > MAX_CHANNELS:
        raise JaxemoError(f"has {channels} channels; the limit is {MAX_CHANNELS}")


def most_seconds(rate: int) -> float:
    """Returns how long a file may last at a rate."""
    return min(MAX_HOURS * 3600, MAX_SAMPLES / rate)


def check_length(seconds: float, rate: int) -> None:
    """Refuses a length past the limit."""
    if seconds > most_seconds(rate):
        raise JaxemoError(
            f"lasts over {most_seconds(rate) / 3600:.2g} hours, the limit at its rate"
        )


def check_whole(found: float, stated: float, *, exact: bool) -> None:
    """Refuses a file that lacks more of its stated seconds than rounding or padding explains."""
    if found < stated - min(0.02 if exact else 0.2, stated / 10):
        raise JaxemoError(f"is cut off or damaged: it holds {found:.2f} s of {stated:.2f} s")
