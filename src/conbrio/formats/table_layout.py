"""How a table of text is laid out, judged from a sample of its lines: separator, decimal mark, titles and header."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from conbrio.formats.line_index import LineIndex
from conbrio.preparation.numerals import MISSING, NUMERAL, decimal_mark, doubtful

type Row = list[str]

SEPARATORS = ("\t", ";", ",", "|", " ")  # of two that fit equally well, the earlier is taken
SPELT = re.compile(r"0\d+|true|false", re.IGNORECASE)  # what pandas would respell
SAMPLE_LINES = 100
SAMPLE_CHARACTERS = 200_000
SAMPLE_COLUMNS = 200  # enough to tell a line of numbers from one of names


class Layout(NamedTuple):
    separator: str
    decimal: str | None  # None if no number shows it
    width: int
    start: int  # the number of lines above the data
    header: Row | None  # one of those lines, if it names the columns
    titles: int  # the number of lines above that, or else above the data
    spelt: list[int]  # columns that must be read as text to keep their spelling


def find_layout(
    lines: LineIndex,
    names: Collection[str],
    separator: str | None,
    decimal: str | None,
    usual: tuple[str, str | None] | None,
) -> Layout:
    """`lines` has no blank ones. A cell that is one of `names`, in lower case, marks the header.

    `separator` and `decimal` are found unless given. Where no number shows the mark, a table with the `usual`
    separator has the usual mark.
    """
    length = max(10, min(SAMPLE_LINES, SAMPLE_CHARACTERS // len(lines.text(len(lines) // 2))))
    sample = [*lines[:length], *lines[length :: len(lines) // length + 1]]
    separator = separator or _separator(sample, names)
    rows = [split(line, separator) for line in sample]
    width = _usual_width(rows)
    numeric = _numeric_columns(rows, width)
    above, start = _top_of_table(rows[:length], numeric, names)
    data = rows[start:]
    header = _header(rows[above], data, width) if start else None
    decimal = decimal or decimal_mark(chain.from_iterable(data))
    decimal = decimal or (usual[1] if usual and usual[0] == separator else None)
    spelt = _spelt_columns([row[:width] for row in data], decimal)
    return Layout(
        separator, decimal, len(header) if header else width, start, header, above if header else start, spelt
    )


def split(line: str, separator: str) -> Row:
    line = line.replace("\t", " ").strip() if separator == " " else line
    if '"' not in line and separator != " ":
        return list(map(str.strip, line.split(separator)))
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:  # a long line, under the wrong separator, passes the csv module's limit for one cell
        cells = [line]
    return list(map(str.strip, cells))


def filled_width(row: Row) -> int:
    return next((width for width in range(len(row), 0, -1) if row[width - 1]), 0)


def _spelt_columns(data: Sequence[Row], decimal: str | None) -> list[int]:
    different = set(chain.from_iterable(data))
    spelt = set(filter(SPELT.fullmatch, different))
    unsure = set() if decimal else {cell for cell in different if "." in cell or "," in cell}
    return [
        index
        for index, cells in enumerate(zip_longest(*data, fillvalue="") if spelt or unsure else ())
        if not spelt.isdisjoint(cells) or (not unsure.isdisjoint(cells) and doubtful(cells))
    ]


def _separator(lines: Sequence[str], names: Collection[str]) -> str:
    """Best is one that sets a known name apart; then one that fits the most lines; then the most numbers decide."""
    text = "".join(lines).replace("\t", "\t ")  # runs of tabs are white space too
    has_name, fitting, share = {}, {}, {}
    for separator in filter(text.__contains__, SEPARATORS):
        rows = [split(line, separator) for line in lines]
        if (width := _usual_width(rows)) == 1:
            continue
        share[separator] = _share_of_numbers(
            [cell for row in _surely_data(rows, width) for cell in row[:SAMPLE_COLUMNS]]
        )
        if separator != " " or share[separator] > 0.5:  # spaces also part the words of one label
            fitting[separator] = {index for index, row in enumerate(rows) if len(row) == width}
            cells = chain.from_iterable(rows[index] for index in fitting[separator] if names)
            has_name[separator] = not set(names).isdisjoint(map(str.lower, cells))

    def merit(separator: str) -> tuple[bool, bool, float]:
        # A title may fit by chance, so only a rival that fits all the same lines, and more, is better. White space
        # fits too many remarks to be judged by lines that lack the separator.
        spaced = {index for index in fitting.get(" ", ()) if separator in lines[index]}
        is_outdone = any(fitting[separator] < others for others in (fitting | {" ": spaced}).values())
        return has_name[separator], not is_outdone, share[separator]

    return max(fitting, key=merit, default="\t")


def _usual_width(rows: Sequence[Row]) -> int:
    # Titles come first, so a tie goes to the later rows.
    return Counter(map(len, reversed(rows))).most_common(1)[0][0]


def _share_of_numbers(cells: Sequence[str]) -> float:
    filled = [cell for cell in cells if cell not in MISSING]
    return sum(map(bool, map(NUMERAL.fullmatch, filled))) / max(1, len(filled))


def _surely_data(rows: Sequence[Row], width: int) -> list[Row]:
    full = [row for row in rows if len(row) == width]
    return full[len(full) // 2 :]


def _numeric_columns(rows: Sequence[Row], width: int) -> list[int]:
    columns = enumerate(zip(*_surely_data(rows, width), strict=True))
    return list(islice((index for index, column in columns if _share_of_numbers(column) >= 0.5), SAMPLE_COLUMNS))


def _top_of_table(rows: Sequence[Row], numeric: Sequence[int], names: Collection[str]) -> tuple[int, int]:
    """The line that may be the header, and the first line of data."""
    used = _usual_width([row[: filled_width(row)] for row in rows])
    for index, row in enumerate(rows if names else ()):
        known = set(map(str.lower, row)).intersection(names)
        if known and filled_width(row) >= used:
            below = [other for other in rows[index + 1 :] if other != row]
            if known.isdisjoint(cell.lower() for other in below for cell in other):
                has_units = len(below) > 1 and len(numeric) > 1 and _are_words(rows[index + 1], numeric)
                is_data = has_units and any(cell and cell in rest for cell, *rest in zip_longest(*below))
                return index, index + 1 + (has_units and not is_data)
            break
    for index, row in enumerate(rows):
        if _numbers_the_columns(row, rows[index + 1 :]):
            return index, index + 1
        cells = [row[column] for column in numeric if column < len(row) and row[column]]
        if cells and (_share_of_numbers(cells) > 0.5 or set(cells) <= MISSING):
            return index - 1 - (index > 1 and _has_units(rows[index - 2], rows[index - 1], used, numeric)), index
        follows_header = index > 0 and filled_width(rows[index - 1]) >= used and _are_words(rows[index - 1], numeric)
        if not cells and follows_header and not any(_are_words(other, numeric) for other in rows[index:][:5]):
            return index - 1, index
    if len(rows[-1]) == 1 or numeric:
        return -1, 0
    header = next(index for index, row in enumerate(rows) if filled_width(row) >= used)
    recurring = sum(cell in column for cell, *column in zip_longest(*rows[header:]))
    return (-1, 0) if recurring > used / 2 and rows.count(rows[header]) < 2 else (header, header + 1)


def _are_words(row: Row, numeric: Sequence[int]) -> bool:
    """Whether `row` has words above most columns of numbers, and no number: it holds names or units."""
    cells = [row[column] for column in numeric if column < len(row) and row[column] not in MISSING]
    return len(cells) > len(numeric) / 2 and not _share_of_numbers(cells)


def _has_units(header: Row, row: Row, used: int, numeric: Sequence[int]) -> bool:
    """Whether `header` names every column, and the `row` under it cannot: it has blanks, repeats or only brackets."""
    names, units = header[:used], (row + [""] * used)[:used]
    is_header = used > 1 and len(set(names) - {""}) == used and _are_words(header, numeric)
    return is_header and (len(set(units)) < used or "" in units[1:] or all(unit[:1] in "([" for unit in units))


def _numbers_the_columns(row: Row, below: Sequence[Row]) -> bool:
    """Whether `row` is the 0, 1, 2... that pandas writes above columns without names."""
    numbers = list(filter(NUMERAL.fullmatch, row)) if "0" in row else []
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
    if used <= filled_width(row):
        return (row + [""] * width)[: max(width, filled_width(row))]
    if filled_width(row) == width - 1 > 1 and all(other[0] == str(n) for n, other in enumerate(data[:5], 1)):
        return ["", *row[: width - 1]]  # R's write.table has no name for its row numbers
    return None
