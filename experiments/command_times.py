"""The wall-clock times of whole commands, for docs/results.md.

    python -m experiments.command_times

Each command runs twice in a cache of its own: cold, and then with its programs compiled. The second
`predict` and `features` get another song, and the second run is not copied from the first.
"""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile

from experiments.benchmarks.harness import timed
from jaxemo import audio
from jaxemo.corpora import find
from jaxemo.output.files import data_folder

RATE = 44100
COMMANDS = (
    "--help",
    "run experiment=demo reuse=false",
    "run source=emodb target=ravdess_speech reuse=false",
    "run source=emodb target=ravdess_speech reuse=false study.reduce=150",
    "predict {song} --out curves.csv",
    "predict {song} --out curves.csv --model psychoacoustic",
    "features {song} --out seconds.csv",
)


def write_songs(folder: Path) -> list[Path]:
    """Writes two different mp3 files of 3 minutes, from DEAM's clips."""
    clips = [each.path for each in find("deam", data_folder()).recordings[:10]]
    samples = np.concatenate([audio.resample(audio.read(each), RATE).samples for each in clips])
    paths = [folder / "first.mp3", folder / "second.mp3"]
    for path, part in zip(paths, (samples[: 180 * RATE], samples[-180 * RATE :]), strict=True):
        soundfile.write(path, part, RATE)
    return paths


def seconds(command: str, folder: Path) -> float:
    """Times a command in a folder that also holds its cache."""
    program = [Path(sys.executable).with_name("jaxemo"), *shlex.split(command)]
    places = {"JAXEMO_CACHE": str(folder), "JAXEMO_DATA": str(data_folder().resolve())}
    options = {"cwd": folder, "env": os.environ | places, "capture_output": True}
    return timed(lambda: subprocess.run(program, check=True, **options).returncode)[1]


def main() -> None:
    """Prints each command's cold and warm time."""
    with tempfile.TemporaryDirectory() as scratch:
        songs = write_songs(Path(scratch))
        for command in COMMANDS:
            folder = Path(tempfile.mkdtemp(dir=scratch))
            cold, warm = (seconds(command.format(song=song), folder) for song in songs)
            print(f"{cold:7.2f} {warm:7.2f}  jaxemo {command}", flush=True)


if __name__ == "__main__":
    main()
