"""What centring does to the biases, for the fused engine. `own` is the range of weight blocks that this rank moves."""

import numpy as np

from conbrio.core.compilation import inline
from conbrio.core.lanes import full, load, store_part, total
from conbrio.core.memory import Array
from conbrio.dense.operands import BLOCK, blocks, load_block
from conbrio.dense.updates import Connection, height


@inline
def drift_down(connection: Connection, offsets: Array, lower: int, own: tuple[int, int], shifts: Array) -> None:
    """Set the shifts of one block of lower units, from the upper layer's offsets."""
    columns, sums = blocks(connection.lower_size), full(BLOCK, 0, np.float32)
    for block in range(lower, min(own[1], len(connection.weights)), columns):
        for row in range(height(connection, block) if block >= own[0] else 0):
            sums += offsets[block // columns * BLOCK + row] * load(connection.velocities, (block, row), BLOCK)
    store_part(shifts, (lower * BLOCK,), sums, len(shifts) - lower * BLOCK)


@inline
def drift_up(connection: Connection, offsets: Array, upper: int, own: tuple[int, int], shifts: Array) -> None:
    """Set the shifts of one block of upper units, from the lower layer's offsets."""
    first, end = upper * blocks(connection.lower_size), (upper + 1) * blocks(connection.lower_size)
    for row in range(height(connection, first)):
        sums = full(BLOCK, 0, np.float32)
        for block in range(max(first, own[0]), min(end, own[1])):
            sums += load_block(offsets, (block - first) * BLOCK) * load(connection.velocities, (block, row), BLOCK)
        shifts[upper * BLOCK + row] = total(sums)


@inline
def recentre_layer(biases: Array, offsets: Array, shifts: Array, sums: Array, patterns: int, rate: float) -> None:
    for unit in range(len(offsets)):
        biases[unit] -= shifts[unit]
        offsets[unit] += rate * (sums[unit] / patterns - offsets[unit])
