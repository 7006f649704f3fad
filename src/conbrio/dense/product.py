"""The matrix product of the fused engine, one block of 32 x 32 sums at a time.

A library's product would pack its operands at every call, round a bfloat16 result, and cost a return to Python. Here
the operands are kept packed, and the sums are still in the first-level cache when the next operation takes them.
"""

from functools import partial
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from conbrio.core import processor
from conbrio.core.compilation import inline
from conbrio.core.lanes import INT32, Definition, Value, address, call, fetch, instruction, read, repeat, write
from conbrio.core.memory import Array
from conbrio.dense import matrix_units
from conbrio.dense.operands import BLOCK, Ahead, per_word

# The patch of sums that is held in registers. Its height leaves at most SHORT rows of a block over.
HEIGHT, WIDTH = (8, 32) if "avx512f" in processor.features() else (6, 16)
SHORT = 2
TILES = processor.has_matrix_units()


class _Bfloat16(ir.Type):  # type: ignore[misc]
    def _to_string(self) -> str:
        return "bfloat"


FLOATS, WORDS, PAIRS = ir.VectorType(ir.FloatType(), 16), ir.VectorType(INT32, 16), ir.VectorType(_Bfloat16(), 32)


def has_fast_bfloat16() -> bool:
    """Intel's vector instruction for it is no faster than float32; AMD's is twice as fast."""
    return TILES or ("avx512bf16" in processor.features() and processor.name().startswith("znver"))


def instructions(precision: str) -> str:
    """What the products are made of, for people."""
    features = processor.features()
    if precision == "bfloat16" and (TILES or "avx512bf16" in features):
        return "AMX" if TILES else "AVX-512 BF16 and VNNI"
    names = {"avx512f": "AVX-512", "avx2": "AVX2", "avx": "AVX", "neon": "NEON"}
    vectors = next((name for feature, name in names.items() if feature in features), "the CPU's baseline")
    return vectors if precision == "float32" else f"emulated in {vectors}"


@inline
def prepare(left: Array) -> None:
    """Each thread calls this before a run of products."""
    if TILES and per_word(left) > 1:
        matrix_units.configure()


@inline
def multiply(left: Array, row: int, rows: int, right: Array, panel: int, depth: int, sums: Array, ahead: Ahead) -> None:
    """Set `sums` to `rows` rows of `left`, from `row` on, times one panel of `right`, over `depth` elements.

    The sums are float32; of bytes, signed on the left and unsigned on the right, they are int32. The memory in `ahead`
    is fetched a little at a time meanwhile.
    """
    words = (depth + per_word(left) - 1) // per_word(left)
    if TILES and per_word(left) > 1:
        matrix_units.multiply(left, row, right, panel, words, sums, ahead)
    else:
        multiply_vectors(left, row, rows, right, panel, words, sums, ahead)


@inline
def multiply_vectors(
    left: Array, row: int, rows: int, right: Array, panel: int, words: int, sums: Array, ahead: Ahead
) -> None:
    """`multiply` without the matrix units. It needs no padding of `left`, but may write a few more rows of `sums`."""
    for column in range(0, BLOCK, WIDTH):
        for top in range(0, rows, HEIGHT):
            start, size = ahead[top // HEIGHT % len(ahead)]
            place = row + top, panel, words, top, column, start, (size << 8) // words
            if rows - top > SHORT:
                _patch(HEIGHT, left, right, sums, place)
            else:
                _patch(SHORT, left, right, sums, place)


@instruction
def _patch(_: Any, height: Any, left: Any, right: Any, sums: Any, place: Any) -> Definition:
    dot, kind = DOTS[left.dtype.bitwidth]
    rows, vectors = range(height.literal_value), range(0, WIDTH, 16)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def pointer(operand: int, index: Value, offset: int = 0) -> Value:
            index = builder.add(index, index.type(offset))
            return word_pointer(context, builder, signature.args[operand], arguments[operand], index)

        at = partial(advance, builder)
        row, panel, words, top, column, ahead, stride = cgutils.unpack_tuple(builder, arguments[4])
        count = builder.extract_value(context.make_array(left)(context, builder, arguments[1]).shape, 0)
        wanted = [builder.add(row, row.type(i)) for i in rows]
        lefts = [pointer(1, builder.select(builder.icmp_signed("<", index, count), index, row)) for index in wanted]
        first = at(pointer(2, panel), column)
        totals = {(i, j): cgutils.alloca_once_value(builder, kind(None)) for i in rows for j in vectors}
        with cgutils.for_range(builder, words) as loop:
            fetch(builder, builder.add(ahead, builder.lshr(builder.mul(loop.index, stride), stride.type(8))))
            line = at(first, builder.mul(loop.index, loop.index.type(BLOCK)))
            rights = {j: read(builder, at(line, INT32(j)), WORDS) for j in vectors}
            for i in rows:
                word = repeat(builder, read(builder, at(lefts[i], loop.index), INT32), 16)
                for j in vectors:
                    builder.store(dot(builder, builder.load(totals[i, j]), word, rights[j]), totals[i, j])
        for (i, j), total in totals.items():
            write(builder, at(pointer(3, top, i), column, INT32(j)), builder.load(total))

    return types.none(height, left, right, sums, types.UniTuple(types.intp, len(place))), generate


def word_pointer(context: Any, builder: Any, array_type: Any, array: Value, *index: Value) -> Value:
    return builder.bitcast(address(context, builder, array_type, array, index), INT32.as_pointer())


def advance(builder: Any, pointer: Value, *offsets: Value) -> Value:
    for offset in offsets:
        pointer = builder.gep(pointer, [offset], inbounds=True)
    return pointer


def _float32_dot(builder: Any, total: Value, left: Value, right: Value) -> Value:
    factors = builder.bitcast(left, FLOATS), builder.bitcast(right, FLOATS)
    return call(builder, "llvm.fmuladd.v16f32", FLOATS, *factors, total)


def _bfloat16_dot(builder: Any, total: Value, left: Value, right: Value) -> Value:
    if "avx512bf16" in processor.features():
        pairs = (builder.bitcast(words, PAIRS) for words in (right, left))
        return call(builder, "llvm.x86.avx512bf16.dpbf16ps.512", FLOATS, total, *pairs)
    total = _float32_dot(builder, total, *(builder.and_(words, WORDS(-0x10000)) for words in (left, right)))
    return _float32_dot(builder, total, *(builder.shl(words, WORDS(16)) for words in (left, right)))


def _byte_dot(builder: Any, total: Value, left: Value, right: Value) -> Value:
    if "avx512vnni" in processor.features():
        return call(builder, "llvm.x86.avx512.vpdpbusd.512", WORDS, total, right, left)
    for shift in map(WORDS, (0, 8, 16, 24)):
        signed, unsigned = builder.shl(left, shift), builder.shl(right, shift)
        total = builder.add(total, builder.mul(builder.ashr(signed, WORDS(24)), builder.lshr(unsigned, WORDS(24))))
    return total


DOTS = {32: (_float32_dot, FLOATS), 16: (_bfloat16_dot, FLOATS), 8: (_byte_dot, WORDS)}  # by the bits of an element
