"""Cross-validates on many long sequences, or on very wide ones, and prints the peak memory.

Memory does not grow with the epochs, so there is only one. All else is the default.
"""

import argparse
import sys
import time
from typing import NamedTuple

import numpy as np

from experiments.benchmarks.harness import peak_gb
from jaxemo import configure_xla
from jaxemo.corpora.corpus import Corpus, Recording
from jaxemo.studies import continuous
from jaxemo.studies.dataset import Dataset
from jaxemo.training.regression import Training
from jaxemo.training.sequences import buckets


class Size(NamedTuple):
    """The seconds of each recording, the width of each feature set, and the memory allowed."""

    lengths: list[int]
    sets: tuple[int, ...]
    most_gb: float


SIZES = {
    "long": Size([45] * 2000 + [600] * 20, (8,), 4),
    "wide": Size([45] * 1802, (9216, 9216, 8, 4), 18),  # all of DEAM, with features=combined
}
EPOCHS = 1


def main() -> None:
    """Fails if the study needs more memory than its size allows."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("size", nargs="?", choices=SIZES, default="long")
    seconds, sets, most_gb = SIZES[parser.parse_args().size]
    rng, lengths, names = np.random.default_rng(0), np.array(seconds), ("made up",) * sum(sets)
    features = tuple(rng.standard_normal((each, len(names)), np.float32) for each in lengths)
    pieces = [Recording(f"{n:04}", ratings=np.tanh(f[:, -2:])) for n, f in enumerate(features)]
    dataset = Dataset(Corpus("made up", "music", tuple(pieces)), features, names, sets)
    found = buckets(lengths, np.ones((1, len(lengths)), bool))
    padded = sum(each.width * each.starts.size for each in found)
    print(f"{lengths.sum()} seconds are read as {padded}, not {lengths.max() * len(lengths)}")

    start = time.perf_counter()
    outcome = continuous.run(dataset, protocol=continuous.Protocol(Training(epochs=EPOCHS)))
    scores = outcome.scores.query("fold == 'all' and trial == 'ensemble'").set_index("metric").value
    print(f"arousal_pooled_r {scores.arousal_pooled_r:.2f}, {time.perf_counter() - start:.0f} s")
    print(f"peak {peak_gb():.2f} GB")
    if peak_gb() > most_gb:
        sys.exit(f"The peak is over {most_gb} GB")


if __name__ == "__main__":
    configure_xla()
    main()
