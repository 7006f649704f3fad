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
    """Run a program, and return its variables.

    Parameters
    ----------
    program : a string is its text, and a `Path` its file; or what `compile_source` gave.
    random_state : the seed of RND and of every built-in that draws.
    threads : the most to use. By default, every core.
    team : the ranks. As on MUSIC, the lead compiles the program, and every member runs the b-code.
    verbose : show progress.

    Examples
    --------
    >>> cb.basic.run("x = 6 * 7")["x"]
    42.0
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
