"""--ranks and --mpi."""

import os
import sys
import time
from typing import TYPE_CHECKING

import typer

from conbrio.core import settings
from conbrio.core.errors import InputError

if TYPE_CHECKING:
    from conbrio.parallel.team import Team

MOST_RANKS = 1024
STARTED_BY_US = "CONBRIO_RANKS"


def assemble(ranks: int | None, mpi: bool) -> Team:
    """The team that runs this command. With --ranks, the command is run again on each, and this process ends."""
    from conbrio.parallel import launch
    from conbrio.parallel.team import Team

    if mpi and ranks is not None:
        raise InputError("--ranks starts ranks, and --mpi joins those that mpiexec or srun has started. Give only one.")
    launched = launch.launched_as()
    try:
        if mpi or STARTED_BY_US in os.environ:
            return Team.world()
        if ranks is None and launched.size > 1:
            raise InputError(
                f"Each of these {launched.size} processes would do the whole job alone. To share it, give --mpi; "
                "if they are meant to be separate runs, give --ranks 1."
            )
    except InputError:
        if launched.rank == 0:
            raise
        time.sleep(2)  # for the first process to explain, before the launcher sees a failure and kills it
        raise typer.Exit(2) from None
    if ranks is not None and settings.whole("--ranks", ranks, most=MOST_RANKS) > 1:
        os.environ[STARTED_BY_US] = str(ranks)
        try:
            raise typer.Exit(launch.run_ranks(ranks, [sys.executable, "-P", "-m", "conbrio", *sys.argv[1:]]))
        finally:
            del os.environ[STARTED_BY_US]
    return Team()
