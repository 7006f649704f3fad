"""Many steps for one launch. A graph replays kernels on fixed addresses, so all that changes is copied to those.

No graph is trusted until it has given what the plain rule gives.
"""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from conbrio.dense.devices import Work
from conbrio.dense.single_step import Parts, Step, rebuilt
from conbrio.dense.tensors import Tensors

type Capture = Callable[[Work], Work]

LENGTH = 32  # the steps in a long graph. What is left over goes through a graph of one
TOLERANCE = 0.05  # of what the steps change
ROUNDING = {torch.bfloat16: 1e-3}  # of a tensor's length; for other types, a millionth
TRIALS = 3  # rounding can tip a draw the other way, but not time after time

log = logging.getLogger(__name__)
_steps: dict[str, Step] = {}  # kept for the next fit, with what has been compiled
_building = threading.Lock()  # neither tracing nor capturing is safe in two threads at once


class MismatchError(Exception):
    pass


def cues(batches: Tensor, step: int) -> Tensor:
    """A row for each step, with its number and then its batch. Each starts on 16 bytes, as compiled code expects."""
    numbers = torch.arange(step, step + len(batches), device=batches.device)
    joined = torch.cat([numbers[:, None], batches.flatten(1)], 1)
    return pad(joined, (0, joined.shape[1] % 2))


class Replay:
    """The graphs for one rule, one shape of run and one size of batch."""

    def __init__(self, parts: Parts, batch: Tensor, length: int) -> None:
        self._tensors, self._length, self._rows = parts.tensors, length, batch.shape
        self._cues = cues(batch.expand(length, *batch.shape), 0)
        self._floats = torch.zeros(len(parts.floats), dtype=torch.float32, device=batch.device)
        self._keys = torch.zeros(len(parts.keys), 2, dtype=torch.int32, device=batch.device)
        self._numbers: object = None
        self._written: list[int] = []
        self._graphs: dict[int, Work] = {}
        self._refill(parts)

    def build(
        self, name: str, rule: Any, operations: Tensors, run: Any, parts: Parts, capture: Capture, fuses: bool
    ) -> bool:
        """Capture the fastest steps that prove right, and return whether any did. The run is left as it was."""
        batch = self._cues[0, 1 : 1 + self._rows.numel()].view(self._rows).clone()
        arguments = self._arguments(self._cues[0])
        for fused in (True, False)[not fuses :]:
            try:
                with _building:
                    if name not in _steps:
                        _steps[name] = Step(rule, operations, parts.frame, batch.shape, arguments)
                    self._written = _steps[name].written
                    step = _steps[name].fused(arguments) if fused else _steps[name]
                    self._prove(partial(rule.py_func, operations), run, batch, step, capture)
                return True
            except Exception as error:  # a compiler or a driver can fail in any way
                failure = "Compiling the step" if fused else "Replaying steps"
                cause = f"{type(error).__name__}: {str(error).strip()}".splitlines()[0]
                log.warning("%s failed on this device (%s). Training goes on without it, more slowly.", failure, cause)
        return False

    def take(self, parts: Parts, batches: Tensor, step: int) -> None:
        self._refill(parts)
        with self._standing_in(parts.tensors):
            self._replay(cues(batches, step))

    def _prove(
        self, plain: Callable[..., None], run: Any, batch: Tensor, step: Callable[..., None], capture: Capture
    ) -> None:
        def launch(some: Tensor) -> None:
            for cue in some:
                step(*self._arguments(cue))

        def trial(count: int, first: int) -> Tensor:
            return torch.stack([batch.roll(first + turn, 0) for turn in range(count)])

        def is_the_rule(first: int) -> bool:
            batches = trial(min(2, self._length), first)  # the rule would take two short batches for one
            copy = rebuilt(run, lambda leaf: leaf)
            return self._agree(lambda: launch(cues(batches, first)), lambda: plain(copy, batches.flatten(0, 1), first))

        if not any(map(is_the_rule, range(1, 1 + TRIALS))):
            raise MismatchError("a step at a time differs from the plain rule")
        with self._undone():
            self._graphs = {count: capture(partial(launch, self._cues[:count])) for count in {1, self._length}}
        fresh = cues(trial(self._length + 2, 1), LENGTH)
        if not self._agree(lambda: self._replay(fresh), lambda: launch(fresh)):
            raise MismatchError("the graph differs from the steps that it captured")

    def _replay(self, some: Tensor) -> None:
        while len(some):
            count = self._length if len(some) >= self._length else 1
            self._cues[:count] = some[:count]
            self._graphs[count]()
            some = some[count:]

    def _arguments(self, cue: Tensor) -> list[Tensor]:
        return [cue, self._floats, self._keys, *self._tensors]

    def _refill(self, parts: Parts) -> None:
        if self._numbers != (parts.floats, parts.keys):
            self._numbers = parts.floats, parts.keys
            self._floats.copy_(torch.tensor(parts.floats))
            self._keys.copy_(torch.tensor(parts.keys, dtype=torch.int32).view(-1, 2))

    @contextmanager
    def _standing_in(self, tensors: list[Tensor]) -> Iterator[None]:
        """Where a run brings another tensor, such as an epoch's totals, the captured one holds its values a while."""
        moved = [number for number, own in enumerate(self._tensors) if own is not tensors[number] and own.numel()]
        captured, given = [self._tensors[number] for number in moved], [tensors[number] for number in moved]
        before = _copies(captured)
        _assign(captured, _copies(given))
        yield
        after = _copies(captured)
        _assign(captured, before)
        _assign(given, after)

    @contextmanager
    def _undone(self) -> Iterator[list[Tensor]]:
        written = [self._tensors[number] for number in self._written]
        before = _copies(written)
        try:
            yield written
        finally:
            _assign(written, before)

    def _agree(self, tried: Work, trusted: Work) -> bool:
        with self._undone() as written:
            trusted()
            expected = _copies(written)
        allowed = [
            TOLERANCE * _distance(after, before) + ROUNDING.get(after.dtype, 1e-6) * _distance(after, 0 * after)
            for after, before in zip(expected, written, strict=True)
        ]
        with self._undone():
            tried()
            gaps = list(map(_distance, written, expected, strict=False))
        has_diverged = not all(tensor.isfinite().all() for tensor in expected)  # which the learner will report
        return has_diverged or all(gap <= most for gap, most in zip(gaps, allowed, strict=True))


def _distance(first: Tensor, second: Tensor) -> float:
    return float((first.double() - second.double()).norm())


def _copies(tensors: list[Tensor]) -> list[Tensor]:
    return [tensor.clone() for tensor in tensors]


def _assign(targets: list[Tensor], values: list[Tensor]) -> None:
    for target, value in zip(targets, values, strict=True):
        target.copy_(value)
