"""Six corpora of emotional speech whose file names hold the speaker and the class.

With EmoDB, RAVDESS and CREMA-D they make the multilingual benchmark. docs/data.md credits them.
"""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from jaxemo.corpora.corpus import Corpus
from jaxemo.corpora.labels import canonical, select_speakers
from jaxemo.corpora.layout import Layout


class _Naming(NamedTuple):
    origin: str
    pattern: str
    codes: Mapping[str, str]
    speaker: str  # a regular expression
    misspelt_speakers: Mapping[str, str] = {}


def _words(text: str) -> dict[str, str]:
    return {word: canonical(word) for word in text.split()}


# A hundred sentences each. The corpus's README has the last two the other way round, but the texts
# from 201 are sad and spoken low, and those from 301 are angry.
_KOREAN = ("neutral", "happiness", "sadness", "anger")
_NAMINGS = {
    "banglaser": _Naming(
        "Das and others' BanglaSER",
        "03-01-{label}-??-??-??-{speaker:2}",
        {"01": "happiness", "02": "sadness", "03": "anger", "04": "surprise", "05": "neutral"},
        r"\d+",
    ),
    "korean": _Naming(
        "Dataset/SpeechCorpus/Emotional of https://github.com/emotiontts/emotiontts_open_db",
        "{speaker:3}{label:5}",
        {f"{number + 1:05}": _KOREAN[number // 100] for number in range(400)},
        "(em|ne)[a-z]",
    ),
    "nemo": _Naming(
        "https://github.com/amu-cai/nEMO",
        "{speaker}_{label}_*",
        _words("anger fear happiness neutral sadness surprised"),
        r"[A-Z]{2}\d",
    ),
    "tess": _Naming(
        "the Toronto emotional speech set",
        "{speaker}_*_{label}",
        _words("angry disgust fear happy neutral sad") | {"ps": "surprise"},
        "[OY]AF|OA",
        {"OA": "OAF"},  # OA_bite_neutral.wav has lost a letter
    ),
    "turev": _Naming(
        "https://github.com/Xeonen/TurEV-DB",
        "{speaker}_{label}_*",
        {"kz": "anger", "mt": "happiness", "sk": "neutral", "hl": "sadness"},  # sk is calm
        r"\d+",
    ),
    "urdu": _Naming(
        "https://github.com/siddiquelatif/URDU-Dataset",
        "{speaker}_F*_{label:1}*",
        {"A": "anger", "H": "happiness", "N": "neutral", "S": "sadness"},
        r"S[MF]\d+",
    ),
}


def load(root: str | Path, name: str, *, speakers: Sequence[str | int] | None = None) -> Corpus:
    """Returns the utterances in ``root/name``, of all speakers or of those given."""
    naming = _NAMINGS[name]
    layout = Layout.under(root, name, f"Put {naming.origin} there.")
    found = layout.utterances(naming.codes, naming.pattern, speaker=naming.speaker)
    for wrong, right in naming.misspelt_speakers.items():
        found = [dataclasses.replace(e, speaker=right) if e.speaker == wrong else e for e in found]
    return select_speakers(Corpus(name, "speech", (), cast=name).with_recordings(found), speakers)
