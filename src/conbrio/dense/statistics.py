"""The operands of the weights' gradient, for the fused engine.

In an RBM the gradient is <h v> in the positive phase minus <h v> in the negative. The phases are interleaved as
[v0, v1] and [h0, -h1], so that one product takes both and they cancel inside its sums. Beside bfloat16 products these
operands are bytes if they are all probabilities, and so multiply twice as fast again. A fixed scale serves, and they
are rounded up or down at random, so that the gradient has no bias.

In a perceptron the gradient is the errors times the inputs, in the precision of the other products.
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
    load_block,
    load_row,
    panel_to_rows,
    per_word,
    store_pair,
)
from conbrio.dense.operations import ACTIVITY, DIFFERENCE, SQUARED_DIFFERENCE, Batch, Phases
from conbrio.dense.product import multiply

LOWER_LEVELS, UPPER_LEVELS = 255, 127  # a probability of 1 as a byte; the upper layer's need a sign
MOST_BYTE_ROWS = 2**31 // (LOWER_LEVELS * UPPER_LEVELS) - BLOCK  # beyond this an int32 sum could overflow
LOWER_TURN, UPPER_TURN = -2, -3  # of the rounding's random numbers, apart from any Gibbs turn's


class Statistics(NamedTuple):
    """Both layers' activities as operands of the gradient's product. The lower layer's blocks come first."""

    panels: Array
    upper_rows: Array  # the upper layer's panels again, as a left operand


def contrast_dtype(rows: int, reduced: bool) -> Any:
    return np.int8 if reduced and rows <= MOST_BYTE_ROWS else np.float32


def empty_statistics(lower: int, upper: int, depth: int, dtype: Any) -> Statistics:
    units = (blocks(lower) + blocks(upper)) * BLOCK
    return Statistics(empty_panels(units, depth, dtype), empty_rows(upper, depth, dtype))


@inline
def collect(
    statistics: Statistics, bias_statistics: Array, panel: int, lower: Phases, upper: Phases, batch: Batch, codes: Array
) -> None:
    """Sum the bias statistics of one block of units, and lay out its phases as an operand."""
    panels, split = statistics.panels, blocks(lower.positive.size)
    is_upper = panel >= split
    phases, column = (upper, (panel - split) * BLOCK) if is_upper else (lower, panel * BLOCK)
    sign, levels, turn = (-1, UPPER_LEVELS, UPPER_TURN) if is_upper else (1, LOWER_LEVELS, LOWER_TURN)
    depth = _whole_squares(2 * batch.rows, panels)
    difference = squared = activity = full(BLOCK, 0, np.float32)
    held, offsets = full(BLOCK, 0, np.int32), load_block(phases.offsets, column)
    for row in range(depth // 2):
        positive, negative = _row(phases.positive, row, column, batch), _row(phases.negative, row, column, batch)
        difference += positive - negative
        error = positive - _row(phases.reconstruction, row, column, batch)
        squared += error * error
        activity += positive
        if per_word(panels) < 4:
            centre = offsets if row < batch.rows else full(BLOCK, 0, np.float32)
            store_pair(panels, panel, row, positive - centre, (negative - centre) * sign)
            continue
        if row % BLOCK == 0:
            rows = arange(BLOCK) + batch.first_row + row
            store(codes, (0,), salted(batch.key[0], full(BLOCK, batch.step, np.int32), turn, rows))
        chance = ((codes[row % BLOCK] & 0x3FFF) + 0.5) / 0x4000  # few enough bits that 255 + chance stays below 256
        pair = astype(positive * levels + chance, np.int32) | astype(negative * levels + chance, np.int32) * sign << 8
        if row % 2:
            store(panels, (panel, row // 2), held & 0xFFFF | pair << 16)
        held = pair
    store(bias_statistics, (DIFFERENCE, panel * BLOCK), difference)
    store(bias_statistics, (SQUARED_DIFFERENCE, panel * BLOCK), squared)
    store(bias_statistics, (ACTIVITY, panel * BLOCK), activity)
    if is_upper:
        panel_to_rows(panels, panel, depth, statistics.upper_rows, column)


@inline
def collect_errors(
    statistics: Statistics, bias_statistics: Array, panel: int, inputs: Units, errors: Units, batch: Batch
) -> None:
    """Lay out one block of a perceptron's inputs or errors as an operand, and sum the errors."""
    panels, split = statistics.panels, blocks(inputs.size)
    units, column = (errors, (panel - split) * BLOCK) if panel >= split else (inputs, panel * BLOCK)
    depth, sums = _whole_squares(batch.rows, panels), full(BLOCK, 0, np.float32)
    for row in range(0, depth, 2):
        first, second = _row(units, row, column, batch), _row(units, row + 1, column, batch)
        store_pair(panels, panel, row // 2, first, second)
        sums += first + second
    if panel >= split:
        store(bias_statistics, (DIFFERENCE, panel * BLOCK), sums)
        panel_to_rows(panels, panel, depth, statistics.upper_rows, column)


@inline
def correlate(
    statistics: Statistics, upper: int, height: int, lower: int, depth: int, gradients: Array, ahead: Ahead
) -> None:
    """Find the `gradients` of the weights between two blocks of units, the upper of which has `height` units."""
    multiply(statistics.upper_rows, upper * BLOCK, height, statistics.panels, lower, depth, gradients, ahead)
    if per_word(statistics.panels) == 4:
        for row in range(height):
            store(
                gradients, (row,), view(load(gradients, (row,), BLOCK), np.int32) * (1 / (LOWER_LEVELS * UPPER_LEVELS))
            )


@inline
def _whole_squares(depth: int, panels: Array) -> int:
    """Round `depth` up to a multiple of what is transposed at once."""
    side: int = 16 * per_word(panels)
    return -(-depth // side) * side


@inline
def _row(units: Units, row: int, column: int, batch: Batch) -> Lanes:
    return load_row(units.rows, row, column) if row < batch.rows else full(BLOCK, 0, np.float32)
