"""`run`: a whole program, from its text to its end."""

import os
import sys
from typing import Any

from conbrio.basic.bcode import Program
from conbrio.basic.compiler import compile_source
from conbrio.basic.context import Context
from conbrio.basic.machine import Machine
from conbrio.basic.syntax import read_source
from conbrio.parallel.team import Team


def run(
    program: str | os.PathLike[str] | Program,
    *,
    random_state: int | None = None,
    threads: int | None = None,
    team: Team | None = None,
    verbose: bool = False,
) -> dict[str, Any]:
    """Run a program, and return its variables. A string is its text, and a `Path` its file.

    As in the paper, the lead compiles it, and every member of `team` runs the b-code.
    """
    context = Context(team, random_state, threads, verbose)
    machine, code = Machine(context), context.on_lead(lambda: compiled(program))
    with context.sharing_signals():
        try:
            machine.run(code)
            context.close()
        finally:
            context.abandon_files()
            if context.team.is_lead and sys.stdout.isatty():
                context.console.end_line()
    return machine.variables


def compiled(program: str | os.PathLike[str] | Program) -> Program:
    if isinstance(program, os.PathLike):
        return compile_source(read_source(program), os.fspath(program))
    return compile_source(program) if isinstance(program, str) else program
