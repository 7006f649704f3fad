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
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import cgutils, extending, imputils, types

from conbrio.core import limits, pool, processor, settings
from conbrio.core.blas import blas_threads as blas_threads
from conbrio.core.compilation import inline_methods
from conbrio.core.lanes import INT32, Definition, Value, address, call, instruction
from conbrio.core.memory import Array

# Columns of a worker's row on the board. The first two are shared and have cache lines to themselves.
NEXT, DONE, FIRST, END, VICTIM, FINISHED, COLUMNS = 0, 16, 32, 33, 34, 35, 64
MOST_THREADS = 4096
SPINS = 4000  # about 0.1 ms, longer than a task takes
PATIENCE = 64  # spins, before a look at another's only task, which costs both of them a cache miss


def available_threads(processes: int = 1) -> int:
    """This process's part of the cores that so many share, or fewer where a pool or a scheduler has set a limit."""
    chosen = (os.environ.get(name, "") for name in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"))
    return max(1, min([limits.cores() // processes, *(int(limit) for limit in chosen if limit.isdigit())]))


def thread_count(asked: int | None, processes: int = 1) -> int:
    return available_threads(processes) if asked is None else settings.whole("threads", asked, most=MOST_THREADS)


@inline_methods
class Worker(NamedTuple):
    """Tasks are numbered on from stage to stage, so no counter is ever reset and a late worker just catches up."""

    board: Array  # a row for each worker
    number: int

    def share(self, tasks: int) -> Iterable[int]:
        """This worker's part of `range(tasks)`. The loop ends when every task is done, whoever took it."""
        own = self.board[self.number]
        own[FIRST], own[END], own[VICTIM] = own[END], own[END] + tasks, 0
        tasks_taken: Iterable[int] = _claims(self)
        return tasks_taken

    def claim(self) -> int:
        """The next task to do, or -1 once the whole stage is done."""
        board, own, size = self.board, self.board[self.number], len(self.board)
        first, tasks = own[FIRST], own[END] - own[FIRST]
        if size == 1:
            own[VICTIM] += 1
            return int(own[VICTIM] - 1 if own[VICTIM] <= tasks else -1)
        while own[VICTIM] < size:
            owner = (self.number + own[VICTIM]) % size
            seen = _read(board, owner, NEXT)
            task = max(seen - first, tasks * owner // size)
            if task >= tasks * (owner + 1) // size:
                own[VICTIM] += 1
                if own[VICTIM] == 1 and tasks <= size and self.see_stage_end(PATIENCE):
                    return -1
            elif _replace(board, owner, NEXT, seen, first + task + 1):
                own[FINISHED] += 1
                return int(task)
        if not self.see_stage_end(SPINS):
            while not self.see_stage_end(1):
                _nap()
        return -1

    def see_stage_end(self, spins: int) -> bool:
        """Tell the others what this worker has finished, and wait a while for the rest."""
        own = self.board[self.number]
        _publish(self.board, self.number, DONE, own[FINISHED])
        for _ in range(spins):
            done = 0
            for worker in range(len(self.board)):
                done += _read(self.board, worker, DONE)
            if done >= own[END]:
                return True
            _pause()
        return False


class Crew:
    def __init__(self, size: int) -> None:
        self.size = size

    def call(self, kernel: Callable[..., None], *arguments: Any) -> None:
        """`run` a kernel whose first argument is the worker."""
        self.run(lambda worker: kernel(worker, *arguments))

    def run(self, job: Callable[[Worker], None]) -> None:
        """Run `job` on the calling thread, with help from as many of the others as get a core in time."""
        board = np.zeros((self.size, COLUMNS), np.int64)
        helpers = [pool.submit(job, Worker(board, number)) for number in range(1, self.size)]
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
    return address(context, builder, signature.args[0], arguments[0], arguments[1:3])


@instruction
def _read(_: Any, board: Any, row: Any, column: Any) -> Definition:
    signature = types.int64(board, types.intp, types.intp)
    return signature, lambda c, b, s, a: b.load_atomic(_counter(c, b, s, a), "acquire", 8)


@instruction
def _publish(_: Any, board: Any, row: Any, column: Any, value: Any) -> Definition:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store_atomic(arguments[3], _counter(context, builder, signature, arguments), "release", 8)

    return types.none(board, types.intp, types.intp, types.int64), generate


@instruction
def _replace(_: Any, board: Any, row: Any, column: Any, old: Any, new: Any) -> Definition:
    signature = types.boolean(board, types.intp, types.intp, types.int64, types.int64)
    return signature, lambda c, b, s, a: b.extract_value(b.cmpxchg(_counter(c, b, s, a), *a[3:], "monotonic"), 1)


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
