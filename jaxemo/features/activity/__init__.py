"""A small bundled detector of speech, music, noise and silence."""

from jaxemo.features.activity.detector import KINDS, Activity, detect
from jaxemo.features.activity.frames import FRAME_RATE

__all__ = ["FRAME_RATE", "KINDS", "Activity", "detect"]
