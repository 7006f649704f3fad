"""The dense operations as fused CPU kernels. Each is a stage whose tasks are blocks of 32 x 32."""

from typing import NamedTuple

import numpy as np

from conbrio.core.compilation import inline, inline_methods
from conbrio.core.lanes import Lanes, arange, full, load, locate, prefetch, store, total, where
from conbrio.core.memory import Array
from conbrio.core.random import salted, uniform
from conbrio.core.threads import Worker
from conbrio.dense.logistic import logistic
from conbrio.dense.operands import (
    BLOCK,
    Ahead,
    Units,
    blocks,
    load_row,
    per_word,
    rows_to_panel,
    store_pair,
    store_row,
)
from conbrio.dense.operations import ACTIVITY, DIFFERENCE, NO_SAMPLE, SQUARED_DIFFERENCE, Batch, Pace, Phases
from conbrio.dense.product import multiply, prepare
from conbrio.dense.sparse_product import GROUP, is_sparse, multiply_sparse
from conbrio.dense.statistics import Statistics, collect, correlate

TINY = 1e-22  # adding and subtracting it clears a velocity that would otherwise decay into the denormals


class Link(NamedTuple):
    panels: Array
    bias: Array


class Connection(NamedTuple):
    up: Link
    down: Link
    weights: Array  # (block, 32 upper units, 32 lower units), the blocks in row-major order
    velocities: Array
    slopes: Array
    biases: Array  # the lower layer's, padded, then the upper's; the links' biases are views of it
    bias_velocities: Array
    tallies: Array  # laid out like the biases
    statistics: Statistics
    upper_size: int
    lower_size: int


