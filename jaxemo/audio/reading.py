"""Reading a file whole, or refusing it with its name and the cause."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from jaxemo.audio import ffmpeg, sndfile
from jaxemo.audio.limits import MAX_CHANNELS, check_length, finite_peak
from jaxemo.audio.waveform import Audio
from jaxemo.errors import JaxemoError, raise_together

_AUDIBLE = 1e-3  # of full scale; below it, channels may be no more than dither


def read(path: Path) -> Audio:
    """Decodes a whole file to the mean of its channels, at its own rate.

    Raises:
        JaxemoError: The file is missing, empty, cut off, not audio, not finite or past a limit.
    """
    mono = bytearray()  # grows in place, so a long file is held once and never with its channels
    peak = 0.0
    with _opened(path) as file:
        for block in file.blocks():
            peak = max(peak, finite_peak(block))
            mono += (block @ np.full(block.shape[1], 1 / block.shape[1], np.float32)).data
            check_length(len(mono) / 4 / file.rate, file.rate)
        if not mono:
            raise JaxemoError("holds no samples")
        samples = np.frombuffer(mono, np.float32)
        if peak > _AUDIBLE and finite_peak(samples) < peak / (2 * MAX_CHANNELS):
            raise JaxemoError("has channels that cancel each other: save one of them alone")
        return Audio(samples, file.rate)


def fault(path: Path) -> str | None:
    """Returns what `read` would refuse a file for, as far as that shows without decoding it."""
    try:
        with _opened(path) as file:
            file.inspect()
    except JaxemoError as error:
        return str(error)
    return None


def check_all(paths: Iterable[Path]) -> None:
    """Raises one error with the `fault` of every bad file. Call it before long work."""
    raise_together("Cannot use this audio", list(filter(None, map(fault, dict.fromkeys(paths)))))


def sample_rate(path: Path) -> int:
    """Returns the rate that `read` would give, or raises what the header alone can tell."""
    with _opened(path) as file:
        return file.rate


def duration(path: Path) -> float:
    """Returns a file's length in seconds without decoding it, or raises as `sample_rate` does."""
    with _opened(path) as file:
        return file.duration()


@contextmanager
def _opened(path: Path) -> Iterator[sndfile.Sndfile | ffmpeg.Ffmpeg]:
    """Opens a file whose header is sound, and puts its name before any fault that is found."""
    path = Path(path)
    decoder = ffmpeg if path.suffix.lower() in ffmpeg.SUFFIXES else sndfile
    try:
        if not path.is_file():
            raise JaxemoError("is not a file" if path.exists() else "no such file")
        if not path.stat().st_size:
            raise JaxemoError("is empty")
        with decoder.opened(path) as file:
            yield file
    except JaxemoError as error:
        raise JaxemoError(f"{path}: {error}") from None
    except OSError as error:
        raise JaxemoError(f"{path}: cannot be read ({error.strerror})") from None
