"""Each column's numbers, by the decimal mark that its own cells show or, failing that, by the other columns'."""

import re
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

from conbrio.core.errors import InputError
from conbrio.formats.table_layout import Grid, Layout
from conbrio.formats.text import Dialect
from conbrio.preparation.cells import Cells
from conbrio.preparation.numerals import CODE, NUMERAL, check_marks, decimal_mark, doubtful

CHOICES = re.compile(r"\d(,\d)*")
UNLIKE_A_WORD = re.compile(r"\n(?:[^A-Za-z]|(?<=\s\n))")  # among lines, one that may be a numeral or padded


def first_reading(grid: Grid, layout: Layout, dialect: Dialect) -> tuple[pd.DataFrame, str]:
    """The cells, and the mark that was tried on them. A wrong one costs only time: `settle` reads those again."""
    cells = {cell for row in layout.sample for cell in row[:200]}
    mark = dialect.decimal or (grid.separator != "," and decimal_mark(cells)) or "."
    frame = grid.values(layout.rows, layout.width, mark, layout.sample)
    return frame.set_axis(pd.Index(grid.numbers[layout.rows], name="line")), mark


def settle(frame: pd.DataFrame, tried: str, grid: Grid, layout: Layout, dialect: Dialect) -> str | None:
    """Read the numerals of `frame`, in place. Gives the decimal marks that its columns have, if any."""
    kinds = [dtype.kind for dtype in frame.dtypes]
    names = [name or str(place + 1) for place, name in enumerate(layout.header or [""] * layout.width)]
    others = [place for place, kind in enumerate(kinds) if kind not in "iuf" and not _holds_words(frame[place])]
    texts = {place: Cells(frame[place], names[place]) for place in others}
    shown = {cells.mark for cells in texts.values() if _holds_numerals(cells)}
    floats = [place for place, kind in enumerate(kinds) if kind == "f" and grid.separator]
    if floats and not dialect.decimal:
        # One cell such as 1.5 proves that a column was read rightly. A column of 1.250 and the like may not have been.
        sample = list(zip_longest(*layout.sample, [""] * layout.width, fillvalue=""))
        if any(decimal_mark(sample[place]) == tried for place in floats):
            shown.add(tried)
        is_settled = {*filter(None, shown), *(dialect.usual.decimal or tried)} == {tried} and tried in shown
        if not is_settled and grid.count(layout.rows, tried):
            unproven = [place for place in floats if decimal_mark(sample[place]) != tried]
            for place, column in grid.texts(layout.rows, layout.width, unproven).items() if unproven else ():
                texts[place] = Cells(column.set_axis(frame.index), names[place])
                shown.add(texts[place].mark)
    usual = dialect.usual
    held = usual.decimal if grid.separator == usual.separator or (layout.width == 1 and not any(shown)) else None
    marks = {dialect.decimal} if dialect.decimal else {*filter(None, shown), *(held or "")}
    decimal = next(iter(marks)) if len(marks) == 1 else None
    # Where commas separate, 3,5 may be a list of choices, which says nothing of other columns.
    has_lists = grid.separator == "," != held and all(c.share(CHOICES) == 1 for c in texts.values() if c.mark == ",")
    for place, cells in texts.items():
        mark, is_open = decimal, not dialect.decimal and _holds_numerals(cells) and not cells.mark
        if has_lists and cells.mark == "," and ("." in marks or any(text.count(",") > 1 for text in cells.texts)):
            frame[place] = pd.Categorical(cells.spread([name or None for name in cells.names], None, object))
            continue
        try:
            if is_open and has_lists and marks and doubtful(cells.texts, strictly=True) and not doubtful(cells.texts):
                marks.add(mark := ".")
            elif is_open and not decimal and (marks or grid.separator == ";" or usual.decimal == ","):
                with cells.located():
                    check_marks(cells.texts, strictly=True)
            frame[place] = _tidied(cells.with_decimal(mark))
        except InputError as error:
            raise InputError(f"{grid.path}: {error}") from error
    return "".join(sorted(marks)) or None


def _holds_words(column: pd.Series) -> bool:
    """One search of the whole column spares most columns of text a look at each cell."""
    if column.dtype != "str":
        return False
    return not UNLIKE_A_WORD.search("\n".join(["", *pd.Series(column.unique()).dropna().tolist(), "end"]))


def _holds_numerals(cells: Cells) -> bool:
    return cells.share(NUMERAL) >= 0.5 and not (cells.has_codes or (cells.share(CODE) and not cells.mark))


def _tidied(cells: Cells) -> Any:
    """A column of text without padding, and with its numerals read if most cells are numerals."""
    is_text = not _holds_numerals(cells)
    if is_text and cells.is_tidy:
        return cells.column
    texts = cells.spread(np.array([name or np.nan for name in cells.names], object), np.nan, object)
    if is_text:
        return texts
    is_word = np.isnan(cells.numbers) & cells.filled
    return np.where(is_word, texts, cells.numbers) if is_word.any() else cells.numbers
