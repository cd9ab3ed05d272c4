"""TurEV-DB: acted Turkish words.

Canpolat, Ormanoğlu and Zeyrek, SLTU-CCURL 2020. CC BY-NC-ND 4.0.
"""

from collections.abc import Sequence
from pathlib import Path

from jaxemo.corpora.corpus import Corpus
from jaxemo.corpora.named.layout import Layout, speech_corpus

_CODES = {"kz": "anger", "mt": "happiness", "sk": "neutral", "hl": "sadness"}  # sk is calm
_ADVICE = "Put https://github.com/Xeonen/TurEV-DB there."


def load(root: str | Path, *, speakers: Sequence[str | int] | None = None) -> Corpus:
    """Returns the utterances in ``root/turev``, of all speakers or of those given."""
    layout = Layout.under(root, "turev", _ADVICE)
    found = layout.utterances(_CODES, "{speaker}_{label}_*")
    return speech_corpus("turev", found, speakers)
