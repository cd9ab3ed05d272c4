"""EmoDB, the Berlin database of acted German speech.

Burkhardt, Paeschke, Rolfes, Sendlmeier and Weiss, Interspeech 2005. CC BY 4.0.
"""

from collections.abc import Sequence
from pathlib import Path

from jaxemo.corpora.corpus import Corpus
from jaxemo.corpora.labels import select_speakers
from jaxemo.corpora.layout import Layout

# The initials are German: A is Angst, not anger.
_CODES = {
    "W": "anger",
    "L": "boredom",
    "E": "disgust",
    "A": "fear",
    "F": "happiness",
    "N": "neutral",
    "T": "sadness",
}


def load(root: str | Path, *, speakers: Sequence[str | int] | None = None) -> Corpus:
    """Returns the utterances in ``root/emodb``, of all speakers or of those given."""
    layout = Layout.under(root, "emodb", "Run `jaxemo download emodb`.")
    pattern = r"(?P<speaker>\d\d)[ab]\d\d(?P<code>[A-Z])[a-z]"
    recordings = layout.utterances(pattern, "03a01Fa.wav", _CODES)
    corpus = Corpus("emodb", "speech", (), cast="emodb").with_recordings(recordings)
    return select_speakers(corpus, speakers)
