"""TESS, the Toronto emotional speech set: acted English words.

Dupuis and Pichora-Fuller. CC BY-NC-ND 4.0.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from jaxemo.corpora.corpus import Corpus
from jaxemo.corpora.labels import canonical
from jaxemo.corpora.named.layout import Layout, speech_corpus

_WORDS = ("angry", "disgust", "fear", "happy", "neutral", "sad")
_CODES = {word: canonical(word) for word in _WORDS} | {"ps": "surprise"}
_ADVICE = "Put the Toronto emotional speech set there."


def load(root: str | Path, *, speakers: Sequence[str | int] | None = None) -> Corpus:
    """Returns the utterances in ``root/tess``, of all speakers or of those given."""
    layout = Layout.under(root, "tess", _ADVICE)
    found = layout.utterances(_CODES, "{speaker}_*_{label}", speaker="[OY]AF|OA")
    # The name OA_bite_neutral.wav has lost a letter.
    found = [replace(each, speaker="OAF") if each.speaker == "OA" else each for each in found]
    return speech_corpus("tess", found, speakers)
