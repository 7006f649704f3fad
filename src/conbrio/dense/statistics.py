"""The slope of the weights, <h v> in the positive phase minus <h v> in the negative, for the fused engine.

The phases are interleaved as [v0, v1] and [h0, -h1], so that one product takes both and they cancel inside its sums.

Beside bfloat16 products its operands are bytes, which multiply twice as fast again. They are all probabilities, so a
fixed scale serves, and they are rounded up or down at random, so that the slope has no bias.
"""

from typing import Any, NamedTuple

import numpy as np

from conbrio.core.compilation import inline
from conbrio.core.lanes import Lanes, arange, astype, full, load, store, view
from conbrio.core.memory import Array
from conbrio.core.random import salted
from conbrio.dense.operands import (
    BLOCK,
    Ahead,
    Units,
    blocks,
    empty_panels,
    empty_rows,
    load_row,
    panel_to_rows,
    per_word,
)
from conbrio.dense.operations import ACTIVITY, DIFFERENCE, SQUARED_DIFFERENCE, Batch, Phases
from conbrio.dense.product import multiply

LOWER_LEVELS, UPPER_LEVELS = 255, 127  # a probability of 1 as a byte; the upper layer's need a sign
MOST_BYTE_ROWS = 2**31 // (LOWER_LEVELS * UPPER_LEVELS) - BLOCK  # beyond this an int32 sum could overflow
LOWER_TURN, UPPER_TURN = -2, -3  # of the rounding's random numbers, apart from any Gibbs turn's


class Statistics(NamedTuple):
    """The lower layer's blocks of units come first, and then the upper layer's."""

    panels: Array
    upper_rows: Array  # the upper layer's panels again, as a left operand


def empty_statistics(lower: int, upper: int, rows: int, reduced: bool) -> Statistics:
    dtype: Any = np.int8 if reduced and rows <= MOST_BYTE_ROWS else np.float32
    units, depth = (blocks(lower) + blocks(upper)) * BLOCK, 2 * blocks(rows) * BLOCK
    return Statistics(empty_panels(units, depth, dtype), empty_rows(upper, depth, dtype))


@inline
def collect(
    statistics: Statistics, tallies: Array, panel: int, lower: Phases, upper: Phases, batch: Batch, codes: Array
) -> None:
    """Tally one block of units, and lay out its phases as an operand."""
    panels, split = statistics.panels, blocks(lower.positive.size)
    is_upper = panel >= split
    phases, column = (upper, (panel - split) * BLOCK) if is_upper else (lower, panel * BLOCK)
    sign, levels, turn = (-1, UPPER_LEVELS, UPPER_TURN) if is_upper else (1, LOWER_LEVELS, LOWER_TURN)
    depth = -(-2 * batch.rows // (16 * per_word(panels))) * 16 * per_word(panels)  # whole squares of words
    difference = squared = activity = full(BLOCK, 0, np.float32)
    held = full(BLOCK, 0, np.int32)
    for row in range(depth // 2):
        positive, negative = _row(phases.positive, row, column, batch), _row(phases.negative, row, column, batch)
        difference += positive - negative
        squared += (positive - negative) * (positive - negative)
        activity += positive
        if per_word(panels) == 1:
            store(panels, (panel, 2 * row), positive)
            store(panels, (panel, 2 * row + 1), negative * sign)
            continue
        if row % BLOCK == 0:
            rows = arange(BLOCK) + batch.first_row + row
            store(codes, (0,), salted(batch.key[0], full(BLOCK, batch.step, np.int32), turn, rows))
        chance = ((codes[row % BLOCK] & 0x3FFF) + 0.5) / 0x4000  # few enough bits that 255 + chance stays below 256
        pair = astype(positive * levels + chance, np.int32) | astype(negative * levels + chance, np.int32) * sign << 8
        if row % 2:
            store(panels, (panel, row // 2), held & 0xFFFF | pair << 16)
        held = pair
    store(tallies, (DIFFERENCE, panel * BLOCK), difference)
    store(tallies, (SQUARED_DIFFERENCE, panel * BLOCK), squared)
    store(tallies, (ACTIVITY, panel * BLOCK), activity)
    if is_upper:
        panel_to_rows(panels, panel, depth, statistics.upper_rows, column)


@inline
def correlate(statistics: Statistics, upper: int, lower: int, rows: int, slopes: Array, ahead: Ahead) -> None:
    """Set `slopes` to the slope of the weights between two blocks of units."""
    multiply(statistics.upper_rows, upper * BLOCK, BLOCK, statistics.panels, lower, 2 * rows, slopes, ahead)
    if per_word(statistics.panels) > 1:
        for row in range(BLOCK):
            store(slopes, (row,), view(load(slopes, (row,), BLOCK), np.int32) * (1 / (LOWER_LEVELS * UPPER_LEVELS)))


@inline
def _row(units: Units, row: int, column: int, batch: Batch) -> Lanes:
    return load_row(units.rows, row, column) if row < batch.rows else full(BLOCK, 0, np.float32)
