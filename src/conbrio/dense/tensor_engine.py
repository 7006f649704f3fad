"""The engine for PyTorch devices: it holds the tensors, and launches a rule's steps or replays them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import torch
from torch import Tensor

from conbrio.core.errors import ConbrioError
from conbrio.core.memory import Array, Floats
from conbrio.dense import devices
from conbrio.dense.operations import Parameters
from conbrio.dense.replay import LENGTH, Replay
from conbrio.dense.responses import LOGISTIC, known_kind
from conbrio.dense.single_step import Step, rebuilt, warn_of_slower_steps
from conbrio.dense.streaming import HostTable, Window
from conbrio.dense.tensors import Connection, Tensors, Units, aligned

# The least steps in which a job wins back the time of capturing, and of compiling
CAPTURING_STEPS = 500
COMPILING_STEPS = 10_000

WINDOW_BYTES = 1 << 26  # of a table that streams


class TensorEngine:
    """An `Engine` for batches of up to `rows` patterns, in a job of about so many `steps`.

    `room` is the bytes that a table may take on the device, by default half of what is free. `capture` replaces
    CUDA's graphs on a device that has none.
    """

    def __init__(
        self,
        device: torch.device,
        precision: str,
        rows: int,
        steps: int = 0,
        *,
        room: int | None = None,
        capture: devices.Capture | None = None,
    ) -> None:
        self._device, self._rows, self._room, self._compiles = device, rows, room, steps >= COMPILING_STEPS
        self._operations = Tensors(getattr(torch, precision), precision == "bfloat16" and devices.has_bfloat16(device))
        self._capture = (capture or devices.capture_on(device)) if steps >= CAPTURING_STEPS else None
        self._replays: dict[str, Replay] = {}
        self._windows: dict[object, Window] = {}
        self._tables = WeakValueDictionary[int, Tensor]()

    def units(self, size: int, kind: int = LOGISTIC, exact: bool = False, variances: Tensor | None = None) -> Units:
        return Units(self._nothing(size), known_kind(kind), self._nothing() if variances is None else variances)

    def connect(self, parameters: Parameters, velocities: Parameters | None = None, signed: bool = False) -> Connection:
        return self.feed_forward(parameters, [velocities] if velocities else [], lowest=False)

    def feed_forward(self, parameters: Parameters, memory: Sequence[Parameters], lowest: bool) -> Connection:
        def joined(values: Parameters) -> tuple[Tensor, Tensor]:
            return aligned(self._floats(values.weights), 2), self._floats(np.concatenate(values[1:], axis=-1))

        (weights, biases), empty, dtype = joined(parameters), self._nothing(), self._operations.dtype
        velocities, squares = [*map(joined, memory), *[(empty, empty)] * 2][:2]
        return Connection(
            lower_size=parameters.weights.shape[-1],
            weights=weights,
            rounded=empty if dtype == weights.dtype else weights.to(dtype),
            velocities=velocities[0],
            squares=squares[0],
            gradients=empty,
            biases=biases,
            bias_velocities=velocities[1],
            bias_squares=squares[1],
            bias_statistics=empty,
        )

    def parameters(self, connection: Connection, which: slice = slice(None)) -> list[Parameters]:
        c = connection
        own = ..., slice(c.biases.shape[-1] - c.lower_size), slice(c.lower_size)
        pairs = (c.weights, c.biases), (c.velocities, c.bias_velocities), (c.squares, c.bias_squares)
        return [
            Parameters(*map(self.array, (weights[own], *c.split(biases))))
            for weights, biases in pairs[which]
            if len(weights)
        ]

    def peak(self, connection: Connection) -> float:
        return float(connection.weights.abs().max().maximum(connection.biases.abs().max()))

    def table(self, array: Floats) -> Tensor | HostTable:
        if 4 * array.size <= (devices.free_bytes(self._device) / 2 if self._room is None else self._room):
            return self._note_table(self._floats(array))
        return HostTable(np.asarray(array, np.float32), self._device)

    def buffer(self, array: Array) -> Tensor:
        single = array.dtype == np.float64 and self._device.type == "mps"  # Apple's GPUs have no float64
        with self._computing():
            return torch.tensor(np.asarray(array, np.float32 if single else None, order="C"), device=self._device)

    def array(self, buffer: Tensor) -> Array:
        return buffer.contiguous().to("cpu", copy=True).numpy()

    @contextmanager
    def on_host(self, buffer: Tensor) -> Iterator[Array]:
        host = buffer.cpu()
        yield host.numpy()
        buffer.copy_(host)

    def prepare(self, rule: Any, *arguments: Any) -> None:
        """Compile and capture, if these are the arguments of `run_steps`."""
        match arguments:
            case run, Tensor() as order, int() if self._capture:
                with self._computing():
                    for shown, rows in self._pieces(run, order[: self._rows]):
                        self._replay_for(rule, shown, rows)

    def run(self, rule: Any, *arguments: Any) -> None:
        with self._computing():
            rule.py_func(self._operations, *arguments)
        devices.wait_for(self._device)

    def run_steps(self, rule: Any, run: Any, order: Tensor, step: int) -> None:
        """Return only when the device has finished, so that the caller can time the steps."""
        with self._computing():
            for shown, rows in self._pieces(run, order):
                whole, rest = rows.tensor_split([len(rows) - len(rows) % self._rows])
                for batches in whole.unflatten(0, (len(whole) // self._rows, self._rows)), rest[None]:
                    if batches.numel():
                        self._take(rule, shown, batches, step)
                        step += len(batches)
        devices.wait_for(self._device)

    def _take(self, rule: Any, run: Any, batches: Tensor, first: int) -> None:
        if replay := self._replay_for(rule, run, batches[0]):
            replay(batches, first)
        else:
            rule.py_func(self._operations, run, batches.flatten(0, 1), first)

    def _replay_for(self, rule: Any, run: Any, batch: Tensor) -> Callable[[Tensor, int], None] | None:
        if not self._capture:
            return None
        step, is_whole = Step(rule, self._operations, run, batch.shape), len(batch) == self._rows
        if step.signature not in self._replays:
            # An epoch's short batch comes too seldom for a long graph, or to be compiled.
            length, compiles = (LENGTH, self._compiles) if is_whole else (1, False)
            try:
                self._replays[step.signature] = Replay(step, batch, length, compiles, self._capture, self._tables)
            except RuntimeError as error:
                warn_of_slower_steps("Replaying steps", error)
                self._capture = None
                return None
        return partial(self._replays[step.signature].take, step)

    def _pieces(self, run: Any, order: Tensor) -> Iterator[tuple[Any, Tensor]]:
        """Split `order` into pieces, each with a run in which every `HostTable` is a `Window` on those rows."""
        tables: list[HostTable] = []
        rebuilt(run, lambda leaf, _: tables.append(leaf) if isinstance(leaf, HostTable) else None)
        if not tables or not len(order):
            yield run, order
            return
        nets, most = order[0].numel(), WINDOW_BYTES if self._room is None else self._room
        nets = max(nets, *(len(table) for table in tables if table.ndim == 3), 1)
        length = self._rows * max(1, most // (self._rows * nets * max(table.row_bytes for table in tables)))
        windows = {table: self._window(number, table, length * nets) for number, table in enumerate(tables)}
        shown = rebuilt(run, lambda leaf, _: windows[leaf] if isinstance(leaf, HostTable) else leaf)
        for rows, host_rows in zip(order.split(length), order.cpu().split(length), strict=True):
            for table, window in windows.items():
                table.show(window, rows, host_rows)
            yield shown, rows

    def _window(self, number: int, table: HostTable, rows: int) -> Window:
        """A table that replaces another in a run takes over its window."""
        if (key := (number, table.shape, rows)) not in self._windows:
            self._windows[key] = table.window(rows)
            self._note_table(self._windows[key].rows)
        return self._windows[key]

    def _note_table(self, table: Tensor) -> Tensor:
        self._tables[id(table)] = table
        return table

    @contextmanager
    def _computing(self) -> Iterator[None]:
        try:
            with devices.true_float32():
                yield
        except torch.OutOfMemoryError as error:
            raise ConbrioError(
                f"The device {self._device} ran out of memory. Free some, use a smaller net or batch, or use the "
                "device 'cpu'."
            ) from error

    def _floats(self, array: Floats) -> Tensor:
        return self.buffer(np.asarray(array, np.float32))

    def _nothing(self, *columns: int) -> Tensor:
        return torch.zeros(0, *columns, dtype=torch.float32, device=self._device)
