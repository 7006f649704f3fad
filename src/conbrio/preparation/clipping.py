"""Far-off cells in an array, which has no place for a missing value: they are named, and clipped."""

import logging
from collections.abc import Sequence

import numpy as np

from conbrio.core.memory import Array
from conbrio.core.phrases import counted
from conbrio.preparation.outliers import CODES, GAP, MOST_VALUES, far_off
from conbrio.preparation.ranges import Ranges, column_ranges

SAMPLE_ROWS = 500
MOST_NAMED = 8  # columns

log = logging.getLogger(__name__)


def without_far_off(table: Array, ranges: Ranges, names: Sequence[str] | None) -> Ranges:
    """The `ranges` of the columns, as they are once the far-off cells are left out."""
    low, high, found = ranges.low.copy(), ranges.high.copy(), 0
    for column in _suspects(table, ranges):
        cells = table[:, column].astype(np.float64)
        if not len(rows := np.flatnonzero(far := far_off(cells))):
            continue
        low[column], high[column] = cells[~far].min(), cells[~far].max()
        if (found := found + 1) <= MOST_NAMED:
            log.warning(
                "Column %s has %s, such as %g in row %s. The rest run from %g to %g, and it is clipped to that.",
                names[column] if names else column + 1,
                counted(len(rows), "far-off cell"),
                cells[rows[0]],
                f"{rows[0] + 1:,}",
                low[column],
                high[column],
            )
    if found > MOST_NAMED:
        log.warning("Far-off cells are clipped in %s too.", counted(found - MOST_NAMED, "more column"))
    return Ranges(low, high)


def clipped(table: Array, names: Sequence[str] | None) -> Array:
    """For a net that standardises its inputs. A `table` with no far-off cell is returned itself."""
    ranges = column_ranges(table)
    kept = without_far_off(table, ranges, names)
    return table if np.array_equal(kept, ranges) else np.clip(table, *(end.astype(table.dtype) for end in kept))


def _suspects(table: Array, ranges: Ranges) -> Array:
    """The columns that may have such cells. A few rows clear most, since the others span at least what those do."""
    sample = np.sort(table[:: len(table) // SAMPLE_ROWS + 1], axis=0).astype(np.float64)
    rank = np.cumsum(np.diff(sample, axis=0, prepend=sample[:1]) > 0, axis=0)  # among the different values
    inner = (rank >= MOST_VALUES) & (rank <= rank[-1] - MOST_VALUES)
    span = sample.max(axis=0, where=inner, initial=-np.inf) - sample.min(axis=0, where=inner, initial=np.inf)
    is_wide = (ranges.high / GAP - ranges.low / GAP > span) & ((ranges.low < 0) | (ranges.high > 1))
    return np.flatnonzero(is_wide | np.isin(ranges, CODES).any(axis=0))
