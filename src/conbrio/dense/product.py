"""The matrix product of the fused engine, one block of 32 x 32 sums at a time, always added up in float32.

A library's product would pack its operands at every call, round a bfloat16 result, and cost a return to Python. Here
the operands are kept packed, and the sums are still in the first-level cache when the next operation takes them.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from conbrio.core import processor
from conbrio.core.compilation import inline
from conbrio.core.lanes import INT32, Definition, Value, address, call, instruction, read, repeat, write
from conbrio.core.memory import Array
from conbrio.dense import matrix_units
from conbrio.dense.operands import BLOCK, per_word

# The patch of sums that is held in registers. Its height leaves at most SHORT rows of a block over.
HEIGHT, WIDTH = (8, 32) if "avx512f" in processor.features() else (6, 16)
SHORT = 2
TILES = matrix_units.available()
SUMS, WORDS = ir.VectorType(ir.FloatType(), 16), ir.VectorType(INT32, 16)


class _Bfloat16(ir.Type):  # type: ignore[misc]
    def _to_string(self) -> str:
        return "bfloat"


PAIRS = ir.VectorType(_Bfloat16(), 32)


def has_fast_bfloat16() -> bool:
    """Intel's vector instruction for it is no faster than float32; AMD's is twice as fast."""
    return TILES or ("avx512bf16" in processor.features() and processor.name().startswith("znver"))


def instructions(precision: str) -> str:
    """What the products are made of, for people."""
    features = processor.features()
    if precision == "bfloat16" and (TILES or "avx512bf16" in features):
        return "AMX" if TILES else "AVX-512 BF16"
    names = {"avx512f": "AVX-512", "avx2": "AVX2", "avx": "AVX", "neon": "NEON"}
    vectors = next((name for feature, name in names.items() if feature in features), "the CPU's baseline")
    return vectors if precision == "float32" else f"emulated in {vectors}"


@inline
def prepare(left: Array) -> None:
    """Each thread calls this before a run of products."""
    if TILES and per_word(left) == 2:
        matrix_units.configure()


@inline
def multiply(left: Array, row: int, rows: int, right: Array, panel: int, depth: int, sums: Array) -> None:
    """Set `sums` to `rows` rows of `left`, from `row` on, times one panel of `right`, over `depth` elements."""
    words = (depth + per_word(left) - 1) // per_word(left)
    if TILES and per_word(left) == 2:
        matrix_units.multiply(left, row, right, panel, words, sums)
        return
    for column in range(0, BLOCK, WIDTH):
        for top in range(0, rows, HEIGHT):
            if rows - top > SHORT:
                _patch(HEIGHT, left, row + top, right, panel, words, sums, top, column)
            else:
                _patch(SHORT, left, row + top, right, panel, words, sums, top, column)


@instruction
def _patch(
    _: Any, height: Any, left: Any, row: Any, right: Any, panel: Any, words: Any, sums: Any, top: Any, column: Any
) -> Definition:
    dot = _float32_dot if left.dtype == types.float32 else _bfloat16_dot
    rows, vectors, intp = range(height.literal_value), range(0, WIDTH, 16), types.intp

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def pointer(operand: int, index: Value, offset: int = 0) -> Value:
            index = builder.add(index, index.type(offset))
            element = address(context, builder, signature.args[operand], arguments[operand], [index])
            return builder.bitcast(element, INT32.as_pointer())

        def at(start: Value, *offsets: Value) -> Value:
            for offset in offsets:
                start = builder.gep(start, [offset], inbounds=True)
            return start

        _, _, row, _, panel, words, _, top, column = arguments
        lefts, first = [pointer(1, row, i) for i in rows], at(pointer(3, panel), column)
        totals = {(i, j): cgutils.alloca_once_value(builder, SUMS(None)) for i in rows for j in vectors}
        with cgutils.for_range(builder, words) as loop:
            line = at(first, builder.mul(loop.index, loop.index.type(BLOCK)))
            rights = {j: read(builder, at(line, INT32(j)), WORDS) for j in vectors}
            for i in rows:
                word = repeat(builder, read(builder, at(lefts[i], loop.index), INT32), 16)
                for j in vectors:
                    builder.store(dot(builder, builder.load(totals[i, j]), rights[j], word), totals[i, j])
        for (i, j), total in totals.items():
            write(builder, at(pointer(6, top, i), column, INT32(j)), builder.load(total))

    return types.none(height, left, intp, right, intp, intp, sums, intp, intp), generate


def _float32_dot(builder: Any, total: Value, first: Value, second: Value) -> Value:
    factors = builder.bitcast(first, SUMS), builder.bitcast(second, SUMS)
    return call(builder, "llvm.fmuladd.v16f32", SUMS, *factors, total)


def _bfloat16_dot(builder: Any, total: Value, first: Value, second: Value) -> Value:
    if "avx512bf16" in processor.features():
        pairs = (builder.bitcast(words, PAIRS) for words in (first, second))
        return call(builder, "llvm.x86.avx512bf16.dpbf16ps.512", SUMS, total, *pairs)
    total = _float32_dot(builder, total, *(builder.and_(words, WORDS(-0x10000)) for words in (first, second)))
    return _float32_dot(builder, total, *(builder.shl(words, WORDS(16)) for words in (first, second)))
