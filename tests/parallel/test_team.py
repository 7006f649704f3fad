import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from ranks import check_on, launch

import conbrio as cb
from conbrio.core.model_file import ModelFile
from conbrio.core.threads import available_threads
from conbrio.parallel import team as team_module


def collectives(team):
    for rows in 0, 1, 3, 1001:
        arrays = np.random.default_rng(rows).integers(100, size=(team.size, rows, 5)).astype(np.float32)
        share, before = team.share(rows), team.bytes_sent
        array = arrays[team.rank].copy()
        team.sum_shares(array)
        np.testing.assert_array_equal(array[share], arrays.sum(axis=0)[share])
        team.gather_shares(array)
        np.testing.assert_array_equal(array, arrays.sum(axis=0))
        assert sum(team.collect(team.bytes_sent - before)) == 2 * (team.size - 1) * array.nbytes
        team.sum(array)
        np.testing.assert_array_equal(array, team.size * arrays.sum(axis=0))

    assert team.collect(team.rank) == list(range(team.size))
    assert team.on_lead(lambda: time.sleep(0.3) or team.rank) == 0
    assert team.is_lead or team.seconds_waited > 0.1
    with pytest.raises(cb.InputError, match="no file absent"):
        team.on_lead(lambda: ModelFile.read("absent").steps)
    with pytest.raises(FileNotFoundError):
        team.on_lead(Path("absent").read_text)
    with pytest.raises(cb.InputError, match="C order"):
        team.gather_shares(np.zeros((4, 3)).T)
    team.agree({"array": np.ones(3), "nan": np.nan})
    if team.size > 1:
        with pytest.raises(cb.InputError, match=f"disagree on x: rank 0 has False, and rank {team.size - 1} has True"):
            team.agree({"y": 1, "x": team.rank == team.size - 1})
    assert team.size * available_threads(team.neighbours) <= max(team.size, available_threads())


@pytest.mark.parametrize("ranks", [1, (2, 3, 4)], ids=str)
def test_collectives(ranks):
    check_on(ranks, collectives)


def test_a_team_of_one_never_imports_mpi():
    code = (
        "import sys, conbrio as cb; team = cb.Team(); cb.RBM(2, epochs=1).fit([[0, 1]], team=team);"
        "cb.DataBlock(team, 3).ready(); print('mpi4py' in sys.modules, team.bytes_sent)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False 0\n"


def some_fail(team, failing, exits):
    team_module.GRACE = 0.2
    if team.rank in failing:
        if exits:
            sys.exit()
        raise RuntimeError("the cause")
    team.sum(np.zeros(3))


@pytest.mark.parametrize("failing", [[0], [2], [1, 2], [0, 1, 2]])
def test_an_error_anywhere_ends_the_job_with_one_traceback(failing):
    outcome = launch(3, some_fail, failing, False)
    assert (outcome.returncode, outcome.stderr.count("RuntimeError: the cause")) == (1, 1)


def test_a_rank_that_just_leaves_is_not_waited_for():
    outcome = launch(3, some_fail, [1], True)
    assert (outcome.returncode, outcome.stderr.count("Rank 1 ended while the others were waiting")) == (1, 1)
