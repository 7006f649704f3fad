"""--ranks and --mpi."""

import logging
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

log = logging.getLogger(__name__)


def assemble(ranks: int | None, mpi: bool) -> "Team":
    """The team that runs this command. With --ranks, the command is run again on each, and this process ends."""
    from conbrio.parallel import launch
    from conbrio.parallel.team import Team

    if mpi and ranks is not None:
        raise InputError("--ranks starts ranks, and --mpi joins those that mpiexec or srun has started. Give only one.")
    if mpi or STARTED_BY_US in os.environ:
        try:
            return Team.world()
        except InputError:
            if launch.launched_as().rank == 0:
                raise
            time.sleep(2)  # for the first process to explain, before the launcher sees a failure and kills it
            raise typer.Exit(2) from None
    if ranks is not None and settings.whole("--ranks", ranks, most=MOST_RANKS) > 1:
        os.environ[STARTED_BY_US] = str(ranks)
        try:
            raise typer.Exit(launch.run_ranks(ranks, [sys.executable, "-P", "-m", "conbrio", *sys.argv[1:]]))
        finally:
            del os.environ[STARTED_BY_US]
    if (place := launch.launched_as()).size > 1 and place.rank == 0:
        log.warning("Each of these %d processes does the whole job alone. To share it, give --mpi.", place.size)
    return Team()
