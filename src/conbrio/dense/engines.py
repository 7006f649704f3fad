"""Which device, engine, precision and number of threads a job gets. Nothing here is decided by timing."""

import ctypes
import logging
import sys
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any, NamedTuple, cast

import numpy as np

from conbrio.core import processor, settings
from conbrio.core.compilation import cache_folder
from conbrio.core.errors import InputError
from conbrio.core.memory import Array
from conbrio.core.threads import available_threads, thread_count
from conbrio.dense.fused_engine import FusedEngine
from conbrio.dense.operations import Engine
from conbrio.dense.product import has_fast_bfloat16, instructions
from conbrio.parallel.team import Team

PRECISIONS = "auto", "float32", "bfloat16"
FUSED_DEVICES = "auto", "cpu"

# In multiplications a product:
THREAD_WORK = 1 << 19  # what a thread must get to outweigh the meetings between stages
BFLOAT16_WORK = 1 << 20  # below this the other passes dominate, and bfloat16 gains next to nothing
GPU_STEP_WORK = 1 << 23  # a smaller step takes the CPU no longer than its launches take a GPU
GPU_RANK_WORK = 1 << 28  # the same for a rank's share, which is not replayed and whose gradients cross to the host
GPU_JOB_WORK = 1 << 39  # over all the steps. A smaller job ends in about the time that PyTorch and a GPU take to start

log = logging.getLogger(__name__)


class Arrays(NamedTuple):
    """NumPy, or PyTorch on a device, for code that uses only the functions that both have."""

    library: Any
    device: Any
    to_host: Callable[[Any], Array]

    def double(self, array: Array) -> Any:
        """Copy an array to the device, as float64."""
        if self.library is np:
            return array.astype(np.float64)
        narrow = array.dtype == np.float32  # it is widened when it has arrived
        return self.library.tensor(
            np.ascontiguousarray(array, None if narrow else np.float64), device=self.device
        ).double()


class Hardware(NamedTuple):
    """The user's choice of where to compute. Until `for_job` has settled it, "auto" is the CPU."""

    device: str
    threads: int | None
    neighbours: int = 1  # the ranks that share these cores
    steps: int = 0  # that the job takes with each engine

    @property
    def is_fused(self) -> bool:
        return self.device in FUSED_DEVICES

    def for_job(self, steps: int, step_work: int, team: Team | None = None) -> Hardware:
        """Where to take so many steps, each of `step_work` rows times weights. Every member of the `team` calls this.

        Count the whole job, not what is left of it, so that a resumed run computes as an unbroken one does.
        """
        team, device = team or Team(), self.device
        if device == "cuda" and team.size > 1:
            device = f"cuda:{team.rank_on_host % max(1, _devices(device).count_gpus())}"
        least = GPU_STEP_WORK if team.size == 1 else GPU_RANK_WORK * team.size
        gains = device == "auto" and step_work >= least and steps * step_work >= GPU_JOB_WORK
        own, identity = _own_gpu(team.rank_on_host) if gains else ("cpu", None)
        identities = team.collect(identity)
        if device == "auto":
            device = own if None not in identities and len(set(identities)) == team.size else "cpu"
        return Hardware(device, self.threads, team.neighbours, steps)

    def precision(self, asked: str, rows: int, weights: int) -> str:
        if settings.choice("precision", asked, PRECISIONS) != "auto":
            return asked
        return "bfloat16" if rows * weights >= BFLOAT16_WORK and self._has_fast_bfloat16() else "float32"

    def engine(self, precision: str, rows: int, weights: int) -> Engine:
        """An engine for batches of up to `rows` patterns through about so many weights."""
        most = thread_count(self.threads, self.neighbours)
        if self.is_fused:
            threads = max(1, min(most, max(rows, 8) * weights // THREAD_WORK))
            return cast(Engine, FusedEngine(precision, threads, rows))
        device = self._found()
        from conbrio.dense.tensor_engine import TensorEngine

        return cast(Engine, TensorEngine(device, precision, rows, self.steps))

    def arrays(self, work: int, size: int, what: str) -> Arrays:
        """Where to do `work` multiplications in float64, on arrays of `size` bytes in all. `what` names the job.

        "auto" is the CPU if the GPU has no room, and so is "mps", which has no float64.
        """
        chosen, on_cpu = self.for_job(1, work), Arrays(np, "cpu", np.asarray)
        if chosen.is_fused or (device := chosen._found()).type == "mps":
            return on_cpu
        if size <= (free := _devices(chosen.device).free_bytes(device)):
            return Arrays(import_module("torch"), device, lambda tensor: tensor.cpu().numpy())
        lack = f"{what} would take {size / 1e9:,.2f} GB on {device}, which has {free / 1e9:,.2f} GB free"
        if self.device != "auto":
            raise InputError(f"{lack}. Free some, or use the device 'cpu'.")
        log.warning("%s, so the CPU is used.", lack)
        return on_cpu

    def _found(self) -> Any:
        return _devices(self.device).find_device(str(self.device))

    def _has_fast_bfloat16(self) -> bool:
        return has_fast_bfloat16() if self.is_fused else _devices(self.device).has_bfloat16(self._found())


def _devices(asked: str) -> ModuleType:
    """The module `devices`. It is imported only when needed, because PyTorch takes seconds to load."""
    if not find_spec("torch"):
        raise InputError(f"The device {asked!r} needs PyTorch: pip install torch. Or use the device 'cpu'.")
    return import_module("conbrio.dense.devices")


def _has_nvidia_driver() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True


def _own_gpu(rank_on_host: int) -> tuple[str, str | None]:
    """This process's device and, if that is a GPU, its UUID."""
    if not (_has_nvidia_driver() and find_spec("torch") and (count := _devices("auto").count_gpus())):
        return "cpu", None
    name = f"cuda:{rank_on_host % count}"
    try:
        return name, _devices(name).identify(name)
    except RuntimeError as error:  # it is too old for this PyTorch, or full, or another program's alone
        log.warning("The GPU %s cannot be used (%s), so the CPU is.", name, str(error).splitlines()[0])
        return "cpu", None


def describe() -> dict[str, object]:
    """The device, threads and precision that "auto" gives a large job on this machine."""
    devices = _devices("auto").describe_devices() if find_spec("torch") else "PyTorch is not installed"
    large = Hardware("auto", None).for_job(1, GPU_JOB_WORK)
    return {
        "path": "fused CPU kernels" if large.is_fused else f"{large.device} for large jobs, else fused CPU kernels",
        "cpu": processor.name(),
        "threads": available_threads(),
        "precision": "bfloat16" if has_fast_bfloat16() else "float32",
        "float32_products": instructions("float32"),
        "bfloat16_products": instructions("bfloat16"),
        "gpus": devices,
        "kernel_cache": str(cache_folder()),
    }
