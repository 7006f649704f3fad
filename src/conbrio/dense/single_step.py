"""One step of a learning rule as a function of tensors alone, so that it can be compiled and captured.

A run is a tree of tuples and dataclasses. Its tensors, its random keys (pairs of ints) and the floats named in
`SCHEDULED` become the function's arguments, so they may change between steps, and a rule must not branch on them.
Every other leaf is a constant of the function.
"""

import logging
from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Any

import torch
from torch import Tensor

from conbrio.dense.operations import OptimiserSettings
from conbrio.dense.tensors import Tensors

SCHEDULED = *OptimiserSettings._fields, "decay"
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

log = logging.getLogger(__name__)
_compiled: dict[str, Callable[..., None]] = {}  # by the step's signature, for later fits


def rebuilt(tree: Any, change: Callable[[Any, str], Any], field: str = "", done: dict[int, Any] | None = None) -> Any:
    """A copy of the tree with `change(leaf, the name of its field)` for each leaf.

    A tensor or a dataclass that occurs twice is copied once. Rules rely on that, and PyTorch's pytrees do not do it.
    """
    done = {} if done is None else done
    if isinstance(tree, float) or _is_key(tree):  # whether two of these are one object is chance
        return change(tree, field)
    if isinstance(tree, tuple):
        named = zip(getattr(tree, "_fields", [field] * len(tree)), tree, strict=True)
        return getattr(tree, "_make", tuple)(rebuilt(node, change, name, done) for name, node in named)
    if id(tree) not in done:
        if is_dataclass(tree):
            kind: Any = type(tree)
            done[id(tree)] = kind(*(rebuilt(node, change, name, done) for name, node in vars(tree).items()))
        else:
            done[id(tree)] = change(tree, field)
    return done[id(tree)]


class Placeholder:
    """Marks the leaf that an argument fills."""

    def __init__(self, kind: str, number: int, layout: object) -> None:
        self.kind, self.number, self._layout = kind, number, layout

    def __repr__(self) -> str:
        return f"{self.kind}[{self.number}] {self._layout}"


class Step:
    """A rule's step on one run and one shape of batch. Steps with the same `signature` differ only in `arguments`."""

    def __init__(self, rule: Any, operations: Tensors, run: Any, batch_shape: torch.Size) -> None:
        self._rule, self._operations, self._run, self._batch_shape = rule, operations, run, batch_shape
        self.arguments: dict[str, list[Any]] = {"floats": [], "keys": [], "tensors": []}
        self._template = rebuilt(run, self._take_out)
        self.signature = repr((rule, operations, self._template, batch_shape))

    def __call__(self, index: Tensor, floats: Tensor, keys: Tensor, *tensors: Tensor) -> None:
        """`index` holds the step's number and then the rows of its batch."""
        given: dict[str, Any] = {"floats": floats, "keys": keys, "tensors": tensors}
        run = rebuilt(self._template, lambda x, _: given[x.kind][x.number] if isinstance(x, Placeholder) else x)
        batch = index[1 : 1 + self._batch_shape.numel()].view(self._batch_shape)
        self._rule.py_func(self._operations, run, batch, index[0])

    def take_plainly(self, batches: Tensor, first: int) -> None:
        """Call the rule itself on a copy of the run that shares its tensors."""
        run = rebuilt(self._run, lambda leaf, _: leaf)
        for number, batch in enumerate(batches, first):
            self._rule.py_func(self._operations, run, batch, number)

    def compiled(self, *example: Tensor) -> Callable[..., None]:
        """The step fused by `torch.compile`, which runs it once. Where that fails, the step as it is."""
        from torch.fx.experimental.proxy_tensor import make_fx

        try:
            if self.signature not in _compiled:
                # Tracing gives each step code of its own, so no number of layers meets the limit on recompiling.
                traced = make_fx(lambda *flat: self(*flat), tracing_mode="fake")(*example).forward
                _compiled[self.signature] = torch.compile(traced, fullgraph=True, dynamic=False, options=FUSION)
            _compiled[self.signature](*example)
        except RuntimeError as error:  # as where Triton or a C compiler is missing
            warn_of_slower_steps("Compiling the step", error)
            return self
        return _compiled[self.signature]

    def _take_out(self, leaf: Any, field: str) -> Any:
        if isinstance(leaf, Tensor):
            kind = "tensors"
        elif isinstance(leaf, float) and field in SCHEDULED:
            kind = "floats"
        elif _is_key(leaf):
            kind = "keys"
        else:
            return leaf
        self.arguments[kind].append(leaf)
        layout = (leaf.shape, leaf.stride(), leaf.dtype, leaf.device) if kind == "tensors" else None
        return Placeholder(kind, len(self.arguments[kind]) - 1, layout)


def warn_of_slower_steps(what: str, error: RuntimeError) -> None:
    cause = str(error).strip().partition("\n")[0]
    log.warning("%s failed on this device (%s). Training goes on without it, more slowly.", what, cause)


def _is_key(node: Any) -> bool:
    return type(node) is tuple and len(node) == 2 and all(type(half) is int for half in node)
