"""What PyTorch says of this machine's devices, and the few calls that only a GPU answers."""

import gc
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from typing import Any, cast

import torch

from conbrio.core.errors import InputError

type Work = Callable[[], None]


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
    """The same for a GPU in every process, whatever number each knows it by. It raises if the GPU cannot compute."""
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
    """The user's program may have allowed TF32 or autocasting, which keep few bits of each operand.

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


def capture(device: torch.device, work: Work) -> Work:
    """The kernels that `work` launches, as a CUDA graph to replay. It runs once first, for cuBLAS to set itself up."""
    graph, stream = torch.cuda.CUDAGraph(), _capturing_stream(device)
    wait_for(device)
    with torch.cuda.device(device), torch.cuda.stream(stream), ExitStack() as afterwards:
        afterwards.callback(stream.synchronize)
        work()
        if gc.isenabled():  # to free an old graph would spoil the capture
            gc.disable()
            afterwards.callback(gc.enable)
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
            work()
    return graph.replay


@cache
def _capturing_stream(device: torch.device) -> torch.cuda.Stream:
    """One serves every capture, since cuBLAS keeps a workspace for each stream that it meets."""
    return torch.cuda.Stream(device)
