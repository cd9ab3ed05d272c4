"""URDU: speech from talk shows.

Latif and others, 2018. For research only.
"""

from collections.abc import Sequence
from pathlib import Path

from jaxemo.corpora.corpus import Corpus
from jaxemo.corpora.named.layout import Layout, speech_corpus

_CODES = {"A": "anger", "H": "happiness", "N": "neutral", "S": "sadness"}
_ADVICE = "Put https://github.com/siddiquelatif/URDU-Dataset there."


def load(root: str | Path, *, speakers: Sequence[str | int] | None = None) -> Corpus:
    """Returns the utterances in ``root/urdu``, of all speakers or of those given."""
    layout = Layout.under(root, "urdu", _ADVICE)
    found = layout.utterances(_CODES, "{speaker}_F*_{label:1}*", speaker=r"S[MF]\d+")
    return speech_corpus("urdu", found, speakers)
