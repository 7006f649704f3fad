"""Explicit vectors for kernels: a `Lanes` is a fixed number of values that every operator acts on at once.

LLVM maps them to whatever registers the CPU has. Unlike Numba's scalars they never widen: int32 lanes wrap, and a
scalar operand takes the lanes' type. The one promotion is that integer lanes meeting floats become float32.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any, cast

from llvmlite import ir
from numba.core import cgutils, extending, types
from numba.core.typing import templates

type Lanes = Any  # exists only inside kernels
type Value = Any  # of LLVM, while code is generated
type Definition = tuple[Any, Callable[..., Value]]

INT32 = ir.IntType(32)


class LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: types.Type, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@extending.register_model(LanesType)
class _Model(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), lanes.count))


def instruction(define: Callable[..., Definition | None]) -> Callable[..., Any]:
    """Define an operation in LLVM code. `define` takes the operands' types, and returns a signature and a generator."""
    return cast(Callable[..., Any], extending.intrinsic(prefer_literal=True)(define))


def address(context: Any, builder: Any, array_type: Any, array: Value, index: Sequence[Value]) -> Value:
    """A pointer to an element, with no wrap-around. Indices left off the end are 0."""
    padded = [*index, *[cgutils.intp_t(0)] * (array_type.ndim - len(index))]
    view = context.make_array(array_type)(context, builder, array)
    return cgutils.get_item_pointer(context, builder, array_type, view, padded)


def read(builder: Any, pointer: Value, kind: Value) -> Value:
    return builder.load(builder.bitcast(pointer, kind.as_pointer()), align=1, typ=kind)


def write(builder: Any, pointer: Value, value: Value) -> None:
    builder.store(value, builder.bitcast(pointer, value.type.as_pointer()), align=1)


def shuffle(builder: Any, first: Value, second: Value, picks: Sequence[int]) -> Value:
    return builder.shuffle_vector(first, second, ir.VectorType(INT32, len(picks))(list(picks)))


def repeat(builder: Any, scalar: Value, count: int) -> Value:
    single = builder.insert_element(ir.VectorType(scalar.type, 1)(ir.Undefined), scalar, INT32(0))
    return shuffle(builder, single, single, [0] * count)


def call(builder: Any, name: str, result: Value, *arguments: Value) -> Value:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def fetch(builder: Any, location: Value) -> None:
    pointer = builder.inttoptr(location, cgutils.voidptr_t)
    call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, INT32(0), INT32(2), INT32(1))


def _element(context: Any, builder: Any, signature: Any, arguments: Sequence[Value]) -> Value:
    """The address named by an operation's first two operands, an array and a tuple of indices."""
    return address(context, builder, signature.args[0], arguments[0], cgutils.unpack_tuple(builder, arguments[1]))


def _indices(index: Any) -> Any:
    return types.UniTuple(types.intp, len(index))


def _convert(context: Any, builder: Any, value: Value, source: Any, target: LanesType) -> Value:
    """Convert a scalar, or lanes of another type, to the `target` type."""
    if not isinstance(source, LanesType):
        return repeat(builder, context.cast(builder, value, source, target.dtype), target.count)
    if context.get_value_type(source) == context.get_value_type(target):
        return value
    kind, signed = context.get_value_type(target), getattr(source.dtype, "signed", False)
    if isinstance(target.dtype, types.Float) and isinstance(source.dtype, types.Float):
        return (builder.fptrunc if target.dtype.bitwidth < source.dtype.bitwidth else builder.fpext)(value, kind)
    if isinstance(target.dtype, types.Float):
        return (builder.sitofp if signed else builder.uitofp)(value, kind)
    if isinstance(source.dtype, types.Float):
        return builder.fptosi(value, kind)
    if kind.element.width < value.type.element.width:
        return builder.trunc(value, kind)
    return (builder.sext if signed else builder.zext)(value, kind)


def _common(*operands: Any) -> LanesType | None:
    lanes = next((operand for operand in operands if isinstance(operand, LanesType)), None)
    if (
        lanes
        and not isinstance(lanes.dtype, types.Float)
        and any(isinstance(getattr(operand, "dtype", operand), types.Float) for operand in operands)
    ):
        return LanesType(types.float32, lanes.count)
    return lanes


@instruction
def load(_: Any, array: Any, index: Any, count: Any) -> Definition:
    """Read `count` neighbouring elements, from `array[index]` on."""
    lanes = LanesType(array.dtype, count.literal_value)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Value:
        return read(builder, _element(context, builder, signature, arguments), context.get_value_type(lanes))

    return lanes(array, _indices(index), count), generate


