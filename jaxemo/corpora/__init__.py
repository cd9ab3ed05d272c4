"""Corpora: a file for each public one, and readers for manifests and folders."""

from jaxemo.exports import on_first_use

_MODULES = {
    "Corpus": "corpus",
    "Recording": "corpus",
    "join_utterances": "joined",
    "load": "custom",
    "select_classes": "labels",
    "select_speakers": "labels",
}
__all__ = list(_MODULES)
__getattr__ = on_first_use(__name__, _MODULES)
