"""The recordings under $JAXEMO_DATA whose terms let a bundled model learn from them.

Every script that trains bundled weights takes its sound from here. TESS, TurEV, URDU, the Korean
corpus and the meetings are for scores alone. NOTICE has the credits.
"""

import re
import zlib
from collections.abc import Callable
from pathlib import Path

from jaxemo import audio
from jaxemo.output.files import data_folder

# The corpora with emotion labels, by the names that `jaxemo.corpora.find` knows.
ACTED = ("emodb", "ravdess_speech", "crema_d", "nemo", "banglaser")
SUNG = "ravdess_song"

_SPEECH_FOLDERS = {
    "emodb": "emodb",
    "ravdess_speech": "ravdess/Audio_Speech_Actors_01-24",
    "crema_d": "crema-d",
    "nemo": "nemo",
    "banglaser": "banglaser",
    "librispeech": "librispeech",
}


def speech() -> dict[str, list[Path]]:
    """Returns the files of each corpus of speech, acted or read."""
    corpora = {name: _audio_in(folder) for name, folder in _SPEECH_FOLDERS.items()}
    return corpora | {"speechocean762": speechocean762("train")}


def speechocean762(half: str) -> list[Path]:
    """Returns the files of its ``train`` half, or of its ``test`` half, which is for scores."""
    root = data_folder() / "speechocean762"
    return [root / line.split()[1] for line in (root / half / "wav.scp").read_text().splitlines()]


def singing() -> list[Path]:
    """Returns RAVDESS's unaccompanied song."""
    return _audio_in("ravdess/Audio_Song_Actors_01-24")


def songs(*, training: bool = True) -> list[Path]:
    """Returns four fifths of the DEAM excerpts, or else those whose number divides by 5."""
    paths = _audio_in("deam-excerpts/audio") + _audio_in("deam-excerpts-2/audio")
    return [each for each in paths if (int(each.stem) % 5 > 0) == training]


def everyday_sounds(*, training: bool = True) -> list[Path]:
    """Returns the clips of ESC-10's folds 1 to 4 that are CC0 or CC BY, or else its fold 5."""
    terms = (data_folder() / "esc-10/README.md").read_text(encoding="utf-8")
    free = set(re.findall(r"\*\*(\S+)\.mp3\*\*.*\(\[(?:CC0|CC-BY)\]", terms))
    paths = _audio_in("esc-10")
    if training:
        return [each for each in paths if each.stem in free and not each.stem.startswith("5-")]
    return [each for each in paths if each.stem.startswith("5-")]


def cries(*, training: bool = True) -> list[Path]:
    """Returns one half of the infants' cries. A name starts with its device's id."""
    return _half("donateacry", lambda name: zlib.crc32(name[:36].lower().encode()), training)


def sonancia(*, training: bool = True) -> list[Path]:
    """Returns one half of Sonancia's sounds. Cuts of one piece share their first number."""
    return _half("sonancia/Sounds", lambda name: int(name.partition("_")[0]), training)


def _half(folder: str, group: Callable[[str], int], training: bool) -> list[Path]:
    return [each for each in _audio_in(folder) if group(each.name) % 2 == training]


def _audio_in(folder: str) -> list[Path]:
    return audio.find_audio(data_folder() / folder)
