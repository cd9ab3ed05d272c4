"""Audio files in, mono float32 waveforms out.

The suffix chooses the decoder: libsndfile where it is exact, and FFmpeg for mp3, m4a and video. A
file is read whole or refused, with its name and the cause.
"""

import itertools
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
import soundfile
import soxr

from jaxemo.errors import JaxemoError, raise_together

MAX_HOURS = 6
MAX_SAMPLES = 2**30  # per channel: 4 GiB once decoded
MAX_CHANNELS = 64
RATES = (1_000, 768_000)

LOSSLESS_SUFFIXES = {".wav", ".flac", ".aif", ".aiff", ".aifc", ".au", ".caf", ".w64", ".sph"}
_FFMPEG_SUFFIXES = {".mp3", ".m4a", ".aac", ".wma", ".mp4", ".m4v", ".mov", ".3gp", ".webm", ".mkv"}
SUFFIXES = LOSSLESS_SUFFIXES | {".ogg", ".oga", ".opus"} | _FFMPEG_SUFFIXES

# Without this FFmpeg would follow a playlist that is named like audio to other files or hosts.
_FFMPEG_OPTIONS = {"format_whitelist": "mp3,aac,mov,matroska,asf,ogg,wav,flac"}
_CLUTTER = (".", "__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found")
_UNREADABLE = "is damaged, or is not the audio that its suffix says"
_BLOCK = 2**16
_AUDIBLE = 1e-3  # of full scale; below it, channels may be no more than dither
_SLACK_SECONDS = 0.2  # encoders pad, so a whole file may differ from its header by this much


class Audio(NamedTuple):
    """A mono waveform.

    Attributes:
        samples: (time,) float32, with full scale at 1.
        rate: Samples per second.
    """

    samples: np.ndarray
    rate: int

    @property
    def duration(self) -> float:
        """The length in seconds."""
        return len(self.samples) / self.rate

    @property
    def seconds(self) -> int:
        """The number of rows at 1 Hz. A last part counts if it is half a second or all there is."""
        return whole_seconds(self.duration)


def whole_seconds(duration: float) -> int:
    """Returns `Audio.seconds` for a length in seconds."""
    return max(1, int(duration + 0.5))


def read(path: Path) -> Audio:
    """Decodes a whole file to the mean of its channels, at its own rate.

    Raises:
        JaxemoError: The file is missing, empty, cut off, not audio, not finite or past a limit.
    """
    mono = bytearray()  # grows in place, so a long file is held once and never with its channels
    peak = 0.0
    with _opened(path) as file:
        for block in file.blocks():
            peak = max(peak, _peak(block))
            mono += (block @ np.full(block.shape[1], 1 / block.shape[1], np.float32)).data
            _check_length(len(mono) / 4 / file.rate, file.rate)
        if not mono:
            raise JaxemoError("holds no samples")
        samples = np.frombuffer(mono, np.float32)
        if peak > _AUDIBLE and _peak(samples) < peak / (2 * MAX_CHANNELS):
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


def find_audio(folder: Path) -> list[Path]:
    """Lists the audio among what `find_files` lists."""
    return [path for path in find_files(folder) if path.suffix.lower() in SUFFIXES]


def find_files(folder: Path) -> list[Path]:
    """Lists the files at any depth under a folder, sorted, without hidden files and clutter."""

    def refuse(error: OSError) -> None:
        if isinstance(error, PermissionError):  # or a class could go missing unnoticed
            raise JaxemoError(f"{error.filename}: cannot be read ({error.strerror})")

    found, visited = [], set()
    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        visited.add(Path(parent).resolve())
        folders[:] = [
            name
            for name in sorted(folders)
            if not name.startswith(_CLUTTER) and Path(parent, name).resolve() not in visited
        ]
        found += [Path(parent, name) for name in files if not name.startswith(_CLUTTER)]
    return sorted(found, key=Path.as_posix)


