import math
import time

import numba
import numpy as np
import pytest

from conbrio.core.compilation import OPTIONS
from conbrio.core.threads import Crew, available_threads


@numba.njit(nogil=True, **OPTIONS)
def pascal(worker, triangle):
    """Each stage needs the whole of the one before, and a task done twice would count twice."""
    for row in range(1, len(triangle)):
        for column in worker.share(row + 1):
            triangle[row, column + 1] += (triangle[row - 1, column] + triangle[row - 1, column + 1]) % 1_000_003


@pytest.mark.parametrize("size", [1, 2, 5, 40])
@pytest.mark.parametrize("lateness", [0, 0.002])
def test_every_task_is_done_once_and_in_its_stage(size, lateness):
    triangle = np.zeros((700, 701), np.int64)
    triangle[0, 1] = 1

    def job(worker):
        time.sleep(lateness * (worker.number % 3))
        pascal(worker, triangle)

    Crew(size).run(job)
    assert triangle[-1, 1:].tolist() == [math.comb(699, k) % 1_000_003 for k in range(700)]


def test_a_process_pools_limit_is_kept(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert available_threads() == 1
