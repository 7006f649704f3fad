"""Finding PyTorch's devices, asking about their memory and precision, and capturing CUDA graphs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, cast
from weakref import WeakValueDictionary

import torch

from conbrio.core.errors import InputError

type Work = Callable[[], None]
type Capture = Callable[[Work], Work]


def find_device(name: str) -> torch.device:
    try:
        return torch.empty(0, device=name.removeprefix("torch-")).device
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0].split(". ")[0]
        raise InputError(
            f"PyTorch cannot use the device {name!r} ({cause}). The GPUs here: {describe_devices()}. "
            "Name one that is here, or use the device 'cpu'."
        ) from error


def describe_devices() -> str:
    names = [f"cuda:{index} ({torch.cuda.get_device_name(index)})" for index in range(count_gpus())]
    names += ["mps"] * torch.backends.mps.is_available()
    return ", ".join(names) or f"none that PyTorch {torch.__version__} can use"


def count_gpus() -> int:
    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def identify(name: str) -> str:
    """A GPU's UUID, which is the same in every process. Raise a RuntimeError if the GPU cannot compute."""
    torch.ones(1, device=name).add(1).item()
    return str(torch.cuda.get_device_properties(name).uuid)


def has_bfloat16(device: torch.device) -> bool:
    """Whether its matrix units take bfloat16, as NVIDIA's do from Ampere on."""
    return device.type == "cuda" and torch.cuda.get_device_capability(device) >= (8, 0)


def free_bytes(device: torch.device) -> float:
    if device.type == "cuda":
        unused = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + unused
    if device.type == "mps":
        return torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory()
    return float("inf")


def wait_for(device: torch.device) -> None:
    if device.type == "cuda":
        torch.cuda.current_stream(device).synchronize()
    elif device.type == "mps":
        torch.mps.synchronize()


@contextmanager
def true_float32() -> Iterator[None]:
    """Switch off TF32 and autocasting, which keep few bits of each operand, and then restore the program's settings.

    PyTorch has an old setting and new ones for that, and raises if it is asked for the old one when they disagree.
    """
    backends = torch.backends.cuda.matmul, cast(Any, torch.backends.mkldnn).matmul
    new, old = [backend.fp32_precision for backend in backends], "highest"
    with suppress(RuntimeError):
        old = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("highest")
    try:
        with torch.autocast("cpu", enabled=False), torch.autocast("cuda", enabled=False):
            yield
    finally:
        torch.set_float32_matmul_precision(old)
        for backend, precision in zip(backends, new, strict=True):
            backend.fp32_precision = precision


def capture_on(device: torch.device) -> Capture | None:
    """The function that captures CUDA graphs on this device, if it has them."""
    return _graphs.setdefault(device, _Graphs(device)).capture if device.type == "cuda" else None


class _Graphs:
    """All the graphs on a device. None is destroyed until the last engine that captures there is.

    Graphs from one stream can share a cuBLAS workspace, and before PyTorch 2.15 destroying any of them freed it.
    """

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._kept: list[torch.cuda.CUDAGraph] = []

    def capture(self, work: Work) -> Work:
        """Capture the kernels that `work` launches, and return their replay. It runs once first, to set up cuBLAS."""
        graph, stream = torch.cuda.CUDAGraph(), _capturing_stream(self._device)
        self._kept.append(graph)
        wait_for(self._device)
        with torch.cuda.device(self._device), torch.cuda.stream(stream):
            work()
            with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
                work()
        return graph.replay


_graphs = WeakValueDictionary[torch.device, _Graphs]()


@cache
def _capturing_stream(device: torch.device) -> torch.cuda.Stream:
    """One stream for every capture, since cuBLAS may keep a workspace for each stream that it meets."""
    return torch.cuda.Stream(device)
