"""conbrio basic."""

import os
import runpy
import signal
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from conbrio.cli import options
from conbrio.cli.ranks import STARTED_BY_US, assemble
from conbrio.cli.terminal import complain, inert
from conbrio.core.errors import InputError


def basic(
    program: Annotated[Path | None, Argument(metavar="[PROGRAM]", help="With none, there is a prompt.")] = None,
    disassemble: Annotated[bool, Option("--disassemble", help="Show the program's b-code, and run nothing.")] = False,
    extend: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Run this Python file first, for the built-ins that it adds.")
    ] = None,
    seed: options.Seed = None,
    threads: options.Threads = None,
    ranks: options.Ranks = None,
    mpi: options.Mpi = False,
    quiet: options.Quiet = False,
) -> None:
    """Run a Neuro-Basic program, or type one."""
    from conbrio.basic import Context, running
    from conbrio.basic.prompt import Prompt
    from conbrio.parallel import streams

    for path in extend or []:
        if not path.is_file():
            raise InputError(f"There is no file {path}.")
        runpy.run_path(str(path))
    if disassemble:
        if not program:
            raise InputError("--disassemble needs a program.")
        print(inert(running.compiled(program).disassemble()))
        return

    with streams.lent() if (ranks or 1) > 1 and STARTED_BY_US not in os.environ else nullcontext():
        team = assemble(ranks, mpi)
    if team.is_lead:
        streams.borrow()
    if program:
        running.run(program, random_state=seed, threads=threads, team=team, verbose=not quiet)
        return
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(130))  # which the prompt would take for a Ctrl-C
    if not Prompt(Context(team, seed, threads, verbose=not quiet), complain).converse():
        raise typer.Exit(2)