def resample(audio: Audio, rate: int) -> Audio:
    """Returns the same sound at another rate."""
    if rate == audio.rate:
        return audio
    return Audio(soxr.resample(audio.samples, audio.rate, rate), rate)


def limit_bandwidth(audio: Audio, hertz: float | None) -> Audio:
    """Removes everything above a frequency, by lowering the rate to twice that frequency."""
    return audio if hertz is None else resample(audio, min(audio.rate, round(2 * hertz)))


@contextmanager
def _opened(path: Path) -> Iterator["_Sndfile | _Ffmpeg"]:
    """Opens a file whose header is sound, and puts its name before any fault that is found."""
    path = Path(path)
    try:
        if not path.is_file():
            raise JaxemoError("is not a file" if path.exists() else "no such file")
        if not path.stat().st_size:
            raise JaxemoError("is empty")
        if path.suffix.lower() in _FFMPEG_SUFFIXES:
            name = str(path.absolute())  # a relative name with a colon would pass for a URL
            with av.open(name, options=_FFMPEG_OPTIONS, metadata_errors="ignore") as container:
                yield _Ffmpeg(container)
        else:
            with path.open("rb") as raw, soundfile.SoundFile(os.dup(raw.fileno())) as sound:
                yield _Sndfile(sound, path)
    except JaxemoError as error:
        raise JaxemoError(f"{path}: {error}") from None
    except soundfile.LibsndfileError as error:
        raise JaxemoError(f"{path}: {_UNREADABLE} ({error.error_string.strip('.')})") from None
    except av.FFmpegError as error:
        raise JaxemoError(f"{path}: {_UNREADABLE} ({error.strerror})") from None
    except OSError as error:
        raise JaxemoError(f"{path}: cannot be read ({error.strerror})") from None


def _peak(samples: np.ndarray) -> float:
    peak = float(np.maximum(samples.max(), -samples.min()))
    if not np.isfinite(peak):
        raise JaxemoError("holds samples that are NaN or infinite")
    return peak


def _check_format(rate: int, channels: int) -> None:
    if not RATES[0] <= rate <= RATES[1]:
        raise JaxemoError(f"has a rate of {rate} Hz; the limits are {RATES[0]} to {RATES[1]} Hz")
    if channels > MAX_CHANNELS:
        raise JaxemoError(f"has {channels} channels; the limit is {MAX_CHANNELS}")


def _longest(rate: int) -> float:
    return min(MAX_HOURS * 3600, MAX_SAMPLES / rate)


def _check_length(seconds: float, rate: int) -> None:
    if seconds > _longest(rate):
        raise JaxemoError(f"lasts over {_longest(rate) / 3600:.2g} hours, the limit at its rate")


def _check_whole(found: float, promised: float, slack: float = 0) -> None:
    if found < promised - slack:
        raise JaxemoError(f"is cut off or damaged: it holds {found:.2f} s of {promised:.2f} s")


class _Sndfile:
    """A file in libsndfile, which by itself passes a part of a damaged file off as the whole."""

    def __init__(self, sound: soundfile.SoundFile, path: Path) -> None:
        self.sound, self.rate = sound, sound.samplerate
        if sound.format == "MP3":
            raise JaxemoError("holds mp3 data: give it the suffix .mp3")
        if sound.format == "OGG":
            _check_ogg_end(path)
        if sound.format in ("WAV", "WAVEX"):
            _check_riff_end(path)
        _check_data_size(sound.extra_info)
        _check_format(self.rate, sound.channels)
        if not sound.frames:
            raise JaxemoError("holds no samples")
        if sound.frames == 2**63 - 1:
            raise JaxemoError("does not state its length: it is cut off or was never closed")
        _check_length(self.duration(), self.rate)

    def duration(self) -> float:
        return self.sound.frames / self.rate

    def inspect(self) -> None:
        """Raises what a cheap look at the samples shows."""
        if self.sound.subtype in ("FLOAT", "DOUBLE"):
            for block in self.blocks():
                _peak(block)
        elif self.sound.format == "FLAC":
            self.sound.seek(-1, os.SEEK_END)

    def blocks(self) -> Iterator[np.ndarray]:
        """Yields (time, channels) float32."""
        frames = 0
        while len(block := self.sound.read(_BLOCK, dtype="float32", always_2d=True)):
            frames += len(block)
            yield block
        _check_whole(frames / self.rate, self.duration())


