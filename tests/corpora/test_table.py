import zipfile

import numpy as np
import openpyxl
import pytest

from jaxemo.corpora.tables import formats
from jaxemo.corpora.tables.table import read_table
from jaxemo.errors import JaxemoError

NAMES = {"file": ("file name",), "level": ()}
CLEAN = "file,level\ncafé.wav,0.25\nb.wav,-1500\n"
SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": "file;level\ncafé.wav;0,25\nb.wav;-1500\n",
    "quoted decimal commas": 'file,level\ncafé.wav,"0,25"\nb.wav,-1500\n',
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows-1252": CLEAN.encode("windows-1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "header case and spaces": CLEAN.replace("file,level", " File_Name , LEVEL"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n,\n  \n"),
    "title": "Study 2; pilot, final\nFile,pilot.csv\n\n" + CLEAN,
    "markdown fence": f"```csv\n{CLEAN}```\n",
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "index of pandas": ",file,level\n0,café.wav,0.25\n1,b.wav,-1500\n",
    "header repeated": CLEAN.replace("b.wav", "file,level\nb.wav"),
    "other marks in a name": "file,level,this; that|those\ncafé.wav,0.25,\nb.wav,-1500,\n",
    "columns swapped": "level,file\n0.25,café.wav\n-1500,b.wav",
    "typeset numbers": "file,level\ncafé.wav, +2.5E-1\nb.wav,\N{MINUS SIGN}1500\n",
}


def content(path):
    table = read_table(path, NAMES, required=list(NAMES))
    levels = table.numbers(["level"], required=["level"]).level.tolist()
    table.raise_problems()
    return list(zip(table.cells.file, levels, strict=True))


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_people_save_it_reads_as_the_clean_one(put, form):
    assert content(put("t.CSV", SAVED[form])) == [("café.wav", 0.25), ("b.wav", -1500)]


def test_a_workbook_is_read_from_the_sheet_that_has_the_table(tmp_path):
    rows = [["Pilot"], [], [None, "File", "Level"], [None, "a.wav", 0.25], [None, "b.wav", "1,5"]]
    path = workbook(tmp_path / "t.xlsx", notes=[["Read me"]], data=rows)
    assert content(path) == [("a.wav", 0.25), ("b.wav", 1.5)]
    with pytest.raises(JaxemoError, match="sheets day1, day2: keep one"):
        content(workbook(path, day1=rows, day2=rows))


def test_a_title_is_skipped_even_where_no_column_is_known(put):
    table = read_table(put("t.csv", "My features\n\npitch,energy\n1,2\n"), NAMES)
    assert table.cells.to_dict("index") == {4: {"pitch": "1", "energy": "2"}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("\n ,\n", "is empty"),
        ("file,level\n", "has a header but no rows"),
        (b"\xd0\xcf\x11\xe0\x00\x00", "is not a table"),
        ("file,loudness\na,1\n", "has no column level; its header is 'file', 'loudness'"),
        ("file,level,Level\na,1,2\n", "has the column 'level' twice"),
        ('file,level\na,1\n"b,2\nc,3\n', "row 3: has a stray quotation mark"),
        ("file,level\na,0,25\n", "row 2: has 3 cells under 2 names"),
        ("Title\n\nfile,level\na,1\n\nb,#DIV/0!\n", "row 6: level '#DIV/0!' is not a number"),
        ("file,level\na,inf\n", "row 2: level 'inf' is not a number"),
        ("file,level\na,1e300\n", "row 2: level '1e300' is not a number"),
        ("file,level\na,1_5\n", "row 2: level '1_5' is not a number"),
        ("file,level\na,N/A\n", "row 2: level 'N/A' is blank"),
        ('file,level\na,"1,234"\n', "row 2: level '1,234' could be decimals or thousands"),
        ("file;level\na;0,5\nb;1.234\n", "row 3: level '1.234' could be decimals or thousands"),
        ("file;level\na;15\nb;1.200\n", "row 3: level '1.200' could be decimals or thousands"),
        ("file,level\na,1\nb,2\nTotal,3\n", "row 4: file 'Total' sums up other rows"),
    ],
)
def test_a_bad_or_ambiguous_table_is_refused_with_its_name_row_and_cause(put, text, cause):
    with pytest.raises(JaxemoError, match=rf"(?s)t\.csv.*{cause}"):
        content(put("t.csv", text))


@pytest.mark.parametrize("text", ["file;level\na;1,234\n", 'file,level\na,"1,234"\nb,"0,5"\n'])
def test_the_rest_of_a_table_can_show_that_a_comma_marks_decimals(put, text):
    assert content(put("t.csv", text))[0] == ("a", 1.234)


def test_a_recurring_word_is_not_taken_for_a_summary(put):
    assert len(content(put("t.csv", "file,level\naverage,1\naverage,2\n"))) == 2


def test_numbers_are_read_to_the_last_digit(put):
    values = np.random.default_rng(0).normal(size=50).tolist()
    text = "file,level\n" + "".join(f"a,{value!r}\n" for value in values)
    assert [level for _, level in content(put("t.csv", text))] == values


def test_a_damaged_workbook_is_named(put):
    with pytest.raises(JaxemoError, match=r"t\.xlsx: is damaged, or is not a workbook"):
        content(put("t.xlsx", CLEAN))


def test_a_table_past_the_limit_is_refused_unread(put):
    path = put("t.csv", CLEAN)
    with path.open("ab") as file:
        file.truncate(formats.MAX_BYTES + 2**20)  # sparse, so it takes no space
    with pytest.raises(JaxemoError, match="holds 513 MiB; the limit for a table is 512 MiB"):
        content(path)


def test_a_workbook_is_measured_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "MAX_BYTES", 2**20)
    path = workbook(tmp_path / "t.xlsx", data=[["file", "level"], ["a", 1]])
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("padding", bytes(2**21))
    with pytest.raises(JaxemoError, match="the limit for a table is 1 MiB"):
        content(path)
