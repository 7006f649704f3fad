"""From a table of text or a workbook to a DataFrame, whose cells may be numbers, text or missing."""

import io
import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from conbrio.core.errors import InputError
from conbrio.core.memory import check_fits
from conbrio.core.phrases import counted, listed
from conbrio.formats.opening import Format, explained, format_of
from conbrio.formats.table_layout import Layout, find_layout
from conbrio.formats.table_lines import filled_lines, rows_of
from conbrio.formats.text import Dialect, data_text
from conbrio.preparation.cells import Cells
from conbrio.preparation.names import find_columns
from conbrio.preparation.numerals import CODE, MISSING, NUMERAL

MOST_COLUMNS = 200_000
WIDE = 2000  # columns
DECIMAL_MARKS = {"point": ".", ".": ".", "comma": ",", ",": ",", None: None}


@dataclass(frozen=True, eq=False)
class Table:
    path: Path
    cells: pd.DataFrame  # rows go by their line in the file; columns by name or, with no header, by number from 1
    notes: tuple[str, ...]
    layout: Layout
    body: bytes  # the rows' text, below a line that numbers the columns
    places: list[int]  # each column's place in that
    row_names: int | None  # the place of an index that was left out

    @property
    def has_header(self) -> bool:
        return self.layout.header is not None

    @property
    def decimal(self) -> str | None:
        return self.layout.decimal

    @property
    def notation(self) -> tuple[str, str | None] | None:
        """The separator, and the decimal mark that goes with it."""
        return self.layout.separator, self.decimal

    @property
    def description(self) -> str:
        rows, columns = self.cells.shape
        return f"{counted(rows, 'row')} of {counted(columns, 'column')}" + ", with no header" * (not self.has_header)

    def position(self, name: str) -> int:
        """Where the column is that a user has named."""
        names = list(self.cells.columns)
        if found := find_columns([name], names):
            return found[name]
        if self.has_header:
            raise InputError(f"{self.path} has no column {name}. Its columns are {listed(names, 20)}.")
        raise InputError(f"{self.path} has no header, so give the column as a number from {names[0]} to {names[-1]}.")

    def named(self, asked: Sequence[str]) -> list[str]:
        """The columns that a user has named, as the table spells them. Commas part names, unless they are in one."""
        names = list(self.cells.columns)
        parted = [part for text in asked for part in ([text] if text in names else text.split(",")) if part.strip()]
        return list(dict.fromkeys(names[self.position(name)] for name in parted or asked))

    def spelt(self, position: int | None) -> pd.Series:
        """A column, or with None the row names, as the text in the file."""
        place = self.row_names if position is None else self.places[position]
        assert place is not None
        # A column that no row reaches cannot be asked for by itself.
        if position is not None and self.cells.iloc[:, position].isna().all():
            return pd.Series("", self.cells.index, object)
        column = _parse(self.body, self.layout, self.path, [place], dtype=object, na_filter=False)[place]
        return pd.Series([cell.strip() for cell in column.tolist()], self.cells.index, object)


class FrameTable(Table):
    """A user's DataFrame, which comes from no text."""

    has_header, decimal, notation = True, None, None

    @classmethod
    def of(cls, frame: pd.DataFrame, name: str) -> Self:
        cells = frame.rename(columns=str).set_axis(pd.RangeIndex(len(frame), name="row"))
        return cls(Path(name), cells, (), cast(Layout, None), b"", [], None)

    def spelt(self, position: int | None) -> pd.Series:
        cells = Cells(self.cells.iloc[:, position], self.cells.columns[position])
        return pd.Series(cells.spread(np.array(cells.names, object), "", object), self.cells.index, object)


