"""The dense operations as plain tensor expressions: the path for GPUs, and the fused engine's check.

Parameters may have leading axes, to train several nets at once, and a step or a pace may be made of tensors. Nothing
in an operation reads a value back to the host.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from conbrio.core.errors import InputError
from conbrio.core.memory import Array, Floats
from conbrio.core.random import salted, uniform
from conbrio.dense.operations import NO_SAMPLE, Batch, Pace, Parameters, Phases


@dataclass
class Units:
    values: Tensor


class Link(NamedTuple):
    weights: Tensor  # (source units, target units)
    bias: Tensor


@dataclass
class Connection:
    parameters: list[Tensor]  # in the order of `Parameters`
    velocities: list[Tensor]
    squared_difference: Tensor
    activity: Tensor

    @property
    def up(self) -> Link:
        return Link(self.parameters[0].mT, self.parameters[2])

    @property
    def down(self) -> Link:
        return Link(self.parameters[0], self.parameters[1])


def find_device(name: str) -> torch.device:
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0].split(". ")[0]
        raise InputError(f"PyTorch cannot use the device {name!r} ({cause}). Use the device 'cpu'.") from error


def describe_devices() -> str:
    names = [f"cuda:{index} ({torch.cuda.get_device_name(index)})" for index in range(torch.cuda.device_count())]
    names += ["mps"] * torch.backends.mps.is_available()
    return ", ".join(names) or f"none that PyTorch {torch.__version__} can use"


class TensorEngine:
    """Both the engine and its operations."""

    def __init__(self, device: torch.device, precision: str) -> None:
        self._device, self._dtype = device, getattr(torch, precision)

    def units(self, size: int) -> Units:
        return Units(torch.zeros(0, size, device=self._device))

    def connect(self, parameters: Parameters, velocities: Parameters | None = None) -> Connection:
        tensors = [self.table(array) for array in parameters]
        activity = torch.zeros_like(tensors[2])
        return Connection(tensors, [self.table(array) for array in velocities or ()], activity.sum(-1), activity)

    def parameters(self, connection: Connection) -> tuple[Parameters, Parameters]:
        return Parameters(*map(self.array, connection.parameters)), Parameters(*map(self.array, connection.velocities))

    def is_finite(self, connection: Connection) -> bool:
        return all(tensor.isfinite().all() for tensor in connection.parameters)

    def table(self, array: Floats) -> Tensor:
        return torch.tensor(np.ascontiguousarray(array, np.float32), device=self._device)

    def buffer(self, array: Array) -> Tensor:
        single = array.dtype == np.float64 and self._device.type == "mps"  # Apple's GPUs have no float64
        return torch.tensor(array.astype(np.float32) if single else array, device=self._device)

    def array(self, buffer: Tensor) -> Array:
        return buffer.to("cpu", copy=True).numpy()

    def run(self, rule: Any, *arguments: Any) -> None:
        uncompiled: Callable[..., None] = rule.py_func
        uncompiled(self, *arguments)

    def gather(self, table: Tensor, order: Tensor, start: int, batch: Batch, target: Units) -> None:
        target.values = table[order[start : start + batch.rows]]

    def scatter(self, source: Units, batch: Batch, table: Tensor, start: int) -> None:
        table[..., start : start + batch.rows, :] = source.values

    def propagate(self, source: Units, link: Link, target: Units, states: Units, batch: Batch, turn: int) -> None:
        target.values = (self._product(source.values, link.weights) + link.bias[..., None, :]).sigmoid()
        if turn != NO_SAMPLE:
            step = torch.as_tensor(batch.step, device=self._device).int()
            rows, units = (torch.arange(n, dtype=torch.int32, device=self._device) for n in target.values.shape[-2:])
            row_codes = salted(batch.key[0], step, turn, rows[:, None] + batch.first_row)
            states.values = (uniform(row_codes, salted(batch.key[1], step, turn, units)) < target.values).float()

    def learn(self, connection: Connection, lower: Phases, upper: Phases, batch: Batch, pace: Pace) -> None:
        v0, v1, h0, h1 = torch.broadcast_tensors(*(u.values for u in lower)) + tuple(u.values for u in upper)
        # One product takes both phases, so that they cancel inside its float32 sums.
        products = self._product(torch.cat([h0, -h1], -2).mT, torch.cat([v0, v1], -2))
        slopes, costs = (products, (v0 - v1).sum(-2), (h0 - h1).sum(-2)), (pace.cost, 0, 0)
        for value, velocity, slope, cost in zip(
            connection.parameters, connection.velocities, slopes, costs, strict=True
        ):
            velocity.mul_(pace.momentum).add_(pace.rate * (slope / batch.rows - cost * value))
            value.add_(velocity)
        connection.squared_difference, connection.activity = (v0 - v1).square().sum((-2, -1)), h0.sum(-2)

    def restrain(self, connection: Connection, patterns: int, target: float, rate: float) -> None:
        excess = connection.activity / patterns - target
        connection.up.bias.sub_(rate * excess * (excess.mean(-1, keepdim=True) > 0))

    def record(self, connection: Connection, totals: Tensor) -> None:
        error = connection.squared_difference
        totals += torch.stack([error, error.sqrt(), connection.activity.sum(-1)], -1)

    def _product(self, left: Tensor, right: Tensor) -> Tensor:
        return (left.to(self._dtype) @ right.to(self._dtype)).float()
