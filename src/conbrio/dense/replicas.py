"""Log weights and swaps of tempered chains, a row at a time, for the fused engine."""

import numpy as np

from conbrio.core.compilation import inline
from conbrio.core.lanes import full, load, total
from conbrio.dense.operands import BLOCK, Units, load_block, load_row, store_row
from conbrio.dense.operations import AnnealingPath, Replica
from conbrio.dense.responses import cumulant_change


@inline
def log_ratio(path: AnnealingPath, replica: Replica, row: int, beta: float, other: float) -> float:
    """The change in a state's log weight, with the upper layer summed out. Padding is 0, and adds nothing."""
    tilts = changes = full(BLOCK, 0, np.float32)
    for column in range(0, replica.states.size, BLOCK):
        tilt = load(path.rbm.down.bias, (column,), BLOCK) - load_block(path.lower_bases, column)
        tilts += tilt * load_row(replica.states.rows, row, column)
    for column in range(0, replica.sums.size, BLOCK):
        sums = load_row(replica.sums.rows, row, column)
        changes += cumulant_change(path.upper_kind, beta * sums, other * sums)
    return float((other - beta) * total(tilts) + total(changes))


@inline
def swap(first: Units, second: Units, row: int) -> None:
    for column in range(0, first.size, BLOCK):
        held = load_row(first.rows, row, column)
        store_row(first.rows, row, column, load_row(second.rows, row, column))
        store_row(second.rows, row, column, held)
