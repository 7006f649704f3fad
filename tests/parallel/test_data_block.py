import re
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from ranks import check_on, mpiexec, run

import conbrio as cb
from conbrio.parallel import team as team_module


def random_partitions(team):
    """Against the whole virtual array, which every rank can work out from the shared seed."""
    rng = np.random.default_rng(0)
    for _ in range(150):
        length, wrap = int(rng.integers(1, 12)), bool(rng.integers(2))
        edges = [0, *sorted(rng.integers(length + 1, size=team.size - 1).tolist()), length]
        spill = rng.integers(3, size=(team.size, 2)) * rng.integers(2)
        produced = [
            slice(max(0, edges[r] - int(spill[r, 0])), min(length, edges[r + 1] + int(spill[r, 1])))
            for r in range(team.size)
        ]
        wanted = np.sort(rng.integers(-length - 2, 2 * length + 2, size=(team.size, 2))).tolist()[team.rank]
        block = cb.DataBlock(team, (length, 2), produced[team.rank], slice(*wanted), dtype=np.int64, wrap=wrap)
        rows = np.arange(*wanted)
        outside = ((rows < 0) | (rows >= length)) & (not wrap)
        block.wanted[outside] = -7
        for _ in range(2):
            values, whole = rng.integers(1000, size=(team.size, length, 2)), np.zeros((length, 2), int)
            for rank, part in enumerate(produced):
                whole[part] += values[rank, part]
            block.produced[:] = values[team.rank, produced[team.rank]]
            block.ready()
            np.testing.assert_array_equal(block.wait(), np.where(outside[:, None], -7, whole[rows % length]))


def several_blocks_under_way(team):
    gathered, summed, before = cb.DataBlock(team, 60_000), cb.DataBlock(team, 600, slice(600)), team.bytes_sent
    gathered.produced[:] = np.arange(60_000)[team.share(60_000)]
    summed.produced[:] = np.random.default_rng(team.rank).random(600)
    for block in (gathered, summed)[:: 1 if team.rank % 2 else -1]:
        block.ready()
    np.testing.assert_array_equal(gathered.wait(), np.arange(60_000))
    assert len(set(team.collect(summed.wait().tobytes()))) == 1
    assert team.bytes_sent - before == 4 * (60_000 // team.size + 600) * (team.size - 1)


def everything(team):
    random_partitions(team)
    several_blocks_under_way(team)


def test_on_ranks():
    check_on((2, 3, 4), everything)


def one_leaves_and_one_is_late(team):
    team_module.GRACE = 0.1
    block = cb.DataBlock(team, 3, wants=slice(3 * team.is_lead))
    block.produced[:] = team.rank
    time.sleep(team.rank == 2)
    block.ready()
    assert block.wait().tolist() == [0, 1, 2] * team.is_lead


def test_a_partner_that_has_delivered_may_leave():
    check_on(3, one_leaves_and_one_is_late)


def test_alone():
    everything(cb.Team())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"produces": slice(2, 5)}, "rows 0:2, which no rank produces"),
        ({"produces": slice(0, 4), "wants": slice(-1, 2), "wrap": True}, "rows 4:5, which no rank produces"),
        ({"produces": slice(0, 6)}, "a block that has 5"),
        ({"wants": slice(0, 4, 2)}, "with no step"),
        ({"wants": slice(3, 1)}, "to a later one"),
    ],
)
def test_impossible_partitions_are_refused(options, message):
    with pytest.raises(cb.InputError, match=message):
        cb.DataBlock(cb.Team(), 5, **options)


def test_calls_out_of_order_are_refused():
    block = cb.DataBlock(cb.Team(), 5)
    with pytest.raises(cb.ConbrioError, match="ready"):
        block.wait()
    block.ready()
    with pytest.raises(cb.ConbrioError, match="twice"):
        block.ready()


def test_the_manuals_algorithm_gives_the_closed_form_on_any_number_of_ranks():
    page = (Path(__file__).parents[2] / "docs/clusters.md").read_text()
    code = next(code for code in re.findall(r"```python\n(.*?)```", page, re.DOTALL) if "DataBlock" in code)
    decay = 1 - 0.5 * (1 - np.cos(2 * np.pi / 120))
    for ranks in 1, 3:
        assert float(run(mpiexec(ranks, sys.executable, "-c", code)).stdout) == pytest.approx(60 * decay**400)