@inline_methods
class Fused(NamedTuple):
    """One thread's view of the operations."""

    worker: Worker
    sums: Array  # GROUP blocks of float32
    spare: Array  # a block in the products' precision
    row_codes: Array  # a block of rows' random codes

    def gather(self, table: Array, order: Array, start: int, batch: Batch, target: Units) -> None:
        for task in self.worker.share(blocks(batch.rows)):
            whole = target.size - target.size % BLOCK
            for row in range(task * BLOCK, min(task * BLOCK + BLOCK, batch.rows)):
                source, ahead = order[start + row], order[min(start + row + 2, len(order) - 1)]
                for column in range(0, whole, BLOCK):
                    prefetch(locate(table, (ahead, column)))
                    prefetch(locate(table, (ahead, column + BLOCK // 2)))
                    store_row(target.rows, row, column, load(table, (source, column), BLOCK))
                if whole < target.size:
                    store(self.sums, (0,), full(BLOCK, 0, np.float32))
                    for column in range(whole, target.size):
                        self.sums[0, column - whole] = table[source, column]
                    store_row(target.rows, row, whole, load(self.sums, (0,), BLOCK))

    def scatter(self, source: Units, batch: Batch, table: Array, start: int) -> None:
        for task in self.worker.share(blocks(batch.rows)):
            whole = source.size - source.size % BLOCK
            for row in range(task * BLOCK, min(task * BLOCK + BLOCK, batch.rows)):
                for column in range(0, whole, BLOCK):
                    store(table, (start + row, column), load_row(source.rows, row, column))
                if whole < source.size:
                    store(self.sums, (0,), load_row(source.rows, row, whole))
                    for column in range(whole, source.size):
                        table[start + row, column] = self.sums[0, column - whole]

    def propagate(self, source: Units, link: Link, target: Units, states: Units, batch: Batch, turn: int) -> None:
        row_blocks = blocks(batch.rows)
        prepare(self.spare)
        for task in self.worker.share(len(link.panels) * row_blocks):
            panel, top = task // row_blocks, task % row_blocks * BLOCK
            rows, panels = min(BLOCK, batch.rows - top), 1
            if rows < 2 or not is_sparse(source.rows, top, source.size):
                ahead = _part_of(link.panels, panel + 1, task % row_blocks, row_blocks)
                multiply(source.rows, top, rows, link.panels, panel, source.size, self.sums, ahead)
            elif panel % GROUP == 0:
                panels = min(GROUP, len(link.panels) - panel)
                multiply_sparse(source.rows, top, rows, link.panels, panel, source.size, self.sums)
            else:
                continue  # the first task of its group takes it
            for done in range(panels):
                sums, column = self.sums[done * BLOCK : done * BLOCK + rows], (panel + done) * BLOCK
                _squash(sums, link.bias, target, top, column)
                if turn != NO_SAMPLE:
                    _sample(sums, states, top, column, batch, turn, self.row_codes)

    def correlate(self, connection: Connection, lower: Phases, upper: Phases, batch: Batch) -> None:
        self.contrast(connection, lower, upper, batch)
        prepare(self.spare)
        for block in self.worker.share(len(connection.weights)):
            row, column = divmod(block, len(connection.down.panels))
            ahead = _part_of(connection.slopes, block + 1, 0, 1)
            correlate(connection.statistics, row, column, batch.rows, connection.slopes[block], ahead)

    def move(self, connection: Connection, start: int, stop: int, patterns: int, pace: Pace) -> None:
        for task in self.worker.share(stop - start):
            _move_weights(connection, start + task, connection.slopes[start + task], patterns, pace)
        self.move_biases(connection, patterns, pace)

    def learn(self, connection: Connection, lower: Phases, upper: Phases, batch: Batch, pace: Pace) -> None:
        self.contrast(connection, lower, upper, batch)
        prepare(self.spare)
        for block in self.worker.share(len(connection.weights)):
            row, column = divmod(block, len(connection.down.panels))
            correlate(connection.statistics, row, column, batch.rows, self.sums, _to_update(connection, block))
            _move_weights(connection, block, self.sums, batch.rows, pace)
            _pack_weights(connection, block, self.spare)
        self.move_biases(connection, batch.rows, pace)

    def restrain(self, connection: Connection, patterns: int, target: float, rate: float) -> None:
        for _ in self.worker.share(1):
            activity = connection.tallies[ACTIVITY, len(connection.down.bias) :]
            if _total(activity) > target * patterns * connection.upper_size:
                for unit in range(connection.upper_size):
                    connection.up.bias[unit] -= rate * (activity[unit] / patterns - target)

    def record(self, connection: Connection, totals: Array) -> None:
        for _ in self.worker.share(1):
            split = len(connection.down.bias)
            error = _total(connection.tallies[SQUARED_DIFFERENCE, :split])
            totals[0] += error
            totals[1] += np.sqrt(error)
            totals[2] += _total(connection.tallies[ACTIVITY, split:])

    def refresh(self, connection: Connection) -> None:
        for block in self.worker.share(len(connection.weights)):
            _pack_weights(connection, block, self.spare)

    def contrast(self, connection: Connection, lower: Phases, upper: Phases, batch: Batch) -> None:
        for panel in self.worker.share(len(connection.statistics.panels)):
            collect(connection.statistics, connection.tallies, panel, lower, upper, batch, self.row_codes)

    def move_biases(self, connection: Connection, patterns: int, pace: Pace) -> None:
        free = Pace(pace.rate, pace.momentum, 0.0)
        for _ in self.worker.share(1):
            for unit in range(0, len(connection.biases), BLOCK):
                slope = load(connection.tallies, (DIFFERENCE, unit), BLOCK)
                _move(connection.biases, connection.bias_velocities, (unit,), slope, patterns, free)


@inline
def _squash(sums: Array, biases: Array, target: Units, top: int, column: int) -> None:
    """The probabilities also replace the sums, at full precision."""
    bias, is_unit = load(biases, (column,), BLOCK), arange(BLOCK) + column < target.size
    for row in range(len(sums)):
        probability = where(is_unit, logistic(load(sums, (row,), BLOCK) + bias), 0.0)
        store_row(target.rows, top + row, column, probability)
        store(sums, (row,), probability)


@inline
def _sample(probabilities: Array, states: Units, top: int, column: int, batch: Batch, turn: int, codes: Array) -> None:
    step = full(BLOCK, batch.step, np.int32)
    unit_codes = salted(batch.key[1], step, turn, arange(BLOCK) + column)
    store(codes, (0,), salted(batch.key[0], step, turn, arange(BLOCK) + batch.first_row + top))
    for row in range(len(probabilities)):
        on = uniform(codes[row], unit_codes) < load(probabilities, (row,), BLOCK)
        store_row(states.rows, top + row, column, where(on, 1.0, 0.0))


@inline
def _part_of(array: Array, index: int, part: int, parts: int) -> Ahead:
    size = array.strides[0] // (4 * parts)
    start = locate(array, (index,)) + part * 4 * size
    return (start, size), (start + size, size), (start + 2 * size, size), (start + 3 * size, size)


@inline
def _to_update(connection: Connection, block: int) -> Ahead:
    """The memory that moving and packing a block will touch."""
    upper, lower = divmod(block, len(connection.down.panels))
    packed, size = per_word(connection.up.panels), connection.weights.strides[0]
    return (
        (locate(connection.weights, (block,)), size),
        (locate(connection.velocities, (block,)), size),
        (locate(connection.down.panels, (lower, upper * BLOCK // packed)), size // packed),
        (locate(connection.up.panels, (upper, lower * BLOCK // packed)), size // packed),
    )


@inline
def _move(values: Array, velocities: Array, index: tuple[int, ...], slope: Lanes, patterns: int, pace: Pace) -> None:
    value = load(values, index, BLOCK)
    push = pace.rate / patterns * slope - pace.rate * pace.cost * value
    velocity = pace.momentum * load(velocities, index, BLOCK) + push + TINY - TINY
    store(velocities, index, velocity)
    store(values, index, value + velocity)


@inline
def _move_weights(connection: Connection, block: int, slopes: Array, patterns: int, pace: Pace) -> None:
    for row in range(BLOCK):
        _move(connection.weights, connection.velocities, (block, row), load(slopes, (row,), BLOCK), patterns, pace)


@inline
def _pack_weights(connection: Connection, block: int, spare: Array) -> None:
    """Copy a block of weights into the panels of both directions."""
    upper, lower = divmod(block, len(connection.down.panels))
    for row in range(0, BLOCK, 2):
        first, second = load(connection.weights, (block, row), BLOCK), load(connection.weights, (block, row + 1), BLOCK)
        store_pair(connection.down.panels, lower, (upper * BLOCK + row) // 2, first, second)
        store_row(spare, row, 0, first)
        store_row(spare, row + 1, 0, second)
    rows_to_panel(spare, connection.up.panels, upper, lower * BLOCK)


@inline
def _total(values: Array) -> float:
    sums = full(BLOCK, 0, np.float32)
    for start in range(0, len(values), BLOCK):
        sums += load(values, (start,), BLOCK)
    return float(total(sums))
