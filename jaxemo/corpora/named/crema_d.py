"""CREMA-D: acted English speech by 91 actors.

Cao, Cooper, Keutmann, Gur, Nenkova and Verma, IEEE TAFFC 5(4), 2014. ODbL 1.0.

Wav files are preferred to mp3s. One silent utterance and three faulty mp3s are left out.
"""

from collections.abc import Sequence
from pathlib import Path

from jaxemo.corpora.corpus import Corpus
from jaxemo.corpora.labels import canonical
from jaxemo.corpora.named.layout import Layout, speech_corpus

_CODES = {code: canonical(code) for code in ("ANG", "DIS", "FEA", "HAP", "NEU", "SAD")}
_SILENT = "1076_MTI_SAD_XX"
# Its makers list these as faulty. Their wav files are sound.
_BAD_MP3S = ("1064_IEO_DIS_MD.mp3", "1064_TIE_SAD_XX.mp3", "1076_MTI_NEU_XX.mp3")
_PATTERNS = ("{speaker:4}_???_{label}_??", "{speaker:4}_???_{label}_X")
_ADVICE = "Clone https://gitlab.com/cs-cooper-lab/crema-d-mirror there, with git-lfs."


def load(root: str | Path, *, speakers: Sequence[str | int] | None = None) -> Corpus:
    """Returns the utterances in ``root/crema-d``, without a silent one and three bad mp3s."""
    found = Layout.under(root, "crema-d", _ADVICE).utterances(_CODES, *_PATTERNS)
    faults = {_SILENT: "is silent"} | dict.fromkeys(_BAD_MP3S, "its makers list as faulty")
    bad = {each: name for each in found for name in faults if name in each.name}
    notes = [f"crema_d: left out {name}, which {faults[name]}." for name in sorted(bad.values())]
    good = (each for each in found if each not in bad)
    return speech_corpus("crema_d", good, speakers, *notes)
