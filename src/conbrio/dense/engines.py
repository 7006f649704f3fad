"""Which engine, precision and number of threads a job gets. Nothing here is decided by timing."""

from importlib.util import find_spec
from typing import NamedTuple, cast

from conbrio.core import processor, settings
from conbrio.core.compilation import cache_folder
from conbrio.core.errors import InputError
from conbrio.core.threads import available_threads, thread_count
from conbrio.dense.fused_engine import FusedEngine
from conbrio.dense.operations import Engine
from conbrio.dense.product import has_fast_bfloat16, instructions

PRECISIONS = "auto", "float32", "bfloat16"
FUSED_DEVICES = "auto", "cpu"

# In multiplications a product:
THREAD_WORK = 1 << 19  # what a thread must get to outweigh the meetings between stages
BFLOAT16_WORK = 1 << 20  # below this the other passes dominate, and bfloat16 gains next to nothing


class Hardware(NamedTuple):
    """The user's choice of where to compute."""

    device: str
    threads: int | None
    neighbours: int = 1  # the ranks that share these cores

    def precision(self, asked: str, rows: int, weights: int) -> str:
        if settings.choice("precision", asked, PRECISIONS) != "auto":
            return asked
        faster = self.device in FUSED_DEVICES and has_fast_bfloat16() and rows * weights >= BFLOAT16_WORK
        return "bfloat16" if faster else "float32"

    def engine(self, precision: str, rows: int, weights: int) -> Engine:
        """An engine for batches of up to `rows` patterns through about so many weights."""
        most = thread_count(self.threads, self.neighbours)
        if self.device in FUSED_DEVICES:
            threads = max(1, min(most, max(rows, 8) * weights // THREAD_WORK))
            return cast(Engine, FusedEngine(precision, threads, rows))
        if not find_spec("torch"):
            raise InputError(f"The device {self.device!r} needs PyTorch: pip install torch. Or use the device 'cpu'.")
        from conbrio.dense.tensors import TensorEngine, find_device

        return cast(Engine, TensorEngine(find_device(str(self.device).removeprefix("torch-")), precision))


def describe() -> dict[str, object]:
    """What "auto" comes to on this machine, for a large job."""
    devices = "PyTorch is not installed"
    if find_spec("torch"):
        from conbrio.dense.tensors import describe_devices

        devices = describe_devices()
    return {
        "path": "fused CPU kernels",
        "cpu": processor.name(),
        "threads": available_threads(),
        "precision": "bfloat16" if has_fast_bfloat16() else "float32",
        "float32_products": instructions("float32"),
        "bfloat16_products": instructions("bfloat16"),
        "gpus": devices,
        "kernel_cache": str(cache_folder()),
    }
