"""A text as a grid of cells: its quoting and its separator, judged from all its lines."""

import csv
import io
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from conbrio.core import limits
from conbrio.core.errors import InputError
from conbrio.core.memory import Array
from conbrio.core.naming import setting
from conbrio.core.pool import map_in_threads
from conbrio.formats.line_index import LineIndex
from conbrio.formats.opening import explained
from conbrio.formats.table_layout import Row, commonest, share_of_numbers
from conbrio.formats.text import SEPARATORS, Dialect
from conbrio.preparation.numerals import MISSING, NUMERAL

BLANK = ' \t\f\v,;|"'
OPEN_CELL = re.compile(r'(^|[,;|\t]) *"([^"]|"")*+$')
CLOSED_CELL = re.compile(r'(^|(?<=[,;|\t])) *"([^"]|"")*+" *(?=[,;|\t]|$)')
TRUTHS = frozenset({"true", "True", "TRUE", "false", "False", "FALSE"})
MOST_CELL_LINES = 200
MOST_LETTERS = 1000  # of a line, to see what a separator makes of it
PIECE_CELLS, PIECE_ROWS = 2**18, 2500  # pandas pays for each column of each piece


@dataclass(frozen=True, eq=False)
class Delimited:
    """A `Grid` of text."""

    path: Path
    lines: LineIndex
    separator: str
    numbers: Array
    widths: Array
    blanks: dict[int, str]

    @classmethod
    def of(cls, text: str, path: Path, names: Collection[str], dialect: Dialect) -> Self:
        lines = _with_cells_joined(LineIndex.of(text), path)
        if (is_blank := lines.made_of(BLANK)).all():
            raise InputError(f"{path} has only blank lines.")
        lines, blanks = lines[~is_blank], dict(zip(lines.numbers[is_blank].tolist(), lines[is_blank], strict=True))
        separator = dialect.separator or _separator(lines, path, names, dialect)
        return cls(path, lines, separator, lines.numbers, lines.widths(separator), blanks)

    def row(self, place: int) -> Row:
        return _split(self.lines.text(place), self.separator)

    def equal_to(self, place: int) -> Array:
        return self.lines.equal_to(self.lines.text(place))

    def comments(self) -> Array:
        return self.lines.starting_with("# ")

    def count(self, rows: Array, text: str) -> int:
        return self.lines[rows].joined(b"").count(text.encode())

    def values(self, rows: Array, width: int, decimal: str, sample: Sequence[Row]) -> pd.DataFrame:
        """Columns that pandas would respell stay text."""
        spelt = {place for row in sample if TRUTHS & set(row) for place, cell in enumerate(row) if cell in TRUTHS}
        columns = zip_longest(*sample, fillvalue="")
        if any(any(map(str.isdigit, column)) or MISSING.issuperset(column) for column in columns):
            spelt.update(self.lines[rows].columns_with_leading_zeros(self.separator))
        texts = dict.fromkeys(spelt, str) or None  # even an empty dict doubles pandas' time on a wide table
        options = {"dtype": texts, "na_values": MISSING, "keep_default_na": False, "decimal": decimal}
        return self._parse(rows, width, list(range(width)), **options)

    def texts(self, rows: Array, width: int, columns: Sequence[int]) -> pd.DataFrame:
        return self._parse(rows, width, columns, dtype=object, na_filter=False)

    def _parse(self, rows: Array, width: int, columns: Sequence[int], **options: Any) -> pd.DataFrame:
        """pandas lets other threads run as it parses. The pieces do not depend on their number, so nor do the types."""
        top, step = self.separator.join(map(str, range(width))).encode() + b"\n", max(PIECE_ROWS, PIECE_CELLS // width)
        options |= {"sep": r"\s+" if self.separator == " " else self.separator, "usecols": columns, "index_col": False}
        is_padded = self.separator == " " or self.lines.has_padding(self.separator)  # skipping slows pandas by a sixth

        def parse(start: int) -> pd.DataFrame:
            piece = io.BytesIO(self.lines[rows[start : start + step]].joined(top))
            return pd.read_csv(piece, skipinitialspace=is_padded, low_memory=False, **options)

        with explained(self.path):
            parts = map_in_threads(parse, range(0, len(rows), step), limits.cores())
        cells = pd.concat(parts, ignore_index=True).infer_objects() if len(parts) > 1 else parts[0]
        if len(cells) != len(rows):
            raise InputError(f"{self.path} has quotation marks that do not pair up. Close or remove them.")
        cells.columns = columns
        return cells


def _split(line: str, separator: str) -> Row:
    line = line.replace("\t", " ").strip() if separator == " " else line
    if '"' not in line and separator != " ":
        return list(map(str.strip, line.split(separator)))
    try:
        return list(map(str.strip, next(csv.reader([line], delimiter=separator, skipinitialspace=True))))
    except csv.Error:  # a long line, under the wrong separator, passes the csv module's limit for one cell
        return [line]


def _separator(lines: LineIndex, path: Path, names: Collection[str], dialect: Dialect) -> str:
    """Of those that give most lines one width, the one that sets a known name apart, or else leaves numbers whole."""
    is_tsv, usual = ".tsv" in path.name.lower(), dialect.usual.separator
    sample = [*lines[:20], *lines[20 :: len(lines) // 20 + 1]]
    fits, merits = dict[str, Array](), {}
    for separator in dict.fromkeys(filter(None, [*SEPARATORS.values(), usual])):
        rows = [_split(line[:MOST_LETTERS], separator) for line in sample]
        cells = [cell for row in rows[len(rows) // 2 :] for cell in row]
        # Spaces also part the words of one label.
        is_prose = share_of_numbers(cells) <= 0.5 and not all('" ' in line or ' "' in line for line in sample)
        if not any(any(row[1:]) if separator == "\t" else row[1:] for row in rows) or (
            separator == " " and (is_tsv or is_prose)
        ):
            continue
        widths = lines.widths(separator)
        if (width := commonest(widths)) == 1:
            continue
        if separator == " " and "\t" in fits:
            if not ((widths == width) & ~fits["\t"] & (lines.widths("\t") > 1)).any():
                continue
            del fits["\t"]  # they only line the columns up
        fits[separator] = widths == width
        rows = [row for row, line in zip(rows, sample, strict=True) if len(row) == width or len(line) > MOST_LETTERS]
        has_name = any(cell.lower() in names and not NUMERAL.fullmatch(cell) for row in rows for cell in row)
        digits = sum(len(cell) for cell in cells if NUMERAL.fullmatch(cell))
        merits[separator] = has_name or (is_tsv and separator == "\t"), digits
    # A title may fit by chance, so only a rival that fits all the same lines, and more, fits better.
    rivals = {
        one: [s for s in fits if s != " " and (fits[s] >= fits[one]).all() and (fits[s] > fits[one]).any()]
        for one in fits
    }
    best = max(fits, key=lambda one: (merits[one], not rivals[one]), default="\t")
    if best in fits and rivals[best] and not merits[best][0] and best != usual:
        raise InputError(
            f"{path} could be separated by {best!r} or by {rivals[best][0]!r}. Give {setting('separator')}."
        )
    return "\t" if best in (",", " ") and _is_one_column(lines, best, fits[best], path, dialect) else best


def _is_one_column(lines: LineIndex, separator: str, fits: Array, path: Path, dialect: Dialect) -> bool:
    """Whether lines such as 59,6 are one number each. Two columns would have two names, or none."""
    first = int(fits.argmax())
    above = [line.strip() for line in lines[:first] if line[0] != "#"]
    if separator in "".join(above[-1:]) or not (above or dialect.decimal == "," or not fits[first:].all()):
        return False
    if not all(line in MISSING or NUMERAL.fullmatch(line) for line in map(str.strip, lines[first:])):
        return False
    if dialect.decimal or (above and " " not in above[-1]):
        return True
    raise InputError(
        f"In {path}, {lines.text(first)!r} on line {lines.numbers[first]} could be one number or several. "
        f"Give {setting('decimal')} for one, or {setting('separator')} for several."
    )


def _with_cells_joined(lines: LineIndex, path: Path) -> LineIndex:
    """A quoted cell that spans lines is put on the first of them."""
    if not (unpaired := lines.numbers[lines.unpaired_quotes()].tolist()):
        return lines
    texts = dict(enumerate(lines, 1))
    for first in filter(texts.__contains__, unpaired):
        last, separator = first, max(",;\t|", key=texts[first].count)
        while OPEN_CELL.search(CLOSED_CELL.sub("", texts[first])) and last - first < MOST_CELL_LINES:
            line = texts.get(last := last + 1)
            # A stray mark must not swallow the rows down to the next one.
            if line is None or (
                '"' not in line and line.count(separator) == texts.get(first - 1, "").count(separator) > 0
            ):
                break
            texts[first] += " " + texts.pop(last)
        if last > first and '"' in CLOSED_CELL.sub("", texts[first]):
            raise InputError(f"{path} has a quotation mark on line {first} that is not closed. Close or remove it.")
    return replace(LineIndex.of("\n".join([*texts.values(), ""])), numbers=np.array(list(texts)))
