"""From a CSV, TSV or other table of text to a DataFrame, whose cells may be numbers, text or missing."""

import io
import re
import unicodedata
import warnings
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from conbrio.core.errors import InputError
from conbrio.core.memory import check_fits
from conbrio.core.phrases import counted, listed
from conbrio.formats.opening import explained
from conbrio.formats.table_layout import MISSING, NUMBER, Layout, filled_width, find_layout, split
from conbrio.formats.text import read_text

MOST_COLUMNS = 200_000


class Table(NamedTuple):
    path: Path
    cells: pd.DataFrame  # rows go by their line in the file; columns by name or, with no header, by number from 1
    has_header: bool
    decimal: str
    notes: tuple[str, ...]


def read_table(path: Path, names: Collection[str] = ()) -> Table:
    """Read a table. A line that holds one of `names`, which are in lower case, is known to be its header."""
    lines = _filled_lines(path)
    numbers, texts = list(lines), list(lines.values())
    layout = find_layout(texts, names)
    body = dict(zip(numbers[layout.start :], texts[layout.start :], strict=True))
    if not body:
        raise InputError(f"{path} has a header and no rows of data.")
    cells = _parse(body, layout, path)
    notes = []
    if titles := texts[: layout.start - (layout.header is not None)]:
        notes.append(f"Skipped {counted(len(titles), 'line')} above the table, starting {titles[0][:40]!r}.")
    if layout.header and any(map(NUMBER.fullmatch, layout.header)):
        notes.append(f"Took line {numbers[layout.start - 1]} as the header: {listed(layout.header)}.")
    if blanks := numbers[-1] - numbers[layout.start] + 1 - len(body):
        notes.append(f"Skipped {counted(blanks, 'blank row')} in the table.")

    header = layout.header or [""] * layout.width
    is_empty = cells.isna().all().to_numpy()
    kept = [column for column, name in enumerate(header) if name or not is_empty[column]]
    if not kept:
        raise InputError(f"{path} has only missing values.")
    if layout.header and len(kept) > 1 and header[kept[0]] in ("", "Unnamed: 0") and cells[kept[0]].dtype != float:
        kept = kept[1:]
        notes.append("Left out the first column, which has no name, as an index of the rows.")
    cells = cells[kept].set_axis([header[column] or str(column + 1) for column in kept], axis="columns")
    return Table(path, cells, layout.header is not None, layout.decimal, tuple(notes))


def _filled_lines(path: Path) -> dict[int, str]:
    """The lines that hold more than separators, by their number."""
    unknown = "is not a format that conbrio reads: IDX, .npy, .npz, .mat, CSV, TSV or an image."
    text = read_text(path, 4, "Save it as .npy, which has no limit.", unknown)
    text = unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")
    numbered = enumerate(io.StringIO(text, newline=None), 1)
    lines = {number: line.rstrip("\n") for number, line in numbered if re.search(r'[^\s,;|"\x1a]', line)}
    if not lines:
        raise InputError(f"{path} has only blank lines.")
    return lines


def _parse(lines: dict[int, str], layout: Layout, path: Path) -> pd.DataFrame:
    separator, width = layout.separator, layout.width
    if width > MOST_COLUMNS:
        raise InputError(f"{path} has {width:,} columns, and the limit is {MOST_COLUMNS:,}. Save it as .npy.")
    check_fits(24 * len(lines) * width, f"Reading the {len(lines):,} x {width:,} table in {path}")
    for number, line in lines.items():
        may_be_long = separator == " " or line.count(separator) >= width
        if may_be_long and (found := filled_width(split(line, separator))) > width:
            raise InputError(
                f"{path} has {found:,} cells on line {number}, where other lines have {width:,}. Correct that line."
            )
        if line.count('"') % 2:
            raise InputError(f"{path} has a quotation mark on line {number} that is not closed. Close or remove it.")
    # pandas warns of a long column that turns to text part of the way down. The caller names the cell.
    with explained(path), warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        cells = pd.read_csv(
            io.BytesIO("\n".join(lines.values()).encode()),
            sep=r"\s+" if separator == " " else separator,
            decimal=layout.decimal,
            skipinitialspace=True,
            names=range(width),
            usecols=range(width),
            index_col=False,
            dtype=dict.fromkeys(layout.spelt, str),
            na_values=MISSING,
            keep_default_na=False,
        )
        return cells.set_axis(list(lines))
