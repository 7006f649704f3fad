"""The machine that runs b-code, on every rank. It keeps its variables from one run to the next."""

import logging
import traceback
from collections.abc import Callable
from functools import partial
from typing import Any

from conbrio.basic.bcode import JUMPS, Op, Program
from conbrio.basic.channels import value_of
from conbrio.basic.context import Context
from conbrio.basic.errors import BasicError, Line, unusable
from conbrio.basic.expressions import Names
from conbrio.basic.table import NUMBER
from conbrio.basic.translation import ENDED, GIVEN, Translation, identifier
from conbrio.basic.values import Array, Handle, blank
from conbrio.core.errors import ConbrioError, InputError
from conbrio.core.naming import in_basic, spelt
from conbrio.core.phrases import counted

MOST_GOSUBS = 100_000

log = logging.getLogger(__name__)


class Machine:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.clear()

    def clear(self) -> None:
        """Forget every variable and function."""
        self._namespace: dict[str, Any] = GIVEN | {"machine": self, "context": self.context}
        self._origins: dict[str, list[Line]] = {}  # by the file name of each function that was made
        self._parameters: dict[str, tuple[str, ...]] = {}
        self._returns: list[int] = []
        self.next_datum = 0

    def run(self, program: Program) -> bool:
        """Returns whether a stored line ended the program, which STOP and a line typed at the prompt do not.

        A failure is raised as a `BasicError`, and Ctrl-C as a `KeyboardInterrupt`.
        """
        self._program, self._returns, self._has_ended = program, [], False
        for op, operands, _ in program.code:
            if op in (Op.STORE, Op.FOR):
                self._namespace.setdefault(identifier("v", operands[-1]), blank(operands[-1]))
            elif op in (Op.DIM, Op.PUT):
                self._namespace.setdefault(identifier("a", operands[0]), Array(operands[0]))
        loops = {to[0] for address, (op, to, _) in enumerate(program.code) if op in JUMPS and to[0] <= address}
        stretches: list[Callable[[], int]] = []

        def first_visit(start: int) -> int:
            (translation := self._translation()).of_stretch(program.code, start, loops)
            stretches[start] = self._function(translation, f"<b-code {start}>")
            return start

        stretches += (partial(first_visit, start) for start in range(len(program.code)))
        for name, function in program.functions.items():
            (translation := self._translation()).of_function(function)
            self._namespace[identifier("f", name)] = self._function(translation, f"<b-code {name}>")
            self._parameters[name] = function.parameters

        address = program.start
        try:
            with spelt(in_basic):
                while address != ENDED:
                    address = stretches[address]()
        except KeyboardInterrupt as interrupt:
            self._say_stopped(self._whereabouts(interrupt, address)[0])
            raise
        except BrokenPipeError:
            raise
        except Exception as error:
            line, own = self._whereabouts(error, address)
            raise BasicError(line, _cause(error, own)) from error
        return self._has_ended

    @property
    def variables(self) -> dict[str, Any]:
        """Each variable's value, with handles as the objects behind them."""
        found = self._named("v")
        return {name: value.value if isinstance(value, Handle) else value for name, value in found.items()}

    @property
    def names(self) -> Names:
        return Names(set(self._named("v")), set(self._named("a")), dict(self._parameters))

    # What the instructions call

    def visit(self, subroutine: int, then: int) -> int:
        self._returns.append(then)
        if len(self._returns) > MOST_GOSUBS:
            raise InputError(f"Runaway recursion: {MOST_GOSUBS:,} GOSUBs are waiting for their RETURN.")
        return subroutine

    def recall(self) -> int:
        if not self._returns:
            raise InputError("This RETURN has no GOSUB. An END before the subroutines keeps a program out of them.")
        return self._returns.pop()

    def bounds(self, start: float, limit: float, step: float) -> tuple[float, float, float]:
        if not step:
            raise InputError("With a STEP of 0, this loop would never end.")
        return float(start), float(limit), step

    def read(self, kind: str) -> float | str:
        if self.next_datum >= len(self._program.data):
            raise InputError(f"Out of DATA: the program has only {counted(len(self._program.data), 'value')}.")
        text, quoted, line = self._program.data[self.next_datum]
        self.next_datum += 1
        if kind == NUMBER and not text and not quoted:
            return 0.0
        return value_of(text, kind, f"the DATA in {line.name or 'this line'}")

    def end(self, address: int) -> None:
        self._has_ended = bool(self._program.code[address].line.name)

    def stop(self, address: int) -> None:
        self._say_stopped(self._program.code[address].line)

    def _say_stopped(self, line: Line) -> None:
        if self.context.team.is_lead:
            self.context.console.end_line()
            log.warning("Stopped in %s." if line.name else "Stopped.%s", line.name)

    def _named(self, space: str) -> dict[str, Any]:
        found = {key[2:]: value for key, value in self._namespace.items() if key.startswith(f"{space}_")}
        return {name.replace("S", "$").replace("I", "%"): found[name] for name in found if not name[0].isdigit()}

    def _translation(self) -> Translation:
        return Translation(self._namespace, shared=self.context.team.size > 1)

    def _function(self, translation: Translation, file: str) -> Callable[[], int]:
        self._origins[file] = translation.origins
        exec(compile(translation.source, file, "exec"), self._namespace)
        function: Callable[[], int] = self._namespace.pop("stretch")
        return function

    def _whereabouts(self, error: BaseException, address: int) -> tuple[Line, bool]:
        """The line that was running, and whether the error arose in its own code rather than in something it called."""
        line, own = self._program.code[address].line, False
        for frame, row in traceback.walk_tb(error.__traceback__):
            if own := frame.f_globals is self._namespace:
                line = self._origins[frame.f_code.co_filename][max(row or 0, 1) - 1]
        return line, own


def _cause(error: Exception, own: bool) -> str:
    match error:
        case ConbrioError():
            return str(error)
        case ZeroDivisionError():
            return "Division by zero."
        case OverflowError():
            return "Overflow: numbers end at about 1.8E+308."
        case RecursionError():
            return "Runaway recursion: this function calls itself, directly or through others, without end."
        case MemoryError():
            return "Out of memory."
        case OSError() if error.filename:
            return unusable(error)
        case NameError() if own:
            return "This NEXT has no FOR: the program jumped into the loop."
    return f"A built-in failed with {type(error).__name__}: {error}"
