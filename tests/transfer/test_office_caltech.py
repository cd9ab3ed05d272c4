"""Webcam to DSLR, the smallest of the twelve tasks on which the methods were published."""

import subprocess
import sys

import pandas as pd
import pytest

PUBLISHED = {"none": 59.24, "pca": 77.07, "tca": 87.26, "jda": 89.17, "tjm": 89.17}


def test_webcam_to_dslr_has_the_published_accuracies(data_root, tmp_path):
    methods = ",".join(f"office_caltech/{name}" for name in PUBLISHED)
    task = ["pair=webcam_dslr", "direction=forward", f"method={methods}", "hydra.sweep.dir=out"]
    command = [sys.executable, "-c", "from jaxemo.cli import main; main()", "run"]
    subprocess.run([*command, "experiment=office_caltech", *task], cwd=tmp_path, check=True)
    results = pd.concat(map(pd.read_csv, tmp_path.glob("out/*/results.csv")))
    accuracies = results.query("metric == 'accuracy' and trial == '0'").set_index("method").value
    assert (100 * accuracies).to_dict() == pytest.approx(PUBLISHED, abs=0.7)  # one picture in 157
