"""How the fused engine turns a block of sums into activities and states, while it is in the cache."""

import numpy as np

from conbrio.core.compilation import inline
from conbrio.core.lanes import Lanes, arange, full, load, root, store, where
from conbrio.core.memory import Array
from conbrio.core.random import salted, uniform
from conbrio.dense.operands import BLOCK, Units, load_block, store_row
from conbrio.dense.operations import Batch
from conbrio.dense.responses import draw, respond


@inline
def squash(sums: Array, biases: Lanes, target: Units, top: int, column: int) -> None:
    """Store the responses to a block of sums in `target`, and also over the sums, at full precision."""
    is_unit, variances = arange(BLOCK) + column < target.size, _variances(target, column)
    for row in range(len(sums)):
        activity = where(is_unit, respond(target.kind, load(sums, (row,), BLOCK) + biases) * variances, 0.0)
        store_row(target.rows, top + row, column, activity)
        store(sums, (row,), activity)


@inline
def sample(means: Array, states: Units, top: int, column: int, batch: Batch, turn: int, codes: Array) -> None:
    """Store in `states` a sample for each of a block of means."""
    unit_codes, is_unit = salt(top, column, batch, turn, codes), arange(BLOCK) + column < states.size
    sds = root(_variances(states, column))
    for row in range(len(means)):
        state = draw(states.kind, load(means, (row,), BLOCK), sds, uniform(codes[row], unit_codes))
        store_row(states.rows, top + row, column, where(is_unit, state, 0.0))


@inline
def salt(top: int, column: int, batch: Batch, turn: int, row_codes: Array) -> Lanes:
    """Store the random codes of a block's rows, and return those of its units."""
    step = full(BLOCK, batch.step, np.int32)
    store(row_codes, (0,), salted(batch.key[0], step, turn, arange(BLOCK) + batch.first_row + top))
    return salted(batch.key[1], step, turn, arange(BLOCK) + column)


@inline
def _variances(units: Units, column: int) -> Lanes:
    return load_block(units.variances, column) if len(units.variances) else full(BLOCK, 1, np.float32)
