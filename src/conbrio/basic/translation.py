"""How the machine runs b-code: a stretch of it becomes a Python function, the first time that it is reached.

The instructions work on a stack of Python expressions in place of values, so the stack is gone when the function runs,
and a loop is as quick as the same loop in Python. Of a program's text, only checked names and the `repr` of constants
get into the source, which runs with none of Python's built-ins.
"""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from conbrio.basic import values
from conbrio.basic.bcode import Function, Instruction, Op
from conbrio.basic.errors import Line
from conbrio.basic.table import NUMBER, NUMBERS, PLAIN, Builtin, builtins

ENDED = -1  # in place of the next address
MOST_DEPTH = 20  # Python's own compiler refuses deep expressions
MOST_BLOCKS = 32  # in a stretch, since each is looked at in passing
LEAVING = {Op.JUMP, Op.GOSUB, Op.RETURN, Op.SKIP, Op.RESULT, Op.END, Op.STOP}
SLACK = 1e-9  # of a step, so that FOR x = 0.1 TO 0.3 STEP 0.1 reaches 0.3

# What is known of an expression's value.
UNKNOWN, FINITE, ARITHMETIC, CONDITION = "unknown", "finite", "perhaps infinite", "a Python bool"
FORMULAS = {
    Op.NEGATE: ("(-{})", ARITHMETIC),
    Op.NOT: ("float(~whole({}))", FINITE),
    Op.ROUND: ("float(whole({}))", FINITE),
    Op.ADD: ("({} + {})", ARITHMETIC),
    Op.SUBTRACT: ("({} - {})", ARITHMETIC),
    Op.MULTIPLY: ("({} * {})", ARITHMETIC),
    Op.DIVIDE: ("({} / {})", ARITHMETIC),
    Op.QUOTIENT: ("quotient({}, {})", FINITE),
    Op.MOD: ("remainder({}, {})", FINITE),
    Op.POWER: ("power({}, {})", FINITE),
    Op.AND: ("float(whole({}) & whole({}))", FINITE),
    Op.OR: ("float(whole({}) | whole({}))", FINITE),
    Op.XOR: ("float(whole({}) ^ whole({}))", FINITE),
    Op.JOIN: ("join({}, {})", UNKNOWN),
    Op.EQUAL: ("({} == {})", CONDITION),
    Op.UNEQUAL: ("({} != {})", CONDITION),
    Op.LESS: ("({} < {})", CONDITION),
    Op.AT_MOST: ("({} <= {})", CONDITION),
    Op.GREATER: ("({} > {})", CONDITION),
    Op.AT_LEAST: ("({} >= {})", CONDITION),
}
LOGIC = {Op.NOT: "(not {})", Op.AND: "({} & {})", Op.OR: "({} | {})", Op.XOR: "({} ^ {})"}  # of conditions alone
GIVEN = {"__builtins__": {}, "float": float} | {
    name: getattr(values, name)
    for name in ("whole", "quotient", "remainder", "power", "join", "finite", "Array", "Handle")
}


class Term(NamedTuple):
    source: str
    known: str = UNKNOWN
    depth: int = 0

    @property
    def value(self) -> str:
        """As the program sees it. Overflow is looked for here, once for a whole run of arithmetic."""
        if self.known == ARITHMETIC:
            return f"(t if (t := {self.source}) - t == 0.0 else finite(t))"
        return f"({values.TRUE} if {self.source} else {values.FALSE})" if self.known == CONDITION else self.source

    @property
    def operand(self) -> str:
        """For more arithmetic, which would pass an infinity on."""
        return self.source if self.known == ARITHMETIC else self.value


def identifier(space: str, name: str) -> str:
    """A variable's (v), an array's (a) or a function's (f) name in Python. Programs' names are in lower case."""
    return f"{space}_{name.replace('$', 'S').replace('%', 'I')}"


