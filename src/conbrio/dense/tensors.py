"""The dense operations as plain tensor expressions: the path for GPUs, and the fused engine's check.

Parameters may have leading axes, to train several nets at once, and a step or a pace may be made of tensors. Nothing
in an operation reads a value back to the host.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from conbrio.core.errors import InputError
from conbrio.core.memory import Array, Floats
from conbrio.core.random import salted, uniform
from conbrio.dense.operations import (
    ACTIVITY,
    DIFFERENCE,
    NO_SAMPLE,
    SQUARED_DIFFERENCE,
    Batch,
    Pace,
    Parameters,
    Phases,
)


@dataclass
class Units:
    values: Tensor


class Link(NamedTuple):
    weights: Tensor  # (source units, target units)
    bias: Tensor


@dataclass
class Connection:
    weights: Tensor
    velocities: Tensor
    slopes: Tensor
    biases: Tensor  # the lower layer's, and then the upper's
    bias_velocities: Tensor
    tallies: Tensor

    @property
    def up(self) -> Link:
        return Link(self.weights.mT, self.split(self.biases)[1])

    @property
    def down(self) -> Link:
        return Link(self.weights, self.split(self.biases)[0])

    def split(self, both: Tensor) -> tuple[Tensor, Tensor]:
        """The lower and the upper layer's parts."""
        return both[..., : self.weights.shape[-1]], both[..., self.weights.shape[-1] :]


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
        def joined(values: Parameters) -> tuple[Tensor, Tensor]:
            return self.table(values.weights), self.table(np.concatenate(values[1:], axis=-1))

        (weights, biases), empty = joined(parameters), torch.zeros(0, device=self._device)
        weight_velocities, bias_velocities = joined(velocities) if velocities else (empty, empty)
        return Connection(weights, weight_velocities, empty, biases, bias_velocities, empty)

    def parameters(self, connection: Connection) -> tuple[Parameters, Parameters]:
        def parted(weights: Tensor, biases: Tensor) -> Parameters:
            return Parameters(*map(self.array, (weights, *connection.split(biases))))

        return parted(connection.weights, connection.biases), parted(connection.velocities, connection.bias_velocities)

    def peak(self, connection: Connection) -> float:
        return float(connection.weights.abs().max().maximum(connection.biases.abs().max()))

    def table(self, array: Floats) -> Tensor:
        return torch.tensor(np.ascontiguousarray(array, np.float32), device=self._device)

    def buffer(self, array: Array) -> Tensor:
        single = array.dtype == np.float64 and self._device.type == "mps"  # Apple's GPUs have no float64
        return torch.tensor(array.astype(np.float32) if single else array, device=self._device)

    def array(self, buffer: Tensor) -> Array:
        return buffer.to("cpu", copy=True).numpy()

    @contextmanager
    def on_host(self, buffer: Tensor) -> Iterator[Array]:
        host = buffer.cpu()
        yield host.numpy()
        buffer.copy_(host)

    def prepare(self, rule: Any, *arguments: Any) -> None:
        """Nothing is compiled."""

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

    def correlate(self, connection: Connection, lower: Phases, upper: Phases, batch: Batch) -> None:
        v0, v1 = torch.broadcast_tensors(lower.positive.values, lower.negative.values)
        h0, h1 = upper.positive.values, upper.negative.values
        # One product takes both phases, so that they cancel inside its float32 sums.
        connection.slopes = self._product(torch.cat([h0, -h1], -2).mT, torch.cat([v0, v1], -2))
        positive, difference = torch.cat([v0, h0], -1), torch.cat([v0 - v1, h0 - h1], -1)
        connection.tallies = torch.stack([difference.sum(-2), difference.square().sum(-2), positive.sum(-2)])

    def move(self, connection: Connection, start: int, stop: int, patterns: int, pace: Pace) -> None:
        weights = (part[..., start:stop, :] for part in (connection.weights, connection.velocities, connection.slopes))
        biases = connection.biases, connection.bias_velocities, connection.tallies[DIFFERENCE]
        for (value, velocity, slope), cost in (weights, pace.cost), (biases, 0):
            velocity.mul_(pace.momentum).add_(pace.rate * (slope / patterns - cost * value))
            value.add_(velocity)

    def refresh(self, connection: Connection) -> None:
        """The links are views of the weights."""

    def learn(self, connection: Connection, lower: Phases, upper: Phases, batch: Batch, pace: Pace) -> None:
        self.correlate(connection, lower, upper, batch)
        self.move(connection, 0, connection.weights.shape[-2], batch.rows, pace)

    def restrain(self, connection: Connection, patterns: int, target: float, rate: float) -> None:
        excess = connection.split(connection.tallies[ACTIVITY])[1] / patterns - target
        connection.up.bias.sub_(rate * excess * (excess.mean(-1, keepdim=True) > 0))

    def record(self, connection: Connection, totals: Tensor) -> None:
        error = connection.split(connection.tallies[SQUARED_DIFFERENCE])[0].sum(-1)
        totals += torch.stack([error, error.sqrt(), connection.split(connection.tallies[ACTIVITY])[1].sum(-1)], -1)

    def _product(self, left: Tensor, right: Tensor) -> Tensor:
        return (left.to(self._dtype) @ right.to(self._dtype)).float()
