"""nEMO: acted Polish speech.

Christop, LREC-COLING 2024. CC BY-NC-SA 4.0.
"""

from collections.abc import Sequence
from pathlib import Path

from jaxemo.corpora.corpus import Corpus
from jaxemo.corpora.labels import canonical
from jaxemo.corpora.named.layout import Layout, speech_corpus

_WORDS = ("anger", "fear", "happiness", "neutral", "sadness", "surprised")
_CODES = {word: canonical(word) for word in _WORDS}
_ADVICE = "Put https://github.com/amu-cai/nEMO there."


def load(root: str | Path, *, speakers: Sequence[str | int] | None = None) -> Corpus:
    """Returns the utterances in ``root/nemo``, of all speakers or of those given."""
    layout = Layout.under(root, "nemo", _ADVICE)
    found = layout.utterances(_CODES, "{speaker}_{label}_*", speaker=r"[A-Z]{2}\d")
    return speech_corpus("nemo", found, speakers)
