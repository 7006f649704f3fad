"""One step of any rule, as a function of tensors alone, which is what can be compiled and captured.

A run is a tree of tuples and dataclasses. Its tensors, its floats and its keys (plain pairs of ints) become the
function's arguments, so they may change freely. The rest is built in: ints, flags, and the floats that the rule
branches on.
"""

from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from typing import Any

import torch
from torch import Tensor

from conbrio.dense.tensors import Tensors

FUSION: dict[str, Any] = {
    "deterministic": True,  # no order of summing is chosen by timing
    "emulate_precision_casts": True,  # what the plain rule rounds to bfloat16 is rounded
    # At these sizes a launch costs more than working a value out again, so little is stored merely to be shared.
    "realize_opcount_threshold": 40,  # a draw and its response. The time to compile a longer hash grows exponentially
    "realize_reads_threshold": 32,
    "realize_acc_reads_threshold": 32,
    "force_pointwise_cat": True,
    "split_reductions": False,
}


def rebuilt(tree: Any, change: Callable[[Any], Any]) -> Any:
    """A copy of the tree with each leaf changed. A tensor or a dataclass that it holds twice is still one thing."""
    done: dict[int, Any] = {}

    def visit(node: Any) -> Any:
        if isinstance(node, tuple) and not _is_key(node):
            return getattr(node, "_make", tuple)(map(visit, node))
        if isinstance(node, float | tuple):  # whether two of these are one object is chance
            return change(node)
        if id(node) not in done:
            kind: Any = type(node)
            done[id(node)] = kind(*map(visit, vars(node).values())) if is_dataclass(node) else change(node)
        return done[id(node)]

    return visit(tree)


class Slot:
    """Where an argument belongs in the tree."""

    def __init__(self, kind: str, number: int, like: Tensor | None = None) -> None:
        self.kind, self.number = kind, number
        self._layout = None if like is None else (like.shape, like.stride(), like.dtype, like.device)

    def __repr__(self) -> str:
        return f"{self.kind}[{self.number}] {self._layout}"


@dataclass
class Parts:
    """A run, taken apart."""

    frame: Any  # the tree, with a `Slot` for each argument
    tensors: list[Tensor]
    floats: list[float]
    keys: list[tuple[int, int]]

    @classmethod
    def of(cls, rule: Any, run: Any, rows: Tensor) -> Parts:
        watched = rebuilt(run, lambda leaf: _Watched(leaf) if isinstance(leaf, float) else leaf)
        rule.py_func(_Idle(), watched, rows, 0)
        parts = cls(None, [], [], [])
        parts.frame = rebuilt(watched, parts._take)
        return parts

    def _take(self, leaf: Any) -> Any:
        if isinstance(leaf, Tensor):
            self.tensors.append(leaf)
            return Slot("tensors", len(self.tensors) - 1, leaf)
        if isinstance(leaf, _Watched):
            if leaf.steers:
                return float(leaf)
            self.floats.append(float(leaf))
            return Slot("floats", len(self.floats) - 1)
        if _is_key(leaf):
            self.keys.append(leaf)
            return Slot("keys", len(self.keys) - 1)
        return leaf


class Step:
    """Called with a cue, which is the step's number and then its rows; the floats; the keys; and the tensors."""

    def __init__(self, rule: Any, operations: Tensors, frame: Any, rows: torch.Size, arguments: list[Tensor]) -> None:
        self._rule, self._operations, self._frame, self._rows = rule, operations, frame, rows
        self._fused: Callable[..., None] | None = None
        blanks = [torch.empty_like(argument, device="meta") for argument in arguments]
        self(*blanks)  # raises if the rule reads anything back
        self.written = [number for number, blank in enumerate(blanks[3:]) if blank._version]

    def __call__(self, cue: Tensor, floats: Tensor, keys: Tensor, *tensors: Tensor) -> None:
        arguments: dict[str, Any] = {"floats": floats, "keys": keys, "tensors": tensors}
        run = rebuilt(self._frame, lambda leaf: arguments[leaf.kind][leaf.number] if isinstance(leaf, Slot) else leaf)
        self._rule.py_func(self._operations, run, cue[1 : 1 + self._rows.numel()].view(self._rows), cue[0])

    def traced(self, arguments: list[Tensor]) -> torch.fx.GraphModule:
        from torch.fx.experimental.proxy_tensor import make_fx

        graph: torch.fx.GraphModule = make_fx(lambda *flat: self(*flat), tracing_mode="fake")(*arguments)
        return graph

    def fused(self, arguments: list[Tensor]) -> Callable[..., None]:
        """Tracing gives each step code of its own, so no number of layers meets the compiler's limit on variants."""
        if self._fused is None:
            self._fused = torch.compile(self.traced(arguments).forward, fullgraph=True, dynamic=False, options=FUSION)
        return self._fused


def _is_key(node: Any) -> bool:
    return type(node) is tuple and len(node) == 2 and all(type(half) is int for half in node)


class _Idle:
    """Operations that do nothing, so that only the rule's own logic runs."""

    def __getattr__(self, name: str) -> Callable[..., None]:
        return lambda *arguments, **options: None


def _noted(comparison: Any) -> Any:
    def compare(self: _Watched, *other: Any) -> Any:
        for number in self, *other:
            if isinstance(number, _Watched):
                number.steers = True
        return comparison(self, *other)

    return compare


class _Watched(float):
    """A float that knows whether it has been tested."""

    steers = False
    __bool__, __eq__, __ne__ = map(_noted, (float.__bool__, float.__eq__, float.__ne__))
    __lt__, __le__, __gt__, __ge__ = map(_noted, (float.__lt__, float.__le__, float.__gt__, float.__ge__))
