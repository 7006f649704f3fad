import os
import sys
from contextlib import contextmanager

import numpy as np
import psutil
import pytest

import conbrio as cb
from conbrio.core import limits, memory

MB = 1_000_000
V2 = "30 25 0:26 / {}/v2 rw,nosuid shared:4 - cgroup2 cgroup2 rw\n"
V1 = "40 36 0:36 {1} {0}/memory rw - cgroup cgroup rw,memory\n41 36 0:37 {1} {0}/cpu rw - cgroup cgroup rw,cpu\n"
# Each has a limit of 100 MB, of which 70 are used, 30 of them for cached files; and a quota of two and a half cores.
SYSTEMS = {
    "Slurm, v2": {
        "cgroup": "0::/job/step\n",
        "mountinfo": V2,
        "v2/job/memory.max": 100 * MB,
        "v2/job/memory.current": 70 * MB,
        "v2/job/memory.stat": f"anon {40 * MB}\nactive_file {10 * MB}\ninactive_file {20 * MB}\n",
        "v2/job/cpu.max": "250000 100000",
        "v2/job/step/memory.max": "max",
        "v2/job/step/memory.current": MB,
        "v2/job/step/cpu.max": "max 100000",
        "v2/other/memory.max": MB,
    },
    "Slurm, v1": {
        "cgroup": "4:memory:/job/step\n1:cpu,cpuacct:/job/step\n0::/\n",
        "mountinfo": V1.replace("{1}", "/") + V2.replace("{}", "{0}"),
        "memory/job/memory.limit_in_bytes": 100 * MB,
        "memory/job/memory.usage_in_bytes": 70 * MB,
        "memory/job/memory.stat": f"inactive_file 0\ntotal_inactive_file {30 * MB}\n",
        "memory/job/step/memory.limit_in_bytes": 2**63 - 4096,
        "cpu/job/cpu.cfs_quota_us": 250000,
        "cpu/job/cpu.cfs_period_us": 100000,
        "cpu/job/step/cpu.cfs_quota_us": -1,
        "cpu/job/step/cpu.cfs_period_us": 100000,
    },
    "a container that cannot see its parent, v1": {
        "cgroup": "4:memory:/pod/box\n1:cpu,cpuacct:/pod/box\n",
        "mountinfo": V1.replace("{1}", "/pod/box"),
        "memory/memory.limit_in_bytes": 2**63 - 4096,
        "memory/memory.usage_in_bytes": 70 * MB,
        "memory/memory.stat": f"hierarchical_memory_limit {100 * MB}\ntotal_active_file {30 * MB}\n",
        "cpu/cpu.cfs_quota_us": 250000,
        "cpu/cpu.cfs_period_us": 100000,
    },
}
linux = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces these limits.")


@pytest.fixture
def system(tmp_path, monkeypatch):
    """Puts the process on a machine of eight cores that has these files."""

    def make(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(str(text).format(tmp_path))

    monkeypatch.setattr(limits, "PROCESS", tmp_path)
    monkeypatch.setattr(os, "process_cpu_count", lambda: 8)
    for name in "cores", "_resident_limit":
        monkeypatch.setattr(limits, name, getattr(limits, name).__wrapped__)
    return make


@contextmanager
def ulimit(name, room):
    import resource

    kind, used = getattr(resource, name), psutil.Process().memory_info()
    before, limit = resource.getrlimit(kind), room + (used.vms if name == "RLIMIT_AS" else used.data)
    resource.setrlimit(kind, (limit, before[1]))
    try:
        yield limit
    finally:
        resource.setrlimit(kind, before)


def is_spilled(size):
    ones = np.broadcast_to(np.float32(1), (size // 4000, 1000))
    result = memory.map_rows(np.negative, ones, 1000)
    assert result[0, 0] == result[-1, -1] == -1
    return isinstance(result, np.memmap)


@pytest.mark.parametrize("name", SYSTEMS)
def test_a_cgroups_limits_count(system, name):
    system(SYSTEMS[name])
    assert (limits.total_memory(), limits.free_memory(), limits.cores()) == (100 * MB, 60 * MB, 3)
    with pytest.raises(cb.InputError, match=r"A net would take 0\.2 GB, and this process is limited to 0\.1 GB"):
        memory.check_fits(200 * MB, "A net")
    assert [is_spilled(20 * MB), is_spilled(40 * MB)] == [False, True]


def test_without_cgroups_the_machine_counts(system):
    assert (limits.total_memory(), limits.cores()) == (psutil.virtual_memory().total, 8)


@linux
def test_a_limit_on_data_makes_work_spill():
    with ulimit("RLIMIT_DATA", 100 * MB) as limit:
        assert limits.total_memory() == limit
        assert is_spilled(120 * MB)


@linux
def test_a_limit_on_address_space_counts_mapped_files_too(tmp_path):
    np.lib.format.open_memmap(tmp_path / "X.npy", "w+", np.float32, (500_000, 1000))
    with pytest.raises(cb.InputError, match="no file"):  # which imports the readers while there is room
        cb.read_data(tmp_path / "none.npy")
    with ulimit("RLIMIT_AS", 200 * MB) as limit:
        assert limits.free_memory() == pytest.approx(200 * MB, rel=0.1)
        with pytest.raises(cb.InputError, match="is limited to"):
            memory.check_fits(limit + 1, "A net")
        assert not is_spilled(120 * MB)
        with pytest.raises(cb.InputError, match="ulimit -v"):
            is_spilled(300 * MB)
        with pytest.raises(cb.InputError, match="more data than the memory"):
            cb.read_data(tmp_path / "X.npy")
