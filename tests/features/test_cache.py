import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from jaxemo.errors import JaxemoError
from jaxemo.features.cache import Recipe, extract, extract_all
from tests.toys import Crossings, write_tone

RECIPE = Recipe(Crossings(), "utterance")


@pytest.fixture(autouse=True)
def computed(monkeypatch, tmp_path):
    """The files whose features were computed and not read from the cache."""
    monkeypatch.setenv("JAXEMO_CACHE", str(tmp_path / "cache"))
    paths, compute = [], Recipe.compute
    monkeypatch.setattr(Recipe, "compute", lambda self, p: paths.append(p) or compute(self, p))
    return paths


def test_the_same_content_is_computed_once_whatever_its_name(tmp_path, computed):
    first, second = (extract(write_tone(tmp_path / name), RECIPE) for name in ("a.wav", "b.wav"))
    np.testing.assert_array_equal(first, second)
    assert len(computed) == 1


def test_a_changed_file_of_the_same_size_and_date_is_computed_again(tmp_path):
    path = write_tone(tmp_path / "a.wav", 440)
    before, stat = extract(path, RECIPE), path.stat()
    os.utime(write_tone(path, 880), ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert extract(path, RECIPE)[1] == pytest.approx(2 * before[1], rel=0.01)


def test_every_setting_and_the_version_are_in_the_key(monkeypatch):
    others = Recipe(Crossings(2.0), "utterance"), Recipe(Crossings(), "second")
    keys = {each.key("x") for each in (RECIPE, *others, Recipe(Crossings(), "utterance", 4000.0))}
    monkeypatch.setattr(Crossings, "version", 2)
    assert len(keys | {RECIPE.key("x")}) == 5


@pytest.mark.parametrize("damage", ["cut", "flipped", "pickled"])
def test_a_damaged_entry_is_computed_again(tmp_path, computed, damage):
    path = write_tone(tmp_path / "a.wav")
    values = extract(path, RECIPE)
    (entry,) = (tmp_path / "cache").rglob("*.npz")
    content = entry.read_bytes()
    if damage == "pickled":
        np.savez(entry, values=np.array([print], object))
    else:
        flipped = content.replace(values.tobytes(), (-values).tobytes())
        entry.write_bytes(content[:100] if damage == "cut" else flipped)
    np.testing.assert_array_equal(extract(path, RECIPE), values)
    assert len(computed) == 2


def test_parallel_jobs_extract_each_file_once(tmp_path, computed):
    paths = [write_tone(tmp_path / f"{hertz}.wav", hertz) for hertz in range(200, 1000, 100)]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: extract_all(paths, RECIPE), range(3)))
    assert sorted(computed) == sorted(paths)


def test_all_bad_files_are_named_together(tmp_path):
    (tmp_path / "text.wav").write_text("not audio")
    paths = [tmp_path / "text.wav", write_tone(tmp_path / "good.wav"), tmp_path / "absent.wav"]
    with pytest.raises(JaxemoError, match=r"(?s)text\.wav.*absent\.wav"):
        extract_all(paths, RECIPE)
