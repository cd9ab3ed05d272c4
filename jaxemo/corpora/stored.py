"""Audio that jaxemo makes itself, kept in the cache."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import scipy  # loads its parts on first use, which a run with a full cache never makes

from jaxemo import audio
from jaxemo.errors import JaxemoError
from jaxemo.files import atomic, cache_folder


def stored_audio(folder: str, recipe: object, make: Callable[[], audio.Audio]) -> Path:
    """Returns a float wav file of some audio, which is made only if no whole one is there.

    Args:
        folder: The folder in the cache.
        recipe: Plain values whose ``repr`` settles every sample. The file is named by its hash.
        make: Makes the audio.
    """
    path = cache_folder() / folder / f"{hashlib.sha256(repr(recipe).encode()).hexdigest()[:32]}.wav"
    with suppress(JaxemoError):
        audio.sample_rate(path)
        return path
    sound = make()
    with atomic(path) as draft:
        # libsndfile would stamp the time into a float file, and so change its hash.
        scipy.io.wavfile.write(draft, sound.rate, sound.samples)
    return path
