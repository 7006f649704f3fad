"""Many steps for one launch, as a CUDA graph. It runs on fixed addresses, so whatever changes is copied to those."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import pad

from conbrio.dense.devices import Capture
from conbrio.dense.single_step import Step

LENGTH = 32  # the steps in a long graph. What is left over goes through a graph of one
TOLERANCE = 0.05  # of what the steps change
ROUNDING = {torch.bfloat16: 1e-3}  # of a tensor's length; for other types, a millionth
TRIALS = 3  # rounding can tip a draw the other way, but not time after time

_building = threading.Lock()  # neither tracing nor capturing is safe in two threads at once


class Replay:
    """The graphs of one step and of `length` steps, for all steps with one signature.

    Making them leaves the run as it was, and raises a RuntimeError if they cannot be captured or are wrong.
    `tables` holds, by `id`, the tensors that are large and that no step writes to.
    """

    def __init__(
        self, step: Step, batch: Tensor, length: int, compiles: bool, capture: Capture, tables: Mapping[int, Tensor]
    ) -> None:
        self._length, self._tables = length, tables
        self._indices = _indices(batch.expand(length, *batch.shape), 0)
        self._floats, self._keys = (values.to(batch.device) for values in _numbers(step))
        # These share the tensors' memory, but do not keep the tensors themselves alive.
        self._tensors = [tensor.detach() for tensor in step.arguments["tensors"]]
        state = [tensor for tensor in step.arguments["tensors"] if id(tensor) not in tables]
        arguments = self._floats, self._keys, *self._tensors
        with _building:
            with _restoring(state):
                function = step.compiled(self._indices[0], *arguments) if compiles else step
                launch = partial(_launch, function, arguments)
                self._graphs = {count: capture(partial(launch, self._indices[:count])) for count in {1, length}}
            if not any(self._agrees(step, batch, first, state) for first in range(1, 1 + TRIALS)):
                raise RuntimeError("the graph differs from the plain rule")

    def take(self, step: Step, batches: Tensor, first: int) -> None:
        """Take a step for each batch, counting on from `first`."""
        _assign([self._floats, self._keys], _numbers(step))
        captured, given = [], []
        for own, tensor in zip(self._tensors, step.arguments["tensors"], strict=True):
            if not tensor.numel() or tensor.is_set_to(own):
                continue
            if id(tensor) in self._tables:
                self._move_table(tensor, own)
            else:  # such as an epoch's totals, which are copied in and out
                captured.append(own)
                given.append(tensor)
        with _restoring(captured):
            _assign(captured, _copies(given))
            self._replay(batches, first)
            results = _copies(captured)
        _assign(given, results)

    def _move_table(self, table: Tensor, address: Tensor) -> None:
        """Move a new table to the captured address, and free its own memory. An old one still in use moves out."""
        for old in self._tables.values():
            if old.is_set_to(address):
                old.data = old.clone()
        table.data = address.copy_(table)

    def _replay(self, batches: Tensor, first: int) -> None:
        indices = _indices(batches, first)
        while len(indices):
            count = self._length if len(indices) >= self._length else 1
            self._indices[:count] = indices[:count]
            self._graphs[count]()
            indices = indices[count:]

    def _agrees(self, step: Step, batch: Tensor, first: int, state: list[Tensor]) -> bool:
        """Whether two replayed steps change the `state` as two plain ones do."""
        batches = torch.stack([batch.roll(first, 0), batch.roll(first + 1, 0)])
        with _restoring(state):
            step.take_plainly(batches, first)
            expected = _copies(state)
        if not all(tensor.isfinite().all() for tensor in expected):
            return True  # the learner reports divergence
        with _restoring(state) as before:
            self._replay(batches, first)
            return all(map(_is_near, state, expected, before, strict=True))


def _launch(function: Callable[..., None], arguments: tuple[Tensor, ...], indices: Tensor) -> None:
    for index in indices:
        function(index, *arguments)


def _indices(batches: Tensor, first: int) -> Tensor:
    """A row for each step, with its number and then its batch. Each starts on 16 bytes, as compiled code expects."""
    numbers = torch.arange(first, first + len(batches), device=batches.device)
    joined = torch.cat([numbers[:, None], batches.flatten(1)], 1)
    return pad(joined, (0, joined.shape[1] % 2))


def _numbers(step: Step) -> list[Tensor]:
    floats, keys = step.arguments["floats"], step.arguments["keys"]
    return [torch.tensor(floats, dtype=torch.float32), torch.tensor(keys, dtype=torch.int32)]


def _is_near(actual: Tensor, expected: Tensor, before: Tensor) -> bool:
    rounding, wide = ROUNDING.get(expected.dtype, 1e-6), expected.double()
    return bool((wide - actual).norm() <= TOLERANCE * (wide - before).norm() + rounding * wide.norm())


@contextmanager
def _restoring(tensors: list[Tensor]) -> Iterator[list[Tensor]]:
    before = _copies(tensors)
    try:
        yield before
    finally:
        _assign(tensors, before)


def _copies(tensors: list[Tensor]) -> list[Tensor]:
    return [tensor.clone() for tensor in tensors]


def _assign(targets: list[Tensor], values: list[Tensor]) -> None:
    for target, value in zip(targets, values, strict=True):
        target.copy_(value)
