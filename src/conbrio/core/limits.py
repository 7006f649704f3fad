"""The memory and cores that this process may use: the machine's, or less under a container, a scheduler or ulimit."""

import math
import os
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import psutil

if sys.platform == "linux":
    import resource

PROCESS = Path("/proc/self")
MEMORY_LIMITS = "memory.max", "memory.high", "memory.limit_in_bytes"  # cgroup v2's two, and v1's


def total_memory() -> int:
    """In bytes, by the tightest limit."""
    return min([_resident_limit(), *_ulimits().values()])


def free_memory(*, address_space: bool = True) -> int:
    """The bytes that can still be allocated. Without `address_space`, `ulimit -v` is left out."""
    free = [psutil.virtual_memory().available, *map(_free_in, _cgroups("memory")), _free_under("data")]
    return int(max(0, min(*free, free_address_space() if address_space else math.inf)))


def free_address_space() -> float:
    """The bytes that `ulimit -v` leaves. It is the one limit against which a mapped file counts."""
    return _free_under("vms")


@cache
def cores() -> int:
    """It heeds CPU affinity and a cgroup's quota."""
    count = os.process_cpu_count() or 1
    for group in _cgroups("cpu"):
        match _numbers(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period]:
                count = min(count, math.ceil(quota / period))
    return count


@cache
def _resident_limit() -> int:
    return int(min([psutil.virtual_memory().total, *map(_limit_of, _cgroups("memory"))]))


def _ulimits() -> dict[str, int]:
    """Those that are set, under psutil's names for what they limit."""
    if sys.platform != "linux":
        return {}
    limits = {"vms": resource.getrlimit(resource.RLIMIT_AS)[0], "data": resource.getrlimit(resource.RLIMIT_DATA)[0]}
    return {name: limit for name, limit in limits.items() if limit != resource.RLIM_INFINITY}


def _free_under(name: str) -> float:
    limit = _ulimits().get(name)
    return math.inf if limit is None else max(0, limit - int(getattr(psutil.Process().memory_info(), name)))


def _limit_of(group: Path) -> float:
    """Version 1 also tells the limit of ancestors that a container cannot see."""
    return min([_statistics(group).get("hierarchical_memory_limit", math.inf), *_numbers(group, *MEMORY_LIMITS)])


def _free_in(group: Path) -> float:
    """Cached files count as used, but the kernel gives them up. Version 1 has its descendants' under `total_`."""
    statistics = _statistics(group)
    cached = sum(statistics.get(f"total_{name}", statistics.get(name, 0)) for name in ("active_file", "inactive_file"))
    return _limit_of(group) - sum(_numbers(group, "memory.current", "memory.usage_in_bytes")) + cached


def _cgroups(controller: str) -> Iterator[Path]:
    """The folders of this process's cgroups and of their ancestors, on one of which Slurm sets a job's limits."""
    memberships = [line.split(":", 2) for line in _text(PROCESS / "cgroup").splitlines()]
    own = {name: Path(path) for _, names, path in memberships for name in names.split(",")}  # version 2 has no name
    for line in _text(PROCESS / "mountinfo").split("\n")[
        :-1
    ]:  # splitlines would cut at characters that a name may hold
        _, _, _, root, mount, *_, kind, _, options = line.split(" ")
        if kind == "cgroup2" or (kind == "cgroup" and controller in options.split(",")):
            path = own.get("" if kind == "cgroup2" else controller)
            if path and path.is_relative_to(root):
                inner = path.relative_to(root)
                yield from (mount / folder for folder in (inner, *inner.parents))


def _statistics(group: Path) -> dict[str, int]:
    return {name: int(value) for name, value in map(str.split, _text(group / "memory.stat").splitlines())}


def _numbers(group: Path, *files: str) -> list[int]:
    """Of those files that are there. No limit is written as "max" or -1, which are left out."""
    return [int(word) for file in files for word in _text(group / file).split() if word.isdigit()]


def _text(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""
