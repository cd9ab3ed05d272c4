"""How many of `adapt`'s labels stay when a folder is recorded more quietly or at another rate.

python -m experiments.adapt_recorders
"""

import itertools
import tempfile
from pathlib import Path

import numpy as np
import soundfile

from jaxemo import audio
from jaxemo.cli import compilation, configs
from jaxemo.corpora import custom
from jaxemo.corpora.labels import select_classes
from jaxemo.files import data_folder
from jaxemo.recordings.adapt import adapt
from jaxemo.studies.categorical import Protocol

PAIRS = tuple(itertools.permutations(("emodb", "ravdess_speech", "crema_d"), 2))
FILES = 100
# The gain in dB and the sample rate. All are saved in 16 bits.
RECORDERS = {"as it is": (0, 16000), "12 dB quieter": (-12, 16000), "at 48 kHz": (0, 48000)}


def record(paths: list[Path], folder: Path, gain: float, rate: int) -> None:
    """Saves copies of the files as another recorder would."""
    for path in paths:
        samples = 10 ** (gain / 20) * audio.resample(audio.read(path), rate).samples
        soundfile.write(folder / f"{path.stem}.wav", samples.clip(-1, 1), rate, "PCM_16")


def main() -> None:
    """Prints each pair's share of unchanged labels."""
    compilation.keep_compiled_programs()
    for names in PAIRS:
        source, target = (
            select_classes(configs.corpus(name, data_folder()), Protocol().classes, {})
            for name in names
        )
        paths = np.random.default_rng(0).permutation([each.path for each in target.recordings])
        labels = {}
        for name, recorder in RECORDERS.items():
            with tempfile.TemporaryDirectory() as folder:
                record(paths[:FILES], Path(folder), *recorder)
                labels[name] = adapt(source, custom.load(folder))[0].table.label
        first = labels.pop("as it is")
        print(*names, *(f"{name}: {(each == first).mean():.0%};" for name, each in labels.items()))


if __name__ == "__main__":
    main()