@instruction
def store(_: Any, array: Any, index: Any, lanes: Any) -> Definition:
    """Write the lanes' bytes from `array[index]` on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        write(builder, _element(context, builder, signature, arguments), arguments[2])

    return types.none(array, _indices(index), lanes), generate


@instruction
def load_part(_: Any, array: Any, index: Any, count: Any, present: Any) -> Definition:
    """As `load`, of floats, where only the first `present` elements exist. The other lanes are 0."""
    lanes = LanesType(array.dtype, count.literal_value)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Value:
        kind, pointer = context.get_value_type(lanes), _element(context, builder, signature, arguments)
        operands = (
            builder.bitcast(pointer, cgutils.voidptr_t),
            INT32(1),
            _first(builder, arguments[3], kind),
            kind(None),
        )
        return call(builder, f"llvm.masked.load.{_suffix(lanes)}.p0", kind, *operands)

    return lanes(array, _indices(index), count, types.intp), generate


@instruction
def store_part(_: Any, array: Any, index: Any, lanes: Any, present: Any) -> Definition:
    """As `store`, of floats, for the first `present` lanes alone."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = builder.bitcast(_element(context, builder, signature, arguments), cgutils.voidptr_t)
        operands = arguments[2], pointer, INT32(1), _first(builder, arguments[3], arguments[2].type)
        call(builder, f"llvm.masked.store.{_suffix(lanes)}.p0", ir.VoidType(), *operands)

    return types.none(array, _indices(index), lanes, types.intp), generate


def _first(builder: Any, present: Value, kind: Value) -> Value:
    places = ir.VectorType(INT32, kind.count)(list(range(kind.count)))
    return builder.icmp_signed("<", places, repeat(builder, builder.trunc(present, INT32), kind.count))


def _suffix(lanes: LanesType) -> str:
    """How LLVM's intrinsics name a vector of floats."""
    return f"v{lanes.count}f{lanes.dtype.bitwidth}"


