"""Emotion recognition in audio from domains without labels."""

from typing import TYPE_CHECKING

from jaxemo.exports import on_first_use
from jaxemo.xla import configure_xla

__all__ = ["adapt", "configure_xla", "extract", "label", "predict"]
__version__ = "0.3.0"

if TYPE_CHECKING:
    from jaxemo.recordings.api import adapt, extract, label, predict
else:  # they import JAX and pandas, which `import jaxemo` must not wait for
    __getattr__ = on_first_use(__name__, dict.fromkeys(__all__, "recordings.api"))


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
