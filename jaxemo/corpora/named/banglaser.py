"""BanglaSER: acted Bangla speech.

Das and others, 2022. CC BY 4.0.
"""

from collections.abc import Sequence
from pathlib import Path

from jaxemo.corpora.corpus import Corpus
from jaxemo.corpora.named.layout import Layout, speech_corpus

_CODES = {"01": "happiness", "02": "sadness", "03": "anger", "04": "surprise", "05": "neutral"}
_ADVICE = "Put Das and others' BanglaSER there."


def load(root: str | Path, *, speakers: Sequence[str | int] | None = None) -> Corpus:
    """Returns the utterances in ``root/banglaser``, of all speakers or of those given."""
    layout = Layout.under(root, "banglaser", _ADVICE)
    found = layout.utterances(_CODES, "03-01-{label}-??-??-??-{speaker:2}")
    return speech_corpus("banglaser", found, speakers)
