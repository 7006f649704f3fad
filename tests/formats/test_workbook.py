import datetime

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
