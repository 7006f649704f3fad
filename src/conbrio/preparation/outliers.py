"""Numbers so far from the rest of their column that they would flatten it: slips, and codes for a missing value."""

import numpy as np

from conbrio.core.memory import Array

NINES = [99, 999, 9999, 99999, 999999, 9999999, 99999999, 99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99, 99999.9]
CODES = np.array([*NINES, *np.negative(NINES)])
CODE_GAP, GAP = 2, 10  # in ranges of the other values
LEAST_ROWS, LEAST_VALUES = 20, 5  # of those others, without which they have no range to speak of
MOST_VALUES, MOST_SHARE = 3, 0.05  # more are a tail or a group of their own


def missing_codes(values: Array) -> Array:
    """Marks a value such as -999 that lies well outside the others, or that recurs as the only negative one."""
    marked = np.isin(values, CODES) if np.fmax.reduce(np.abs(values)) >= NINES[0] else np.zeros(len(values), bool)
    if not marked.any() or len(rest := values[~marked & ~np.isnan(values)]) < LEAST_VALUES or not np.ptp(rest):
        return np.zeros(len(values), bool)
    low, high, gap = rest.min(), rest.max(), CODE_GAP * np.ptp(rest)
    return np.asarray(marked & ((values > high + gap) | (values < (0 if low >= 0 else low - gap))))


def far_off(values: Array) -> Array:
    """Marks codes, and a few values that a wide gap parts from all the others."""
    marked = missing_codes(values)
    known = values[~marked & ~np.isnan(values)]
    if len(known) <= LEAST_ROWS:
        return marked
    few = max(1, int(MOST_SHARE * len(known)))
    middle = np.partition(known, [few, -few - 1])
    if np.ptp(known) <= GAP * (middle[-few - 1] - middle[few]):  # as nearly always, with no need to sort
        return marked
    different = np.unique(known)
    for left_out in range(min(MOST_VALUES, len(different) - LEAST_VALUES), 0, -1):
        for below in range(left_out + 1):
            rest = different[below : len(different) - left_out + below]
            far = (values < rest[0] - GAP * np.ptp(rest)) | (values > rest[-1] + GAP * np.ptp(rest))
            if len(np.unique(values[far & ~marked])) == left_out and np.count_nonzero(far & ~marked) <= few:
                return np.asarray(marked | far)
    return marked
