"""The range that a table's numbers cover, found a piece at a time."""

from typing import NamedTuple

import numpy as np

from conbrio.core.finite import check_finite
from conbrio.core.memory import Array, Floats, map_rows, pieces


class Ranges(NamedTuple):
    """Each column's least and greatest value."""

    low: Array
    high: Array

    def within(self, limit: float) -> bool:
        return bool(self.low.min() >= 0 and self.high.max() <= limit)

    def __str__(self) -> str:
        return f"{self.low.min():.9g} to {self.high.max():.9g}"


def column_ranges(table: Array, source: str = "The data") -> Ranges:
    """Measure `table`, and refuse NaN and infinity."""
    low, high = np.full(table.shape[1], np.inf), np.full(table.shape[1], -np.inf)
    for run in pieces(*table.shape):
        piece = table[run]
        low, high = np.minimum(low, piece.min(axis=0)), np.maximum(high, piece.max(axis=0))
        if not np.isfinite([low, high]).all():
            check_finite(piece, run.start, source)
    return Ranges(low, high)


def is_eight_bit(table: Array, ranges: Ranges, image: bool) -> bool:
    """Whether 255 means full intensity. It does in uint8 that is not binary, and in bright images within 0..255.

    Rows that are not known to be images must look like them: whole numbers that reach 255, and many bright columns.
    """
    if ranges.within(1) or not ranges.within(255):
        return False
    bright = np.count_nonzero(ranges.high > 127)
    if table.dtype == np.uint8 or (image and bright):
        return True
    if ranges.high.max() != 255 or bright <= max(1, table.shape[1] // 5):
        return False
    return table.dtype.kind in "iu" or all((table[run] == np.rint(table[run])).all() for run in pieces(*table.shape))


def divide_by_255(table: Array) -> Floats:
    return map_rows(lambda piece: np.divide(piece, 255, dtype=np.float32), table, table.shape[1])
