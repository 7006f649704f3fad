"""Which rows of a text or a sheet are its table: below titles, a header and units, and above totals and footnotes."""

import re
from collections.abc import Collection, Sequence
from itertools import islice, zip_longest
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from conbrio.core.errors import InputError
from conbrio.core.memory import Array
from conbrio.core.naming import setting
from conbrio.core.phrases import counted, listed
from conbrio.formats.text import Dialect
from conbrio.preparation.names import loosely
from conbrio.preparation.numerals import MISSING, NUMERAL

type Row = list[str]

TOTAL = re.compile(r"(grand |sub)?totals?|sum|summe|gesamt", re.IGNORECASE)
MEAN = re.compile(r"average|mean|mittelwert", re.IGNORECASE)  # or a category, in a few rows that are to be predicted
STATISTIC = re.compile(r"s\.?d\.?|st\.?d(ev)?|sem?|var(iance)?|median|m(in|ax)(imum)?|n|count", re.IGNORECASE)
MOST_STATISTICS = 10
TOP_ROWS, TOP_CELLS, TOP_COLUMNS = 100, 20_000, 200  # in which the header is looked for


class Grid(Protocol):
    """The rows of a file that are not blank. They go by their place among those."""

    @property
    def path(self) -> Path: ...
    @property
    def separator(self) -> str | None: ...
    @property
    def numbers(self) -> Array: ...  # each row's line in the file
    @property
    def widths(self) -> Array: ...
    @property
    def blanks(self) -> dict[int, str]: ...  # the other lines
    def row(self, place: int) -> Row: ...
    def equal_to(self, place: int) -> Array: ...
    def comments(self) -> Array: ...  # marks the rows that start with # and a space
    def count(self, rows: Array, text: str) -> int: ...
    def values(self, rows: Array, width: int, decimal: str, sample: Sequence[Row]) -> pd.DataFrame: ...
    def texts(self, rows: Array, width: int, columns: Sequence[int]) -> pd.DataFrame: ...


class Layout(NamedTuple):
    header: Row | None
    top: int  # the place of the header, or else of the first row
    rows: Array  # the places of the data
    width: int
    is_sure: bool  # if not, only the whole columns can show whether the top row names them
    sample: list[Row]  # of the data
    notes: list[str]


