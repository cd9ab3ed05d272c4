import sys

import numpy as np
import pytest

from jaxemo import cli
from jaxemo.cli import compilation
from tests.toys import clusters, write_manifest, write_tone


@pytest.fixture
def jaxemo(monkeypatch, tmp_path, quick_trials):
    """Runs the command in this process and in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", sys.argv)
    monkeypatch.setattr(compilation, "keep_compiled_programs", lambda: None)
    return lambda *arguments: cli.main([str(each) for each in arguments])


@pytest.fixture
def pair(tmp_path):
    """The overrides of a quick categorical run on two tables of features."""
    write_manifest(clusters("a", seed=1), tmp_path / "studio.csv")
    write_manifest(clusters("b", seed=2, shift=2.0), tmp_path / "phone.csv")
    corpora = ["source=custom", "source.path=studio.csv", "target=custom", "target.path=phone.csv"]
    return [*corpora, "features=precomputed", "trials=3"]


@pytest.fixture
def tones(tmp_path):
    """Two corpora whose low tones are sad and whose high tones are angry."""
    rng = np.random.default_rng(0)
    for corpus, gain in (("studio", 0.3), ("phone", 0.05)):
        for label, hertz in (("sad", 200), ("Angry", 1500)):
            for take in range(6):
                path = tmp_path / corpus / label / f"take {take}, é [1].wav"
                write_tone(path, hertz * rng.uniform(0.8, 1.2), gain=gain * rng.uniform(0.8, 1.2))
    return ["source=custom", "source.path=studio", "target=custom", "target.path=phone"]
