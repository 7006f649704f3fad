"""A sheet of an Excel workbook, as the text that Excel would save, so that it is read as any other table is."""

import csv
import datetime
import io
import warnings
import zipfile
from collections.abc import Collection
from pathlib import Path
from typing import Any

import openpyxl

from conbrio.core.errors import InputError
from conbrio.core.naming import setting
from conbrio.core.phrases import listed
from conbrio.formats.opening import explained
from conbrio.formats.text import MOST_BYTES, plain

SEPARATOR = "\t"
MOST_PADDING = 10**7  # cells
TOP_ROWS = 30  # in which a header is looked for


def sheet_text(path: Path, sheet: str | int | None, names: Collection[str]) -> tuple[str, list[str]]:
    """A line for each row, and notes. By default the sheet is the first that shows most of `names`."""
    # openpyxl warns of styles and extensions that it does not know, none of which hold data.
    with explained(path), path.open("rb") as file, warnings.catch_warnings(action="ignore", category=UserWarning):
        if sum(part.file_size for part in zipfile.ZipFile(file).infolist()) > MOST_BYTES:
            raise InputError(f"{path} unpacks to over {MOST_BYTES / 1e9:g} GB. Save the sheet as CSV.")
        sheets = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
        for each in sheets:
            each.reset_dimensions()  # some programs record them wrongly
        chosen = max(sheets, key=lambda each: _promise(each, names)) if sheet is None else _named(sheets, sheet, path)
        rows = [[_text(cell) for cell in row] for row in chosen.iter_rows()]
    for row in rows:
        while row and not row[-1]:
            row.pop()
    width, text = max(map(len, rows), default=0), io.StringIO()
    if not width:
        raise InputError(f"The sheet {chosen.title} of {path} is empty.")
    _check_compact(rows, width, path)
    padded = (row and row + [""] * (width - len(row)) for row in rows)
    csv.writer(text, delimiter=SEPARATOR, lineterminator="\n").writerows(padded)
    others = [each.title for each in sheets if each is not chosen]
    choice = f"Took the sheet {chosen.title}. For {listed(others)}, give {setting('sheet')}."
    notes = [choice] if others and sheet is None else []
    return plain(text.getvalue()), notes


def _check_compact(rows: list[list[str]], width: int, path: Path) -> None:
    """One stray cell far to the right would make every row that long."""
    if width * sum(map(bool, rows)) > max(MOST_PADDING, 100 * sum(map(len, rows))):
        cell = f"{openpyxl.utils.get_column_letter(width)}{list(map(len, rows)).index(width) + 1}"
        raise InputError(f"{path} has a cell far to the right of the table, at {cell}. Clear it.")


def _named(sheets: list[Any], sheet: str | int, path: Path) -> Any:
    by_name = {str(number): each for number, each in enumerate(sheets, 1)} | {s.title.casefold(): s for s in sheets}
    if (key := str(sheet).casefold()) not in by_name:
        raise InputError(f"{path} has no sheet {sheet}. Its sheets are {listed([each.title for each in sheets], 20)}.")
    return by_name[key]


def _promise(sheet: Any, names: Collection[str]) -> tuple[bool, bool, int]:
    """Whether a sheet is visible, whether it is more than a cover note, and how many of `names` it has."""
    top = sheet.iter_rows(max_row=TOP_ROWS, values_only=True)
    rows = [[str(value).strip().lower() for value in row if value is not None] for row in top]
    known = len({cell for row in rows for cell in row if cell in names})
    return sheet.sheet_state == "visible", sum(len(row) > 1 for row in rows) > 1, known


def _text(cell: Any) -> str:
    match value := cell.value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case int() if set(cell.number_format) == {"0"}:  # the format 000 shows 7 as 007
            return str(value).zfill(len(cell.number_format))
        case datetime.datetime():
            return str(value).removesuffix(" 00:00:00")
        case float() if 1 <= abs(value) < 1000 and len(str(value).partition(".")[2]) == 3:
            return f"{value}0"  # which cannot be taken for thousands
    return " ".join(str(value).split())
