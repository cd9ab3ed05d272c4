"""Whether a recording's channels may hold different speakers, judged from excerpts."""

from pathlib import Path

import numpy as np

from jaxemo.audio import decoding, surround, track
from jaxemo.audio.frames import covariance, frame_length, framed, variance
from jaxemo.audio.inspecting import channel_count, duration
from jaxemo.audio.memo import per_version
from jaxemo.audio.segment import Segment, Source

_EXCERPTS, _SECONDS = 30, 2  # a longer file is judged by so many evenly spaced excerpts
_COPY = 0.97  # the least correlation of a channel with its copy, after any lossy codec


def has_distinct_channels(source: Source) -> bool:
    """Tells whether the mix of a file merges channels that are worth labelling apart.

    Mono, a segment of one channel and a film in surround sound have no such channels. Nor has dual
    mono, whatever the gain and polarity of each copy. About a minute of sound is decoded at most.

    Raises:
        JaxemoError: The file cannot be read.
    """
    segment = Segment.of(source)
    if segment.channel is not None or channel_count(segment) == 1:
        return False
    return _are_distinct(Path(str(segment.path)), segment.track)


@per_version
def _are_distinct(path: Path, number: int | None) -> bool:
    period = max(_SECONDS, duration(Segment(path, track=number)) / _EXCERPTS)
    with track.opened(path, number) as file:
        if file.centre is not None:
            return False
        frame = frame_length(file.rate)
        shared, power, film = np.zeros(file.channels), np.zeros(file.channels), []
        for block in decoding.excerpts(file, _SECONDS, period):
            frames = framed(block.T, frame)
            shared += abs(covariance(frames, frames[:1])).sum(axis=1)
            power += variance(frames).sum(axis=1)
            film += surround.sounds_like_film(block.T, frame).tolist()
    if power.max() <= 0 or sum(film) > len(film) / 2:
        return False
    return bool((shared**2 <= _COPY**2 * power * power[0]).any())
