"""Audio files in, mono float32 waveforms out."""

from jaxemo.audio.folders import LOSSLESS_SUFFIXES, SUFFIXES, find_audio, find_files, passed_over
from jaxemo.audio.limits import MAX_CHANNELS, MAX_HOURS, MAX_SAMPLES, RATES
from jaxemo.audio.reading import (
    Extent,
    Reader,
    by_file,
    check_all,
    duration,
    fault,
    inspect,
    read,
    sample_rate,
)
from jaxemo.audio.segment import Segment, Source
from jaxemo.audio.waveform import Audio, limit_bandwidth, resample, whole_seconds

__all__ = [
    "LOSSLESS_SUFFIXES",
    "MAX_CHANNELS",
    "MAX_HOURS",
    "MAX_SAMPLES",
    "RATES",
    "SUFFIXES",
    "Audio",
    "Extent",
    "Reader",
    "Segment",
    "Source",
    "by_file",
    "check_all",
    "duration",
    "fault",
    "find_audio",
    "find_files",
    "inspect",
    "limit_bandwidth",
    "passed_over",
    "read",
    "resample",
    "sample_rate",
    "whole_seconds",
]