def open_table(
    path: Path, names: Collection[str] = (), dialect: Dialect | None = None, text: str | None = None
) -> Table:
    """A line that holds one of `names` is known to be the header. `text` is the file's, if that has been read."""
    sheet, encoding, decimal, usual = dialect or Dialect()
    if decimal not in DECIMAL_MARKS:
        raise InputError(f"The decimal mark is point or comma, not {decimal!r}.")
    known = {name.strip().lower() for name in names if name and not NUMERAL.fullmatch(name)}
    separator, notes = None, list[str]()
    if text is None and (kind := format_of(path)) is Format.XLSX:
        from conbrio.formats import workbook

        separator, (text, notes) = workbook.SEPARATOR, workbook.sheet_text(path, sheet, known)
    elif text is None:
        if kind is not Format.TEXT or sheet is not None:
            raise InputError(f"{path} is {kind.value}, not {'a table' if sheet is None else 'a workbook with sheets'}.")
        text = data_text(path, encoding)
    lines, blanks = filled_lines(text, path)
    layout = find_layout(lines, known, separator, DECIMAL_MARKS[decimal], usual)
    if layout.width > MOST_COLUMNS:
        raise InputError(f"{path} has {layout.width:,} columns, and the limit is {MOST_COLUMNS:,}. Save it as .npy.")
    check_fits(24 * len(lines) * layout.width, f"Reading the {len(lines):,} x {layout.width:,} table in {path}")
    rows, skipped = rows_of(lines, layout, path)
    notes += skipped
    index = pd.Index(rows.numbers, name="line")
    if layout.header and any(map(NUMERAL.fullmatch, layout.header)):
        notes.append(f"Took line {lines.numbers[layout.titles]} as the header: {listed(layout.header)}.")
    if within := np.count_nonzero((index[0] < blanks) & (blanks < index[-1])):
        notes.append(f"Skipped {counted(int(within), 'blank row')} in the table.")

    body = rows.joined(layout.separator.join(map(str, range(layout.width))).encode() + b"\n")
    texts = dict.fromkeys(layout.spelt, str) or None  # even an empty dict doubles pandas' time on a wide table
    options = {"dtype": texts, "na_values": MISSING, "keep_default_na": False}
    cells = _parse(body, layout, path, list(range(layout.width)), decimal=layout.decimal or ".", **options)
    if len(cells) != len(rows):
        raise InputError(f"{path} has quotation marks that do not pair up. Close or remove them.")
    cells.index = index
    header = layout.header or [""] * layout.width
    kept = [place for place, name in enumerate(header) if name or cells[place].notna().any()]
    if not kept:
        raise InputError(f"{path} has only missing values.")
    row_names = None
    first = header[kept[0]] or str(kept[0] + 1)
    is_unnamed = layout.header and header[kept[0]] in ("", "Unnamed: 0") and first not in names
    if is_unnamed and len(kept) > 1 and _names_rows(cells[kept[0]]):
        row_names, *kept = kept
        notes.append("Left out the first column, which has no name, as an index of the rows.")
    columns = [header[place] or str(place + 1) for place in kept]
    cells = cells if len(kept) == layout.width else cells[kept]
    for place, name, dtype in zip(kept, columns, cells.dtypes, strict=True):
        if dtype.kind not in "iuf":
            cells[place] = _tidied(Cells(cells[place], name, layout.decimal), path)
    cells.columns = columns
    return Table(path, cells, tuple(notes), layout, body, kept, row_names)


def _names_rows(column: pd.Series) -> bool:
    """Whether most cells differ, or count upwards as in the index of tables that pandas has joined."""
    if column.dtype == float:
        return False
    return bool(2 * column.nunique() > len(column) or (column.dtype.kind == "i" and (column.diff() == 1).mean() > 0.5))


def _parse(body: bytes, layout: Layout, path: Path, places: list[int], **options: Any) -> pd.DataFrame:
    separator = r"\s+" if layout.separator == " " else layout.separator
    # pandas reads in pieces of a million cells, and pays for each column of each.
    options |= {"sep": separator, "usecols": places, "low_memory": layout.width < WIDE}
    # pandas warns of a long column that turns to text part of the way down. The caller names the cell.
    with explained(path), warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        cells = pd.read_csv(io.BytesIO(body), skipinitialspace=True, index_col=False, **options)
    cells.columns = places
    return cells


def _tidied(cells: Cells, path: Path) -> Any:
    """A column that pandas left as text: without padding, and with its numerals read if most cells are numerals."""
    sample = cells.sample()
    numerals = sum(count for name, count in zip(sample.names, sample.counts, strict=True) if NUMERAL.fullmatch(name))
    is_text = 2 * numerals < max(1, sample.filled.sum()) or any(map(CODE.fullmatch, sample.names))
    if is_text and cells.is_tidy:
        return cells.column
    texts = cells.spread(np.array([name or np.nan for name in cells.names], object), np.nan, object)
    if is_text:
        return texts
    try:
        is_word = np.isnan(cells.numbers) & cells.filled
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return np.where(is_word, texts, cells.numbers) if is_word.any() else cells.numbers
