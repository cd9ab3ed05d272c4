"""An output is whole whenever it is stopped, and never costs a file that is not jaxemo's."""

import errno
import fcntl
import hashlib
import itertools
import json
import os
import shutil
from pathlib import Path

import pytest

from jaxemo.errors import JaxemoError
from jaxemo.output import publishing
from jaxemo.output.files import write_text
from jaxemo.output.publishing import Output

OLD = {"a.csv": "old a", "done": "old", "parts/1.csv": "old 1", "parts/2.csv": "old 2"}
NEW = {"a.csv": "new a", "done": "new", "parts/1.csv": "new 1", "parts/3.csv": "new 3"}
OWN = {"notes.txt": "mine", "parts/mine.csv": "mine too", "parts/.DS_Store": "Finder's"}


def output(folder, **options):
    return Output(folder, ["a.csv", "done"], ["parts/*.csv"], **options)


def fill(folder, files):
    for name, text in files.items():
        write_text(folder / name, text)


def write(folder, files, **options):
    with output(folder, **options).replace() as draft:
        fill(draft, files)


def content(folder):
    names = [name for name in publishing.files_under(folder) if not name.startswith(".jaxemo")]
    return {name: (folder / name).read_text() for name in names}


def stopping_at(stop, folder, killed):
    """Returns a `Path.replace` that fails once, and copies what a kill would then have left."""
    calls, replace = itertools.count(), Path.replace

    def failing(origin, destination):
        if next(calls) == stop:
            shutil.copytree(folder, killed)
            raise OSError(errno.ENOSPC, "No space left on device")
        return replace(origin, destination)

    return failing


@pytest.fixture
def folder(tmp_path):
    write(tmp_path / "out", OLD)
    fill(tmp_path / "out", OWN)
    return tmp_path / "out"


def test_a_moved_output_is_replaced_without_stale_files_and_beside_the_users_own(folder):
    (folder / "a.csv").chmod(0o600)
    write(moved := folder.rename(folder.with_name("moved")), NEW)
    assert content(moved) == NEW | OWN
    assert [each.name for each in moved.glob(".*")] == [".jaxemo"]
    assert (moved / "a.csv").stat().st_mode & 0o777 == 0o600


def test_a_stop_at_any_rename_never_mixes_old_and_new_and_is_undone(folder, tmp_path, monkeypatch):
    for stop in itertools.count():
        killed = tmp_path / f"killed{stop}"
        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", stopping_at(stop, folder, killed))
            try:
                write(folder, NEW)
                break
            except OSError:
                assert content(folder) == OLD | OWN
        left = content(killed)
        assert left.items() <= (OLD | OWN).items() or left.items() <= (NEW | OWN).items()
        assert "done" not in left or left == OLD | OWN
        output(killed).check()
        assert content(killed) == OLD | OWN
    assert stop > 10 and content(folder) == NEW | OWN


@pytest.mark.parametrize("name", ["a.csv", "parts/2.csv"])
def test_an_edited_file_is_refused_before_the_work_unless_forced(folder, name):
    fill(folder, {name: "edited"})
    with pytest.raises(JaxemoError, match=f"{name}, which was edited"), output(folder).claim():
        pytest.fail("the work began")
    assert content(folder) == OLD | OWN | {name: "edited"}
    write(folder, NEW, force=True)
    assert content(folder) == NEW | OWN


@pytest.mark.parametrize("name", ["a.csv", "parts/1.csv"])
def test_a_file_that_jaxemo_did_not_write_is_refused_and_nothing_is_left(tmp_path, name):
    fill(tmp_path, {name: "mine"})
    with pytest.raises(JaxemoError, match="did not write"), output(tmp_path).claim():
        pytest.fail("the work began")
    assert publishing.files_under(tmp_path) == [name]


def test_an_edit_during_the_work_costs_neither_the_edit_nor_the_work(folder):
    with pytest.raises(JaxemoError, match="new files are in"), output(folder).replace() as draft:
        fill(draft, NEW)
        fill(folder, {"a.csv": "edited"})
    assert (folder / "a.csv").read_text() == "edited"
    assert content(next(folder.glob("unplaced-*"))) == NEW


