"""The lines of a problem file. They are parsed in bulk, and each keeps its number for the message if it is at fault."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import NoReturn, Self

import numpy as np

from conbrio.boltzmann.problem import LARGEST, MOST_VARIABLES
from conbrio.core.errors import InputError
from conbrio.core.memory import Array, check_fits
from conbrio.core.naming import setting
from conbrio.core.phrases import counted
from conbrio.formats.opening import Format, format_of
from conbrio.formats.text import plain, read_text

BLANK_OR_COMMENT = re.compile(r"\n(?![1-9])[^\S\n]*+(?:[#%]|c(?![a-z])|(?=\n|\x1a))")  # with the line end before it
COUNT = r"(\d{1,18})"


@dataclass(frozen=True)
class Lines:
    """Some of a file's lines, none of them blank or a comment."""

    path: Path
    preamble: str  # the comments that open the file
    texts: list[str]
    numbers: Array
    tag: str = ""  # what has been cut from the start of each, for messages to put back

    @classmethod
    def read(cls, path: Path) -> Self:
        text = _text(path)
        texts = text.split("\n")
        filled = np.ones(len(texts), bool)
        filled[list(_unfilled_rows(f"\n{text}\n"))] = False
        preamble = "\n".join(texts[: filled.argmax() if filled.any() else None])
        return cls(path, preamble, list(compress(texts, filled.tolist())), np.flatnonzero(filled) + 1)

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, rows: slice | Array) -> Self:
        """A run of the lines, or those of a mask."""
        texts = self.texts[rows] if isinstance(rows, slice) else list(compress(self.texts, rows.tolist()))
        return replace(self, texts=texts, numbers=self.numbers[rows])

    def words(self, row: int) -> list[str]:
        return self.texts[row].partition("#")[0].split()

    def refuse(self, row: int, complaint: str) -> NoReturn:
        text = self.tag + self.texts[row].strip()
        shown = text if len(text) <= 60 else text[:59] + "…"
        raise InputError(f"{self.path}, line {self.numbers[row]} ({shown!r}): {complaint}")

    def require(self, sound: Array, complaint: str) -> None:
        """Refuse the first line that is not `sound`, which has a mark or a row of marks for each."""
        if not sound.all():
            self.refuse(int(np.argwhere(~sound)[0, 0]), complaint)

    def header(self, pattern: str, layout: str) -> list[int]:
        """The counts in the first line. A space in `pattern` stands for any, and {} for a count."""
        if not self.texts:
            raise InputError(f"{self.path} ends before its header '{layout}'. Save or download it again.")
        pattern = pattern.replace(" ", r"\s+").replace("{}", COUNT)
        if not (match := re.fullmatch(rf"\s*{pattern}\s*(?:#.*)?", self.texts[0])):
            self.refuse(0, f"expected the header '{layout}'. Correct the line, or the {setting('format')}.")
        return [int(count) for count in match.groups()]

    def check_size(self, size: int) -> None:
        """Refuse a first line that claims more variables than can be held."""
        if size > MOST_VARIABLES:
            self.refuse(0, f"a problem has at most {MOST_VARIABLES:,} variables. Correct the size.")
        check_fits(100 * size, f"{self.path}, line {self.numbers[0]}: a problem of size {size:,}")

    def check_count(self, promised: int) -> None:
        """The first line must be followed by exactly as many as it has promised."""
        found = len(self) - 1
        if found < promised:
            self.refuse(
                0,
                f"this promises {counted(promised, 'entry', 'entries')}, but they end at line {self.numbers[-1]} after "
                f"{found:,}. Correct the count or, if the file is cut off, fetch it again.",
            )
        if found > promised:
            self.refuse(
                promised + 1,
                f"this is past the {counted(promised, 'entry', 'entries')} that line {self.numbers[0]} promises. "
                "Correct the count, or remove what is extra.",
            )

    def table(self, layout: str) -> Array:
        """A row for each line, with a finite number for each word of `layout`."""
        width = len(layout.split())
        table = _parsed(self.texts, width)
        if table is None:
            self.refuse(
                _first_unparsed(self.texts, width),
                f"expected '{self.tag}{layout}': {counted(width, 'number')}, parted by spaces, with decimal points. "
                f"Correct the line, or the {setting('format')}.",
            )
        self.require(abs(table) < LARGEST, f"give finite numbers below {LARGEST:g}.")
        for row, column in np.argwhere(abs(table) >= 2**53).tolist():
            word = self.texts[row].split()[column].lstrip("+-0")
            if word.isdecimal() and int(word) != abs(table.item(row, column)):
                self.refuse(row, "a whole number above 2**53 would be rounded. Scale the problem down.")
        return table

    def indices(self, columns: Array, first: int, size: int) -> Array:
        """Columns of the table that number variables from `first`, as numbered from 0."""
        sound = (columns >= first) & (columns < first + size) & (columns == np.floor(columns))
        self.require(
            sound,
            f"an index must be a whole number from {first} to {first + size - 1}. Correct it, or the header's size.",
        )
        return columns.astype(np.int64) - first

    def entries(self, first: int, size: int, weighted: bool = True) -> tuple[Array, Array]:
        """The pairs, numbered from 0, and the values of lines `i j value`; or of lines `i j`, each worth 1."""
        table = self.table("i j value" if weighted else "i j")
        return self.indices(table[:, :2], first, size), table[:, 2].copy() if weighted else np.ones(len(table))


def _text(path: Path) -> str:
    if (found := format_of(path)) not in (Format.TEXT, Format.PROBLEM):
        raise InputError(f"{path} holds {found.value}, not a problem. For arrays, use conbrio.Problem.")
    packed = "is not text. If it is packed other than by gzip, bzip2, xz or zstd, unpack it first."
    return plain(read_text(path, 12, "Give arrays to conbrio.Problem.", packed))


def _unfilled_rows(text: str) -> Iterator[int]:
    """One search of the whole text is ten times as quick as one of each line."""
    row, place = 0, 0
    for match in BLANK_OR_COMMENT.finditer(text):
        row, place = row + text.count("\n", place, match.start()), match.start()
        yield row


def _parsed(texts: list[str], width: int) -> Array | None:
    try:
        with warnings.catch_warnings(action="ignore"):  # that there is no data
            table = np.loadtxt(texts, ndmin=2) if texts else np.zeros((0, width))
    except ValueError:
        return None
    return table if table.shape == (len(texts), width) else None


def _first_unparsed(texts: list[str], width: int) -> int:
    """Found by halving, which costs one more parse of the whole."""
    start, end = 0, len(texts)
    while end - start > 1:
        middle = (start + end) // 2
        start, end = (start, middle) if _parsed(texts[start:middle], width) is None else (middle, end)
    return start