@instruction
def window(_: Any, array: Any, index: Any, rows: Any, columns: Any) -> Definition:
    """The memory from `array[index]` on as a matrix: a slice and a reshape, with no checks."""
    matrix = array.copy(ndim=2, layout="C")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Value:
        result, size = context.make_array(matrix)(context, builder), cgutils.intp_t(array.dtype.bitwidth // 8)
        data, strides = _element(context, builder, signature, arguments), [builder.mul(arguments[3], size), size]
        context.populate_array(result, data=data, shape=arguments[2:], strides=strides, itemsize=size, meminfo=None)
        return result._getvalue()

    return matrix(array, _indices(index), types.intp, types.intp), generate


@instruction
def locate(_: Any, array: Any, index: Any) -> Definition:
    """The address of `array[index]`, which need not exist."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Value:
        return builder.ptrtoint(_element(context, builder, signature, arguments), cgutils.intp_t)

    return types.intp(array, _indices(index)), generate


@instruction
def prefetch(_: Any, location: Any) -> Definition:
    """Start to bring a line into the second-level cache."""
    return types.none(types.intp), lambda c, b, s, a: fetch(b, a[0])


@instruction
def full(_: Any, count: Any, value: Any, dtype: Any) -> Definition:
    lanes = LanesType(dtype.dtype, count.literal_value)
    return lanes(count, value, dtype), lambda c, b, s, a: _convert(c, b, a[1], s.args[1], lanes)


@instruction
def arange(_: Any, count: Any) -> Definition:
    lanes = LanesType(types.int32, count.literal_value)
    return lanes(count), lambda c, b, s, a: c.get_value_type(lanes)(list(range(lanes.count)))


@instruction
def astype(_: Any, lanes: Any, dtype: Any) -> Definition:
    """Convert lanes to another type. Floats are cut towards zero."""
    result = LanesType(dtype.dtype, lanes.count)
    return result(lanes, dtype), lambda c, b, s, a: _convert(c, b, a[0], lanes, result)


@instruction
def view(_: Any, lanes: Any, dtype: Any) -> Definition:
    """Reinterpret the bits of lanes as another type."""
    result = LanesType(dtype.dtype, lanes.count * lanes.dtype.bitwidth // dtype.dtype.bitwidth)
    return result(lanes, dtype), lambda c, b, s, a: b.bitcast(a[0], c.get_value_type(result))


@instruction
def where(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Definition:
    lanes = _common(chosen, otherwise) or LanesType(types.float32, mask.count)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Value:
        options = (_convert(context, builder, arguments[i], signature.args[i], lanes) for i in (1, 2))
        return builder.select(arguments[0], *options)

    return lanes(mask, chosen, otherwise), generate


@instruction
def root(_: Any, lanes: Any) -> Definition:
    return lanes(lanes), lambda c, b, s, a: call(b, f"llvm.sqrt.{_suffix(lanes)}", a[0].type, a[0])


@instruction
def total(_: Any, lanes: Any) -> Definition:
    """The sum of a power of two of float lanes."""
    return lanes.dtype(lanes), lambda c, b, s, a: _by_halves(b, a[0], b.fadd)


@instruction
def totals(_: Any, first: Any, second: Any, third: Any, fourth: Any) -> Definition:
    """The sums of four sets of float lanes, as four lanes. They share their shuffles."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Value:
        def fold(left: Value, right: Value, run: int, count: int) -> Value:
            """Add the two halves of each run of lanes."""
            lower = [lane for lane in range(2 * count) if lane % run < run // 2]
            return builder.fadd(*(shuffle(builder, left, right, [i + half for i in lower]) for half in (0, run // 2)))

        count, (a, b, c, d) = first.count, arguments
        sums = fold(fold(a, b, count, count), fold(c, d, count, count), count // 2, count)
        while sums.type.count > 4:
            sums = fold(sums, sums, sums.type.count // 4, sums.type.count // 2)
        return sums

    return LanesType(first.dtype, 4)(first, second, third, fourth), generate


@instruction
def largest(_: Any, lanes: Any) -> Definition:
    """The largest of a power of two of float lanes."""
    return lanes.dtype(lanes), lambda c, b, s, a: _by_halves(
        b, a[0], lambda x, y: b.select(b.fcmp_ordered(">", x, y), x, y)
    )


def _by_halves(builder: Any, lanes: Value, combine: Callable[[Value, Value], Value]) -> Value:
    while half := lanes.type.count // 2:
        lanes = combine(*(shuffle(builder, lanes, lanes, range(start, start + half)) for start in (0, half)))
    return builder.extract_element(lanes, INT32(0))


@instruction
def first_true(_: Any, mask: Any, start: Any) -> Definition:
    """The first lane from `start` on in which `mask` holds, or else the number of lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Value:
        word = ir.IntType(64)
        bits = builder.zext(builder.bitcast(arguments[0], ir.IntType(mask.count)), word)
        inside = builder.icmp_signed("<", arguments[1], word(mask.count))
        later = builder.select(inside, builder.and_(bits, builder.shl(word(-1), arguments[1])), word(0))
        found = builder.icmp_unsigned("!=", later, word(0))
        return builder.select(found, builder.cttz(later, cgutils.false_bit), word(mask.count))

    return types.int64(mask, types.int64), generate


@instruction
def transpose(_: Any, source: Any, source_index: Any, target: Any, target_index: Any) -> Definition:
    """Copy a square of 16 x 16 four-byte words, transposed. Its rows lie along each array's last axis."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def row(operand: int, offset: int) -> Value:
            index = cgutils.unpack_tuple(builder, arguments[operand + 1])
            index[-2] = builder.add(index[-2], cgutils.intp_t(offset))
            return address(context, builder, signature.args[operand], arguments[operand], index)

        rows = [read(builder, row(0, i), ir.VectorType(INT32, 16)) for i in range(16)]
        halves = [[start + i // 2 + 16 * (i % 2) for i in range(16)] for start in (0, 8)]
        for _round in range(4):  # four perfect shuffles swap a 4-bit row number with a 4-bit column number
            rows = [shuffle(builder, rows[i], rows[i + 8], half) for i in range(8) for half in halves]
        for i in range(16):
            write(builder, row(2, i), rows[i])

    return types.none(source, _indices(source_index), target, _indices(target_index)), generate


def _define_operator(symbols: Sequence[Any], emit: Callable[..., Value], *, compares: bool = False) -> None:
    class Template(templates.AbstractTemplate):  # type: ignore[misc]
        def generic(self, operands: Any, _: Any) -> Any:
            lanes = _common(*operands)
            return lanes and (LanesType(types.boolean, lanes.count) if compares else lanes)(*operands)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Value:
        lanes = cast(LanesType, _common(*signature.args))
        operands = (_convert(context, builder, *pair, lanes) for pair in zip(arguments, signature.args, strict=True))
        return emit(builder, lanes.dtype, *operands)

    for symbol in symbols:
        templates.infer_global(symbol)(type("Operator", (Template,), {"key": symbol}))
        for pair in (LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType):
            extending.lower_builtin(symbol, *pair)(generate)


def _arithmetic(name: str) -> Callable[..., Value]:
    def emit(builder: Any, dtype: Any, left: Value, right: Value) -> Value:
        if isinstance(dtype, types.Float):  # a multiplication may fuse with an addition; nothing is reordered
            return getattr(builder, f"f{name}")(left, right, flags=["contract"])
        return getattr(builder, name)(left, right)

    return emit


def _comparison(sign: str) -> Callable[..., Value]:
    def emit(builder: Any, dtype: Any, left: Value, right: Value) -> Value:
        if isinstance(dtype, types.Float):
            return builder.fcmp_ordered(sign, left, right)
        return (builder.icmp_signed if dtype.signed else builder.icmp_unsigned)(sign, left, right)

    return emit


_define_operator([operator.add, operator.iadd], _arithmetic("add"))
_define_operator([operator.sub, operator.isub], _arithmetic("sub"))
_define_operator([operator.mul, operator.imul], _arithmetic("mul"))
_define_operator([operator.truediv], _arithmetic("div"))
_define_operator([operator.and_], _arithmetic("and_"))
_define_operator([operator.or_], _arithmetic("or_"))
_define_operator([operator.xor], _arithmetic("xor"))
_define_operator([operator.lshift], _arithmetic("shl"))
_define_operator([operator.rshift], lambda b, dtype, left, right: (b.ashr if dtype.signed else b.lshr)(left, right))
_define_operator([operator.lt], _comparison("<"), compares=True)
_define_operator([operator.gt], _comparison(">"), compares=True)
