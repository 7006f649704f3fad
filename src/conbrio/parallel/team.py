"""The processes that share a job, and what they do together. Every member makes the same calls in the same order."""

import math
import os
import time
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import count
from typing import Any, cast

import numpy as np

from conbrio.core.errors import ConbrioError, InputError
from conbrio.core.memory import Array
from conbrio.parallel.job import Job

# A member that waits spins, then lets others on its core run, and at last sleeps. In seconds:
SPINNING, YIELDING, NAP = 50e-6, 0.02, 200e-6
GRACE = 4.0  # for the last messages of a member that has left

# Windows has no sched_yield, and there a sleep of 0 does the same. On Linux that would take 50 microseconds.
_yield_core = getattr(os, "sched_yield", lambda: time.sleep(0))


class Team:
    """`Team()` is this process alone, for which every call is free. `Team.world()` is the whole MPI job.

    Parameters
    ----------
    job : the MPI job, which `Team.world()` gives.

    Attributes
    ----------
    rank, size : this member's number, from 0, and how many there are.
    neighbours : how many members run on this one's cores, itself included.
    rank_on_host : its number among the members on its machine, by which it picks a GPU.
    bytes_sent : the arrays' bytes that this member has handed over, once for each member that needs them.
    seconds_waited : its time in communication, which includes waiting for slower members.

    Examples
    --------
    >>> team, numbers = cb.Team(), np.arange(10)
    >>> total = numbers[team.share(10)].sum(keepdims=True)
    >>> team.sum(total)
    >>> total
    array([45])
    """

    def __init__(self, job: Job | None = None) -> None:
        self._job = job
        self.comm: Any = job.comm if job else None
        self.rank: int = job.comm.rank if job else 0
        self.size: int = job.comm.size if job else 1
        self.neighbours = job.neighbours if job else 1
        self.rank_on_host = job.rank_on_host if job else 0
        self.bytes_sent, self.seconds_waited = 0, 0.0
        self._tags = count()

    @staticmethod
    @cache
    def world() -> Team:
        """All the ranks that mpiexec or srun started. From now on, an uncaught error on one of them ends them all."""
        return Team(Job.join())

    @property
    def is_lead(self) -> bool:
        """Whether this is the member that prints and writes."""
        return self.rank == 0

    def share(self, length: int, rank: int | None = None) -> slice:
        """A member's part of `range(length)`; by default, this one's. The parts differ by at most one item."""
        rank = self.rank if rank is None else rank
        return slice(length * rank // self.size, length * (rank + 1) // self.size)

    def sum(self, array: Array) -> None:
        """Replace `array` by the sum of every member's."""
        if self._has_others_for(array):
            self.bytes_sent += array.nbytes * (self.size - 1)
            self.wait([self.comm.Iallreduce(self._mpi.IN_PLACE, array)])

    def sum_shares(self, array: Array) -> None:
        """Reduce-scatter: replace this member's share of the rows of `array` by the sum of every member's."""
        if self._has_others_for(array):
            own, (counts, starts) = array[self.share(len(array))], self._layout(array)
            parts = np.empty((self.size, *own.shape), array.dtype)
            expected = [own.size] * self.size
            counts[self.rank] = expected[self.rank] = 0
            self.bytes_sent += array.nbytes - own.nbytes
            places = [own.size * rank for rank in range(self.size)]
            self.wait([self.comm.Ialltoallv([array, (counts, starts)], [parts, (expected, places)])])
            for rank in range(self.size):  # in a fixed order, which MPI's own sum does not promise
                if rank != self.rank:
                    own += parts[rank]

    def gather_shares(self, array: Array) -> None:
        """All-gather: fill in the other members' shares of the rows of `array`."""
        if self._has_others_for(array):
            self.bytes_sent += array[self.share(len(array))].nbytes * (self.size - 1)
            self.wait([self.comm.Iallgatherv(self._mpi.IN_PLACE, [array, self._layout(array)])])

    def collect[T](self, value: T) -> list[T]:
        """Every member's `value`, by rank. For small Python objects, outside inner loops."""
        if self.size == 1:
            return [value]
        self.wait([self.comm.Ibarrier()])
        return cast(list[T], self.comm.allgather(value))

    def on_lead[T](self, work: Callable[[], T]) -> T:
        """Let the lead alone do `work`. All get its result, or its error."""
        if self.size == 1:
            return work()
        result, failure = None, None
        try:
            result = work() if self.is_lead else None
        except Exception as error:
            failure = error
        self.wait([self.comm.Ibarrier()])
        result, told = self.comm.bcast((result, failure))
        if error_raised := failure or told:  # the lead's own has the traceback
            raise error_raised
        return cast(T, result)

    def agree(self, facts: dict[str, object]) -> None:
        """Raise the same error on every member unless all have the same `facts`."""
        first, *others = self.collect(facts)
        for rank, theirs in enumerate(others, 1):
            for name in first | theirs:
                if not _same(first.get(name), theirs.get(name)):
                    raise InputError(
                        f"The ranks disagree on {name}: rank 0 has {first.get(name)}, and rank {rank} has "
                        f"{theirs.get(name)}. Give every rank the same program, settings and data."
                    )

    def new_tag(self) -> int:
        """A number that keeps one run of messages apart from the others."""
        return next(self._tags) % 32768  # as many as every MPI allows

    def wait(self, requests: Sequence[Any], partners: Mapping[int, int] | None = None) -> None:
        """Wait for MPI requests. Each involves everyone, or only the rank that `partners` has under its id."""
        started = time.perf_counter()
        for request in requests:
            while not request.Test():
                waited = time.perf_counter() - started
                if waited > YIELDING:
                    self._nap(waited, partners[id(request)] if partners else None)
                elif waited > SPINNING:
                    _yield_core()
        self.seconds_waited += time.perf_counter() - started

    def _nap(self, waited: float, partner: int | None) -> None:
        time.sleep(NAP if waited < GRACE else 25 * NAP)
        if waited > GRACE:
            for rank, seconds in cast(Job, self._job).departures().items():
                if seconds > GRACE and partner in (None, rank):
                    raise ConbrioError(f"Rank {rank} ended while the others were waiting for it.")

    def _has_others_for(self, array: Array) -> bool:
        """A team of one checks the array too, so that a program fails on a laptop if it would on a cluster."""
        if not (array.flags.c_contiguous and array.flags.writeable):
            raise InputError("A team works in place, on a writeable array in C order. Use numpy.ascontiguousarray.")
        return self.size > 1

    def _layout(self, array: Array) -> tuple[list[int], list[int]]:
        """Each member's share, as counts and starts of elements."""
        row, shares = math.prod(array.shape[1:]), [self.share(len(array), rank) for rank in range(self.size)]
        return [row * (share.stop - share.start) for share in shares], [row * share.start for share in shares]

    @property
    def _mpi(self) -> Any:
        return cast(Job, self._job).mpi

    def __repr__(self) -> str:
        return f"<Team: rank {self.rank} of {self.size}>"


def _same(first: Any, second: Any) -> bool:
    if isinstance(first, np.ndarray) or isinstance(second, np.ndarray):
        return np.array_equal(first, second)
    return bool(first == second) or repr(first) == repr(second) == "nan"
