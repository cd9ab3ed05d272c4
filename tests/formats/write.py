"""Writes the fixture of the current format, from made-up features. Run it once for a new format.

python -m tests.formats.write
"""

import contextlib
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from jaxemo import cli
from jaxemo.features.cache import Recipe
from jaxemo.features.paralinguistic import Paralinguistic
from jaxemo.studies import checkpoint
from tests.toys import clusters, write_manifest

COMMON = "source=custom features=precomputed trials=2 data_root=corpora hydra.run.dir={}"
CLASSES = "source.path=a.csv target=custom target.path=b.csv study.reduce=5 study.calibrate=false"
RATINGS = "study=continuous source.path=c.csv study.folds=2 study.training.epochs=3"
# With those of write_nets.py, these hold every kind of pipeline.
RUNS = {
    "utcl": f"{CLASSES} method=utcl",
    "dae": f"{RATINGS} method=dae",
    "srn": f"{RATINGS} model=srn study.wide=3 study.reduce=3",
    "ridge": "study=dimensional source.path=d.csv study.folds=2",
    **{name: f"{CLASSES} method={name} model=own" for name in ("dtlc", "jdsc", "recommended")},
    **{name: f"{CLASSES} method={name} model=nearest" for name in ("coral", "tjm", "jda", "tlda")},
}
FEATURES = np.linspace(-2, 2, 45, dtype=np.float32).reshape(5, 9)


def predictions(predictors):
    return pd.concat(
        each.predict("", FEATURES if RATINGS in RUNS[name] else FEATURES[2]).assign(run=name)
        for name, each in predictors.items()
    )


def write_tables():
    write_manifest(clusters("a", seed=1, rows=24), Path("a.csv"))
    write_manifest(clusters("b", seed=2, rows=24), Path("b.csv"))
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(48, 9))).add_prefix("f")
    rated = {"arousal": np.tanh(table.f0 + table.f2), "valence": np.tanh(table.f1 - table.f3)}
    table.assign(file=table.index // 8, time=table.index % 8, **rated).to_csv("c.csv", index=False)
    table.assign(**rated).to_csv("d.csv", index=False)


def main():
    out = Path(__file__).parent.resolve() / str(checkpoint.FORMAT)
    out.mkdir()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        write_tables()
        for name, overrides in RUNS.items():
            cli.main(["run", *COMMON.format(name).split(), *overrides.split()])
        drawn = shutil.ignore_patterns(
            ".hydra", "figures", "tables", "report.html", "*.log", ".jaxemo*"
        )
        for name in ("utcl", "dae"):
            shutil.copytree(name, out / "runs" / name, ignore=drawn)
        predictors = {name: checkpoint.load(Path(name, "checkpoint")).predictor for name in RUNS}
    recipe = Recipe(Paralinguistic(), "utterance", 8000.0)
    checkpoint.save(checkpoint.Checkpoint(predictors, recipe, 1, {}), out / "every_part")
    predictions(predictors).to_csv(out / "expected.csv", index=False)


if __name__ == "__main__":
    main()
