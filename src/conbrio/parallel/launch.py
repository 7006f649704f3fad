"""Starting ranks on this machine, and telling whether a launcher started this process."""

import ctypes
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import psutil

from conbrio.core.errors import ConbrioError, InputError
from conbrio.core.files import write_all, writing_to

INSTALL_HINT = 'In conbrio\'s folder, run pip install ".[mpi,mpich]", or pip install ".[mpi]" to use your site\'s MPI.'
RANK_VARIABLES = (
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
)
# Open MPI would tie each rank to one core, and refuse more ranks than cores. Versions 4 and 5 name these apart.
OPEN_MPI = {
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}
EXPLAINED = 0, 1, 2, 130  # the statuses with which ranks end by themselves
SET_PARENT_DEATH_SIGNAL = 1
SHOW_CURSOR = "\x1b[?25h"


class Place(NamedTuple):
    rank: int
    size: int


def launched_as() -> Place:
    """What mpiexec or srun has told this process."""
    for rank, size in RANK_VARIABLES:
        if os.environ.get(rank, "").isdigit() and os.environ.get(size, "").isdigit():
            return Place(int(os.environ[rank]), int(os.environ[size]))
    return Place(0, 1)


def run_ranks(ranks: int, command: Sequence[str]) -> int:
    """Run `command` on so many ranks of this machine, and return their exit status."""
    mpiexec = shutil.which("mpiexec", path=sysconfig.get_path("scripts")) or shutil.which("mpiexec")
    if not mpiexec or not find_spec("mpi4py"):
        raise InputError(f"Ranks need mpi4py and an mpiexec. {INSTALL_HINT}")
    if launched_as().size > 1:
        raise InputError("This process is one of an MPI job already. Give --mpi in place of --ranks.")
    environment = OPEN_MPI | dict(os.environ)
    open_mpi = Path(mpiexec).with_name("ompi_info").exists()
    live = sys.stderr.isatty() and not open_mpi  # whose launcher passes on whole lines only
    if live:  # the ranks write to a pipe, which ends at this terminal
        environment |= {"TTY_COMPATIBLE": "1", "COLUMNS": str(os.get_terminal_size(sys.stderr.fileno()).columns)}
    # In a session of its own the launcher sees no Ctrl-C, at whose second it would kill the ranks as they save.
    with subprocess.Popen(
        [mpiexec, "-n", str(ranks), *command],
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=_end_with_parent if sys.platform == "linux" else None,
    ) as launcher:
        stopped: list[int] = []

        def stop(number: int, _: object) -> None:
            stopped.append(number)
            _stop_ranks(launcher.pid)

        with ExitStack() as undo:
            for number in signal.SIGINT, signal.SIGTERM:
                undo.callback(signal.signal, number, signal.signal(number, stop))
            output, _ = launcher.communicate()
    if live:
        sys.stderr.write(SHOW_CURSOR)  # which the progress bar of an aborted rank leaves hidden
    if stopped and launcher.returncode:
        return 130
    if launcher.returncode not in EXPLAINED:
        raise ConbrioError(
            f"A rank was killed or crashed (mpiexec's status is {launcher.returncode}). "
            "If it had written a checkpoint, --resume goes on from that."
        )
    if not launcher.returncode:  # otherwise it is the launcher's own account of the failure
        with suppress(BrokenPipeError), writing_to("standard output"):
            write_all(sys.stdout.buffer, output)
    return launcher.returncode


def _stop_ranks(launcher: int) -> None:
    """Signal the ranks themselves, or the launcher if there are none yet. Open MPI's gives them no time to save."""
    with suppress(psutil.Error):
        root = psutil.Process(launcher)
        for process in [child for child in root.children(recursive=True) if not child.children()] or [root]:
            process.terminate()


def _end_with_parent() -> None:
    ctypes.CDLL(None).prctl(SET_PARENT_DEATH_SIGNAL, signal.SIGTERM)
