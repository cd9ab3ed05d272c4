import json

import numpy as np
import pandas as pd
import pytest

from jaxemo.errors import JaxemoError
from jaxemo.features.cache import Recipe
from jaxemo.models.svm import SVM
from jaxemo.studies import categorical, checkpoint
from jaxemo.transfer.pca import PCA
from tests.toys import Crossings, clusters


@pytest.fixture(scope="module")
def fitted():
    data = clusters("a", seed=1), clusters("b", seed=2)
    outcome = categorical.run(*data, method=PCA(dimension=3), model=SVM(), trials=2)
    recipe = Recipe(Crossings(2.0), "utterance", 8000.0)
    return checkpoint.Checkpoint(outcome.predictor, recipe, 1, {"digest": "name"})


@pytest.fixture
def folder(fitted, tmp_path):
    checkpoint.save(fitted, tmp_path / "checkpoint")
    return tmp_path / "checkpoint"


def edit(folder, **changes):
    path = folder / checkpoint.STRUCTURE
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_a_loaded_checkpoint_predicts_the_same(fitted, folder):
    loaded, row = checkpoint.load(folder), np.linspace(-1, 1, 9, dtype=np.float32)
    assert (loaded.recipe, loaded.scored) == (fitted.recipe, fitted.scored)
    expected = fitted.predictor.predict("", row)
    pd.testing.assert_frame_equal(loaded.predictor.predict("", row), expected)


@pytest.mark.parametrize("name", ["thesis.tex", "arrays"])
def test_saving_never_replaces_a_folder_of_other_files(fitted, tmp_path, name):
    (tmp_path / name).write_text("years of work")
    with pytest.raises(JaxemoError, match="not a checkpoint"):
        checkpoint.save(fitted, tmp_path)
    assert [each.name for each in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("name", ["subprocess:Popen", "jaxemo.files:Path", "this:s"])
def test_loading_builds_only_the_parts_of_a_pipeline(folder, name):
    edit(folder, tree={"class": name, "fields": {}})
    with pytest.raises(JaxemoError, match=f"This checkpoint (needs|names) {name}"):
        checkpoint.load(folder)


def test_a_later_format_or_a_damaged_file_is_named(folder):
    for path in folder.glob("arrays/**/d/*"):
        path.write_bytes(b"")
    with pytest.raises(JaxemoError, match="not a whole checkpoint"):
        checkpoint.load(folder)
    edit(folder, format=checkpoint.FORMAT + 1)
    with pytest.raises(JaxemoError, match="upgrade jaxemo"):
        checkpoint.load(folder)
