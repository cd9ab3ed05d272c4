import sys

import pytest

from jaxemo import cli
from jaxemo.cli import compilation
from tests.toys import clusters, write_manifest


@pytest.fixture
def jaxemo(monkeypatch, tmp_path):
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
