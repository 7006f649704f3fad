"""The compiler's first half: expressions, and the names in them.

A name that ends in $ holds a string, so a mix of strings and numbers is found here. A handle may be wherever a number
may, and only the machine can tell those two apart.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn

from lark import Token, Tree

from conbrio.basic.bcode import Instruction, Op
from conbrio.basic.errors import BasicError, Line, suggestion
from conbrio.basic.table import ANY, NOTHING, NUMBER, REQUIRED, STRING, Builtin, builtins
from conbrio.core.naming import SHORT_NAMES
from conbrio.core.options import our_name
from conbrio.core.phrases import counted

Node = Any  # a tree or a token

MOST_DEPTH = 100  # of brackets
# From the loosest binding to the tightest. Operators of one level apply from the left, even ^.
LEVELS: list[dict[str, Op | None]] = [
    {"xor": Op.XOR},
    {"or": Op.OR},
    {"and": Op.AND},
    {"prefix not": Op.NOT},
    {"=": Op.EQUAL, "<>": Op.UNEQUAL, "><": Op.UNEQUAL, "<": Op.LESS, ">": Op.GREATER,
     "<=": Op.AT_MOST, "=<": Op.AT_MOST, ">=": Op.AT_LEAST, "=>": Op.AT_LEAST},
    {"+": Op.ADD, "-": Op.SUBTRACT},
    {"mod": Op.MOD},
    {"\\": Op.QUOTIENT},
    {"*": Op.MULTIPLY, "/": Op.DIVIDE},
    {"prefix -": Op.NEGATE, "prefix +": None},
    {"^": Op.POWER},
]  # fmt: skip
OPERATORS = {symbol: (level, op) for level, row in enumerate(LEVELS) for symbol, op in row.items()}
RELATIONS = LEVELS[OPERATORS["="][0]]


@dataclass
class Names:
    """What a program sets anywhere in its text. These hide built-ins, so a new built-in breaks no old program."""

    variables: set[str] = field(default_factory=set)
    arrays: set[str] = field(default_factory=set)
    functions: dict[str, tuple[str, ...]] = field(default_factory=dict)  # with their parameters


def name_of(token: str) -> str:
    return "".join(token.split()).lower()  # FN f is FNf


def kind_of(name: str) -> str:
    return STRING if name.endswith("$") else NUMBER


def unquoted(token: str) -> str:
    return token[1:-1].replace('""', '"')


class ExpressionCompiler:
    def __init__(self, names: Names) -> None:
        self.names = names
        self.code: list[Instruction] = []
        self.line = Line("", 0, None, "")
        self.parameters: tuple[str, ...] = ()  # within a DEF
        self._depth = 0

    def emit(self, op: Op, *operands: Any) -> int:
        self.code.append(Instruction(op, operands, self.line))
        return len(self.code) - 1

    def fail(self, cause: str, node: Node = None) -> NoReturn:
        while isinstance(node, Tree):
            node = node.children[0] if node.children else None
        raise BasicError(self.line, cause, node.start_pos if node else None)

    def expression(self, node: Node, kind: str | None = None) -> str:
        """Leave the node's value on the stack, and return its kind, which must be `kind` if that is given."""
        if type(node) is Token:
            found = self._constant(node)
        elif node.data == "name" or node.data == "call":
            if (found := self.reference(node)) == NOTHING:
                self.fail(f"{node.children[0]} gives no value, so it can only stand alone as a statement.", node)
        elif node.data == "group":
            if len(node.children) > 1:
                self.fail("A list in brackets can only be a built-in's option, as in hidden = (100, 50).", node)
            self._descend(node)
            found = self.expression(node.children[0])
            self._depth -= 1
        else:
            found = self._operation(node.children)
        if kind and found != kind:
            self.fail(f"Type mismatch: this needs a {kind}, and got a {found}.", node)
        return found

    def expressions(self, nodes: Iterable[Node], kind: str = NUMBER) -> None:
        for node in nodes:
            self.expression(node, kind)

    def reference(self, node: Node) -> str:
        """A variable, an element, or a call."""
        token, *arguments = node.children
        name, bare = name_of(token), node.data == "name"
        self._descend(node)
        kind = kind_of(name)
        if bare and name in self.parameters:
            self.emit(Op.ARGUMENT, self.parameters.index(name))
        elif bare and name in self.names.variables:
            self.emit(Op.LOAD, name)
        elif arguments and name in self.names.arrays:
            self.expressions(arguments)
            self.emit(Op.GET, name, len(arguments))
        elif name in self.names.functions:
            self._apply(token, arguments)
        elif name in builtins() and not (bare and any(p.default is REQUIRED for p in builtins()[name].parameters)):
            kind = self._call(builtins()[name], token, arguments)
        else:
            self._unknown(token, bare)
        self._depth -= 1
        return kind

    def _descend(self, node: Node) -> None:
        self._depth += 1
        if self._depth > MOST_DEPTH:
            self.fail(f"This expression is nested over {MOST_DEPTH} deep. Split it.", node)

    def _constant(self, token: Token) -> str:
        if token.type == "STRING":
            self.emit(Op.PUSH, unquoted(token))
            return STRING
        if math.isinf(float(token)):
            self.fail("Overflow: numbers end at about 1.8E+308.", token)
        self.emit(Op.PUSH, float(token))
        return NUMBER

    def _operation(self, parts: Sequence[Node]) -> str:
        """Dijkstra's shunting yard: an operator waits until one comes that binds no more tightly."""
        kinds: list[str] = []
        waiting: list[tuple[str, Token]] = []
        after_operand = False
        for part in parts:
            if after_operand:
                symbol, after_operand = part.lower(), False
                while waiting and OPERATORS[waiting[-1][0]][0] >= OPERATORS[symbol][0]:
                    self._operator(*waiting.pop(), kinds)
                waiting.append((symbol, part))
            elif type(part) is Token and part.type in ("SIGN", "NOT"):
                waiting.append((f"prefix {part.lower()}", part))
            else:
                kinds.append(self.expression(part))
                after_operand = True
        while waiting:
            self._operator(*waiting.pop(), kinds)
        return kinds[0]

    def _operator(self, symbol: str, token: Token, kinds: list[str]) -> None:
        """`kinds` follows the machine's stack."""
        taken = [kinds.pop() for _ in range(1 if symbol.startswith("prefix") else 2)][::-1]
        op, gives = OPERATORS[symbol][1], NUMBER
        if symbol == "+" and taken == [STRING, STRING]:
            op, gives = Op.JOIN, STRING
        elif STRING in taken and (NUMBER in taken or symbol not in RELATIONS):
            hint = " STR$ and VAL turn one into the other." * (NUMBER in taken)
            self.fail(f"Type mismatch: {token} cannot take a {' and a '.join(taken)}.{hint}", token)
        if op:
            self.emit(op)
        kinds.append(gives)

    def _apply(self, token: Token, arguments: list[Node]) -> None:
        parameters = self.names.functions[name_of(token)]
        if len(arguments) != len(parameters):
            self.fail(f"{token} takes {counted(len(parameters), 'argument')}, and got {len(arguments)}.", token)
        for parameter, argument in zip(parameters, arguments, strict=True):
            self.expression(argument, kind_of(parameter))
            self.round_for(parameter)
        self.emit(Op.APPLY, name_of(token), len(arguments))

    def round_for(self, name: str) -> None:
        if name.endswith("%"):
            self.emit(Op.ROUND)

    def _call(self, function: Builtin, token: Token, arguments: list[Node]) -> str:
        named: list[str] = []
        for place, argument in enumerate(arguments):
            name, argument = self._named(function, argument)
            if name:
                if name in named or name in [p.name for p in function.parameters[: place - len(named)]]:
                    self.fail(f"{function.title} is given {name} twice.", argument)
                named.append(name)
            elif named:
                self.fail("Once an argument has a name, those after it need one too.", argument)
            elif not function.parameter(place):
                most = counted(len(function.parameters), "argument")
                self.fail(f"{function.title} takes at most {most}, and got {len(arguments)}.", argument)
            self._argument(function, name or place, argument)
        for parameter in function.parameters[len(arguments) - len(named) :]:
            if parameter.default is REQUIRED and parameter.name not in named:
                self.fail(f"{function.title} lacks its argument {parameter.name}. See HELP {function.title}.", token)
        self.emit(Op.CALL, function.name, len(arguments), *named)
        return function.gives if function.gives in (STRING, NOTHING) else NUMBER

    def _named(self, function: Builtin, node: Node) -> tuple[str | None, Node]:
        """`name = value` names an argument, except to BASIC's own functions, where it is a comparison."""
        match node:
            case Tree(data="expression", children=[Tree(data="name", children=[Token() as token]), "=", *rest]):
                name = name_of(token).removesuffix("$")
                name = SHORT_NAMES.get(name, name) if function.find_options else name
                value = rest[0] if len(rest) == 1 else Tree("expression", rest)
                if function.title.isupper():
                    return None, node
                if function.parameter(name) or name in function.options:
                    return name, value
                if function.find_options or name_of(token) not in {*self.names.variables, *self.parameters}:
                    known = [*(parameter.name for parameter in function.parameters), *function.options]
                    ours = our_name(name, known)
                    hint = f" Use {ours}." if ours else suggestion(name, known) or f" See HELP {function.title}."
                    self.fail(f"{function.title} has no option {token}.{hint}", token)
        return None, node

    def _argument(self, function: Builtin, place: int | str, node: Node) -> None:
        parameter = function.parameter(place)
        if parameter is None or ANY in parameter.kinds:
            self._option(node)
            return
        kind = self.expression(node)
        if STRING not in parameter.kinds if kind == STRING else parameter.kinds == (STRING,):
            self.fail(parameter.refusal(function.title, f"a {kind}"), node)

    def _option(self, node: Node) -> None:
        if isinstance(node, Tree) and node.data == "group" and len(node.children) > 1:
            self._descend(node)
            for item in node.children:
                self._option(item)
            self.emit(Op.LIST, len(node.children))
            self._depth -= 1
        else:
            self.expression(node)

    def _unknown(self, token: Token, bare: bool) -> NoReturn:
        name, names = name_of(token), self.names
        if name in names.arrays:
            self.fail(f"{token} is an array, and needs a subscript.", token)
        if bare:
            hint = suggestion(name, [*names.variables, *self.parameters])
            hint = hint or f" To call the built-in, write {token}(...)." * (name in builtins())
            self.fail(f"Unknown name {token}: nothing gives it a value.{hint}", token)
        hint = suggestion(name, [*names.arrays, *names.functions, *(each.title for each in builtins().values())])
        self.fail(f"Unknown name {token}: it is no built-in, and has no DIM or DEF.{hint}", token)
