"""Measures how far a bundled model's curves move when a file is quieter or at another rate.

    python -m experiments.bundled_robustness MODEL AUDIO...

Each copy is saved as a 16-bit file and compared, second by second, with the one at 16 kHz.
"""

import argparse
import tempfile
from pathlib import Path

import pandas as pd
import soundfile

from jaxemo import audio
from jaxemo.corpora.corpus import DIMENSIONS
from jaxemo.recordings.batch import gather
from jaxemo.recordings.model import Model
from jaxemo.recordings.predict import load_model, predict

# The rate and the gain in dB. The reference leaves room for the peaks that resampling adds.
REFERENCE = (16_000, -3)
CHANGES = {"12 dB quieter": (16_000, -15), "48 kHz": (48_000, -3)}


def curves(path: Path, model: Model, rate: int, gain_db: float) -> pd.DataFrame:
    """Returns the arousal and valence of a changed copy of a file."""
    samples = audio.resample(audio.read(path), rate).samples * 10 ** (gain_db / 20)
    with tempfile.TemporaryDirectory() as folder:
        soundfile.write(copy := Path(folder, "copy.wav"), samples, rate, "PCM_16")
        return predict([copy], model).table[list(DIMENSIONS)]


def main() -> None:
    """Prints the worst and the median file's correlation and largest difference."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model")
    parser.add_argument("audio", nargs="+")
    asked = parser.parse_args()
    model, rows = load_model(asked.model), []
    for path in gather(asked.audio)[0]:
        before = curves(path, model, *REFERENCE)
        for change, settings in CHANGES.items():
            after = curves(path, model, *settings)
            rows.append((change, before.corrwith(after).min(), (before - after).abs().max().max()))
    table = pd.DataFrame(rows, columns=["change", "r", "difference"]).groupby("change")
    print(table.agg({"r": ["min", "median"], "difference": ["median", "max"]}).round(4))


if __name__ == "__main__":
    main()
