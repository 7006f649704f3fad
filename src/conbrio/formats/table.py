"""From a table of text or a workbook to a DataFrame, whose cells may be numbers, text or missing."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from conbrio.core.errors import InputError
from conbrio.core.memory import check_fits
from conbrio.core.phrases import counted, listed
from conbrio.formats.delimited import Delimited
from conbrio.formats.opening import Format, format_of
from conbrio.formats.table_columns import first_reading, settle
from conbrio.formats.table_header import is_header
from conbrio.formats.table_layout import Grid, Layout, find_layout
from conbrio.formats.text import DECIMAL_MARKS, Dialect, Notation, data_text
from conbrio.preparation.cells import Cells, without_missing
from conbrio.preparation.names import find_columns

MOST_COLUMNS = 200_000


@dataclass(frozen=True, eq=False)
class Table:
    path: Path
    cells: pd.DataFrame  # rows go by their line in the file; columns by name or, with no header, by number from 1
    notes: tuple[str, ...]
    notation: Notation = Notation(header=True)  # noqa: RUF009
    source: tuple[Grid, Layout] | None = None
    places: Sequence[int] = ()  # each column's place in that
    row_names: int | None = None  # the place of an index that was left out
    why_missing: str = ""  # a cause of missing values that the user cannot see

    @property
    def has_header(self) -> bool:
        return bool(self.notation.header)

    @property
    def decimal(self) -> str | None:
        return DECIMAL_MARKS.get(self.notation.decimal)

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

    def without(self, missing: Sequence[str]) -> Self:
        """With NaN for each of these values."""
        if not (new := [code for code in missing if code not in self.notation.missing]):
            return self
        notation = self.notation._replace(missing=(*self.notation.missing, *new))
        return replace(self, cells=without_missing(self.cells, new), notation=notation)

    def spelt(self, position: int | None) -> pd.Series:
        """A column, or with None the row names, as the text in the file."""
        place = self.row_names if position is None else self.places[position]
        assert place is not None and self.source  # noqa: PT018
        grid, layout = self.source
        # A column that no row reaches cannot be asked for by itself.
        if position is not None and self.cells.iloc[:, position].isna().all():
            return pd.Series("", self.cells.index, object)
        column = grid.texts(layout.rows, layout.width, [place])[place]
        spelt = pd.Series([cell.strip() for cell in column.tolist()], grid.numbers[layout.rows], object)
        return spelt.mask(Cells(spelt, "").among(self.notation.missing), "").reindex(self.cells.index, fill_value="")


class FrameTable(Table):
    """A user's DataFrame, which comes from no text."""

    @classmethod
    def of(cls, frame: pd.DataFrame, name: str) -> Self:
        return cls(Path(name), frame.rename(columns=str).set_axis(pd.RangeIndex(len(frame), name="row")), ())

    def spelt(self, position: int | None) -> pd.Series:
        cells = Cells(self.cells.iloc[:, position], self.cells.columns[position])
        return pd.Series(cells.spread(np.array(cells.names, object), "", object), self.cells.index, object)


def open_table(
    path: Path, names: Collection[str] = (), dialect: Dialect | None = None, text: str | None = None
) -> Table:
    """A line that holds one of `names` is known to be the header. `text` is the file's, if that has been read."""
    dialect = (dialect or Dialect()).checked()
    known = {name.strip().lower() for name in names if name}
    if text is None and (kind := format_of(path)) is Format.XLSX:
        from conbrio.formats.workbook import Sheet

        sheet = Sheet(path, dialect.sheet, known)
        table = _table(sheet, known, dialect)
        notes = *sheet.notes, *filter(None, [sheet.why_missing]), *table.notes
        return replace(table, notes=notes, why_missing=sheet.why_missing)
    if text is None:
        if kind is not Format.TEXT or dialect.sheet is not None:
            wanted = "a table" if dialect.sheet is None else "a workbook with sheets"
            raise InputError(f"{path} is {kind.value}, not {wanted}.")
        text = data_text(path, dialect)
    return _table(Delimited.of(text, path, known, dialect), known, dialect)


def _table(grid: Grid, names: Collection[str], dialect: Dialect) -> Table:
    path, layout = grid.path, find_layout(grid, names, dialect)
    width, count = layout.width, len(layout.rows)
    if width > MOST_COLUMNS:
        raise InputError(f"{path} has {width:,} columns, and the limit is {MOST_COLUMNS:,}. Save it as .npy.")
    check_fits(24 * count * width, f"Reading the {count:,} x {width:,} table in {path}")
    cells, tried = first_reading(grid, layout, dialect)
    if not layout.is_sure:
        below = cells if layout.header else cells.iloc[1:].infer_objects()
        found = is_header(
            grid.row(layout.top), below, f"Line {grid.numbers[layout.top]} of {path}", dialect.usual.header
        )
        if found != bool(layout.header):
            return _table(grid, names, dialect._replace(header=found))
    header = layout.header or [""] * width
    kept = [place for place, name in enumerate(header) if name or cells[place].notna().any()]
    if not kept:
        raise InputError(f"{path} has only missing values.")
    decimal, notes = settle(cells, tried, grid, layout, dialect), list(layout.notes)
    row_names = None
    is_unnamed = layout.header and header[kept[0]] in ("", "Unnamed: 0")
    if (
        is_unnamed
        and len(kept) > 1
        and (header[kept[0]] or str(kept[0] + 1)).lower() not in names
        and _names_rows(cells[kept[0]])
    ):
        row_names, *kept = kept
        notes.append("Left out the first column, which has no name, as an index of the rows.")
    cells = cells if len(kept) == width else cells[kept]
    cells.columns = [header[place] or str(place + 1) for place in kept]

    cells = _with_empty_rows(
        cells, grid, grid.numbers[layout.top] if layout.header or layout.top else 0, dialect.every_row, notes
    )
    if decimal == "," or dialect.decimal:
        cells.attrs["decimal"] = decimal  # for numerals that are still text, such as 1,250 kg
    notation = Notation(grid.separator, decimal, bool(layout.header), encoding=dialect.encoding)
    return Table(path, cells, tuple(notes), notation, (grid, layout), kept, row_names).without(dialect.missing_codes)


def _with_empty_rows(cells: pd.DataFrame, grid: Grid, top: int, every_row: bool, notes: list[str]) -> pd.DataFrame:
    """In one column, pandas writes a missing value as "". Other blank lines may only be there for the eye."""
    first, last, is_narrow = cells.index[0], cells.index[-1], cells.shape[1] == 1
    blanks = {line: text.strip(" ") for line, text in grid.blanks.items() if line > top}
    kept = {line for line, text in blanks.items() if is_narrow and text == '""'}
    kept |= {line for line, text in blanks.items() if every_row and line < last and (text or is_narrow)}
    if skipped := [line for line, text in blanks.items() if line not in kept and (text or first < line < last)]:
        notes.append(f"Skipped {counted(len(skipped), 'blank row')}, starting with line {skipped[0]}.")
    return cells.reindex(cells.index.union(sorted(kept)).rename("line")) if kept else cells


def _names_rows(column: pd.Series) -> bool:
    """Whether most cells differ, or count upwards as in the index of tables that pandas has joined."""
    if column.dtype == float:
        return False
    return bool(2 * column.nunique() > len(column) or (column.dtype.kind == "i" and (column.diff() == 1).mean() > 0.5))
