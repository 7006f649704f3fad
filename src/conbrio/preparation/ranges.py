"""The range that a table's numbers cover, found a piece at a time."""

from typing import NamedTuple

import numpy as np

from conbrio.core.finite import check_finite
from conbrio.core.memory import Array, Floats, map_rows, pieces

FAR = 10  # a gap this many times the span of a column's other cells cuts off the cells beyond it
LEAST_ROWS, MOST_FAR_OFF = 20, 100
VARIED = 5  # so many more cells at each end must differ from the rest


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


def without_far_off(table: Array, ranges: Ranges) -> Ranges:
    """The ranges without the few cells that lie beyond a gap many times as wide as the rest of their column."""
    if len(table) < LEAST_ROWS:
        return ranges
    few = min(MOST_FAR_OFF, max(min(3, len(table) // LEAST_ROWS), len(table) // 100))
    kept, ends = few + VARIED, table[:0]
    for run in pieces(*table.shape):
        ends = np.sort(np.concatenate([ends, table[run]]), axis=0)
        ends = np.delete(ends, slice(kept, max(kept, len(ends) - kept)), axis=0)
    lows, highs = ends[:kept].astype(np.float64), ends[::-1][:kept].astype(np.float64)
    with np.errstate(over="ignore"):
        low = _last_before_gap(lows[: few + 1], lows[1 : few + 1] - lows[:few], highs[few] - lows[1 : few + 1])
        high = _last_before_gap(highs[: few + 1], highs[:few] - highs[1 : few + 1], highs[1 : few + 1] - low)
    # In a column that is nearly constant, the rare values are all that there is to learn.
    varies = highs[-1] > lows[-1]
    return Ranges(np.where(varies, low, ranges.low), np.where(varies, high, ranges.high))


def _last_before_gap(ends: Array, gaps: Array, spans: Array) -> Array:
    """Of each column's `ends`, which go from the outermost inwards, the one just inside the innermost wide gap."""
    places = np.arange(1, len(ends))[:, None] * (gaps / FAR > spans)
    return np.asarray(ends[places.max(axis=0), np.arange(ends.shape[1])])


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
