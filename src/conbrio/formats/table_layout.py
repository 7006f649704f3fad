"""How a table of text is laid out, judged from a sample of its lines: separator, decimal mark, titles and header."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

Row = list[str]

SEPARATORS = ("\t", ";", ",", "|", " ")  # of two that fit equally well, the earlier is taken
MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "?")
NUMBER = re.compile(r"[+-]?(\d+([.,]\d+|\.)?|[.,]\d+)([eE][+-]?\d+)?|[+-]?[iI]nf", re.ASCII)
THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 is a fraction in some countries and not in others
SPELT = re.compile(r"0\d+|true|false", re.IGNORECASE)  # what pandas would respell
SAMPLE_LINES = 100
SAMPLE_CHARACTERS = 200_000


class Layout(NamedTuple):
    separator: str
    decimal: str
    width: int
    start: int  # the number of lines above the data
    header: Row | None  # the last of those lines, if it names the columns
    spelt: list[int]  # columns that must be read as text to keep their spelling


def find_layout(lines: Sequence[str], names: Collection[str]) -> Layout:
    """`lines` has no blank ones. A cell that is one of `names`, in lower case, marks the header."""
    length = max(10, min(SAMPLE_LINES, SAMPLE_CHARACTERS // len(lines[len(lines) // 2])))
    sample = [*lines[:length], *lines[length :: len(lines) // length + 1]]
    separator = _separator(sample)
    rows = [split(line, separator) for line in sample]
    width = _usual_width(rows)
    start = _start_of_data(rows[:length], _numeric_columns(rows, width), names)
    data = rows[start:]
    header = _header(rows[start - 1], data, width) if start else None
    spelt = sorted({column for row in data for column, cell in enumerate(row[:width]) if SPELT.fullmatch(cell)})
    return Layout(separator, _decimal_mark(data), width, start, header, spelt)


def split(line: str, separator: str) -> Row:
    line = line.replace("\t", " ").strip() if separator == " " else line
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:  # a long line, under the wrong separator, passes the csv module's limit for one cell
        cells = [line]
    return [cell.strip() for cell in cells]


def filled_width(row: Row) -> int:
    return max((column + 1 for column, cell in enumerate(row) if cell), default=0)


def _separator(lines: Sequence[str]) -> str:
    """The one that cuts the lines into the greatest share of numbers."""
    shares = {}
    for separator in SEPARATORS:
        rows = [split(line, separator) for line in lines]
        width = _usual_width(rows)
        share = _share_of_numbers([cell for row in _surely_data(rows, width) for cell in row])
        if width > 1 and (separator != " " or share > 0.5):  # spaces also part the words of one label
            shares[separator] = share
    return max(shares, key=shares.__getitem__, default="\t")


def _usual_width(rows: Sequence[Row]) -> int:
    # Titles come first, so a tie goes to the later rows.
    return Counter(map(len, reversed(rows))).most_common(1)[0][0]


def _share_of_numbers(cells: Sequence[str]) -> float:
    filled = [cell for cell in cells if cell not in MISSING]
    return sum(1 for cell in filled if NUMBER.fullmatch(cell)) / max(1, len(filled))


def _surely_data(rows: Sequence[Row], width: int) -> list[Row]:
    full = [row for row in rows if len(row) == width]
    return full[len(full) // 2 :]


def _numeric_columns(rows: Sequence[Row], width: int) -> list[int]:
    columns = zip(*_surely_data(rows, width), strict=True)
    return [index for index, column in enumerate(columns) if _share_of_numbers(column) >= 0.5]


def _start_of_data(rows: Sequence[Row], numeric: Sequence[int], names: Collection[str]) -> int:
    for index, row in enumerate(rows):
        is_named = filled_width(row) >= filled_width(rows[-1]) and any(cell.lower() in names for cell in row)
        below = {cell.lower() for other in rows[index + 1 :] for cell in other} if is_named else set()
        if (is_named and below.isdisjoint(names)) or _numbers_the_columns(row, rows[index + 1 :]):
            return index + 1
        cells = [row[column] for column in numeric if column < len(row) and row[column]]
        if cells and (_share_of_numbers(cells) > 0.5 or set(cells) <= set(MISSING)):
            return index
    return 1 if len(rows[-1]) > 1 and not numeric else 0


def _numbers_the_columns(row: Row, below: Sequence[Row]) -> bool:
    """Whether `row` is the 0, 1, 2... that pandas writes above columns without names."""
    numbers = [cell for cell in row if NUMBER.fullmatch(cell)]
    if not numbers or not below or numbers != [str(number) for number in range(len(numbers))]:
        return False
    if not row[0] and all(other[0] for other in below):  # the corner above pandas' index
        return True
    could_be_data = any(cell.isdecimal() and float(cell) >= len(numbers) - 1 for other in below for cell in other)
    return len(numbers) > 2 and not could_be_data


def _header(row: Row, data: Sequence[Row], width: int) -> Row | None:
    """The names in the line above the data, unless that is a title."""
    if row[0].startswith("#"):  # numpy.savetxt's header
        row = row[1:] if row[0] == "#" and len(row) > width else [row[0].lstrip("# "), *row[1:]]
    used = _usual_width([other[: filled_width(other)] for other in data or [row]])
    if used <= filled_width(row) <= width:
        return (row + [""] * width)[:width]
    if filled_width(row) == width - 1 > 1 and all(other[0] == str(n) for n, other in enumerate(data[:5], 1)):
        return ["", *row[: width - 1]]  # R's write.table has no name for its row numbers
    return None


def _decimal_mark(rows: Sequence[Row]) -> str:
    numbers = [cell for row in rows for cell in row if NUMBER.fullmatch(cell) and not THOUSANDS.fullmatch(cell)]
    return "," if sum("," in cell for cell in numbers) > sum("." in cell for cell in numbers) else "."
