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
    """Whether 255 means full intensity. It does in images that are uint8, or bright and within 0..255.

    Other rows must look like them: uint8 too large for counts or percentages, or else whole numbers that reach 255,
    with many bright columns.
    """
    if ranges.within(1) or not ranges.within(255):
        return False
    bright = np.count_nonzero(ranges.high > 127)
    if not ((table.dtype == np.uint8 and (image or not ranges.within(100))) or (image and bright)):
        if ranges.high.max() != 255 or bright <= max(1, table.shape[1] // 5):
            return False
        if table.dtype.kind == "f" and any((table[run] != np.rint(table[run])).any() for run in pieces(*table.shape)):
            return False
    return not is_nearly_fractions(table)


def is_nearly_fractions(table: Array) -> bool:
    """Whether the values above 1 are so few, among those above 0, that they must be strays."""
    counts = ([np.count_nonzero(table[run] > level) for level in (0, 1)] for run in pieces(*table.shape))
    positive, large = map(sum, zip(*counts, strict=True))
    return bool(10 * large < positive)


def divide_by_255(table: Array) -> Floats:
    return map_rows(lambda piece: np.divide(piece, 255, dtype=np.float32), table, table.shape[1])
