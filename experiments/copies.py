"""How well the acoustic fingerprint finds copies: ``python -m experiments.copies FOLDER``.

A sample of the folder's files is cut at a random sample and then degraded. A copy counts as found
if a study would take it and its original for one recording. All the folder's own files are searched
too, and every match between two of them is printed, so that one can listen to it.
"""

import argparse
import time
from pathlib import Path

import numpy as np

from experiments import degradations
from experiments.degradations import RATE
from jaxemo import audio
from jaxemo.audio.fingerprint import find_matches, fingerprint

COPIES = 100


def loudest_second(samples: np.ndarray) -> np.ndarray:
    """Returns the second with the most energy."""
    energy = np.cumsum(np.square(samples, dtype=float))
    start = np.argmax(energy[RATE:] - energy[:-RATE]) if len(samples) > RATE else 0
    return samples[start : start + RATE]


def main(folder: Path) -> None:
    """Prints the share of each kind of copy that is found, and the matches among the originals."""
    rng, paths = np.random.default_rng(0), audio.find_audio(folder)
    changes = {
        "cut": lambda samples: samples,
        "one second": loudest_second,
        "telephone": degradations.by_telephone,
        "Opus at 24 kbit/s": lambda samples: degradations.through_opus(samples, 24_000),
        "Opus at 12 kbit/s": degradations.through_opus,
        "noise at 15 dB": lambda samples: degradations.with_noise(samples, rng),
    }
    began = time.process_time()
    originals = [fingerprint(audio.read(each)) for each in paths]
    pairs = {(each.first, each.second) for each in find_matches(originals) if each.is_complete}
    print(f"{len(paths)} files took {time.process_time() - began:.1f} CPU-seconds.")
    print(f"{len(pairs)} pairs of them match.")
    for first, second in sorted(pairs):
        print(f"  {paths[first].name} {paths[second].name}")
    chosen = rng.choice(len(paths), COPIES, replace=False)
    sounds = [audio.resample(audio.read(paths[at]), RATE).samples for at in chosen]
    for name, change in changes.items():
        changed = [change(each[rng.integers(100, 1600) : -800]) for each in sounds]
        copies = [fingerprint(audio.Audio(np.float32(each), RATE)) for each in changed]
        found = {(e.first, e.second) for e in find_matches(originals + copies) if e.is_complete}
        hits = sum((at, len(paths) + number) in found for number, at in enumerate(chosen))
        print(f"{name}: {hits} of {COPIES}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    main(parser.parse_args().folder)
