"""The lines of a long text, counted and sifted in bulk. A line becomes a string only when it is asked for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from conbrio.core import limits
from conbrio.core.memory import Array
from conbrio.core.pool import map_in_threads

NEWLINE, QUOTE = b'\n"'
PIECE_BYTES = 2**20


@dataclass(frozen=True, eq=False)
class LineIndex:
    """Some of the lines of `content`, in their order."""

    content: bytes  # UTF-8, with a line feed after every line
    starts: Array
    ends: Array  # the places of those line feeds
    numbers: Array  # in the file, from 1
    _cuts: dict[str, Array] = field(default_factory=dict)  # for each separator, in all of `content`

    @classmethod
    def of(cls, text: str) -> Self:
        content = (text if text.endswith("\n") else text + "\n").encode()
        ends = _places(content, NEWLINE)
        return cls(content, np.append(0, ends[:-1] + 1), ends, np.arange(1, len(ends) + 1))

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: slice | Array) -> Self:
        return replace(self, starts=self.starts[rows], ends=self.ends[rows], numbers=self.numbers[rows])

    def __iter__(self) -> Iterator[str]:
        spans = zip(self.starts.tolist(), self.ends.tolist(), strict=True)
        return (self.content[start:end].decode() for start, end in spans)

    def text(self, row: int) -> str:
        return self.content[self.starts[row] : self.ends[row]].decode()

    def joined(self, top: bytes) -> bytes:
        """The lines, below `top`."""
        breaks = np.flatnonzero(self.starts[1:] != self.ends[:-1] + 1)
        runs = zip(self.starts[np.append(0, breaks + 1)], self.ends[np.append(breaks, -1)] + 1, strict=True)
        return b"".join([top, *(memoryview(self.content)[start:end] for start, end in runs)])

    def made_of(self, characters: str) -> Array:
        """Marks the lines that have no other characters."""
        is_listed = np.isin(np.arange(256), list(f"{characters}\n".encode()))
        marked: Array = np.ones(len(self), bool)
        for places in self.starts, np.minimum(self.starts + 1, self.ends), self.ends - 1:
            marked &= is_listed[self._codes[places]]
        marked[marked] = [not line.strip(characters) for line in self[marked]]
        return marked

    def equal_to(self, text: str) -> Array:
        line = f"{text}\n".encode()
        marked: Array = (self.ends + 1 - self.starts == len(line)) & (self._codes[self.starts] == line[0])
        marked[marked] = [other == text for other in self[marked]]
        return marked

    def starting_with(self, text: str) -> Array:
        marked: Array = self._codes[self.starts] == text.encode()[0]
        marked[marked] = [line.startswith(text) for line in self[marked]]
        return marked

    def unpaired_quotes(self) -> Array:
        """Marks the lines that have an odd number of quotation marks."""
        quotes = self._quotes()
        return (self._counts(quotes) % 2).astype(bool) if len(quotes) else np.zeros(len(self), bool)

    def of_width(self, width: int, separator: str) -> Array:
        """Marks lines that have `width` cells."""
        return np.asarray(self.widths(separator) == width)

    def widths(self, separator: str) -> Array:
        return self._counts(self._ends_of_cells(separator)) + (separator != " ")

    def has_padding(self, separator: str) -> bool:
        """Whether any cell starts with a space."""
        firsts = self._codes[self.starts], self._codes[1:][self._ends_of_cells(separator)]
        return any((codes == ord(" ")).any() for codes in firsts)

    def columns_with_leading_zeros(self, separator: str) -> list[int]:
        """Those in which any cell starts as 007 does."""
        codes, cuts = self._codes, self._ends_of_cells(separator)
        first, second = codes[1:][cuts], codes[2:].take(cuts, mode="clip")
        is_likely = (first <= QUOTE) | ((first == ord("0")) & (second - ord("0") < 10))
        starts = np.concatenate([cuts[is_likely] + 1, self.starts])
        while (is_padding := self._is_among(codes[starts], b' "\t' if separator == " " else b' "')).any():
            starts[is_padding] += 1
        zeros = starts[codes[starts] == ord("0")]
        zeros = zeros[codes[zeros + 1] - ord("0") < 10]
        lines = np.searchsorted(self.ends, zeros).clip(max=len(self) - 1)
        columns = np.searchsorted(cuts, zeros) - np.searchsorted(cuts, self.starts[lines])
        return list(set(columns[(self.starts[lines] <= zeros) & (zeros < self.ends[lines])].tolist()))

    def _ends_of_cells(self, separator: str) -> Array:
        """The places of the separators outside quotes or, for white space, of the words' last letters."""
        if separator not in self._cuts:
            codes, quotes, edges = self._codes, self._quotes(), f"{separator}\n".encode()
            if separator == " ":
                is_gap = self._is_among(codes, edges := b" \t\n")
                cuts = np.flatnonzero(is_gap[1:] > is_gap[:-1])
            else:
                cuts = _places(self.content, ord(separator))
            if len(quotes) and (
                self.unpaired_quotes().any()
                or len(quotes) % 2
                or not self._is_among(codes[quotes[::2] - 1], edges + b'"').all()
            ):
                cells = re.finditer(rb'(?<![^%b]) *"(?:[^"\n]|"")*+"' % re.escape(edges), self.content)  # not inches
                quotes = np.array([(cell.start(), cell.end() - 1) for cell in cells], np.intp).ravel()
            spans = np.searchsorted(cuts, quotes).reshape(-1, 2)
            quoted = [np.arange(*span) for span in spans[spans[:, 0] < spans[:, 1]].tolist()]
            self._cuts[separator] = np.delete(cuts, np.concatenate(quoted)) if quoted else cuts
        return self._cuts[separator]

    @staticmethod
    def _is_among(codes: Array, characters: bytes) -> Array:
        return np.asarray(np.logical_or.reduce([codes == character for character in characters]))

    @property
    def _codes(self) -> Array:
        return np.frombuffer(self.content, np.uint8)

    def _quotes(self) -> Array:
        return _places(self.content, QUOTE) if QUOTE in self.content else np.empty(0, np.intp)

    def _counts(self, places: Array) -> Array:
        """How many of the sorted `places` each line has."""
        each, rest = divmod(len(places), max(1, len(self)))
        if each and not rest and ((self.starts <= places[::each]) & (places[each - 1 :: each] < self.ends)).all():
            return np.full(len(self), each)  # as in a clean table, with no search
        return np.asarray(np.searchsorted(places, self.ends) - np.searchsorted(places, self.starts))


def _places(content: bytes, code: int) -> Array:
    codes = np.frombuffer(content, np.uint8)

    def find(start: int) -> Array:
        return np.flatnonzero(codes[start : start + PIECE_BYTES] == code) + start

    return np.concatenate(map_in_threads(find, range(0, len(codes), PIECE_BYTES), limits.cores()))
