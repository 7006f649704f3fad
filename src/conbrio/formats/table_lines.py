"""Which lines of a text are a table's rows. Lines go by their number in the file."""

import re
from itertools import islice

from conbrio.core.errors import InputError
from conbrio.core.phrases import counted
from conbrio.formats.table_layout import Layout, filled_width, split
from conbrio.preparation.numerals import NUMERAL

Lines = dict[int, str]

BLANK = ' \t\f\v,;|"'
OPEN_CELL = re.compile(r'(^|[,;|\t]) *"([^"]|"")*+$')
CLOSED_CELL = re.compile(r'(^|(?<=[,;|\t])) *"([^"]|"")*+" *(?=[,;|\t]|$)')
TOTAL = re.compile(r"(grand |sub)?totals?|sum|summe|gesamt|average|mean", re.IGNORECASE)
MOST_CELL_LINES = 200


def filled_lines(text: str, source: object) -> tuple[Lines, list[int]]:
    """The lines that hold more than separators, and the numbers of the others.

    A quoted cell that spans lines is put on the first of them.
    """
    lines = dict(enumerate(text.split("\n"), 1))
    for number in [number for number, line in lines.items() if line.count('"') % 2] if '"' in text else ():
        if number in lines:
            _join_cell(lines, number, source)
    blanks = [number for number, line in lines.items() if not line.strip(BLANK)]
    for number in blanks:
        del lines[number]
    if not lines:
        raise InputError(f"{source} has only blank lines.")
    return lines, blanks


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


def rows_of(lines: Lines, layout: Layout, source: object) -> tuple[Lines, list[str]]:
    """The lines of data, and notes on the others: titles, units, repeated headers, comments, totals and footnotes."""
    numbers, rows, notes = list(islice(lines, layout.start)), lines.copy(), []
    for number in numbers:
        del rows[number]

    def skip(skipped: list[int], what: str) -> None:
        if skipped:
            first = lines[skipped[0]].strip(BLANK)[:40]
            notes.append(f"Skipped {counted(len(skipped), 'line')} {what}, starting {first!r} on line {skipped[0]}.")
        for number in skipped:
            rows.pop(number, None)

    skip(numbers[: layout.titles], "above the table")
    if layout.header:
        skip(numbers[layout.titles + 1 : layout.start], "of units")
        header = lines[numbers[layout.titles]]
        is_named = layout.width > 1 and not all(map(NUMERAL.fullmatch, filter(None, layout.header)))
        if is_named and header in rows.values():
            skip([number for number, line in rows.items() if line == header], "with the header again")
    skip(_footer(rows, layout), "below the table")
    separator, gaps = layout.separator, layout.width - 1
    odd = rows if separator == " " else [number for number, line in rows.items() if line.count(separator) != gaps]
    cells = {number: split(rows[number], separator) for number in odd}
    skip([number for number, row in cells.items() if row[0][:1] == "#" and len(row) != layout.width], "of comment")
    for number, row in cells.items():
        if number in rows and (found := filled_width(row)) > layout.width:
            raise InputError(
                f"{source} has {found:,} cells on line {number}, where other lines have {layout.width:,}. "
                "Correct that line."
            )
    if short := [number for number, row in cells.items() if number in rows and len(row) < layout.width]:
        notes.append(
            f"Found too few cells on {counted(len(short), 'line')}, starting with line {short[0]}. "
            "The last columns are taken as missing there."
        )
    if not rows:
        raise InputError(f"{source} has a header and no rows of data.")
    return rows, notes


def _footer(rows: Lines, layout: Layout) -> list[int]:
    """The last lines, if each is a total, or one remark that is set apart from the rows."""
    footer: list[int] = []
    for number in reversed(rows if layout.width > 1 else ()):
        row = split(rows[number], layout.separator)
        first, *others = [cell for cell in row if cell] or [""]
        is_apart = len(row) < layout.width or number - 1 not in rows or (" " in first and layout.width > 2)
        is_remark = not others and is_apart and not NUMERAL.fullmatch(first)
        is_total = TOTAL.fullmatch(first.rstrip(":")) and sum(first in line for line in rows.values()) == 1
        if not (is_remark or is_total) or len(footer) + 1 == len(rows):
            break
        footer.insert(0, number)
    return footer
