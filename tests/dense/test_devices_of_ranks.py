"""Which device each rank gets, with made-up GPUs. The ranks import this file, so it does not import PyTorch."""

from types import SimpleNamespace

from ranks import check_on

from conbrio.dense import engines

PAPER = 24_000, 125 * (784 * 500 + 500 * 500 + 500 * 2000)
LARGE_BATCHES = 1000, 1 << 31


def choosing(team):
    def device(asked, gpus, job=LARGE_BATCHES, identify=str):
        engines._has_nvidia_driver = lambda: True
        engines._devices = lambda _: SimpleNamespace(count_gpus=lambda: gpus, identify=identify)
        return engines.Hardware(asked, None).for_job(*job, team).device

    assert device("cuda", 2) == device("auto", 2) == f"cuda:{team.rank}"
    assert device("cuda", 1) == device("auto", 1, identify=lambda _: team.rank) == "cuda:0"  # as Slurm shows them
    assert device("auto", 1) == device("auto", 2 * team.rank) == device("auto", 2, PAPER) == "cpu"
    assert device(["cpu", "auto"][team.rank], 2) == "cpu"


def test_each_rank_takes_its_own_gpu_or_none_does():
    check_on(2, choosing)
