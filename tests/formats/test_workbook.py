import datetime
import zipfile

import openpyxl
import pytest

from conbrio.core.errors import InputError
from conbrio.formats.frames import read_table
from conbrio.formats.reading import read_data


@pytest.fixture
def book(tmp_path):
    book = openpyxl.Workbook()
    book.active.title = "Read me"
    book.active.append(["Weighed by the vet"])
    for row in ["a", "b"], [1, 2], [3, 4]:
        (book["Old"] if "Old" in book else book.create_sheet("Old")).append(row)
    sheet = book.create_sheet("Pets")
    for row in (
        ["Pets, 2024"],
        [],
        [None, "tag", "mass\n(kg)", "born", "tame", "kind"],
        [None, 7, 1.234, datetime.date(2020, 2, 1), True, 'cat "A"'],
        [],
        [None, 12, 950, datetime.datetime(2021, 3, 4, 5, 6), False, "dog"],
        [None, 13, "#N/A", None, True, "dog"],
    ):
        sheet.append(row)
    for cell in sheet["B"]:
        cell.number_format = "000"
    book.save(tmp_path / "a.xlsx")
    return tmp_path / "a.xlsx"


@pytest.mark.parametrize("choice", [{"sheet": "pets"}, {"sheet": 3}, {"target": "kind"}])
def test_a_sheet_reads_as_it_is_shown(book, choice):
    assert read_table(book, **choice).astype(object).fillna("gap").to_dict("list") == {
        "tag": ["007", "012", "013"],
        "mass (kg)": [1.234, 950, "gap"],
        "born": ["2020-02-01", "2021-03-04 05:06:00", "gap"],
        "tame": ["TRUE", "FALSE", "TRUE"],
        "kind": ['cat "A"', "dog", "dog"],
    }


def test_a_cover_note_is_passed_over_and_the_choice_is_told(book):
    data = read_data(book)
    assert (data.values.tolist(), data.notes) == (
        [[1, 2], [3, 4]],
        ("Took the sheet Old. For Read me, Pets, give sheet.",),
    )


def test_refusals(book, write):
    with pytest.raises(InputError, match=r"no sheet Cats\. Its sheets are Read me, Old, Pets"):
        read_table(book, sheet="Cats")
    with pytest.raises(InputError, match="cut off or damaged"):
        read_table(write("cut.xlsx", book.read_bytes()[:2000]))
    with pytest.raises(InputError, match="sheet names a sheet of a workbook"):
        read_data(write("a.csv", "1,2\n"), sheet=1)


def test_a_stray_cell_far_to_the_right_is_named(tmp_path):
    book = openpyxl.Workbook()
    for row in range(700):
        book.active.append([row, 1])
    book.active["XFD3"] = "x"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="far to the right of the table, at XFD3"):
        read_table(tmp_path / "a.xlsx")


def saved(path, rows, merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(path)
    return path


def test_merged_cells_are_filled_but_a_title_is_still_one(tmp_path):
    rows = [["Sites"], ["area", "a", "b"], ["north", 1, 2], [None, 3, 4], ["south", 5], ["From the survey"]]
    table = read_table(saved(tmp_path / "a.xlsx", rows, ["A1:C1", "A3:A4", "B5:C5", "A6:C6"]))
    assert table.to_dict("list") == {"area": ["north", "north", "south"], "a": [1, 3, 5], "b": [2, 4, 5]}


def test_formulas_with_no_stored_value_are_named(tmp_path):
    path = saved(tmp_path / "a.xlsx", [["a", "b"], [1, 2], [2, "=A3*2"], [3, "=A4*2"]])
    assert "no value for 2 formulas (B3, B4)" in read_table(path).attrs["notes"][0]
    with pytest.raises(InputError, match=r"line 3, column b: .* no value for 2 formulas"):
        read_data(path)


def test_stored_numbers_do_not_go_by_the_marks_of_text(tmp_path):
    rows = [["a", "b"], [1.234, "2,5"], [950, "\N{MINUS SIGN}3,5"], ["n.d.", 1.125]]
    assert read_table(saved(tmp_path / "a.xlsx", rows)).to_dict("list") == {
        "a": [1.234, 950, "n.d."],
        "b": [2.5, -3.5, 1.125],
    }


def test_strict_open_xml(tmp_path):
    usual = zipfile.ZipFile(saved(tmp_path / "a.xlsx", [["a", "b"], [1, 2.5]]))
    with usual, zipfile.ZipFile(tmp_path / "strict.xlsx", "w") as strict:
        for name in usual.namelist():
            text = usual.read(name).decode()
            for part in "spreadsheetml", "officeDocument":
                text = text.replace(f"schemas.openxmlformats.org/{part}/2006", f"purl.oclc.org/ooxml/{part}")
            strict.writestr(name, text)
    assert read_table(tmp_path / "strict.xlsx").to_dict("list") == {"a": [1], "b": [2.5]}
