"""The dense operations as fused CPU kernels. Each is a stage whose tasks are blocks of 32 x 32."""

from typing import NamedTuple

import numpy as np

from conbrio.core.compilation import inline, inline_methods
from conbrio.core.lanes import Lanes, arange, full, load, prefetch, store, total, where
from conbrio.core.memory import Array
from conbrio.core.random import salted, uniform
from conbrio.core.threads import Worker
from conbrio.dense.logistic import logistic
from conbrio.dense.operands import BLOCK, blocks, load_row, panel_to_rows, rows_to_panel, store_pair, store_row
from conbrio.dense.operations import NO_SAMPLE, Batch, Pace, Phases
from conbrio.dense.product import multiply, prepare

DIFFERENCE, SQUARED_DIFFERENCE, ACTIVITY = range(3)  # rows of the tallies
TINY = 1e-22  # adding and subtracting it clears a velocity that would otherwise decay into the denormals


class Units(NamedTuple):
    rows: Array
    size: int


class Link(NamedTuple):
    panels: Array
    bias: Array


class Connection(NamedTuple):
    up: Link
    down: Link
    weights: Array  # (block, 32 upper units, 32 lower units), the blocks in row-major order
    velocities: Array
    biases: Array  # the lower layer's, padded, then the upper's; the links' biases are views of it
    bias_velocities: Array
    tallies: Array  # sums over the batch, laid out like the biases
    upper_size: int
    lower_size: int
    phase_panels: Array  # each block of units' two phases, interleaved: the operands of the weights' slope
    upper_phases: Array  # the upper layer's panels again, as rows


@inline_methods
class Fused(NamedTuple):
    """One thread's view of the operations."""

    worker: Worker
    sums: Array  # a block of float32
    spare: Array  # a block in the products' precision
    row_codes: Array  # a block of rows' random codes

    def gather(self, table: Array, order: Array, start: int, batch: Batch, target: Units) -> None:
        for task in self.worker.share(blocks(batch.rows)):
            whole = target.size - target.size % BLOCK
            for row in range(task * BLOCK, min(task * BLOCK + BLOCK, batch.rows)):
                source, ahead = order[start + row], order[min(start + row + 2, len(order) - 1)]
                for column in range(0, whole, BLOCK):
                    prefetch(table, (ahead, column))
                    prefetch(table, (ahead, column + BLOCK // 2))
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
        row_blocks, step = blocks(batch.rows), full(BLOCK, batch.step, np.int32)
        prepare(self.spare)
        for task in self.worker.share(len(link.panels) * row_blocks):
            panel, top = task // row_blocks, task % row_blocks * BLOCK
            rows, column = min(BLOCK, batch.rows - top), panel * BLOCK
            multiply(source.rows, top, rows, link.panels, panel, source.size, self.sums)
            bias, units = load(link.bias, (column,), BLOCK), arange(BLOCK) + column
            for row in range(rows):
                probability = where(units < target.size, logistic(load(self.sums, (row,), BLOCK) + bias), 0.0)
                store_row(target.rows, top + row, column, probability)
                store(self.sums, (row,), probability)
            if turn != NO_SAMPLE:
                unit_codes = salted(batch.key[1], step, turn, units)
                store(self.row_codes, (0,), salted(batch.key[0], step, turn, arange(BLOCK) + batch.first_row + top))
                for row in range(rows):
                    on = uniform(self.row_codes[row], unit_codes) < load(self.sums, (row,), BLOCK)
                    store_row(states.rows, top + row, column, where(on, 1.0, 0.0))

    def learn(self, connection: Connection, lower: Phases, upper: Phases, batch: Batch, pace: Pace) -> None:
        self.contrast(connection, lower, upper, batch.rows)
        prepare(self.spare)
        for block in self.worker.share(len(connection.weights)):
            _correlate(connection, block, batch.rows, self.sums)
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

    def pack(self, connection: Connection) -> None:
        for block in self.worker.share(len(connection.weights)):
            _pack_weights(connection, block, self.spare)

    def contrast(self, connection: Connection, lower: Phases, upper: Phases, rows: int) -> None:
        """Tally each unit, and interleave the phases as [v0, v1] and [h0, -h1].

        One product then takes both, and they cancel inside its float32 sums.
        """
        split, zero = len(connection.down.panels), full(BLOCK, 0, np.float32)
        for panel in self.worker.share(len(connection.phase_panels)):
            phases, column, sign = (lower, panel * BLOCK, 1) if panel < split else (upper, (panel - split) * BLOCK, -1)
            difference = squared = activity = zero
            for row in range(rows):
                positive = load_row(phases.positive.rows, row, column)
                negative = load_row(phases.negative.rows, row, column)
                store_pair(connection.phase_panels, panel, row, positive, negative * sign)
                difference += positive - negative
                squared += (positive - negative) * (positive - negative)
                activity += positive
            depth = blocks(2 * rows) * BLOCK
            for row in range(rows, depth // 2):
                store_pair(connection.phase_panels, panel, row, zero, zero)
            store(connection.tallies, (DIFFERENCE, panel * BLOCK), difference)
            store(connection.tallies, (SQUARED_DIFFERENCE, panel * BLOCK), squared)
            store(connection.tallies, (ACTIVITY, panel * BLOCK), activity)
            if panel >= split:
                panel_to_rows(connection.phase_panels, panel, depth, connection.upper_phases, column)

    def move_biases(self, connection: Connection, patterns: int, pace: Pace) -> None:
        free = Pace(pace.rate, pace.momentum, 0.0)
        for _ in self.worker.share(1):
            for unit in range(0, len(connection.biases), BLOCK):
                slope = load(connection.tallies, (DIFFERENCE, unit), BLOCK)
                _move(connection.biases, connection.bias_velocities, (unit,), slope, patterns, free)


@inline
def _correlate(connection: Connection, block: int, rows: int, slopes: Array) -> None:
    upper, lower = divmod(block, len(connection.down.panels))
    multiply(connection.upper_phases, upper * BLOCK, BLOCK, connection.phase_panels, lower, 2 * rows, slopes)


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
