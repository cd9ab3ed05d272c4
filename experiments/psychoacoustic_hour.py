"""Extracts all ten features of a minute and of an hour, and prints their cost and peak memory.

The audio is a song, repeated and saved as 48 kHz stereo. The times include reading the file.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile

from experiments.benchmarks.harness import peak_gb
from jaxemo import audio
from jaxemo.features.cache import Recipe
from jaxemo.features.psychoacoustic import Psychoacoustic

RATE = 48_000
MOST_GB = 2


def write_repeated(song: audio.Audio, path: Path, seconds: int) -> None:
    """Writes the file piece by piece, so that it does not count towards the peak."""
    stereo = np.tile(audio.resample(song, RATE).samples[:, None], 2)
    with soundfile.SoundFile(path, "w", RATE, channels=2) as file:
        for written in range(0, seconds * RATE, len(stereo)):
            file.write(stereo[: seconds * RATE - written])


def main() -> None:
    """Fails if the hour needs more than `MOST_GB`."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("song", type=Path)
    song, recipe = audio.read(parser.parse_args().song), Recipe(Psychoacoustic(), "second")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "repeated.wav")
        for name, seconds in (("compiling", 60), ("a minute", 60), ("an hour", 3600)):
            write_repeated(song, path, seconds)
            start = time.process_time()
            recipe.compute(path)
            cost = 1000 * (time.process_time() - start) / seconds
            print(f"{name:10} {cost:6.1f} CPU ms per second, peak {peak_gb():.2f} GB", flush=True)
    if peak_gb() > MOST_GB:
        sys.exit(f"The peak is over {MOST_GB} GB")


if __name__ == "__main__":
    main()
