"""A limit on the threads of NumPy's matrix products, which any number of our own threads may set at once."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import threadpoolctl

from conbrio.core.forks import hold_during_fork, on_fork


@contextmanager
def blas_threads(most: int) -> Iterator[None]:
    """NumPy's own threads spin on after a product, on the cores that other ranks and our threads need."""
    with _shared_limit.held(most), _blas().limit(limits=most):
        yield


class _SharedLimit:
    """Where BLAS has one limit for the whole process, the first thread to come sets it, and the last to go lifts it.

    Each does so through a new thread, which leaves alone the libraries that have a limit for each thread.
    """

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._limiter: Any = None
        self._holders: list[int] = []
        hold_during_fork(self._lock)
        on_fork(after_in_child=self._forget_other_threads)

    @contextmanager
    def held(self, most: int) -> Iterator[None]:
        try:
            with self._lock:
                self._holders.append(threading.get_ident())
                if not self._limiter:
                    _in_new_thread(lambda: setattr(self, "_limiter", _blas().limit(limits=most)))
            yield
        finally:
            with self._lock:
                self._holders.remove(threading.get_ident())
                self._lift_if_free()

    def _forget_other_threads(self) -> None:
        self._holders = [holder for holder in self._holders if holder == threading.get_ident()]
        self._lift_if_free()

    def _lift_if_free(self) -> None:
        if self._limiter and not self._holders:
            limiter, self._limiter = self._limiter, None
            _in_new_thread(limiter.restore_original_limits)


_shared_limit = _SharedLimit()


def _in_new_thread(job: Callable[[], None]) -> None:
    thread = threading.Thread(target=job)
    thread.start()
    thread.join()


@cache
def _blas() -> Any:
    return threadpoolctl.ThreadpoolController().select(user_api="blas")
