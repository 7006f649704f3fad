"""The compiler's second half: statements, and the jumps between them. Each rule of the grammar has a method here."""

import gc
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from lark import Token, Tree

from conbrio.basic import syntax
from conbrio.basic.bcode import Datum, Function, Op, Program
from conbrio.basic.channels import fields_of
from conbrio.basic.errors import BasicError, Line, UnfinishedError, suggestion
from conbrio.basic.expressions import ExpressionCompiler, Names, Node, kind_of, name_of, unquoted
from conbrio.basic.printing import NEW_LINE, SPC, TAB, VALUE, ZONE
from conbrio.basic.table import NUMBER, STRING, builtins
from conbrio.core.errors import InputError

MOST_BLOCKS = 100
CLOSERS = {"FOR": "NEXT", "WHILE": "WEND", "DO": "LOOP", "IF": "END IF"}
ZERO, ONE = Token("NUMBER", "0"), Token("NUMBER", "1")
LABEL = re.compile(r"\s*[a-z_]\w*\s*:", re.IGNORECASE)
SETTERS = {"let": slice(1), "for_": slice(1)} | dict.fromkeys(("dim", "read", "input", "line_input"), slice(None))


@dataclass
class Block:
    """A loop or an IF that has not been closed yet."""

    word: str
    line: Line
    start: int  # where a loop goes round to
    variable: str = ""
    in_one_line: bool = False
    test: int | None = None  # the jump to an IF's next branch, until ELSE
    exits: list[int] = field(default_factory=list)  # the jumps to its end


def compile_source(source: str, file: str = "") -> Program:
    """Compile a program to b-code.

    Parameters
    ----------
    source : its text.
    file : what messages call it.

    Examples
    --------
    >>> cb.basic.run(cb.basic.compile_source('PRINT "hello"', "hello.bas"))
    hello
    {}
    """
    return compile_lines(syntax.lines_of(source, file))


