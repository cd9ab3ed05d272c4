"""How many of `adapt`'s labels stay when a folder is recorded more quietly or at another rate.

python -m experiments.adapt_recorders
"""

import itertools
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

from jaxemo import audio
from jaxemo.cli import compilation, configs
from jaxemo.corpora import custom
from jaxemo.corpora.corpus import Corpus
from jaxemo.corpora.labels import select_classes
from jaxemo.files import data_folder
from jaxemo.recordings.adapt import adapt
from jaxemo.studies.categorical import Protocol

CORPORA = ("emodb", "ravdess_speech", "crema_d")
PARTS, FILES = 3, 100
# The gain in dB and the sample rate. All are saved in 16 bits.
RECORDERS = {"as it is": (0, 16000), "12 dB quieter": (-12, 16000), "at 48 kHz": (0, 48000)}


def record(paths: list[Path], folder: Path, gain: float, rate: int) -> None:
    """Saves copies of the files as another recorder would."""
    for path in paths:
        samples = 10 ** (gain / 20) * audio.resample(audio.read(path), rate).samples
        soundfile.write(folder / f"{path.stem}.wav", samples.clip(-1, 1), rate, "PCM_16")


def labels(name: str, folder: Path, gain: float, rate: int) -> Iterator[pd.DataFrame]:
    """Yields the labels of a corpus's copy from each other corpus, as a whole and in parts."""
    paths = [each.path for each in load(name).recordings]
    record(paths, folder, gain, rate)
    whole = custom.load(folder)
    stems = np.random.default_rng(0).permutation([path.stem for path in paths])
    parts = {
        f"part {number}": whole.with_recordings(e for e in whole.recordings if e.path.stem in part)
        for number, part in enumerate(stems[: PARTS * FILES].reshape(PARTS, FILES))
    }
    for source in (each for each in CORPORA if each != name):
        for part, target in ({"whole": whole} | parts).items():
            table = adapt(load(source), target)[0].table
            yield table.assign(pair=f"{source} to {name}", part=part)


def load(name: str) -> Corpus:
    """Returns a named corpus's four classes."""
    return select_classes(configs.corpus(name, data_folder()), Protocol().classes, {})


def main() -> None:
    """Prints each pair's percentage of unchanged labels."""
    compilation.keep_compiled_programs()
    tables = []
    for name, (recorder, settings) in itertools.product(CORPORA, RECORDERS.items()):
        with tempfile.TemporaryDirectory() as folder:
            tables += [t.assign(recorder=recorder) for t in labels(name, Path(folder), *settings)]
    table = pd.concat(tables).pivot(index=["pair", "part", "file"], columns="recorder").label
    same = table.eq(table.pop("as it is"), axis=0)
    print((100 * same.groupby(["pair", "part"]).mean()).unstack().round(1).to_string())


if __name__ == "__main__":
    main()
