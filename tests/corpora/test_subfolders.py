import pytest

from jaxemo.corpora import custom
from tests.toys import write_tone


def paths(folder, cells):
    (folder / "data.tsv").write_text("file\tlabel\n" + "".join(f"{each}\tsad\n" for each in cells))
    return [each.path for each in custom.load(folder / "data.tsv").recordings]


@pytest.mark.parametrize(("place", "suffix"), [("samples", ".wav"), ("samples", ""), (".", "")])
def test_a_table_may_leave_out_its_files_folder_and_suffix(tmp_path, capsys, place, suffix):
    files = [write_tone(tmp_path / place / f"{name}.wav") for name in "ab"]
    assert paths(tmp_path, [f"a{suffix}", f"b{suffix}"]) == files
    assert "each file is taken to be" in capsys.readouterr().err


@pytest.mark.parametrize(
    "files", [["clean/a.wav", "clean/b.wav", "noisy/a.wav"], ["a.wav", "old/a.wav", "old/b.wav"]]
)
def test_a_folder_is_not_guessed_if_there_is_a_choice(tmp_path, files):
    for each in files:
        write_tone(tmp_path / each)
    assert paths(tmp_path, ["a.wav", "b.wav"]) == [tmp_path / "a.wav", tmp_path / "b.wav"]