def find_layout(grid: Grid, names: Collection[str], dialect: Dialect) -> Layout:
    """A row with one of `names`, in lower case, is the header."""
    count, width = len(grid.numbers), commonest(grid.widths)
    length = min(count, max(10, min(TOP_ROWS, TOP_CELLS // width)))
    sample = [grid.row(place) for place in (*range(length), *range(length, count, count // length + 1))]
    full = [row for row in sample if len(row) == width]
    columns = enumerate(zip(*full[len(full) // 2 :], strict=True))
    numeric = list(islice((index for index, column in columns if share_of_numbers(column) >= 0.5), TOP_COLUMNS))
    if not dialect.usual.header and all(name.isdecimal() and 0 < int(name) <= width + len(names) for name in names):
        names = ()  # with no header, columns go by their numbers
    top, start, is_sure = _top_of_table(sample[:length], numeric, names)
    header = _header(sample[top], sample[start:], width) if top >= 0 else None
    top, is_sure = (top, is_sure) if header else (start, False)
    if dialect.header not in (None, bool(header)):
        header, start = ((sample[top] + [""] * width)[:width], top + 1) if dialect.header else (None, top)
    width = len(header) if header else width
    rows, notes = _rows(grid, header, top, start, width, dialect.every_row)
    return Layout(header, top, rows, width, is_sure or dialect.header is not None, sample[start:], notes)


def commonest(widths: Array | list[int]) -> int:
    """Titles come first, so a tie goes to the later rows."""
    counts = np.bincount(widths)[widths]
    return int(widths[np.flatnonzero(counts == counts.max())[-1]])


def share_of_numbers(cells: Sequence[str]) -> float:
    """A limit of detection, such as <0.1, is as good as a number."""
    filled = [cell.lstrip("<>≤≥") for cell in cells if cell not in MISSING]
    return sum(map(bool, map(NUMERAL.fullmatch, filled))) / max(1, len(filled))


def _filled(row: Row) -> int:
    return next((width for width in range(len(row), 0, -1) if row[width - 1]), 0)


def _top_of_table(rows: Sequence[Row], numeric: Sequence[int], names: Collection[str]) -> tuple[int, int, bool]:
    """The row that may be the header, the first row of data, and whether that is sure."""
    used, words = commonest(list(map(_filled, rows))), {name for name in names if not NUMERAL.fullmatch(name)}
    numerals = {loosely(name) for name in names if name not in words}

    def are_words(index: int) -> bool:
        """Whether a row has words above most columns of numbers, and no number: it holds names or units."""
        cells = [rows[index][c] for c in numeric if c < len(rows[index]) and rows[index][c] not in MISSING]
        return index >= 0 and len(cells) > len(numeric) / 2 and not share_of_numbers(cells)

    def recurs(index: int) -> bool:
        below = [row for row in rows[index + 1 :] if row != rows[index]]
        return any(cell and cell in rest for cell, *rest in zip_longest(rows[index], *below))

    for index, row in enumerate(rows if words else ()):
        if (known := words.intersection(map(str.lower, row))) and _filled(row) >= used:
            below = [other for other in rows[index + 1 :] if other != row]
            if known.isdisjoint(cell.lower() for other in below for cell in other):
                start, last = index + 1, index + len(below) - 1
                while start <= last and len(numeric) > 1 and are_words(start) and not recurs(start):  # units
                    start += 1
                return index, start, True
            break
    for index, row in enumerate(rows if numeric else ()):
        cells = [row[column] for column in numeric if column < len(row) and row[column]]
        follows_header = are_words(index - 1) and _filled(rows[index - 1]) >= used
        is_data = share_of_numbers(cells) > (0 if follows_header and len(row) >= used else 0.5)
        if is_data and len(numerals) >= max(1, len(words)) and numerals <= set(map(loosely, row)):
            return index, index + 1, True
        if not cells:
            is_data = follows_header and not any(map(are_words, range(index, min(index + 5, len(rows)))))
        if is_data or (cells and set(cells) <= MISSING):
            top = index - 1
            while top > 0 and are_words(top - 1) and len(set(rows[top - 1][:used]) - {""}) >= max(2, used):
                top -= 1
            if top == index - 1 or (top < index - 2 and not recurs(index - 1)):
                return top, index, True
            # Of two rows of words the second may be data; or units, if it has blanks, repeats or only brackets.
            units = (rows[index - 1] + [""] * used)[:used]
            has_units = len(set(units)) < used or "" in units[1:] or all(unit[:1] in "([" for unit in units)
            return (index - 2, index - 1, True) if recurs(index - 1) else (index - 1 - has_units, index, True)
    if len(rows[-1]) == 1 or numeric:
        return -1, 0, False
    header = next(index for index, row in enumerate(rows) if _filled(row) >= used)
    return header, header + 1, False


def _header(row: Row, data: Sequence[Row], width: int) -> Row | None:
    """The names in the line above the data, unless that is a title."""
    if row[0].startswith("#"):  # numpy.savetxt's header
        row = row[1:] if row[0] == "#" and len(row) > width else [row[0].lstrip("# "), *row[1:]]
        if _filled(row) > width:
            return None
    if commonest(list(map(_filled, data or [row]))) <= _filled(row):
        return (row + [""] * width)[: max(width, _filled(row))]
    first = [other[0] for other in data]
    names_rows = not share_of_numbers(first) or (all(map(str.isdigit, first)) and len(set(first)) == len(first))
    if len(row) == _filled(row) == width - 1 > 1 and names_rows and not share_of_numbers(row):
        return ["", *row]  # R has no name for its row names
    return None


def _rows(grid: Grid, header: Row | None, top: int, start: int, width: int, every_row: bool) -> tuple[Array, list[str]]:
    """The places of the data, and notes on the other rows."""
    places, notes = np.arange(len(grid.numbers)), []
    is_row = places >= start

    def skip(skipped: Array, what: str) -> None:
        if len(skipped):
            first, number = ", ".join(filter(None, grid.row(skipped[0])))[:40], grid.numbers[skipped[0]]
            notes.append(f"Skipped {counted(len(skipped), 'line')} {what}, starting {first!r} on line {number}.")
        is_row[skipped] = False

    skip(places[:top], "above the table")
    if header:
        skip(places[top + 1 : start], "of units")
        if any(map(NUMERAL.fullmatch, header)):
            notes.append(
                f"Took line {grid.numbers[top]} as the header: {listed(header)}. "
                f"If it is data, give {setting('header', False)}."
            )
        if width > 1 and not all(map(NUMERAL.fullmatch, filter(None, header))):
            skip(places[is_row & grid.equal_to(top)], "with the header again")
    if 2 * np.count_nonzero(comments := is_row & grid.comments()) < np.count_nonzero(is_row):
        skip(places[comments], "of comment")
    skip(places[is_row][_footer_start(grid, places[is_row], width, every_row) :], "below the table")
    odd = {place: grid.row(place) for place in places[is_row & (grid.widths != width)].tolist()}
    skip(places[[place for place, row in odd.items() if row[0][:1] == "#"]], "of comment")
    if long := [place for place, row in odd.items() if is_row[place] and _filled(row) > width]:
        raise InputError(
            f"{grid.path} has {_filled(odd[long[0]]):,} cells on line {grid.numbers[long[0]]}, where other lines have "
            f"{width:,}. Correct that line, or give {setting('separator')}."
        )
    if len(short := grid.numbers[is_row & (grid.widths < width)]):
        notes.append(
            f"Found too few cells on {counted(len(short), 'line')}, starting with line {short[0]}. "
            "The last columns are taken as missing there."
        )
    if not is_row.any():
        raise InputError(f"{grid.path} has a header and no rows of data.")
    return places[is_row], notes


def _footer_start(grid: Grid, rows: Array, width: int, every_row: bool) -> int:
    """Where the last rows begin, if each is a total, a statistic, or one remark that is set apart from the data.

    SD or Max could also name a row of data, so those count only below a total, a mean or a blank row.
    """
    start = len(rows)
    for place in range(len(rows) - 1 if width > 1 else 0, 0, -1):
        row = grid.row(rows[place])
        first, *others = [cell for cell in row if cell] or [""]
        word, follows_gap = first.rstrip(":"), grid.numbers[rows[place - 1]] + 1 < grid.numbers[rows[place]]
        is_apart = len(row) < width or follows_gap or (" " in first and width > 2 and not every_row)
        is_remark = not others and is_apart and not NUMERAL.fullmatch(first)
        is_total = TOTAL.fullmatch(word) or (MEAN.fullmatch(word) and (follows_gap or not every_row))
        is_statistic = STATISTIC.fullmatch(word)
        if is_remark or (is_total and grid.count(rows, first) == 1) or (is_statistic and follows_gap):
            start = place
        elif not is_statistic or start - place > MOST_STATISTICS:
            break
    return start
