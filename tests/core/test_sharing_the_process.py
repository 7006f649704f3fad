"""What one thread's work leaves to other threads, and to a forked child."""

import multiprocessing
import os
import threading
import time
from contextlib import contextmanager

import numpy as np  # noqa: F401, for its BLAS
import pytest
import threadpoolctl
from numba.core.compiler_lock import global_compiler_lock

from conbrio.core import pool
from conbrio.core.compilation import kernel
from conbrio.core.threads import blas_threads

forking = pytest.mark.skipif(not hasattr(os, "fork"), reason="There is no fork.")
pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork")


def blas_count():
    return min(library["num_threads"] for library in threadpoolctl.threadpool_info() if library["user_api"] == "blas")


@pytest.fixture
def blas_before():
    if (count := blas_count()) == 1:
        pytest.skip("BLAS has one thread already.")
    return count


@contextmanager
def another_thread_in(context):
    """Yields the function that lets it leave."""
    inside, done = threading.Event(), threading.Event()

    def stay():
        with context:
            inside.set()
            done.wait()

    def leave():
        done.set()
        thread.join()

    (thread := threading.Thread(target=stay)).start()
    inside.wait()
    try:
        yield leave
    finally:
        leave()


def holds_in_a_fork(check):
    child = multiprocessing.get_context("fork").Process(target=lambda: os._exit(not check()))
    child.start()
    child.join(60)
    child.kill()
    return child.exitcode == 0


def double(number):
    return 2 * number


def test_the_limit_on_blas_lasts_until_the_last_thread_leaves(blas_before):
    with another_thread_in(blas_threads(1)) as leave, blas_threads(1):
        leave()
        assert blas_count() == 1
    assert blas_count() == blas_before


@forking
def test_a_child_is_free_of_another_threads_limit_on_blas(blas_before):
    with another_thread_in(blas_threads(1)):
        assert holds_in_a_fork(lambda: blas_count() == blas_before)


@forking
def test_a_child_has_threads_of_its_own():
    pool.map_in_threads(time.sleep, [0.01, 0], 2)
    assert holds_in_a_fork(lambda: pool.submit(double, 21).result() == 42)


@forking
def test_a_child_can_compile_though_another_thread_was_compiling():
    with another_thread_in(global_compiler_lock) as leave:
        threading.Timer(0.2, leave).start()
        assert holds_in_a_fork(lambda: kernel(double)(21) == 42)
