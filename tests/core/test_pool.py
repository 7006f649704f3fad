import subprocess
import sys
import threading
import weakref

import numpy as np
import pytest

from conbrio.core import pool

OUTLIVING = """
import threading, time
from conbrio.core import pool

def late():
    started.set()
    time.sleep(0.1)
    print("waited for")

def work():
    threading.main_thread().join()
    meeting = threading.Barrier(3, timeout=30)
    import scipy.sparse, sklearn
    print(sorted(pool.map_in_threads(lambda _: meeting.wait(), "abc", 3)))
    pool.submit(late)
    started.wait()

started = threading.Event()
pool.submit(int).result()
threading.Thread(target=work).start()
"""


def test_work_goes_on_in_threads_after_the_main_one_has_ended():
    assert subprocess.check_output([sys.executable, "-c", OUTLIVING], text=True) == "[0, 1, 2]\nwaited for\n"


@pytest.mark.parametrize("threads", [1, 3, 50])
def test_results_come_in_order(threads):
    assert pool.map_in_threads(str, range(20), threads) == list(map(str, range(20)))


def test_a_helpers_failure_reaches_the_caller():
    meeting, caller = threading.Barrier(2, timeout=30), threading.current_thread()

    def job(_):
        meeting.wait()
        return 1 / (threading.current_thread() is caller)

    with pytest.raises(ZeroDivisionError):
        pool.map_in_threads(job, range(2), 2)


def test_jobs_that_are_cancelled_add_no_threads():
    before = threading.active_count()
    for _ in range(2000):
        if not (future := pool.submit(int)).cancel():
            future.result()
    assert threading.active_count() < before + 10


def test_an_idle_thread_keeps_no_array():
    array, freed = np.zeros(3), threading.Event()
    weakref.finalize(array, freed.set)
    assert pool.submit(len, array).result() == 3
    del array
    assert freed.wait(30)
