"""Cross-validates on 2000 sequences of 45 s and 20 of 10 minutes, and prints the peak memory.

Memory does not grow with the epochs, so there is only one. All else is the default.
"""

import sys
import time

import numpy as np

from experiments.benchmarks.harness import peak_gb
from jaxemo.corpora.corpus import Corpus, Recording
from jaxemo.studies import continuous
from jaxemo.studies.dataset import Dataset
from jaxemo.training.regression import Training
from jaxemo.training.sequences import buckets

LENGTHS = np.array([45] * 2000 + [600] * 20)
FEATURES = tuple("abcdefgh")
EPOCHS = 1
MOST_GB = 4


def main() -> None:
    """Fails if the study needs more than `MOST_GB`."""
    rng = np.random.default_rng(0)
    features = [rng.normal(size=(length, len(FEATURES))).astype(np.float32) for length in LENGTHS]
    pieces = [Recording(f"{n:04}", ratings=np.tanh(each[:, :2])) for n, each in enumerate(features)]
    dataset = Dataset(Corpus("made up", "music", tuple(pieces)), tuple(features), FEATURES)
    found = buckets(LENGTHS, np.ones((1, len(LENGTHS)), bool))
    padded = sum(each.width * each.starts.size for each in found)
    print(f"{LENGTHS.sum()} seconds are read as {padded}, not {LENGTHS.max() * len(LENGTHS)}")

    start = time.process_time()
    outcome = continuous.run(dataset, protocol=continuous.Protocol(Training(epochs=EPOCHS)))
    scores = outcome.scores.query("fold == 'all' and trial == 'ensemble'").set_index("metric").value
    print(
        f"arousal_pooled_r {scores.arousal_pooled_r:.2f}, {time.process_time() - start:.0f} CPU s"
    )
    print(f"peak {peak_gb():.2f} GB")
    if peak_gb() > MOST_GB:
        sys.exit(f"The peak is over {MOST_GB} GB")


if __name__ == "__main__":
    main()
