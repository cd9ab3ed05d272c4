"""CREMA-D: acted English speech by 91 actors.

Cao, Cooper, Keutmann, Gur, Nenkova and Verma, IEEE TAFFC 5(4), 2014. ODbL 1.0.
"""

from collections.abc import Sequence
from pathlib import Path

from jaxemo.corpora.corpus import Corpus
from jaxemo.corpora.labels import canonical, select_speakers
from jaxemo.corpora.layout import Layout

_CODES = {code: canonical(code) for code in ("ANG", "DIS", "FEA", "HAP", "NEU", "SAD")}
_SILENT = "1076_MTI_SAD_XX"
_ADVICE = "Clone https://gitlab.com/cs-cooper-lab/crema-d-mirror there, with git-lfs."


def load(root: str | Path, *, speakers: Sequence[str | int] | None = None) -> Corpus:
    """Returns the utterances in ``root/crema-d``, without the one that is all zeros."""
    layout = Layout.under(root, "crema-d", _ADVICE)
    pattern = r"(?P<speaker>\d{4})_[A-Z]{3}_(?P<code>[A-Z]{3})_[A-Z]{1,2}"
    found = list(layout.utterances(pattern, "1001_DFA_ANG_XX.wav", _CODES))
    audible = [each for each in found if _SILENT not in each.name]
    notes = [f"crema_d: left out {_SILENT}, which is silent."] if audible != found else []
    corpus = Corpus("crema_d", "speech", (), cast="crema_d").with_recordings(audible, *notes)
    return select_speakers(corpus, speakers)
