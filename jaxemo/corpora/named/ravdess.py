"""RAVDESS: acted English speech and song, by the same actors.

Livingstone and Russo, PLoS ONE 13(5), 2018. CC BY-NC-SA 4.0.
"""

from collections.abc import Sequence
from pathlib import Path

from jaxemo.corpora.corpus import Corpus
from jaxemo.corpora.labels import select_speakers
from jaxemo.corpora.named.layout import Layout

_CODES = {
    "01": "neutral",
    "02": "calm",
    "03": "happiness",
    "04": "sadness",
    "05": "anger",
    "06": "fear",
    "07": "disgust",
    "08": "surprise",
}


def speech(root: str | Path, *, speakers: Sequence[str | int] | None = None) -> Corpus:
    """Returns the spoken utterances in ``root/ravdess``, of all actors or of those given."""
    corpus = Corpus("ravdess_speech", "speech", (), cast="ravdess")
    return select_speakers(_load(root, corpus, channel="01"), speakers)


def song(root: str | Path, *, speakers: Sequence[str | int] | None = None) -> Corpus:
    """Returns the sung utterances in ``root/ravdess``, of all actors or of those given."""
    corpus = Corpus("ravdess_song", "music", (), cast="ravdess")
    return select_speakers(_load(root, corpus, channel="02"), speakers)


def _load(root: str | Path, corpus: Corpus, channel: str) -> Corpus:
    layout = Layout.under(root, "ravdess", "Run `jaxemo download ravdess`.")
    pattern = f"03-{channel}-{{label}}-??-??-??-{{speaker:2}}"
    return corpus.with_recordings(layout.utterances(_CODES, pattern))
