"""The functions behind ``jaxemo features``, ``predict`` and ``adapt``, each in its own module."""

from jaxemo.exports import on_first_use

_MODULES = {"Batch": "batch", "load_model": "predict"}
__all__ = list(_MODULES)
__getattr__ = on_first_use(__name__, _MODULES)
