"""The memory and the threads behind the fused operations."""

from collections.abc import Callable
from typing import Any

import numpy as np

from conbrio.core.compilation import kernel
from conbrio.core.memory import Array, Floats
from conbrio.core.threads import Crew
from conbrio.dense.fused import Connection, Fused, Link, Units
from conbrio.dense.operands import BLOCK, blocks, empty_panels, empty_rows, zeros
from conbrio.dense.operations import Parameters


class FusedEngine:
    def __init__(self, precision: str, threads: int, rows: int) -> None:
        self._dtype = np.uint16 if precision == "bfloat16" else np.float32
        self._rows = rows
        self._crew = Crew(threads)
        self._scratch = [
            (zeros((BLOCK, BLOCK), np.float32), zeros((BLOCK, BLOCK), self._dtype), zeros((BLOCK,), np.int32))
            for _ in range(threads)
        ]

    def units(self, size: int) -> Units:
        return Units(empty_rows(self._rows, size, self._dtype), size)

    def connect(self, parameters: Parameters, velocities: Parameters | None = None) -> Connection:
        upper, lower = parameters.weights.shape
        weights, biases = _blocked(parameters)
        weight_velocities, bias_velocities = _blocked(velocities) if velocities else (weights[:0], biases[:0])
        split, depth = blocks(lower) * BLOCK, 2 * self._rows if velocities else 0
        connection = Connection(
            up=Link(empty_panels(upper, lower, self._dtype), biases[split:]),
            down=Link(empty_panels(lower, upper, self._dtype), biases[:split]),
            weights=weights,
            velocities=weight_velocities,
            biases=biases,
            bias_velocities=bias_velocities,
            tallies=zeros((3, len(biases)), np.float32),
            upper_size=upper,
            lower_size=lower,
            phase_panels=empty_panels(len(biases), depth, self._dtype),
            upper_phases=empty_rows(upper, depth, self._dtype),
        )
        self.run(_pack, connection)
        return connection

    def parameters(self, connection: Connection) -> tuple[Parameters, Parameters]:
        shape = connection.upper_size, connection.lower_size
        return (
            _plain(connection.weights, connection.biases, *shape),
            _plain(connection.velocities, connection.bias_velocities, *shape),
        )

    def is_finite(self, connection: Connection) -> bool:
        return bool(np.isfinite(connection.weights).all() and np.isfinite(connection.biases).all())

    def table(self, array: Floats) -> Floats:
        view = np.ascontiguousarray(array, np.float32).view()
        view.flags.writeable = False  # as a mapped file is, so that both share one compiled kernel
        return view

    def buffer(self, array: Array) -> Array:
        return array

    def array(self, buffer: Array) -> Array:
        return buffer

    def run(self, rule: Callable[..., None], *arguments: Any) -> None:
        self._crew.run(lambda worker: rule(Fused(worker, *self._scratch[worker.number]), *arguments))


@kernel
def _pack(fused: Fused, connection: Connection) -> None:
    fused.pack(connection)


def _blocked(parameters: Parameters) -> tuple[Array, Array]:
    """Padded copies: the weights block by block, and both layers' biases end to end."""
    upper, lower = parameters.weights.shape
    split = blocks(lower) * BLOCK
    weights, band = (
        zeros((blocks(upper), blocks(lower), BLOCK, BLOCK), np.float32),
        np.zeros((BLOCK, split), np.float32),
    )
    for index, row in enumerate(weights):
        rows = parameters.weights[index * BLOCK : (index + 1) * BLOCK]
        band[: len(rows), :lower], band[len(rows) :] = rows, 0
        row[:] = band.reshape(BLOCK, -1, BLOCK).swapaxes(0, 1)
    biases = zeros((split + blocks(upper) * BLOCK,), np.float32)
    biases[:lower], biases[split : split + upper] = parameters.lower_bias, parameters.upper_bias
    return weights.reshape(-1, BLOCK, BLOCK), biases


def _plain(weights: Array, biases: Array, upper: int, lower: int) -> Parameters:
    split = blocks(lower) * BLOCK
    padded = weights.reshape(blocks(upper), -1, BLOCK, BLOCK).swapaxes(1, 2).reshape(-1, split)
    return Parameters(padded[:upper, :lower].copy(), biases[:lower].copy(), biases[split : split + upper].copy())