@contextmanager
def _no_collection() -> Iterator[None]:
    """The trees hold no cycles, and the garbage collector would go through all of them again and again."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_no_collection()
def compile_lines(lines: Sequence[Line], names: Names | None = None, then: Sequence[Line] = ()) -> Program:
    """`names` are those that earlier runs have set. With `then`, the program starts there, and may jump to `lines`."""
    compiler = Compiler(names or Names())
    parts = [[(line, syntax.parse(line)) for line in part] for part in (lines, then)]
    for compiler.line, statements in parts[0] + parts[1]:
        compiler.declare(statements)
    compiler.part(parts[0])
    start = len(compiler.code) if then else 0
    if then:
        compiler.part(parts[1])
    compiler.link()
    return Program(compiler.code, compiler.functions, compiler.data, start)


class Compiler(ExpressionCompiler):
    def __init__(self, names: Names) -> None:
        super().__init__(names)
        self.functions: dict[str, Function] = {}
        self.data: list[Datum] = []
        self._blocks: list[Block] = []
        self._places: dict[int | str, tuple[int, int]] = {}  # of each line and label, in the code and in the data
        self._links: list[tuple[int, Token]] = []

    def declare(self, statements: list[Node]) -> None:
        for statement in statements:
            if statement.data == "def":
                name, *parameters = map(name_of, statement.children[:-1])
                self.names.functions[name] = tuple(parameters)
            for target in statement.children[SETTERS.get(statement.data, slice(0))]:
                if isinstance(target, Token):
                    if statement.data != "input":
                        self.names.variables.add(name_of(target))
                elif target and target.data == "name":
                    self.names.variables.add(name_of(target.children[0]))
                elif target and target.data == "call":
                    name = name_of(target.children[0])
                    if statement.data == "dim" or name not in builtins():
                        self.names.arrays.add(name)

    def part(self, lines: list[tuple[Line, list[Node]]]) -> None:
        for self.line, statements in lines:
            self._line(statements)
        if self._blocks:
            block = self._blocks[-1]
            raise UnfinishedError(block.line, f"This {block.word} has no {CLOSERS[block.word]}.")
        self.line = self.line._replace(text="")
        self.emit(Op.END)

    def link(self) -> None:
        for address, token in self._links:
            op, _, self.line = self.code[address]
            place = int(token) if token.isdigit() and len(token) < 20 else name_of(token)
            if place not in self._places:
                hint = suggestion(token, (name for name in self._places if isinstance(name, str)))
                self.fail(f"There is no {'label' if token.type == 'NAME' else 'line'} {token[:40]}.{hint}", token)
            self._patch(address, self._places[place][op is Op.RESTORE])

    def _line(self, statements: list[Node]) -> None:
        if self.line.number is not None:
            self._places[self.line.number] = len(self.code), len(self.data)
        if statements and statements[0].data == "jump" and LABEL.match(self.line.text):
            label, statements = statements[0].children[0], statements[1:]
            if name_of(label) in self._places:
                self.fail(f"The label {label} is used twice.", label)
            self._places[name_of(label)] = len(self.code), len(self.data)
        for place, statement in enumerate(statements):
            if statement.data == "jump" and (not place or statements[place - 1].data not in ("if_", "else_")):
                self._stray(statement.children[0])
            elif statement.data == "if_":
                self._if(statement.children[0], in_one_line=place < len(statements) - 1)
            elif statement.data == "call":
                self._call_alone(statement)
            else:
                getattr(self, f"_{statement.data.rstrip('_')}")(*statement.children)
        while any(block.in_one_line for block in self._blocks):
            if not self._blocks[-1].in_one_line:
                word = self._blocks[-1].word
                self.fail(f"This {word} starts inside a one-line IF, so its {CLOSERS[word]} must be on this line too.")
            self._finish()

    def _stray(self, token: Token) -> None:
        self.fail(f"Syntax error. {syntax.no_statement(token)}", token)

    # Values

    def _let(self, target: Node, value: Node) -> None:
        self.expression(value, kind_of(self._name(target)))
        self._store(target)

    def _name(self, target: Node) -> str:
        return name_of(target if isinstance(target, Token) else target.children[0])

    def _store(self, target: Node) -> None:
        self.round_for(name := self._name(target))
        if isinstance(target, Token) or target.data == "name":
            self.emit(Op.STORE, name)
        else:
            self.emit(Op.PUT, name, self._subscripts(target))

    def _subscripts(self, element: Node) -> int:
        token, *subscripts = element.children
        if name_of(token) not in self.names.arrays:
            self.fail(f"{token} is a built-in. To use the name for an array, DIM it.", token)
        if not subscripts:
            self.fail(f"{token} is an array, and needs a subscript.", token)
        self.expressions(subscripts)
        return len(subscripts)

    def _dim(self, *arrays: Node) -> None:
        for array in arrays:
            self.emit(Op.DIM, self._name(array), self._subscripts(array))

    def _swap(self, *targets: Node) -> None:
        """Subscripts are worked out once, into variables that no program can name."""
        for side, target in enumerate(targets):
            if target.data == "call":
                for place in reversed(range(self._subscripts(target))):
                    self.emit(Op.STORE, hidden := f"{side}_{place}")
                    self.names.variables.add(hidden)
                    target.children[1 + place] = Tree("name", [Token("NAME", hidden)])
            elif self._name(target) not in self.names.variables:
                self._unknown(target.children[0], bare=True)
        self.expressions(targets, kind_of(self._name(targets[0])))
        for target in targets:
            self._store(target)

    def _def(self, *parts: Node) -> None:
        name, *parameters = map(name_of, parts[:-1])
        if name in self.functions:
            self.fail(f"{parts[0]} has a DEF already, in {self.functions[name].code[0].line.name}.", parts[0])
        if len(set(parameters)) < len(parameters):
            self.fail(f"Two parameters of {parts[0]} have the same name.", parts[0])
        outer, self.code, self.parameters = self.code, [], tuple(parameters)
        self.expression(parts[-1], kind_of(name))
        self.round_for(name)
        self.emit(Op.RESULT)
        self.functions[name] = Function(self.parameters, self.code)
        self.code, self.parameters = outer, ()

    def _call_alone(self, call: Node) -> None:
        self.reference(call)
        if self.code[-1].op is Op.GET:
            self.fail(f"Syntax error. {call.children[0]} is an array, so an = and a value should follow.", call)
        self.emit(Op.DROP)

    def _randomize(self, *seeds: Node) -> None:
        self.expressions(seeds)
        self.emit(Op.RANDOMIZE, len(seeds))

    def _remark(self, _: Token) -> None:
        pass

    # Blocks

    def _begin(self, block: Block) -> None:
        self._blocks.append(block)
        if len(self._blocks) > MOST_BLOCKS:
            self.fail(f"Loops and IFs are nested over {MOST_BLOCKS} deep.")

    def _finish(self) -> None:
        block = self._blocks.pop()
        for address in block.exits if block.test is None else [block.test, *block.exits]:
            self._patch(address, len(self.code))

    def _patch(self, address: int, target: int) -> None:
        instruction = self.code[address]
        self.code[address] = instruction._replace(operands=(target, *instruction.operands[1:]))

    def _innermost(self, word: str, closer: str) -> Block:
        """The block that `closer` belongs to. A loop's may stand in a one-line IF, and then only goes round."""
        block = next((b for b in reversed(self._blocks) if word == "IF" or not b.in_one_line), None)
        if block is None or not any(each.word == word for each in self._blocks):
            self.fail(f"This {closer} has no {word}.")
        if block.word != word:
            opened = f"The {block.word} in {block.line.name or 'this line'}"
            self.fail(f"{opened} needs its {CLOSERS[block.word]} before this {closer}.")
        return block

    def _test(self, condition: Node) -> int:
        self.expression(condition, NUMBER)
        return self.emit(Op.JUMP_UNLESS, None)

    def _if(self, condition: Node, in_one_line: bool) -> None:
        self._begin(Block("IF", self.line, len(self.code), in_one_line=in_one_line, test=self._test(condition)))

    def _else(self, word: str = "ELSE") -> Block:
        while self._blocks and self._blocks[-1].in_one_line and self._blocks[-1].test is None:
            self._finish()  # it has had its ELSE, so this one belongs further out
        block = self._innermost("IF", word)
        if block.test is None:
            self.fail(f"The IF in {block.line.name or 'this line'} has had its ELSE already.")
        block.exits.append(self.emit(Op.JUMP, None))
        self._patch(block.test, len(self.code))
        block.test = None
        return block

    def _elseif(self, condition: Node) -> None:
        block = self._else("ELSEIF")
        block.test = self._test(condition)

    def _end_if(self) -> None:
        self._innermost("IF", "END IF")
        self._finish()

    def _for(self, variable: Token, start: Node, limit: Node, step: Node) -> None:
        name = name_of(variable)
        if kind_of(name) == STRING:
            self.fail(f"Type mismatch: FOR counts with a number, and {variable} is a string.", variable)
        if outer := next((block for block in self._blocks if block.variable == name), None):
            self.fail(f"The FOR in {outer.line.name or 'this line'} counts with {variable} too, and has no NEXT yet.")
        for bound in start, limit, step or ONE:
            self.expression(bound, NUMBER)
            self.round_for(name)
        address = self.emit(Op.FOR, None, name)
        self._begin(Block("FOR", self.line, address + 1, name, exits=[address]))

    def _next(self, *variables: Token) -> None:
        for variable in variables or [None]:
            block = self._innermost("FOR", "NEXT")
            if variable and name_of(variable) != block.variable:
                opened = f"the FOR in {block.line.name or 'this line'}"
                self.fail(f"This is NEXT {variable}, but {opened} counts with {block.variable}.", variable)
            self.emit(Op.NEXT, block.start, block.variable)
            if block is self._blocks[-1]:
                self._finish()

    def _while(self, condition: Node) -> None:
        self._begin(Block("WHILE", self.line, len(self.code), exits=[self._test(condition)]))

    def _wend(self) -> None:
        block = self._innermost("WHILE", "WEND")
        self.emit(Op.JUMP, block.start)
        if block is self._blocks[-1]:
            self._finish()

    def _do(self, _: Token, condition: Node) -> None:
        self._begin(Block("DO", self.line, len(self.code), exits=self._leaving(condition)))

    def _loop(self, condition: Node) -> None:
        block, exits = self._innermost("DO", "LOOP"), self._leaving(condition)
        self.emit(Op.JUMP, block.start)
        for address in exits:
            self._patch(address, len(self.code))
        if block is self._blocks[-1]:
            self._finish()

    def _leaving(self, condition: Node) -> list[int]:
        """The jump that is taken unless a WHILE holds, or if an UNTIL does."""
        if not condition:
            return []
        word, test = condition.children
        return [self._test(test if word.type == "WHILE" else Tree("expression", [test, Token("EQUALS", "="), ZERO]))]

    def _exit(self, token: Token) -> None:
        loop = next((block for block in reversed(self._blocks) if block.word == token.type), None)
        if loop is None:
            self.fail(f"This EXIT is in no {token.type} loop.")
        loop.exits.append(self.emit(Op.JUMP, None))

    # Jumps

    def _refer(self, op: Op, place: Token) -> None:
        self._links.append((self.emit(op, None), place))

    def _goto(self, place: Token) -> None:
        self._refer(Op.JUMP, place)

    _jump = _goto

    def _gosub(self, _: Token, place: Token) -> None:
        self._refer(Op.GOSUB, place)

    def _on(self, choice: Node, *tokens: Token) -> None:
        returns = tokens[0].type == "GOSUB"
        self.expression(choice, NUMBER)
        self.emit(Op.SKIP, len(tokens) - returns, 1 + returns)
        exits = []
        for place in tokens[returns:]:
            self._refer(Op.GOSUB if returns else Op.JUMP, place)
            exits += [self.emit(Op.JUMP, None)] if returns else []
        for address in exits:
            self._patch(address, len(self.code))

    def _return(self) -> None:
        self.emit(Op.RETURN)

    def _end(self) -> None:
        self.emit(Op.END)

    def _stop(self) -> None:
        self.emit(Op.STOP)

    # Input and output

    def _optional(self, clause: Node, kind: str) -> None:
        if clause:
            self.expression(clause.children[0], kind)
        else:
            self.emit(Op.PUSH, None)

    def _print(self, channel: Node, using: Node, *items: Any) -> None:
        self._optional(channel, NUMBER)
        self._optional(using, STRING)
        layout = []
        for item in items:
            if item in (",", ";"):
                layout += [ZONE] * (item == ",")
            elif getattr(item, "data", "") == "call" and len(item.children) == 2 and self._moves(self._name(item)):
                self.expression(item.children[1], NUMBER)
                layout.append(self._name(item))
            else:
                self.expression(item)
                layout.append(VALUE)
        self.emit(Op.PRINT, *layout, *([] if items and items[-1] in (",", ";") else [NEW_LINE]))

    def _moves(self, name: str) -> bool:
        return name in (TAB, SPC) and name not in self.names.arrays

    def _input(self, _: Token, source: Node, *targets: Node) -> None:
        self._source(source, "? ")
        self.emit(Op.INPUT, *(kind_of(self._name(target)) for target in targets))
        for target in targets:
            self._store(target)

    def _line_input(self, source: Node, target: Node) -> None:
        if kind_of(self._name(target)) != STRING:
            self.fail("Type mismatch: LINE INPUT reads a string, so the name should end in $.", target)
        self._source(source, "")
        self.emit(Op.INPUT, "line")
        self._store(target)

    def _source(self, source: Node, mark: str) -> None:
        asking = source and source.data == "question"
        self._optional(None if asking else source, NUMBER)
        self.emit(Op.PUSH, unquoted(source.children[0]) + mark * (source.children[1] == ";") if asking else mark)

    def _open(self, path: Node, mode: Token, channel: Node) -> None:
        self.expression(path, STRING)
        self.expression(channel, NUMBER)
        self.emit(Op.OPEN, mode.type.lower())

    def _close(self, *channels: Node) -> None:
        self.expressions(channels)
        self.emit(Op.CLOSE, len(channels))

    def _data(self, token: Token) -> None:
        try:
            self.data += [Datum(text, quoted, self.line) for text, quoted in fields_of(token[len("DATA") :])]
        except InputError as error:
            raise BasicError(self.line, f"Syntax error. {error}") from None

    def _read(self, *targets: Node) -> None:
        for target in targets:
            self.emit(Op.READ, kind_of(self._name(target)))
            self._store(target)

    def _restore(self, place: Token | None = None) -> None:
        if place:
            self._refer(Op.RESTORE, place)
        else:
            self.emit(Op.RESTORE, 0)
