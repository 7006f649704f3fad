"""The memory layouts of the fused engine, in float32 and in bfloat16, which NumPy holds as uint16.

Everything is padded with zeros to blocks of 32 x 32. In a product, the left operand is a matrix of plain rows, and the
right one is cut into panels 32 columns wide: an array of (panel, word, 32) four-byte words. A word is one float32, or
two bfloat16 or four bytes that are neighbours along the summed axis, as the dot-product instructions want them. Rows
and panels are thus each other's transposes, word for word.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import types

from conbrio.core.compilation import inline
from conbrio.core.lanes import (
    INT32,
    Definition,
    Lanes,
    LanesType,
    Value,
    astype,
    instruction,
    load,
    load_part,
    store,
    transpose,
    view,
)
from conbrio.core.memory import Array, zeros

BLOCK = 32
HALF_ULP = 0x8000  # added to a float32's bits, it makes cutting them to bfloat16 round to nearest

type Ahead = tuple[tuple[int, int], ...]  # four stretches of memory that are needed next, each an address and a size


class Units(NamedTuple):
    rows: Array
    size: int
    kind: int
    variances: Array  # empty for none


@inline
def blocks(count: int) -> int:
    return (count + BLOCK - 1) // BLOCK


def empty_rows(rows: int, depth: int, dtype: Any) -> Array:
    """Allocate the left operand of a product.

    Its rows are an odd number of cache lines long, so that they fall in different cache sets. A spare row lets a load
    run past the end of the last.
    """
    line = 64 // np.dtype(dtype).itemsize
    return zeros((blocks(rows) * BLOCK + 1, (blocks(depth) * BLOCK // line | 1) * line), dtype)


def empty_panels(columns: int, depth: int, dtype: Any) -> Array:
    """Allocate the right operand of a product."""
    packed = 4 // np.dtype(dtype).itemsize
    return zeros((blocks(columns), blocks(depth) * BLOCK // packed, BLOCK * packed), dtype)


@instruction
def per_word(_: Any, array: Any) -> Definition:
    """How many of the array's elements make a word, as a constant."""
    count = 32 // array.dtype.bitwidth
    return types.intp(array), lambda context, *_: context.get_constant(types.intp, count)


@inline
def load_row(rows: Array, row: int, column: int) -> Lanes:
    return _widen(load(rows, (row, column), BLOCK))


@inline
def load_block(values: Array, start: int) -> Lanes:
    """Load a block of a float32 vector that has no padding. Past its end the lanes are 0."""
    return load_part(values, (start,), BLOCK, len(values) - start)


@instruction
def _widen(_: Any, lanes: Any) -> Definition:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Value:
        if lanes.dtype == types.float32:
            return arguments[0]
        words = ir.VectorType(INT32, BLOCK)
        bits = builder.shl(builder.zext(arguments[0], words), words(16))
        return builder.bitcast(bits, context.get_value_type(signature.return_type))

    return LanesType(types.float32, BLOCK)(lanes), generate


@inline
def store_row(rows: Array, row: int, column: int, values: Lanes) -> None:
    if per_word(rows) == 1:
        store(rows, (row, column), values)
    else:
        store(rows, (row, column), astype((view(values, np.uint32) + HALF_ULP) >> 16, np.uint16))


@inline
def store_pair(panels: Array, panel: int, pair: int, first: Lanes, second: Lanes) -> None:
    """Write two neighbours along the summed axis."""
    if per_word(panels) == 1:
        store(panels, (panel, 2 * pair), first)
        store(panels, (panel, 2 * pair + 1), second)
    else:
        low, high = view(first, np.uint32) + HALF_ULP, view(second, np.uint32) + HALF_ULP
        store(panels, (panel, pair), (low >> 16) | (high & 0xFFFF0000))


@inline
def rows_to_panel(rows: Array, panels: Array, panel: int, start: int) -> None:
    """Put the first block of `rows` into a panel, from element `start` of the summed axis on."""
    packed = per_word(rows)
    for word in range(0, BLOCK // packed, 16):
        for row in range(0, BLOCK, 16):
            transpose(rows, (row, word * packed), panels, (panel, start // packed + word, row * packed))


@inline
def panel_to_rows(panels: Array, panel: int, depth: int, rows: Array, first_row: int) -> None:
    """Put the first `depth` elements of a panel's columns into a block of rows."""
    packed = per_word(rows)
    for word in range(0, depth // packed, 16):
        for row in range(0, BLOCK, 16):
            transpose(panels, (panel, word, row * packed), rows, (first_row + row, word * packed))
