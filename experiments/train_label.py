"""Remakes the bundled model of `label`, from the six corpora under $JAXEMO_DATA.

python -m experiments.train_label
"""

import shutil
import tempfile
from pathlib import Path

from experiments import multilingual
from jaxemo.recordings.label import BUNDLED
from jaxemo.studies import checkpoint

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        checkpoint.save(multilingual.fit(), saved := Path(scratch, "model"))
        shutil.rmtree(BUNDLED, ignore_errors=True)
        shutil.copytree(saved, BUNDLED, ignore=shutil.ignore_patterns(".*"))