class Translation:
    """`source` defines the function `stretch`, and `origins` has the program's line for each line of it."""

    def __init__(self, namespace: dict[str, Any], shared: bool) -> None:
        self._namespace, self._shared = namespace, shared
        self._stack: list[Term] = []
        self._rows: list[str] = []
        self.origins: list[Line] = []
        self._start = self._address = 0
        self._parameters = self._indent = ""
        self._landings: set[int] = set()  # of the jumps forwards so far
        self._globals = {"context"}

    @property
    def source(self) -> str:
        head = f"def stretch({self._parameters}):\n global {', '.join(self._globals)}\n while True:"
        return "\n  ".join([head, *self._rows])

    def of_function(self, function: Function) -> None:
        self._parameters = ", ".join(f"p{place}" for place in range(len(function.parameters)))
        self.of_stretch(function.code, 0, ())

    def of_stretch(self, code: Sequence[Instruction], start: int, loops: Collection[int]) -> None:
        """From `start` to the head of another of the `loops`. The function returns the next address.

        A jump back to the start is Python's `continue`. A jump forwards sets `at`, which skips the blocks before it.
        """
        self._start, self._line, blocks = start, code[start].line, 0
        self.origins += [self._line] * 3
        self._write("at = 0")
        flows, skips = True, False  # whether the last instruction can go on to this one, and can jump forwards
        for self._address in range(start, len(code)):
            lands = self._address in self._landings
            if not flows and not lands:
                if self._address > max(self._landings, default=0):
                    return
                continue
            if self._address != start and not self._stack and (self._address in loops or blocks > MOST_BLOCKS):
                self._indent = ""
                self._write(f"return at if at > {self._address} else {self._address}")
                return
            op, operands, self._line = code[self._address]
            self._is_dropped = op is Op.CALL and code[self._address + 1].op is Op.DROP
            if lands or skips:
                self._indent, blocks = "", blocks + 1
                self._write(f"if at <= {self._address}:", " pass")
                self._indent = " "
            if op in FORMULAS:
                self._operate(op)
            else:
                getattr(self, f"_{op.name.lower()}")(*operands)
            flows, skips = op not in LEAVING, op in (Op.JUMP_UNLESS, Op.FOR)

    # The stack

    def _put_term(self, source: str, known: str = UNKNOWN, parts: Sequence[Term] = ()) -> None:
        self._stack.append(Term(source, known, 1 + max((part.depth for part in parts), default=0)))
        if self._stack[-1].depth > MOST_DEPTH:
            self._settle()

    def _take(self, count: int) -> list[Term]:
        start = len(self._stack) - count
        taken, self._stack[start:] = self._stack[start:], []
        return taken

    def _take_values(self, count: int) -> str:
        return ", ".join(term.value for term in self._take(count))

    def _settle(self) -> None:
        """Work out what is on the stack now, from the bottom, before something changes it."""
        for place, term in enumerate(self._stack):
            if term.depth:
                self._write(f"s{place} = {term.source}")
                self._stack[place] = Term(f"s{place}", term.known)

    def _write(self, *rows: str) -> None:
        self._rows += (self._indent + row for row in rows)
        self.origins += [self._line] * len(rows)

    def _variable(self, name: str, space: str = "v") -> str:
        self._globals.add(key := identifier(space, name))
        return key

    def _array(self, name: str) -> str:
        return self._variable(name, "a")

    # Values

    def _operate(self, op: Op) -> None:
        formula, known = FORMULAS[op]
        terms = self._take(formula.count("{}"))
        if op in LOGIC and all(term.known == CONDITION for term in terms):
            self._put_term(LOGIC[op].format(*(term.source for term in terms)), CONDITION, terms)
        elif op in (Op.NEGATE, Op.ADD, Op.SUBTRACT, Op.MULTIPLY):
            self._put_term(formula.format(*(term.operand for term in terms)), known, terms)
        else:
            self._put_term(formula.format(*(term.value for term in terms)), known, terms)

    def _push(self, constant: float | str | None) -> None:
        self._stack.append(Term(repr(constant), FINITE if isinstance(constant, float) else UNKNOWN))

    def _load(self, name: str) -> None:
        self._put_term(self._variable(name))

    def _store(self, name: str) -> None:
        if len(self._stack) > 1:
            self._settle()
        self._write(f"{self._variable(name)} = {self._take_values(1)}")

    def _dim(self, name: str, rank: int) -> None:
        self._write(f"{self._array(name)} = Array({name!r}, {self._take_values(rank)})")

    def _get(self, name: str, rank: int) -> None:
        terms = self._stack[-rank:]
        self._put_term(f"{self._array(name)}[{self._take_values(rank)}]", UNKNOWN, terms)

    def _put(self, name: str, rank: int) -> None:
        if len(self._stack) > rank + 1:
            self._settle()
        array, key, value = self._array(name), self._take_values(rank), self._take_values(1)
        self._write(f"{array}[key if (key := ({key})) in {array} else {array}.checked(key)] = {value}")

    def _list(self, count: int) -> None:
        terms = self._stack[-count:]
        self._put_term(f"({self._take_values(count)})", UNKNOWN, terms)

    def _drop(self) -> None:
        self._write(self._take(1)[0].source)

    # Calls

    def _call(self, name: str, count: int, *named: str) -> None:
        function, terms = builtins()[name], self._take(count)
        arguments = ["context"] * function.needs_context
        for place, term in zip([*range(count - len(named)), *named], terms, strict=True):
            parameter, argument = function.parameter(place), term.value
            if not (parameter and NUMBER in parameter.kinds and term.known != UNKNOWN):
                argument = self._converted(argument, function, place)
            arguments.append(argument if isinstance(place, int) else f"{place}={argument}")
        call = f"{self._bound('b', name, function.function)}({', '.join(arguments)})"
        if self._is_dropped:
            self._stack.append(Term(call))
        else:
            source = f"{self._bound('r', name, function.result)}({call})"
            self._put_term(source, FINITE if function.gives in NUMBERS else UNKNOWN, terms)

    def _converted(self, argument: str, function: Builtin, place: int | str) -> str:
        """The usual case is written out, to save the call of the converter."""
        convert, parameter = (
            self._bound(f"c{place}", function.name, function.converter(place)),
            function.parameter(place),
        )
        if parameter is None or parameter.kinds[0] in PLAIN.values():
            return f"{convert}({argument})"
        return (
            f"(t.value if (t := {argument}).__class__ is Handle and t.kind == {parameter.kinds[0]!r} else {convert}(t))"
        )

    def _bound(self, space: str, name: str, value: Any) -> str:
        self._namespace[key := identifier(f"_{space}_", name)] = value
        return key

    def _apply(self, name: str, count: int) -> None:
        terms = self._take(count)
        self._put_term(f"{identifier('f', name)}({', '.join(term.value for term in terms)})", UNKNOWN, terms)

    def _argument(self, place: int) -> None:
        self._stack.append(Term(f"p{place}"))

    def _result(self) -> None:
        self._write(f"return {self._take_values(1)}")

    # Jumps

    def _going(self, address: int) -> str:
        if address > self._address:
            self._landings.add(address)
            return f"at = {address}"
        look = "context.jumped_back(); " * self._shared
        return look + ("continue" if address == self._start else f"return {address}")

    def _jump(self, address: int) -> None:
        self._write(self._going(address))

    def _jump_unless(self, address: int) -> None:
        (term,) = self._take(1)
        self._write(f"if not {term.source if term.known == CONDITION else term.value}: {self._going(address)}")

    def _gosub(self, address: int) -> None:
        self._write(f"return machine.visit({address}, {self._address + 1})")

    def _return(self) -> None:
        self._write("return machine.recall()")

    def _for(self, after: int, name: str) -> None:
        counter, loop = self._variable(name), self._address + 1
        self._globals |= {f"limit{loop}", f"step{loop}"}
        self._write(
            f"start, limit, step = machine.bounds({self._take_values(3)})",
            f"{counter}, limit{loop}, step{loop} = start, limit + step * {SLACK}, step",
            f"if not {self._within(counter, loop)}: {self._going(after)}",
        )

    def _next(self, loop: int, name: str) -> None:
        counter = self._variable(name)
        self._write(f"{counter} += step{loop}", f"if {self._within(counter, loop)}: {self._going(loop)}")

    def _within(self, counter: str, loop: int) -> str:
        return f"({counter} <= limit{loop} if step{loop} > 0.0 else {counter} >= limit{loop})"

    def _skip(self, count: int, length: int) -> None:
        self._write(
            f"value = whole({self._take_values(1)})",
            f"return {self._address + 1} + {length} * (value - 1 if 1 <= value <= {count} else {count})",
        )

    def _end(self) -> None:
        self._write(f"machine.end({self._address})", f"return {ENDED}")

    def _stop(self) -> None:
        self._write(f"machine.stop({self._address})", f"return {ENDED}")

    # The world outside

    def _print(self, *layout: str) -> None:
        self._write(f"context.print({layout}, {self._take_values(len(self._stack))})")

    def _input(self, *kinds: str) -> None:
        names = [f"s{place}" for place in range(len(kinds))]
        self._write(f"[{', '.join(reversed(names))}] = context.input({kinds}, {self._take_values(2)})")
        self._stack += map(Term, names)

    def _open(self, mode: str) -> None:
        self._write(f"context.open({mode!r}, {self._take_values(2)})")

    def _close(self, count: int) -> None:
        self._write(f"context.close({self._take_values(count)})")

    def _read(self, kind: str) -> None:
        self._put_term(f"machine.read({kind!r})")

    def _restore(self, place: int) -> None:
        self._write(f"machine.next_datum = {place}")

    def _randomize(self, count: int) -> None:
        self._write(f"context.randomize({self._take_values(count)})")
