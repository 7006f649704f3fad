"""Which lines of a text are a table's rows. Lines go by their number in the file."""

import re
from dataclasses import replace

import numpy as np

from conbrio.core.errors import InputError
from conbrio.core.memory import Array
from conbrio.core.phrases import counted
from conbrio.formats.line_index import LineIndex
from conbrio.formats.table_layout import Layout, filled_width, split
from conbrio.preparation.numerals import NUMERAL

type Lines = dict[int, str]

BLANK = ' \t\f\v,;|"'
OPEN_CELL = re.compile(r'(^|[,;|\t]) *"([^"]|"")*+$')
CLOSED_CELL = re.compile(r'(^|(?<=[,;|\t])) *"([^"]|"")*+" *(?=[,;|\t]|$)')
TOTAL = re.compile(r"(grand |sub)?totals?|sum|summe|gesamt|average|mean", re.IGNORECASE)
MOST_CELL_LINES = 200


def filled_lines(text: str, source: object) -> tuple[LineIndex, Array]:
    """The lines that hold more than separators, and the numbers of the others.

    A quoted cell that spans lines is put on the first of them.
    """
    lines = LineIndex.of(text)
    if unpaired := lines.numbers[lines.unpaired_quotes()].tolist():
        texts = dict(enumerate(lines, 1))
        for number in unpaired:
            if number in texts:
                _join_cell(texts, number, source)
        lines = replace(LineIndex.of("\n".join([*texts.values(), ""])), numbers=np.array(list(texts)))
    is_blank = lines.made_of(BLANK)
    if is_blank.all():
        raise InputError(f"{source} has only blank lines.")
    return lines[~is_blank], lines.numbers[is_blank]


def _join_cell(lines: Lines, first: int, source: object) -> None:
    last, separator = first, max(",;\t|", key=lines[first].count)
    while OPEN_CELL.search(CLOSED_CELL.sub("", lines[first])):
        last += 1
        # A stray mark must not swallow the rows down to the next one.
        is_row = '"' not in lines.get(last, "") and _alike(lines, last, first - 1, separator)
        if last not in lines or last - first > MOST_CELL_LINES or is_row:
            raise InputError(f"{source} has a quotation mark on line {first} that is not closed. Close or remove it.")
        lines[first] += " " + lines.pop(last)
    if last > first and '"' in CLOSED_CELL.sub("", lines[first]):
        raise InputError(f"{source} has a quotation mark on line {first} that is not closed. Close or remove it.")


def _alike(lines: Lines, one: int, other: int, separator: str) -> bool:
    return lines.get(one, "").count(separator) == lines.get(other, "").count(separator) > 0


def rows_of(lines: LineIndex, layout: Layout, source: object) -> tuple[LineIndex, list[str]]:
    """The lines of data, and notes on the others: titles, units, repeated headers, comments, totals and footnotes."""
    places, notes = np.arange(len(lines)), []
    is_row = places >= layout.start

    def skip(skipped: Array, what: str) -> None:
        if len(skipped):
            first, number = lines.text(skipped[0]).strip(BLANK)[:40], lines.numbers[skipped[0]]
            notes.append(f"Skipped {counted(len(skipped), 'line')} {what}, starting {first!r} on line {number}.")
        is_row[skipped] = False

    skip(places[: layout.titles], "above the table")
    if layout.header:
        skip(places[layout.titles + 1 : layout.start], "of units")
        if layout.width > 1 and not all(map(NUMERAL.fullmatch, filter(None, layout.header))):
            skip(places[is_row & lines.equal_to(lines.text(layout.titles))], "with the header again")
    skip(places[is_row][_footer_start(lines[is_row], layout) :], "below the table")
    odd = places[is_row & ~lines.of_width(layout.width, layout.separator)]
    comments, short = [], []
    for place, line in zip(odd.tolist(), lines[odd], strict=True):
        row = split(line, layout.separator)
        if row[0][:1] == "#" and len(row) != layout.width:
            comments.append(place)
        elif len(row) < layout.width:
            short.append(place)
        elif (found := filled_width(row)) > layout.width:
            raise InputError(
                f"{source} has {found:,} cells on line {lines.numbers[place]}, where other lines have "
                f"{layout.width:,}. Correct that line."
            )
    skip(places[comments], "of comment")
    if short:
        notes.append(
            f"Found too few cells on {counted(len(short), 'line')}, starting with line {lines.numbers[short[0]]}. "
            "The last columns are taken as missing there."
        )
    if not is_row.any():
        raise InputError(f"{source} has a header and no rows of data.")
    return lines[is_row], notes


def _footer_start(rows: LineIndex, layout: Layout) -> int:
    """Where the last lines begin, if each is a total, or one remark that is set apart from the rows."""
    start = len(rows)
    while start > 1 and layout.width > 1:
        row = split(rows.text(start - 1), layout.separator)
        first, *others = [cell for cell in row if cell] or [""]
        follows_gap = rows.numbers[start - 2] + 1 < rows.numbers[start - 1]
        is_apart = len(row) < layout.width or follows_gap or (" " in first and layout.width > 2)
        is_remark = not others and is_apart and not NUMERAL.fullmatch(first)
        is_total = TOTAL.fullmatch(first.rstrip(":")) and sum(first in line for line in rows) == 1
        if not (is_remark or is_total):
            break
        start -= 1
    return start
