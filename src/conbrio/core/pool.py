"""Threads that are kept for the next job, since a small job takes no longer than starting one.

A `ThreadPoolExecutor` refuses work once the main thread has ended, though other threads may still be training.
"""

import atexit
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from functools import cache, partial
from queue import SimpleQueue
from threading import Thread
from typing import Any

from conbrio.core.forks import on_fork


def submit[T](job: Callable[..., T], *arguments: Any) -> Future[T]:
    """Start `job` on an idle thread, or else on a new one."""
    return _pool().submit(partial(job, *arguments))


def map_in_threads[Item, T](job: Callable[[Item], T], items: Sequence[Item], threads: int) -> list[T]:
    """The calling thread is one of the `threads`. After a failure no more items are begun."""
    results: dict[int, T] = {}
    places = iter(range(len(items)))

    def work() -> None:
        try:
            for place in places:
                results[place] = job(items[place])
        finally:
            deque(places, maxlen=0)

    helpers = [submit(work) for _ in range(min(threads, len(items)) - 1)]
    try:
        work()
    finally:
        wait(helpers)
    for helper in helpers:
        helper.result()
    return [results[place] for place in range(len(items))]


class _Pool:
    def __init__(self) -> None:
        self._jobs: SimpleQueue[tuple[Future[Any], Callable[[], Any]]] = SimpleQueue()
        self._idle: list[None] = []  # an item for each thread that no job has been promised to
        self.running: set[Future[Any]] = set()

    def submit[T](self, job: Callable[[], T]) -> Future[T]:
        try:
            self._idle.pop()
        except IndexError:
            Thread(target=self._serve, name="conbrio", daemon=True).start()
        future: Future[T] = Future()
        future.add_done_callback(lambda _: self._idle.append(None))  # a cancelled job frees its thread at once
        self._jobs.put((future, job))
        return future

    def _serve(self) -> None:
        while True:
            self._run(*self._jobs.get())  # in a call of its own, so that an idle thread keeps no job's arrays

    def _run(self, future: Future[Any], job: Callable[[], Any]) -> None:
        if future.set_running_or_notify_cancel():
            self.running.add(future)
            try:
                future.set_result(job())
            except BaseException as error:
                future.set_exception(error)
            self.running.remove(future)


_pool = cache(_Pool)
on_fork(after_in_child=_pool.cache_clear)
atexit.register(lambda: wait(_pool().running.copy()))  # or the process could be torn down under a kernel or compiler
