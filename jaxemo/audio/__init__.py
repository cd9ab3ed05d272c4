"""Audio files in, mono float32 waveforms out."""

from jaxemo.audio.folders import (
    find_audio,
    find_files,
    is_audio,
    passed_over,
)
from jaxemo.audio.limits import MAX_CHANNELS, MAX_HOURS, MAX_SAMPLES, RATES
from jaxemo.audio.memo import identity
from jaxemo.audio.reading import (
    VERSION,
    Extent,
    Reader,
    by_file,
    channel_count,
    check_all,
    duration,
    fault,
    inspect,
    read,
    repairs_note,
    sample_rate,
)
from jaxemo.audio.segment import Segment, Source
from jaxemo.audio.suffixes import LOSSLESS_SUFFIXES, SUFFIXES
from jaxemo.audio.waveform import Audio, limit_bandwidth, resample, whole_seconds

__all__ = [
    "LOSSLESS_SUFFIXES",
    "MAX_CHANNELS",
    "MAX_HOURS",
    "MAX_SAMPLES",
    "RATES",
    "SUFFIXES",
    "VERSION",
    "Audio",
    "Extent",
    "Reader",
    "Segment",
    "Source",
    "by_file",
    "channel_count",
    "check_all",
    "duration",
    "fault",
    "find_audio",
    "find_files",
    "identity",
    "inspect",
    "is_audio",
    "limit_bandwidth",
    "passed_over",
    "read",
    "repairs_note",
    "resample",
    "sample_rate",
    "whole_seconds",
]
