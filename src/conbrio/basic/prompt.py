"""The prompt. The lead reads and compiles what is typed, and every rank runs the b-code."""

import logging
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import platformdirs

from conbrio.basic import reference, syntax
from conbrio.basic.bcode import Program
from conbrio.basic.compiler import compile_lines
from conbrio.basic.context import Context
from conbrio.basic.errors import Line, UnfinishedError, unusable
from conbrio.basic.machine import Machine
from conbrio.basic.values import path_of
from conbrio.core.errors import ConbrioError, InputError
from conbrio.core.files import whole_file
from conbrio.core.version import VERSION

COMMAND = re.compile(r"\s*(list|run|load|save|delete|help)\b(?!\s*[=($%])(.*)", re.IGNORECASE)
LEAVING = "quit", "exit", "bye", "system"
FILE_NAME = re.compile(r'"([^"]*)"(?:\s*,\s*a)?|"?([^"(),]*)', re.IGNORECASE)  # ",A" asked old BASICs for text
RANGE = re.compile(r"([0-9]{1,15})?\s*(-)?\s*([0-9]{1,15})?")
NEEDS_PROGRAM = {"jump", "goto", "gosub", "on", "read", "restore"}
HISTORY_LENGTH = 1000

log = logging.getLogger(__name__)


class Order(NamedTuple):
    """What the lead tells every rank to do."""

    program: Program | None = None
    afresh: bool = False  # forget the variables first
    last: bool = False


