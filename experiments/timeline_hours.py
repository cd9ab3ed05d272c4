"""Prints the peak memory of `label`, and what cutting adds to the encoder's time.

    JAXEMO_DATA=... python -m experiments.timeline_hours [--hours 1 3] [--files 1000]

Each job has its own process and an empty cache, and its times include compiling.
"""

import argparse
import itertools
import multiprocessing
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import soundfile

from experiments.benchmarks.harness import peak_gb, timed
from experiments.benchmarks.speech import utterances
from jaxemo import audio
from jaxemo.recordings.cutting import cut
from jaxemo.recordings.label import label

RATE = 16_000


def write_call(path: Path, seconds: float) -> Path:
    """Writes real utterances 0.3 to 1 s apart over hiss, one at a time."""
    rng, paths = np.random.default_rng(0), itertools.cycle(utterances(2000))
    with soundfile.SoundFile(path, "w", RATE, channels=1) as file:
        while file.frames < seconds * RATE:
            samples = audio.resample(audio.read(next(paths)), RATE).samples
            first, last = np.flatnonzero(abs(samples) >= abs(samples).max() / 30)[[0, -1]]
            turn = np.pad(samples[first:last], (0, int(RATE * rng.uniform(0.3, 1))))
            file.write(turn / (2 * abs(turn).max() + 1e-9) + rng.normal(0, 0.002, len(turn)))
    return path


def cost(paths: list[Path]) -> str:
    """Cuts first, so that `label` finds that in the cache and its time is all the rest."""
    with tempfile.TemporaryDirectory() as os.environ["JAXEMO_CACHE"]:
        _, cutting = timed(lambda: cut(paths))
        _, rest = timed(lambda: label(paths))
    return (
        f"cutting {cutting:.1f} s, the rest {rest:.1f} s ({cutting / rest:.1%}), {peak_gb():.2f} GB"
    )


def main() -> None:
    """Measures long recordings, and a folder of utterances."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, nargs="*", default=[1, 3])
    parser.add_argument("--files", type=int, default=1000)
    options, fresh = parser.parse_args(), multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, fresh, max_tasks_per_child=1) as pool,
    ):
        for hours in options.hours:
            path = write_call(Path(folder, "call.wav"), 3600 * hours)
            print(f"{hours:g} hours: {pool.submit(cost, [path]).result()}", flush=True)
        print(f"{options.files} files: {pool.submit(cost, utterances(options.files)).result()}")


if __name__ == "__main__":
    main()
