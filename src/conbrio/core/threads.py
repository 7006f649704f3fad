"""Threads that all run the same kernel and share out its stages.

    for task in worker.share(tasks):
        ...

Each worker takes the tasks of its own share, which keeps their data in its cache, and then helps the others. A stage
ends when its tasks are done, not when every worker has arrived, so a slow or descheduled core holds up nothing but
the one task in its hands. The threads are Python's, which makes this safe after a fork and from several callers.
"""

import os
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from typing import Any, NamedTuple

import joblib
import numpy as np
from llvmlite import ir
from numba.core import cgutils, extending, imputils, types

from conbrio.core import processor, settings
from conbrio.core.compilation import inline_methods
from conbrio.core.lanes import INT32, Definition, Value, address, call, instruction
from conbrio.core.memory import Array

# Columns of a worker's row on the board. The first is shared and has cache lines to itself; the others are private.
NEXT, FIRST, END, VICTIM, FINISHED, COLUMNS = 0, 16, 17, 18, 19, 48
SPINS = 4000  # about 0.1 ms, longer than a task takes


def available_threads(processes: int = 1) -> int:
    """This process's part of the cores that so many share, or fewer where a pool or a scheduler has set a limit."""
    limits = (os.environ.get(name, "") for name in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"))
    return max(1, min([_cores() // processes, *(int(limit) for limit in limits if limit.isdigit())]))


def thread_count(asked: int | None, processes: int = 1) -> int:
    return available_threads(processes) if asked is None else settings.whole("threads", asked, most=4096)


@cache
def _cores() -> int:
    """It heeds CPU affinity and a container's quota."""
    return int(joblib.cpu_count())


@inline_methods
class Worker(NamedTuple):
    """Tasks are numbered on from stage to stage, so no counter is ever reset and a late worker just catches up."""

    board: Array  # a row for each worker, and a last one that counts finished tasks
    number: int

    def share(self, tasks: int) -> Iterable[int]:
        """This worker's part of `range(tasks)`. The loop ends when every task is done, whoever took it."""
        own = self.board[self.number]
        own[FIRST], own[END], own[VICTIM], own[FINISHED] = own[END], own[END] + tasks, 0, 0
        tasks_taken: Iterable[int] = _claims(self)
        return tasks_taken

    def claim(self) -> int:
        """The next task to do, or -1 once the whole stage is done."""
        board, own, size = self.board, self.board[self.number], len(self.board) - 1
        first, tasks = own[FIRST], own[END] - own[FIRST]
        if size == 1:
            own[FINISHED] += 1
            return int(own[FINISHED] - 1 if own[FINISHED] <= tasks else -1)
        while own[VICTIM] < size:
            owner = (self.number + own[VICTIM]) % size
            seen = _read(board, owner)
            task = max(seen - first, tasks * owner // size)
            if task >= tasks * (owner + 1) // size:
                own[VICTIM] += 1
            elif _replace(board, owner, seen, first + task + 1):
                own[FINISHED] += 1
                return int(task)
        _add(board, size, own[FINISHED])
        spins = 0
        while _read(board, size) < own[END]:
            spins += 1
            if spins < SPINS:
                _pause()
            else:
                _nap()
        return -1


class Crew:
    def __init__(self, size: int) -> None:
        self.size = size

    @cached_property
    def _pool(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(self.size, "conbrio")

    def call(self, kernel: Callable[..., None], *arguments: Any) -> None:
        """`run` a kernel whose first argument is the worker."""
        self.run(lambda worker: kernel(worker, *arguments))

    def run(self, job: Callable[[Worker], None]) -> None:
        """Run `job` on the calling thread, with help from as many of the others as get a core in time."""
        board = np.zeros((self.size + 1, COLUMNS), np.int64)
        helpers = [self._pool.submit(job, Worker(board, number)) for number in range(1, self.size)]
        job(Worker(board, 0))
        for helper in helpers:
            helper.cancel()


class _Claims(types.SimpleIteratorType):  # type: ignore[misc]
    """`iter(worker.claim, -1)`, which Numba lacks."""

    def __init__(self, worker: Any) -> None:
        self.worker = worker
        super().__init__(f"Claims({worker})", types.intp)


extending.register_model(_Claims)(lambda manager, claims: manager.lookup(claims.worker))


@instruction
def _claims(_: Any, worker: Any) -> Definition:
    return _Claims(worker)(worker), lambda c, b, s, a: a[0]


@extending.lower_builtin("iternext", _Claims)  # type: ignore[untyped-decorator]
@imputils.iternext_impl(imputils.RefType.UNTRACKED)  # type: ignore[untyped-decorator]
def _next_claim(context: Any, builder: Any, signature: Any, arguments: Any, result: Any) -> None:
    task = context.compile_internal(builder, Worker.claim, types.intp(signature.args[0].worker), arguments)
    result.set_valid(builder.icmp_signed(">=", task, cgutils.intp_t(0)))
    result.yield_(task)


def _counter(context: Any, builder: Any, signature: Any, arguments: Any) -> Value:
    return address(context, builder, signature.args[0], arguments[0], [arguments[1], arguments[1].type(NEXT)])


@instruction
def _read(_: Any, board: Any, row: Any) -> Definition:
    return types.int64(board, types.intp), lambda c, b, s, a: b.load_atomic(_counter(c, b, s, a), "acquire", 8)


@instruction
def _add(_: Any, board: Any, row: Any, amount: Any) -> Definition:
    signature = types.int64(board, types.intp, types.int64)
    return signature, lambda c, b, s, a: b.atomic_rmw("add", _counter(c, b, s, a), a[2], "release")


@instruction
def _replace(_: Any, board: Any, row: Any, old: Any, new: Any) -> Definition:
    signature = types.boolean(board, types.intp, types.int64, types.int64)
    return signature, lambda c, b, s, a: b.extract_value(b.cmpxchg(_counter(c, b, s, a), *a[2:], "monotonic"), 1)


@instruction
def _pause(_: Any) -> Definition:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        if "sse2" in processor.features():
            call(builder, "llvm.x86.sse2.pause", ir.VoidType())
        elif "neon" in processor.features():
            call(builder, "llvm.aarch64.isb", ir.VoidType(), INT32(15))

    return types.none(), generate


@instruction
def _nap(_: Any) -> Definition:
    """Give the core away: the worker that is waited for may need it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        name, length = ("Sleep", 0) if sys.platform == "win32" else ("usleep", 20)
        call(builder, name, ir.VoidType(), INT32(length))

    return types.none(), generate
