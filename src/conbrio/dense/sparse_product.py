"""A matrix product that skips the zeros in images and in sampled states. It gives the same bits as `product`."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from conbrio.core import processor
from conbrio.core.compilation import inline
from conbrio.core.lanes import (
    INT32,
    Definition,
    LanesType,
    Value,
    address,
    full,
    instruction,
    read,
    repeat,
    store,
    total,
    where,
    write,
)
from conbrio.core.memory import Array
from conbrio.dense.operands import BLOCK, per_word
from conbrio.dense.product import DOTS, TILES, WORDS, advance, word_pointer

GROUP = 4 if "avx512f" in processor.features() else 2  # panels, whose sums for one row fill half the registers
CHUNK = 64  # words, of which a group's panels fit the first-level cache
SPARSE = 0.45  # the share of words that are not zero, below which skipping is quicker


@inline
def is_sparse(left: Array, row: int, depth: int) -> bool:
    """Whether skipping zeros would be quicker, as estimated from this row and the next."""
    words = depth // per_word(left)
    if words < 2 * CHUNK or (TILES and per_word(left) > 1):
        return False
    count = full(16, 0, np.float32)
    for word in range(0, words - 15, 16):
        for sample in row, row + 1:
            count += where(_words(left, sample, word * per_word(left)) > 0, 1.0, 0.0)
    return bool(total(count) < SPARSE * 2 * words)


@inline
def multiply_sparse(left: Array, row: int, rows: int, right: Array, panel: int, depth: int, sums: Array) -> None:
    """As `multiply`, for GROUP panels from `panel` on. Their blocks lie one under another in `sums`."""
    words = (depth + per_word(left) - 1) // per_word(left)
    for line in range(GROUP * BLOCK):
        store(sums, (line,), full(BLOCK, 0, np.float32))
    for word in range(0, words, CHUNK):
        for i in range(rows):
            _add_chunk(left, right, sums, (row + i, i, panel, len(right) - 1, word, min(CHUNK, words - word)))


@instruction
def _words(_: Any, left: Any, row: Any, column: Any) -> Definition:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Value:
        return read(builder, address(context, builder, left, arguments[0], arguments[1:]), WORDS)

    return LanesType(types.uint32, 16)(left, types.intp, types.intp), generate


@instruction
def _add_chunk(_: Any, left: Any, right: Any, sums: Any, place: Any) -> Definition:
    dot, kind = DOTS[left.dtype.bitwidth]
    mask = ir.IntType(CHUNK)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def pointer(operand: int, *index: Value) -> Value:
            return word_pointer(context, builder, signature.args[operand], arguments[operand], *index)

        row, line, panel, last, word, count = cgutils.unpack_tuple(builder, arguments[3])
        lefts, places = advance(builder, pointer(0, row), word), {}
        for g in range(GROUP):
            wanted = builder.add(panel, panel.type(g))
            rights = pointer(1, builder.select(builder.icmp_signed("<", wanted, last), wanted, last), word)
            for j in 0, 16:
                target = advance(builder, pointer(2, builder.add(line, line.type(g * BLOCK))), INT32(j))
                places[target] = (
                    advance(builder, rights, INT32(j)),
                    cgutils.alloca_once_value(builder, read(builder, target, kind)),
                )
        chunk = read(builder, lefts, ir.VectorType(INT32, CHUNK))
        present = builder.bitcast(builder.icmp_unsigned("!=", chunk, chunk.type(None)), mask)
        present = builder.and_(present, builder.lshr(mask(-1), builder.sub(mask(CHUNK), count)))
        remaining = cgutils.alloca_once_value(builder, present)
        with cgutils.for_range(builder, builder.ctpop(present)):
            bits = builder.load(remaining)
            builder.store(builder.and_(bits, builder.sub(bits, mask(1))), remaining)
            k = builder.cttz(bits, cgutils.true_bit)
            factor, offset = (
                repeat(builder, read(builder, advance(builder, lefts, k), INT32), 16),
                builder.mul(k, mask(BLOCK)),
            )
            for rights, held in places.values():
                builder.store(
                    dot(builder, builder.load(held), factor, read(builder, advance(builder, rights, offset), WORDS)),
                    held,
                )
        for target, (_, held) in places.items():
            write(builder, target, builder.load(held))

    return types.none(left, right, sums, types.UniTuple(types.intp, len(place))), generate
