"""B-code: the stack code that every rank runs (Müller, Kocheisen and Gunzinger 1993, section 3)."""

from enum import Enum, auto
from typing import Any, NamedTuple

from conbrio.basic.errors import Line
from conbrio.basic.values import spell


class Op(Enum):
    """Each comment gives the operands, then what is taken from the stack and what is left on it."""

    PUSH = auto()  # constant                      -> value
    LOAD = auto()  # variable                      -> value
    STORE = auto()  # variable               value ->
    DIM = auto()  # array, rank             bounds ->
    GET = auto()  # array, rank         subscripts -> value
    PUT = auto()  # array, rank  value, subscripts ->
    LIST = auto()  # count                  values -> list
    DROP = auto()  #                         value ->

    # Of one number.
    NEGATE = auto()
    NOT = auto()
    ROUND = auto()
    # Of two numbers.
    ADD = auto()
    SUBTRACT = auto()
    MULTIPLY = auto()
    DIVIDE = auto()
    QUOTIENT = auto()
    MOD = auto()
    POWER = auto()
    AND = auto()
    OR = auto()
    XOR = auto()
    # Of two strings.
    JOIN = auto()
    # Of two numbers, or two strings.
    EQUAL = auto()
    UNEQUAL = auto()
    LESS = auto()
    AT_MOST = auto()
    GREATER = auto()
    AT_LEAST = auto()

    CALL = auto()  # built-in, count, names of the last few   arguments -> result
    APPLY = auto()  # function, count                         arguments -> result
    ARGUMENT = auto()  # place                                          -> value
    RESULT = auto()  #                                            value ->

    # The operand of these is an address.
    JUMP = auto()
    JUMP_UNLESS = auto()  # condition ->
    GOSUB = auto()
    FOR = auto()  # exit, variable   start, limit, step ->
    NEXT = auto()  # body, variable
    RETURN = auto()
    SKIP = auto()  # count, length    n ->    goes to the nth of the branches that follow, or past them
    END = auto()
    STOP = auto()

    PRINT = auto()  # layout       channel, format, values ->
    INPUT = auto()  # kinds                channel, prompt -> values, the first on top
    OPEN = auto()  # mode                    path, channel ->
    CLOSE = auto()  # count                       channels ->
    READ = auto()  # kind                                  -> value
    RESTORE = auto()  # place among the data
    RANDOMIZE = auto()  # count                      seeds ->


JUMPS = frozenset({Op.JUMP, Op.JUMP_UNLESS, Op.GOSUB, Op.FOR, Op.NEXT})


class Instruction(NamedTuple):
    op: Op
    operands: tuple[Any, ...]
    line: Line


class Datum(NamedTuple):
    text: str
    quoted: bool
    line: Line


class Function(NamedTuple):
    """What DEF made. Its code ends in RESULT."""

    parameters: tuple[str, ...]
    code: list[Instruction]


class Program(NamedTuple):
    code: list[Instruction]
    functions: dict[str, Function]
    data: list[Datum]
    start: int = 0

    def disassemble(self) -> str:
        """Each line of source, with its instructions under it."""
        rows = _listing(self.code)
        for name, function in self.functions.items():
            rows += ["", f"{name}:", *_listing(function.code)]
        if self.data:
            rows += ["", "data: " + ", ".join(_shown(d.text) if d.quoted else d.text for d in self.data)]
        return "\n".join(rows)


def _listing(code: list[Instruction]) -> list[str]:
    rows, last = [], None
    for address, (op, operands, line) in enumerate(code):
        if line is not last and line.text:
            rows.append(f"' {line.name}: {line.text.strip()}")
        words = [_shown(operand) if op is Op.PUSH else str(operand) for operand in operands]
        if op in JUMPS:
            words[0] = f"-> {operands[0]:04}"
        rows.append(f"{address:04}  {op.name:<12}{' '.join(words)}".rstrip())
        last = line
    return rows


def _shown(constant: float | str | None) -> str:
    if isinstance(constant, str):
        return '"' + constant.replace('"', '""') + '"'
    return "none" if constant is None else spell(constant, 15)
