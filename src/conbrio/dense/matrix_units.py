"""Intel's AMX: a block of bfloat16 or byte products in eight tile registers, each 16 rows of 16 words."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from conbrio.core.compilation import inline
from conbrio.core.lanes import Definition, address, call, instruction, prefetch
from conbrio.core.memory import Array
from conbrio.dense.operands import Ahead, per_word

TILE = ir.IntType(8)

SHAPES = np.zeros(64, np.uint8)
SHAPES[0], SHAPES[16:32:2], SHAPES[48:56] = 1, 64, 16  # the palette; each tile's bytes a row; each tile's rows


@inline
def configure() -> None:
    _configure(SHAPES)


@inline
def multiply(left: Array, row: int, right: Array, panel: int, words: int, sums: Array, ahead: Ahead) -> None:
    """Tiles 0 to 3 hold the quarters of `sums`; 4 and 5 the halves of the left operand; 6 and 7 those of the right."""
    packed, turns = per_word(left), (words + 15) // 16
    _zero(0), _zero(1), _zero(2), _zero(3)
    for turn in range(turns):
        word = 16 * turn
        _load(4, left, (row, word * packed))
        _load(6, right, (panel, word, 0))
        _dot(left, 0, 4, 6)
        _load(7, right, (panel, word, 16 * packed))
        _dot(left, 1, 4, 7)
        _load(5, left, (row + 16, word * packed))
        _dot(left, 2, 5, 6)
        _dot(left, 3, 5, 7)
        for start, size in ahead:
            for offset in range(64 * turn, size, 64 * turns):
                prefetch(start + offset)
    _store(0, sums, (0, 0)), _store(1, sums, (0, 16)), _store(2, sums, (16, 0)), _store(3, sums, (16, 16))


@instruction
def _configure(_: Any, shapes: Any) -> Definition:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        call(builder, "llvm.x86.ldtilecfg", ir.VoidType(), address(context, builder, shapes, arguments[0], []))

    return types.none(shapes), generate


def _on_tiles(name: str, *tiles: Any) -> Callable[..., None]:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        call(builder, name, ir.VoidType(), *(TILE(tile.literal_value) for tile in tiles))

    return generate


def _on_memory(name: str, tile: Any, array: Any, index: Any) -> Definition:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        corner = address(context, builder, array, arguments[1], cgutils.unpack_tuple(builder, arguments[2]))
        stride = builder.extract_value(
            context.make_array(array)(context, builder, arguments[1]).strides, array.ndim - 2
        )
        call(builder, name, ir.VoidType(), TILE(tile.literal_value), builder.bitcast(corner, cgutils.voidptr_t), stride)

    return types.none(tile, array, types.UniTuple(types.intp, len(index))), generate


@instruction
def _zero(_: Any, tile: Any) -> Definition:
    return types.none(tile), _on_tiles("llvm.x86.tilezero", tile)


@instruction
def _dot(_: Any, operand: Any, total: Any, left: Any, right: Any) -> Definition:
    name = "llvm.x86.tdpbsud" if operand.dtype.bitwidth == 8 else "llvm.x86.tdpbf16ps"
    return types.none(operand, total, left, right), _on_tiles(name, total, left, right)


@instruction
def _load(_: Any, tile: Any, array: Any, index: Any) -> Definition:
    return _on_memory("llvm.x86.tileloadd64", tile, array, index)


@instruction
def _store(_: Any, tile: Any, array: Any, index: Any) -> Definition:
    return _on_memory("llvm.x86.tilestored64", tile, array, index)
