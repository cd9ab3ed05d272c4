"""Decoding with FFmpeg: m4a, video, and mp3, of which libsndfile can lose most without a word."""

import itertools
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np

from jaxemo.audio.limits import (
    BLOCK,
    UNREADABLE,
    check_format,
    check_length,
    check_whole,
    most_seconds,
)
from jaxemo.errors import JaxemoError

SUFFIXES = {".mp3", ".m4a", ".aac", ".wma", ".mp4", ".m4v", ".mov", ".3gp", ".webm", ".mkv"}

# Without this FFmpeg would follow a playlist that is named like audio to other files or hosts.
_OPTIONS = {"format_whitelist": "mp3,aac,mov,matroska,asf,ogg,wav,flac"}
_SLACK_SECONDS = 0.2  # encoders pad, so a whole file may differ from its header by this much


@contextmanager
def opened(path: Path) -> Iterator["Ffmpeg"]:
    """Opens a file, and words FFmpeg's errors for the user."""
    name = str(path.absolute())  # a relative name with a colon would pass for a URL
    try:
        with av.open(name, options=_OPTIONS, metadata_errors="ignore") as container:
            yield Ffmpeg(container)
    except av.FFmpegError as error:
        raise JaxemoError(f"{UNREADABLE} ({error.strerror})") from None


class Ffmpeg:
    """The sound track of a file in FFmpeg."""

    def __init__(self, container: av.container.InputContainer) -> None:
        if not container.streams.audio:
            raise JaxemoError("has no sound track")
        # Phones add a spatial copy of the sound, for which FFmpeg has no decoder.
        tracks = [each for each in container.streams.audio if each.codec_context and each.rate]
        if not tracks:
            raise JaxemoError(UNREADABLE)
        if len(tracks) > 1:
            raise JaxemoError(f"has {len(tracks)} sound tracks: save the one that you mean alone")
        self.container, self.stream = container, tracks[0]
        self.rate, self.channels = self.stream.rate, self.stream.channels
        check_format(self.rate, self.stream.channels)
        self.promised = (container.duration or 0) / av.time_base
        if container.format.name in ("mp3", "aac") and not self.stream.start_time:
            # With no header of its own, the length is a guess from the first frames' bitrate.
            guess, self.promised = self.promised, 0
            if guess > most_seconds(self.rate):
                self.duration()
        check_length(self.promised, self.rate)

    def duration(self) -> float:
        """Adds up the packets, since the header may be absent or speak of the picture."""
        seconds = 0.0
        for packet in self._packets():
            seconds += float((packet.duration or 0) * packet.time_base)
            check_length(seconds, self.rate)
        self.container.seek(0)
        return seconds

    def inspect(self) -> None:
        """Raises what the packets show."""
        self.duration()

    def blocks(self) -> Iterator[np.ndarray]:
        """Yields (time, channels) float32. Joined files may change their format part-way."""
        runs = itertools.groupby(self._frames(), lambda each: (each.rate, each.layout.name))
        for _, frames in runs:
            converter = av.AudioResampler("flt", rate=self.rate, frame_size=BLOCK)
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
        check_whole(end, self.promised, _SLACK_SECONDS)
