"""Decoding with libsndfile, which is exact on wav, flac, ogg and opus."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile

from jaxemo.audio.limits import (
    BLOCK,
    UNREADABLE,
    check_format,
    check_length,
    check_whole,
    finite_peak,
)
from jaxemo.errors import JaxemoError


@contextmanager
def opened(path: Path) -> Iterator["Sndfile"]:
    """Opens a file, and words libsndfile's errors for the user."""
    try:
        with path.open("rb") as raw, soundfile.SoundFile(os.dup(raw.fileno())) as sound:
            yield Sndfile(sound, path)
    except soundfile.LibsndfileError as error:
        raise JaxemoError(f"{UNREADABLE} ({error.error_string.strip('.')})") from None


class Sndfile:
    """A file in libsndfile, which by itself passes a part of a damaged file off as the whole."""

    def __init__(self, sound: soundfile.SoundFile, path: Path) -> None:
        self.sound, self.rate, self.channels = sound, sound.samplerate, sound.channels
        if sound.format == "MP3":
            raise JaxemoError("holds mp3 data: give it the suffix .mp3")
        if sound.format == "OGG":
            _check_ogg_end(path)
        if sound.format in ("WAV", "WAVEX"):
            _check_riff_end(path)
        if sound.format == "NIST":
            _check_sphere_count(path, sound)
        _check_data_size(sound.extra_info)
        check_format(self.rate, sound.channels)
        if not sound.frames:
            raise JaxemoError("holds no samples")
        if sound.frames == 2**63 - 1:
            raise JaxemoError("does not state its length: it is cut off or was never closed")
        check_length(self.duration(), self.rate)

    def duration(self) -> float:
        """Returns the seconds that the header states."""
        return self.sound.frames / self.rate

    def inspect(self) -> None:
        """Raises what a cheap look at the samples shows."""
        if self.sound.subtype in ("FLOAT", "DOUBLE"):
            for block in self.blocks():
                finite_peak(block)
        elif self.sound.format == "FLAC":
            self.sound.seek(-1, os.SEEK_END)

    def blocks(self) -> Iterator[np.ndarray]:
        """Yields (time, channels) float32."""
        frames = 0
        while len(block := self.sound.read(BLOCK, dtype="float32", always_2d=True)):
            frames += len(block)
            yield block
        check_whole(frames / self.rate, self.duration())


def _check_data_size(log: str) -> None:
    """Refuses a file with less data than it declares, which libsndfile only logs."""
    # The first three count the samples' bytes. For W64 and RF64 only the whole size is logged.
    chunk = "data|SSND|Data Size|riff|Riff size"
    if sizes := re.search(rf"(?:{chunk}) *: (\d+) \(should be (\d+)\)", log):
        declared, present = map(int, sizes.groups())
        # Programs that write to a pipe cannot know the size, and declare about 2 or 4 GiB.
        unknown = any(0 <= limit - declared <= 2**16 for limit in (2**31, 2**32))
        if present + 1 < declared and not unknown:
            raise JaxemoError(f"is cut off: it holds {present} of its {declared} bytes")


def _check_sphere_count(path: Path, sound: soundfile.SoundFile) -> None:
    with path.open("rb") as file:
        if count := re.search(rb"sample_count -i (\d+)", file.read(2**10)):
            check_whole(sound.frames / sound.samplerate, int(count[1]) / sound.samplerate)


def _check_riff_end(path: Path) -> None:
    """Refuses a wav file that goes on after its declared end, unless with tags or padding."""
    with path.open("rb") as file:
        size = int.from_bytes(file.read(8)[4:], "little")
        file.seek(8 + size)
        rest = file.read(2**12)
    if size > 8 and len(rest) == 2**12 and not re.match(rb"\0*(\Z|ID3|id3|LIST|APETAG)", rest):
        raise JaxemoError("holds more than its header declares: it was joined or never closed")


def _check_ogg_end(path: Path) -> None:
    """Refuses an Ogg file unless its last page is whole and of its first page's stream.

    The flag that ends a stream is not required, since live recorders often leave it out.
    """
    with path.open("rb") as file:
        serial = file.read(18)[14:]
        file.seek(max(0, path.stat().st_size - 2**17))
        page = file.read().rpartition(b"OggS\0")[2]
    # After those five bytes: the serial number at 9, a count of sizes at 21, the sizes.
    whole = len(page) > 21 and len(page) >= 22 + page[21] + sum(page[22 : 22 + page[21]])
    if not whole:
        raise JaxemoError("is cut off: its last Ogg page is not whole")
    if page[9:13] != serial:
        raise JaxemoError("chains several Ogg streams: save it again as one")
