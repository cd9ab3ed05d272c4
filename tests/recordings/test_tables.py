"""A table's paths work from its own folder, and a rerun that fails in part loses no rows."""

import os
from pathlib import Path

import pandas as pd
import pytest

from jaxemo.output.files import write_text
from jaxemo.recordings import tables
from jaxemo.recordings.batch import gather


@pytest.fixture(autouse=True)
def project(monkeypatch, tmp_path):
    for name in ("project/calls/x.wav", "project/x.wav", "disk/big/x.wav", "disk/x.wav"):
        write_text(tmp_path / name, name)
    (tmp_path / "project/linked").symlink_to(tmp_path / "disk/big")
    (tmp_path / "alias").symlink_to("project")
    monkeypatch.chdir(tmp_path / "project")


def write(out, files, failed=()):
    """Writes a row for each file that has not failed, and returns the table's ``file`` cells."""
    paths = gather(files).named
    with tables.claim(Path(out), paths) as save:
        save(pd.DataFrame({"file": [each for each in paths if each not in failed], "value": 1}))
    return pd.read_csv(out).file.tolist()


@pytest.mark.parametrize(
    ("out", "file", "cell"),
    [
        ("t.csv", "calls/x.wav", "calls/x.wav"),
        ("calls/t.csv", "calls/x.wav", "x.wav"),
        ("a/b/t.csv", "calls/x.wav", "../../calls/x.wav"),
        ("../t.csv", "calls/../x.wav", "project/x.wav"),
        ("t.csv", "linked/x.wav", "linked/x.wav"),
        ("t.csv", "linked/../x.wav", "../disk/x.wav"),
        ("linked/t.csv", "calls/x.wav", "../../project/calls/x.wav"),
        ("linked/t.csv", "linked/x.wav", "x.wav"),
        ("t.csv", "../alias/linked/x.wav", "linked/x.wav"),
        ("../alias/t.csv", "calls/x.wav", "calls/x.wav"),
    ],
)
@pytest.mark.parametrize("is_absolute", [False, True])
def test_a_path_leads_from_the_table_to_the_recording(out, file, cell, is_absolute):
    assert write(out, [Path(file).absolute() if is_absolute else file]) == [cell]
    assert (Path(out).parent / cell).samefile(file)


def test_a_table_behind_a_link_works_from_both_folders():
    Path("t.csv").symlink_to("../disk/real.csv")
    (cell,) = write("t.csv", ["x.wav"])
    assert Path(cell).samefile("x.wav") and Path("../disk", cell).samefile("x.wav")


def test_odd_names_work_as_they_are_written_and_are_no_formulas():
    names = ["=1.wav", "+44 20.wav", " a.wav", "'b.wav", "é.wav", "e\u0301.wav", 'a,"b".wav']
    for name in names:
        Path(name).write_text(name)
    cells = write("t.csv", names)
    assert [Path(each).read_text() for each in cells] == names
    assert not any(each.startswith(tuple("=+ '")) for each in cells)
    assert write("t.csv", [os.fsdecode(b"caf\xe9.wav")]) == ["caf\\xe9.wav"]


def test_the_rows_of_a_recording_that_fails_in_a_rerun_are_kept(capsys):
    files = ["x.wav", "calls/x.wav"]
    write("t.csv", files)
    assert write("t.csv", files, failed=files) == files
    for _ in range(2):
        assert write("t.csv", files, failed=files[:1]) == files[1:]
    assert "kept as t.earlier-1.csv" in capsys.readouterr().err
    write("t.csv", files[:1])
    assert {each.name for each in Path().glob("*.csv")} == {"t.csv", "t.earlier-1.csv"}
    assert pd.read_csv("t.earlier-1.csv").file.tolist() == files