class Prompt:
    def __init__(self, context: Context, complain: Callable[[str], None]) -> None:
        self._context, self._machine, self._complain = context, Machine(context), complain
        self._lines: list[Line] = []
        self._typed, self._failed = sys.stdin.isatty(), False
        self._unfinished = False  # whether the open files are those of a program that failed or was stopped

    def converse(self) -> bool:
        """Take lines until they end. Returns False if they came from a pipe and any failed."""
        context = self._context
        self._typed = context.on_lead(lambda: self._typed)
        with context.sharing_signals(), _history(self._typed and context.team.is_lead):
            if self._typed and context.team.is_lead:
                log.info("Neuro-Basic, in conbrio %s. HELP says what there is, and QUIT leaves.", VERSION)
            try:
                while self._take_turn():
                    pass
                self._close_files()
            finally:
                context.abandon_files()
        return self._typed or not self._failed

    def _take_turn(self) -> bool:
        context = self._context
        try:
            order = context.ask(self._next_order)
            if self._typed:
                context.forget_signals()  # that came late to this rank, from a Ctrl-C at the prompt
            self._obey(order)
            return not order.last
        except ConbrioError as error:
            self._failed = True
            if context.team.is_lead:
                context.console.end_line()
                self._complain(str(error))
        except KeyboardInterrupt:
            if not self._typed:
                raise
            context.forget_signals()
        return True

    def _obey(self, order: Order) -> None:
        if order.afresh:
            self._close_files()
            self._machine.clear()
            self._context.restart_random()
        if order.program:
            was_unfinished, self._unfinished = self._unfinished, True  # in case it fails
            has_ended = self._machine.run(order.program)
            self._unfinished = not has_ended and (was_unfinished or order.afresh)
            if has_ended:
                self._close_files()

    def _close_files(self) -> None:
        unfinished, self._unfinished = self._unfinished, False
        if unfinished:
            self._context.on_lead(self._context.abandon_files)
        else:
            self._context.close()

    def _next_order(self) -> Order:
        self._context.console.end_line()
        try:
            line = syntax.line_of(self._read("> ").removeprefix("\ufeff"))
        except EOFError:
            return Order(last=True)
        if line.number is not None:
            self._enter(line)
        elif (word := line.text.strip().lower()) in LEAVING:
            return Order(last=True)
        elif word == "new":  # and nothing more, since `new layer(3)` is a slip that would cost the program
            return self._new()
        elif command := COMMAND.match(line.text):
            word, rest = command[1].lower(), command[2].strip()
            try:
                return getattr(self, f"_{word}")(rest) or Order()
            except OSError as error:
                if not error.filename:
                    raise
                raise InputError(unusable(error)) from error
        elif line.text:
            return Order(self._immediate([line]))
        return Order()

    def _read(self, prompt: str) -> str:
        try:
            return input(prompt if self._typed else "")
        except EOFError, InterruptedError, KeyboardInterrupt:
            if self._typed:
                print()
            raise

    def _immediate(self, lines: list[Line]) -> Program:
        """A line to run at once, with as many more as it takes to close its loops.

        It needs the stored program only to jump there or to read its data, so a half-written one is no obstacle.
        """
        while True:
            stored = any(part.data in NEEDS_PROGRAM for line in lines for part in syntax.parse(line))
            try:
                return compile_lines(self._lines if stored else [], self._machine.names, lines)
            except UnfinishedError as error:
                if error.line not in lines:
                    raise
                try:
                    lines.append(Line("", 0, None, self._read("... ").rstrip()))
                except EOFError:
                    raise error from None

    def _enter(self, line: Line) -> None:
        """A numbered line replaces its namesake, or goes before the next higher number. A bare number deletes."""
        syntax.parse(line)
        later = (p for p, old in enumerate(self._lines) if old.number is not None and old.number >= (line.number or 0))
        place = next(later, len(self._lines))
        replaced = place < len(self._lines) and self._lines[place].number == line.number
        self._lines[place : place + replaced] = [line] if line.text else []

    # The commands

    def _list(self, which: str) -> None:
        for line in self._within(which) if which else self._lines:
            print(line)

    def _delete(self, which: str) -> None:
        if not which:
            raise InputError("DELETE needs a line or a range, such as 10-50. NEW deletes them all.")
        doomed = set(self._within(which))
        self._lines = [line for line in self._lines if line not in doomed]

    def _within(self, which: str) -> list[Line]:
        if not (match := RANGE.fullmatch(which)) or (match[3] and not match[2]):
            raise InputError(f"{which} is no line or range, such as 10, 10-50 or 100-.")
        first, last = int(match[1] or 0), float(match[3] or ("inf" if match[2] else match[1]))
        if numbered := [line for line in self._lines if line.number is not None]:
            return [line for line in numbered if first <= (line.number or 0) <= last]
        return [line for line in self._lines if first <= line.place <= last]

    def _run(self, where: str) -> Order:
        if where.isdigit():
            return Order(compile_lines(self._lines, then=[Line("", 0, None, f"GOTO {where}")]), afresh=True)
        if where:
            self._load(where)
        return Order(compile_lines(self._lines), afresh=True)

    def _new(self) -> Order:
        self._lines = []
        return Order(afresh=True)

    def _load(self, name: str) -> Order:
        path = _path("LOAD", name)
        self._lines = syntax.lines_of(syntax.read_source(path))
        return Order(afresh=True)

    def _save(self, name: str) -> None:
        path = _path("SAVE", name)
        if not self._lines:
            raise InputError(f"There is no program to save, so {path} is left as it is. A stored line has a number.")
        with whole_file(path) as file:
            file.write("".join(f"{line}\n" for line in self._lines).encode(errors="replace"))

    def _help(self, topic: str) -> None:
        print(reference.help_on(topic.strip('"')))


def _path(command: str, name: str) -> Path:
    match = FILE_NAME.fullmatch(name)
    if not match or not (name := match[1] or match[2] or "").strip("./ "):
        raise InputError(f'{command} needs the name of a file: {command} "xor.bas".')
    path = path_of(name)
    return path if path.suffix or (command == "LOAD" and path.is_file()) else path.with_suffix(".bas")


@contextmanager
def _history(wanted: bool) -> Iterator[None]:
    """Line editing, and the lines of earlier sessions, where Python has readline."""
    if not wanted or sys.platform == "win32":  # whose console has its own
        yield
        return
    import readline

    path = platformdirs.user_state_path("conbrio") / "neuro-basic-history"
    readline.set_history_length(HISTORY_LENGTH)
    with suppress(OSError):
        readline.read_history_file(path)
    try:
        yield
    finally:
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            readline.write_history_file(path)
