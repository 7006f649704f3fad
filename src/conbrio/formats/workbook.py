"""A sheet of an Excel workbook as a grid of cells. A number stays the number that was stored."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Collection, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import openpyxl
import pandas as pd

from conbrio.core.errors import InputError
from conbrio.core.memory import Array
from conbrio.core.naming import setting
from conbrio.core.phrases import counted, listed
from conbrio.formats.opening import explained
from conbrio.formats.text import MOST_BYTES, plain
from conbrio.preparation.numerals import MISSING

type Cell = str | float

MOST_PADDING = 10**7  # cells
TOP_ROWS = 30  # in which a header is looked for
STRICT = {  # the namespaces of Strict Open XML, and the usual ones, which alone openpyxl knows
    b"purl.oclc.org/ooxml/spreadsheetml/": b"schemas.openxmlformats.org/spreadsheetml/2006/",
    b"purl.oclc.org/ooxml/officeDocument/": b"schemas.openxmlformats.org/officeDocument/2006/",
}
# When it streams a sheet, openpyxl tells neither of these.
MERGED = re.compile(rb'mergeCell ref="(\w+:\w+)"')
FORMULA = re.compile(rb'<c r="(\w+)"((?: [^>]*)?)><f\b[^>]*+>(?:[^<]*+</f>)?(?:<v>([^<]*))?')


class Sheet:
    """A `Grid` of typed cells. By default the sheet is the first that shows most of `names`."""

    separator = None

    def __init__(self, path: Path, sheet: str | int | None, names: Collection[str]) -> None:
        # openpyxl warns of styles and extensions that it does not know, none of which hold data.
        with explained(path), warnings.catch_warnings(action="ignore", category=UserWarning):
            archive = _transitional(path)
            sheets = openpyxl.load_workbook(archive, read_only=True, data_only=True).worksheets
            for each in sheets:
                each.reset_dimensions()  # some programs record them wrongly
            chosen = (
                max(sheets, key=lambda each: _promise(each, names)) if sheet is None else _named(sheets, sheet, path)
            )
            rows = [[_value(cell) for cell in row] for row in chosen.iter_rows()]
            xml = zipfile.ZipFile(archive).read(chosen._worksheet_path)
        for row in rows:
            while row and row[-1] == "":
                row.pop()
        if not (width := max(map(len, rows), default=0)):
            raise InputError(f"The sheet {chosen.title} of {path} is empty.")
        if width * sum(map(bool, rows)) > max(MOST_PADDING, 100 * sum(map(len, rows))):
            cell = f"{openpyxl.utils.get_column_letter(width)}{list(map(len, rows)).index(width) + 1}"
            raise InputError(f"{path} has a cell far to the right of the table, at {cell}. Clear it.")
        rows = [row and row + [""] * (width - len(row)) for row in rows]
        _fill_merged(rows, xml)
        others = [each.title for each in sheets if each is not chosen and sheet is None]
        self.notes = [f"Took the sheet {chosen.title}. For {listed(others)}, give {setting('sheet')}."] * bool(others)
        self.why_missing = _unstored_formulas(xml)
        self.path, self.numbers = path, np.flatnonzero(list(map(bool, rows))) + 1
        self.blanks = {number: "," for number, row in enumerate(rows[: self.numbers[-1]], 1) if not row}
        self.widths, self._cells = np.full(len(self.numbers), width), np.array(list(filter(None, rows)), object)

    def row(self, place: int) -> list[str]:
        return list(map(str, self._cells[place]))

    def equal_to(self, place: int) -> Array:
        return np.asarray((self._cells == self._cells[place]).all(axis=1))

    def comments(self) -> Array:
        return np.zeros(len(self._cells), bool)

    def count(self, rows: Array, text: str) -> int:
        return int(np.count_nonzero(self._cells[rows] == text))

    def values(self, rows: Array, width: int, decimal: str, sample: Sequence[list[str]]) -> pd.DataFrame:
        cells = pd.DataFrame(self._cells[rows], dtype=object)
        return cells.mask(cells.isin(MISSING)).infer_objects()

    def texts(self, rows: Array, width: int, columns: Sequence[int]) -> pd.DataFrame:
        return pd.DataFrame(self._cells[rows][:, columns], columns=columns, dtype=object).map(str)


def _transitional(path: Path) -> io.BytesIO:
    """The workbook in the usual form of the standard."""
    with zipfile.ZipFile(path) as old:
        if sum(part.file_size for part in old.infolist()) > MOST_BYTES:
            raise InputError(f"{path} unpacks to over {MOST_BYTES / 1e9:g} GB. Save the sheet as CSV.")
        with zipfile.ZipFile(archive := io.BytesIO(), "w") as new:
            for name in old.namelist():
                new.writestr(name, re.sub(b"|".join(STRICT), lambda found: STRICT[found[0]], old.read(name)))
    return archive


def _fill_merged(rows: list[list[Cell]], xml: bytes) -> None:
    """Each cell of a merged range gets its value, but a title or a footnote stays one cell."""
    for reference in MERGED.findall(xml):
        left, top, right, bottom = openpyxl.utils.range_boundaries(reference.decode())
        if top <= len(rows) and left <= len(first := rows[top - 1]) and len(first) - first.count("") > 1:
            for row, column in product(filter(None, rows[top - 1 : bottom]), range(left - 1, min(right, len(first)))):
                row[column] = first[left - 1]


def _unstored_formulas(xml: bytes) -> str:
    """A note on formulas that the program which wrote them did not work out."""
    cells = [cell.decode() for cell, kind, value in FORMULA.findall(xml) if not value and b't="str"' not in kind]
    return (
        f"The workbook stores no value for {counted(len(cells), 'formula')} ({listed(cells, 3)}), so those cells are "
        "missing. Open it in a spreadsheet program and save it again."
    ) * bool(cells)


def _named(sheets: list[Any], sheet: str | int, path: Path) -> Any:
    by_name = {str(number): each for number, each in enumerate(sheets, 1)} | {s.title.casefold(): s for s in sheets}
    if (key := str(sheet).casefold()) not in by_name:
        raise InputError(f"{path} has no sheet {sheet}. Its sheets are {listed([each.title for each in sheets], 20)}.")
    return by_name[key]


def _promise(sheet: Any, names: Collection[str]) -> tuple[bool, bool, int]:
    """Whether a sheet is visible, whether it is more than a cover note, and how many of `names` it has."""
    top = sheet.iter_rows(max_row=TOP_ROWS, values_only=True)
    rows = [[str(value).strip().lower() for value in row if value is not None] for row in top]
    known = len({cell for row in rows for cell in row if cell in names and not cell.isdecimal()})
    return sheet.sheet_state == "visible", sum(len(row) > 1 for row in rows) > 1, known


def _value(cell: Any) -> Cell:
    match value := cell.value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case int() if len(cell.number_format) > 1 and set(cell.number_format) == {"0"}:  # 000 shows 7 as 007
            return str(value).zfill(len(cell.number_format))
        case int() | float():
            return value
        case datetime.datetime():
            return str(value).removesuffix(" 00:00:00")
    return " ".join(plain(str(value)).split())
