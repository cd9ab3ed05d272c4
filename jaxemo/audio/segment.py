"""A part of a file."""

from pathlib import Path
from typing import NamedTuple


class Segment(NamedTuple):
    """A stretch of a file's sound. By default, all of it.

    Attributes:
        path: The file.
        start: Seconds from the file's start.
        end: The same, or None for the file's end.
        channel: Counted from 0, or None for the mean of all channels.
    """

    path: Path
    start: float = 0.0
    end: float | None = None
    channel: int | None = None
