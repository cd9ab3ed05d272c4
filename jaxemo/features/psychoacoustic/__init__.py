"""The psychoacoustic feature set. Each model is a function of a waveform in its own module."""

from jaxemo.features.psychoacoustic.extractor import FEATURES, Psychoacoustic
from jaxemo.features.psychoacoustic.series import TimeSeries

__all__ = ["FEATURES", "Psychoacoustic", "TimeSeries"]