def _check_data_size(log: str) -> None:
    """Refuses a wav or aiff file with less data than it declares, which libsndfile only logs."""
    if sizes := re.search(r"(?:data|SSND) *: (\d+) \(should be (\d+)\)", log):
        declared, present = map(int, sizes.groups())
        # Programs that write to a pipe cannot know the size, and declare about 2 or 4 GiB.
        unknown = any(0 <= limit - declared <= 2**16 for limit in (2**31, 2**32))
        if present + 1 < declared and not unknown:
            raise JaxemoError(f"is cut off: it holds {present} of its {declared} bytes of samples")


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


class _Ffmpeg:
    """The sound track of a file in FFmpeg."""

    def __init__(self, container: av.container.InputContainer) -> None:
        if not container.streams.audio:
            raise JaxemoError("has no sound track")
        # Phones add a spatial copy of the sound, for which FFmpeg has no decoder.
        tracks = [each for each in container.streams.audio if each.codec_context and each.rate]
        if not tracks:
            raise JaxemoError(_UNREADABLE)
        if len(tracks) > 1:
            raise JaxemoError(f"has {len(tracks)} sound tracks: save the one that you mean alone")
        self.container, self.stream = container, tracks[0]
        self.rate = self.stream.rate
        _check_format(self.rate, self.stream.channels)
        self.promised = (container.duration or 0) / av.time_base
        if container.format.name in ("mp3", "aac") and not self.stream.start_time:
            # With no header of its own, the length is a guess from the first frames' bitrate.
            guess, self.promised = self.promised, 0
            if guess > _longest(self.rate):
                self.duration()
        _check_length(self.promised, self.rate)

    def duration(self) -> float:
        """Adds up the packets, since the header may be absent or speak of the picture."""
        seconds = 0.0
        for packet in self._packets():
            seconds += float((packet.duration or 0) * packet.time_base)
            _check_length(seconds, self.rate)
        self.container.seek(0)
        return seconds

    def inspect(self) -> None:
        """Raises what the packets show."""
        self.duration()

    def blocks(self) -> Iterator[np.ndarray]:
        """Yields (time, channels) float32. Joined files may change their format part-way."""
        runs = itertools.groupby(self._frames(), lambda each: (each.rate, each.layout.name))
        for _, frames in runs:
            converter = av.AudioResampler("flt", rate=self.rate, frame_size=_BLOCK)
            for frame in itertools.chain(frames, [None]):
                for block in converter.resample(frame):
                    yield block.to_ndarray().reshape(block.samples, -1)

    def _frames(self) -> Iterator[av.AudioFrame]:
        for packet in self._packets():
            try:
                yield from packet.decode()
            except av.InvalidDataError:
                # Tags at the end of an mp3, or between two joined ones, arrive as packets.
                if not re.search(rb"TAG|ID3|LYRICS", bytes(packet)):
                    raise

    def _packets(self) -> Iterator[av.Packet]:
        """Yields the sound's packets, then checks that some track lasted as long as promised."""
        end = 0.0
        for packet in self.container.demux():
            is_cover = packet.stream.disposition & av.stream.Disposition.attached_pic
            if packet.pts is not None and not is_cover:
                end = max(end, (packet.pts + (packet.duration or 0)) * float(packet.time_base))
            if packet.stream.index == self.stream.index:
                yield packet
        _check_whole(end, self.promised, _SLACK_SECONDS)
