"""Joining an MPI job, and leaving it so that no rank is left waiting.

MPI gives a rank no way to learn that another has failed, so each one sends a notice to all when it goes.
"""

import atexit
import logging
import os
import sys
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any, ClassVar, NamedTuple

import psutil

from conbrio.core.errors import InputError
from conbrio.parallel.launch import INSTALL_HINT, launched_as

LISTENING = 1.5  # seconds in which ranks that fail for the same cause hear of each other


class Notice(NamedTuple):
    failed: bool
    heard: float


class Job:
    joined: ClassVar[Job | None] = None

    def __init__(self, mpi: Any) -> None:
        self.mpi, self.comm, self._channel = mpi, mpi.COMM_WORLD.Dup(), mpi.COMM_WORLD.Dup()
        self._notices: dict[int, Notice] = {}
        self._sent: list[Any] = []
        host, cores = self.comm.Split_type(mpi.COMM_TYPE_SHARED), _own_cores()
        self.neighbours = sum(bool(cores & theirs) for theirs in host.allgather(cores))
        self.rank_on_host: int = host.rank
        host.Free()

    @classmethod
    def join(cls) -> Job:
        job = cls.joined = cls(_start_mpi())
        if job.comm.rank:
            logging.getLogger("conbrio").setLevel(logging.ERROR)
        if job.comm.size > 1:
            show = sys.excepthook
            sys.excepthook = lambda kind, *rest: job.fail(
                130 if kind is KeyboardInterrupt else 1, lambda _: show(kind, *rest)
            )
            atexit.register(job.leave)
        return job

    def departures(self) -> dict[int, float]:
        """The ranks that have ended normally, and how many seconds ago we heard."""
        self._listen()
        return {rank: time.monotonic() - notice.heard for rank, notice in self._notices.items() if not notice.failed}

    def fail(self, status: int, explain: Callable[[str], None]) -> None:
        """End the job. Of the ranks that have failed, one calls `explain`, with its name if the others had not.

        This returns if every rank is on its way out. Otherwise it aborts them all.
        """
        self._announce(failed=True)
        everyone = self._hear_everyone(LISTENING)
        failed = [rank for rank, notice in self._notices.items() if notice.failed]
        if self.comm.rank == min(failed):
            explain("" if len(failed) == self.comm.size else f"rank {self.comm.rank}")
        elif not everyone:
            time.sleep(3 * LISTENING)  # in which the rank that explains aborts
        if not everyone:
            self._abort(status)

    def leave(self) -> None:
        """Wait for the others asleep, where MPI's own ending would spin."""
        if not self.mpi.Is_finalized():
            self._announce(failed=False)
            self._hear_everyone(float("inf"))
            self.mpi.Request.Waitall(self._sent)

    def _announce(self, failed: bool) -> None:
        if self.comm.rank not in self._notices:
            self._notices[self.comm.rank] = Notice(failed, time.monotonic())
            self._sent = [self._channel.isend(failed, rank) for rank in range(self.comm.size) if rank != self.comm.rank]

    def _listen(self) -> None:
        status = self.mpi.Status()
        while message := self._channel.improbe(status=status):
            self._notices[status.source] = Notice(message.recv(), time.monotonic())

    def _hear_everyone(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while len(self._notices) < self.comm.size and time.monotonic() < deadline:
            with suppress(KeyboardInterrupt):  # the ranks that are still at work answer it
                time.sleep(0.005)
                self._listen()
        return bool(len(self._notices) == self.comm.size)

    def _abort(self, status: int) -> None:
        sys.stdout.flush()
        sys.stderr.flush()
        time.sleep(0.2)  # for the launcher to pass the message on
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # MPI would add one of its own
        self.mpi.COMM_WORLD.Abort(status)


def _start_mpi() -> Any:
    try:
        import mpi4py

        mpi4py.rc(initialize=False, finalize=True)  # MPICH would abort under Open MPI's launcher, with no word of why
        with warnings.catch_warnings(action="ignore"):  # of the mismatch that is refused below
            from mpi4py import MPI
    except ImportError as error:
        raise InputError(f"Ranks need mpi4py. {INSTALL_HINT}") from error
    except RuntimeError as error:
        raise InputError(
            "mpi4py finds no MPI library. Load your site's MPI module, or name its library in MPI4PY_LIBMPI; "
            'or, in conbrio\'s folder, run pip install ".[mpi,mpich]".'
        ) from error
    (vendor, _), launched = MPI.get_vendor(), launched_as().size
    foreign = launched > 1 and "OMPI_COMM_WORLD_SIZE" in os.environ and vendor in ("MPICH", "Intel MPI", "MVAPICH")
    if not foreign and not MPI.Is_initialized():
        MPI.Init_thread()
    if foreign or MPI.COMM_WORLD.size == 1 < launched:
        raise InputError(
            f"The launcher started {launched} processes, but each is alone in its MPI job: the launcher does not "
            f"belong to {vendor}, which mpi4py has loaded. Use that MPI's own mpiexec, or srun --mpi=..."
        )
    return MPI


def _own_cores() -> set[int]:
    process = psutil.Process()
    return set(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else {0}