def test_a_file_that_a_spreadsheet_holds_open_does_not_cost_the_work(folder, monkeypatch):
    replace = Path.replace

    def held(origin, destination):
        if origin == folder / "a.csv":
            raise PermissionError(errno.EACCES, "The file is in use", str(origin))
        return replace(origin, destination)

    monkeypatch.setattr(Path, "replace", held)
    with pytest.raises(JaxemoError, match=r"in use.*a\.csv.*\nThe new files are in"):
        write(folder, NEW)
    assert content(next(folder.glob("unplaced-*"))) == NEW
    assert content(folder).items() >= (OLD | OWN).items()


def test_an_edit_after_a_kill_survives_the_recovery(folder, tmp_path, monkeypatch):
    for stop in itertools.count():
        killed = tmp_path / f"killed{stop}"
        with monkeypatch.context() as patch, pytest.raises(OSError):
            patch.setattr(Path, "replace", stopping_at(stop, folder, killed))
            write(folder, NEW)
        if content(killed).get("a.csv") == "new a":
            break
    fill(killed, {"a.csv": "edited"})
    with pytest.raises(JaxemoError, match=r"a\.csv, which was edited"):
        write(killed, NEW)
    assert content(killed) == OLD | OWN | {"a.csv": "edited"}


def test_files_with_no_record_come_back_wherever_a_forced_swap_stops(tmp_path, monkeypatch):
    fill(folder := tmp_path / "out", OLD)
    for stop in itertools.count():
        killed = tmp_path / f"killed{stop}"
        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", stopping_at(stop, folder, killed))
            try:
                write(folder, NEW, force=True)
                break
            except OSError:
                output(killed).recover()
                assert content(folder) == content(killed) == OLD
    assert content(folder) == OLD | NEW  # even force deletes no file that it does not replace


def test_writing_beside_files_with_no_record_does_not_vouch_for_them(tmp_path):
    fill(tmp_path, OLD)
    with Output(tmp_path, ["error.txt"]).replace() as draft:
        fill(draft, {"error.txt": "failed"})
    with pytest.raises(JaxemoError, match="did not write"):
        write(tmp_path, NEW)
    assert content(tmp_path) == OLD | {"error.txt": "failed"}


def test_a_record_of_bare_digests_vouches_for_its_files(tmp_path):
    record = {name: hashlib.sha256(text.encode()).hexdigest() for name, text in OLD.items()}
    fill(tmp_path, OLD | {".jaxemo": json.dumps(record)})
    write(tmp_path, NEW)
    assert content(tmp_path) == NEW


def test_an_empty_file_that_is_filled_during_the_work_stays(tmp_path):
    (path := tmp_path / "a.csv").touch()
    with (
        pytest.raises(JaxemoError, match="did not write"),
        publishing.single(path).replace() as draft,
    ):
        fill(draft, {"a.csv": "new"})
        path.write_text("mine")
    assert path.read_text() == "mine"


@pytest.mark.parametrize("code", [None, errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_second_writer_is_refused_with_or_without_locks(folder, monkeypatch, code):
    def unsupported(*_):
        raise OSError(code, os.strerror(code))

    if code:
        monkeypatch.setattr(fcntl, "flock", unsupported)
    with output(folder).replace() as draft:
        fill(draft, NEW)
        for _ in range(2):
            with pytest.raises(JaxemoError, match="Another jaxemo command"):
                write(folder, OLD, force=True)
    assert content(folder) == NEW | OWN
    write(folder, OLD)
    assert content(folder) == OLD | OWN


def test_a_failure_leaves_no_new_folder(tmp_path):
    with pytest.raises(KeyboardInterrupt), output(tmp_path / "a/b").replace():
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def test_a_journal_in_a_shared_folder_moves_nothing_outside_it(folder, tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    write_text(output(folder).work / "journal", json.dumps([[], ["../thesis.tex"]]))
    output(folder).recover()
    assert (tmp_path / "thesis.tex").exists()


def test_single_files_of_one_folder_are_independent_and_a_link_stays_a_link(tmp_path):
    (tmp_path / "real.csv").touch()
    (link := tmp_path / "link.csv").symlink_to("real.csv")
    with (
        publishing.single(link).replace() as one,
        publishing.single(tmp_path / "b.csv").replace() as two,
    ):
        fill(one, {"real.csv": "a"}), fill(two, {"b.csv": "b"})
    assert link.is_symlink() and link.read_text() + (tmp_path / "b.csv").read_text() == "ab"
