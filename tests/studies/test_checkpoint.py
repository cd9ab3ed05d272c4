import json
import os
import tempfile
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import orbax.checkpoint as ocp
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


@pytest.mark.parametrize("name", ["subprocess:Popen", "jaxemo.output.files:Path", "this:s"])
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


@pytest.fixture
def break_temporary_folder(monkeypatch, tmp_path):
    return lambda: monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))


def test_saving_and_loading_need_no_temporary_folder(fitted, tmp_path, break_temporary_folder):
    break_temporary_folder()
    checkpoint.save(fitted, tmp_path / "model")
    assert checkpoint.load(tmp_path / "model").scored == fitted.scored


@pytest.mark.parametrize("name", ["run [1]*", "a\\b", os.fsdecode(b"caf\xe9")])
def test_an_odd_path_needs_one_only_for_saving(fitted, tmp_path, break_temporary_folder, name):
    checkpoint.save(fitted, tmp_path / name)
    break_temporary_folder()
    with pytest.raises(OSError, match=r"the temporary folder .*absent \(\$TMPDIR\)"):
        checkpoint.save(fitted, tmp_path / name)
    assert checkpoint.load(tmp_path / name).scored == fitted.scored


def test_arrays_of_every_type_are_read_as_orbax_reads_them(tmp_path):
    values = np.arange(6).reshape(2, 3)
    arrays = [values.astype(each) for each in (bool, np.int64, np.float64, jnp.bfloat16)]
    arrays += [np.zeros(4, np.float32), np.array(2.5, np.float32), values.T]
    checkpoint.save(arrays, tmp_path / "model")
    with ocp.PyTreeCheckpointer() as checkpointer:
        restored = checkpointer.restore(tmp_path / "model/arrays")
    for number, array in enumerate(checkpoint.load(tmp_path / "model")):
        np.testing.assert_array_equal(array, arrays[number], strict=True)
        np.testing.assert_array_equal(array, restored[str(number)], strict=True)


def test_no_missing_file_gives_other_arrays(tmp_path):
    array = np.random.default_rng(0).normal(size=5000)
    checkpoint.save([array], folder := tmp_path / "model")
    refused = 0
    for path in [each for each in folder.rglob("*") if each.is_file()]:
        path.rename(tmp_path / "aside")
        try:
            np.testing.assert_array_equal(checkpoint.load(folder), [array])
        except JaxemoError as error:
            refused += "not a whole checkpoint" in str(error)
        (tmp_path / "aside").rename(path)
    assert refused >= 4  # the structure, the list of arrays, the manifest and the values


def test_a_checkpoint_that_may_not_be_read_is_not_called_damaged(folder, monkeypatch):
    def refuse(path):
        raise PermissionError(13, "Permission denied", str(path))

    monkeypatch.setattr(Path, "read_bytes", refuse)  # file modes do not stop root
    with pytest.raises(JaxemoError, match=r"^Cannot read .*: Permission denied"):
        checkpoint.load(folder)
