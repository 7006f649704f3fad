"""The engine for the CPU: it holds the arrays in blocks, and runs a compiled rule on its threads."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import product
from typing import Any

import numpy as np

from conbrio.core.compilation import kernel
from conbrio.core.memory import Array, Floats, read_only, zeros
from conbrio.core.threads import Crew, Worker
from conbrio.dense.fused import Fused
from conbrio.dense.operands import BLOCK, Units, blocks, empty_panels, empty_rows
from conbrio.dense.operations import Parameters
from conbrio.dense.responses import LOGISTIC, known_kind
from conbrio.dense.sparse_product import GROUP
from conbrio.dense.statistics import contrast_dtype, empty_statistics
from conbrio.dense.updates import Connection, Link


class FusedEngine:
    def __init__(self, precision: str, threads: int, rows: int) -> None:
        self._dtype = np.uint16 if precision == "bfloat16" else np.float32
        self._rows = rows
        self._crew = Crew(threads)
        self._scratch = [
            (zeros((GROUP * BLOCK, BLOCK), np.float32), zeros((BLOCK, BLOCK), self._dtype), zeros((BLOCK,), np.int32))
            for _ in range(threads)
        ]

    def units(self, size: int, kind: int = LOGISTIC, exact: bool = False, variances: Array | None = None) -> Units:
        rows = empty_rows(self._rows, size, np.float32 if exact else self._dtype)
        return Units(rows, size, known_kind(kind), np.zeros(0, np.float32) if variances is None else variances)

    def connect(self, parameters: Parameters, velocities: Parameters | None = None, signed: bool = False) -> Connection:
        dtype = self._dtype if signed else contrast_dtype(self._rows, self._dtype != np.float32)
        return self._connect(parameters, [velocities] if velocities else [], dtype, phases=2, downward=True)

    def feed_forward(self, parameters: Parameters, memory: Sequence[Parameters], lowest: bool) -> Connection:
        return self._connect(parameters, memory, self._dtype, phases=1, downward=not lowest)

    def _connect(
        self, parameters: Parameters, memory: Sequence[Parameters], statistics: Any, phases: int, downward: bool
    ) -> Connection:
        upper, lower = parameters.weights.shape
        weights, biases = _blocked(parameters)
        velocities, squares = [*map(_blocked, memory), *[(weights[:0], biases[:0])] * 2][:2]
        split, depth = blocks(lower) * BLOCK, phases * blocks(self._rows) * BLOCK if memory else 0
        connection = Connection(
            up=Link(empty_panels(upper, lower, self._dtype), biases[split:]),
            down=Link(empty_panels(lower, upper if downward else 0, self._dtype), biases[:split]),
            weights=weights,
            velocities=velocities[0],
            squares=squares[0],
            gradients=zeros(velocities[0].shape, np.float32),  # costs no memory until a team writes to it
            biases=biases,
            bias_velocities=velocities[1],
            bias_squares=squares[1],
            bias_statistics=zeros((3, len(biases)), np.float32),
            statistics=empty_statistics(lower, upper, depth, statistics),
            upper_size=upper,
            lower_size=lower,
        )
        self.run(_refresh, connection)
        return connection

    def parameters(self, connection: Connection, which: slice = slice(None)) -> list[Parameters]:
        c = connection
        pairs = (c.weights, c.biases), (c.velocities, c.bias_velocities), (c.squares, c.bias_squares)
        return [_plain(weights, biases, c.upper_size, c.lower_size) for weights, biases in pairs[which] if len(weights)]

    def peak(self, connection: Connection) -> float:
        return float(np.max([connection.weights.max(), -connection.weights.min(), np.abs(connection.biases).max()]))

    def table(self, array: Floats) -> Floats:
        return read_only(np.asarray(array, np.float32))

    def buffer(self, array: Array) -> Array:
        return array

    def array(self, buffer: Array) -> Array:
        return buffer

    def on_host(self, buffer: Array) -> AbstractContextManager[Array]:
        return nullcontext(buffer)

    def prepare(self, rule: Any, *arguments: Any) -> None:
        operations = Fused(Worker(np.zeros((2, 2), np.int64), 0), *self._scratch[0])
        rule.compile(tuple(map(rule.typeof_pyval, (operations, *arguments))))

    def run(self, rule: Callable[..., None], *arguments: Any) -> None:
        self._crew.run(lambda worker: rule(Fused(worker, *self._scratch[worker.number]), *arguments))

    run_steps = run


@kernel
def _refresh(fused: Fused, connection: Connection) -> None:
    fused.refresh(connection)


def _blocked(parameters: Parameters) -> tuple[Array, Array]:
    """Copy the weights into padded blocks, and both layers' biases into one padded row."""
    upper, lower = parameters.weights.shape
    weights = zeros((blocks(upper) * blocks(lower), BLOCK, BLOCK), np.float32)
    biases = zeros(((blocks(upper) + blocks(lower)) * BLOCK,), np.float32)
    for plain, blocked in _corresponding(parameters, weights, biases):
        blocked[...] = plain
    return weights, biases


def _plain(weights: Array, biases: Array, upper: int, lower: int) -> Parameters:
    parameters = Parameters(*(np.empty(shape, np.float32) for shape in ((upper, lower), (lower,), (upper,))))
    for plain, blocked in _corresponding(parameters, weights, biases):
        plain[...] = blocked
    return parameters


def _corresponding(parameters: Parameters, weights: Array, biases: Array) -> Iterator[tuple[Array, Array]]:
    """Pairs of views with the same shape, which between them cover both layouts."""
    upper, lower = parameters.weights.shape
    grid = weights.reshape(blocks(upper), blocks(lower), BLOCK, BLOCK).swapaxes(1, 2)
    for (rows, row_blocks, height), (columns, column_blocks, width) in product(_parts(upper), _parts(lower)):
        blocked = grid[row_blocks, :height, column_blocks, :width]
        yield parameters.weights[rows, columns].reshape(blocked.shape), blocked
    yield parameters.lower_bias, biases[:lower]
    yield parameters.upper_bias, biases[blocks(lower) * BLOCK :][:upper]


def _parts(size: int) -> list[tuple[slice, slice, int]]:
    """Split an axis into its whole blocks and the rest. For each: its units, its blocks, and a block's units."""
    whole, rest = divmod(size, BLOCK)
    return [(slice(whole * BLOCK), slice(whole), BLOCK), (slice(whole * BLOCK, None), slice(whole, None), rest)]
