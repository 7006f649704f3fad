"""The dense operations as fused CPU kernels. Each is a stage whose tasks are blocks of 32 x 32."""

from typing import NamedTuple

import numpy as np

from conbrio.core.compilation import inline, inline_methods
from conbrio.core.lanes import (
    first_true,
    full,
    load,
    load_part,
    locate,
    prefetch,
    store,
    store_part,
    total,
    where,
    window,
)
from conbrio.core.memory import Array
from conbrio.core.random import uniform
from conbrio.core.threads import Worker
from conbrio.dense.activities import salt, sample, squash
from conbrio.dense.centring import drift_down, drift_up, recentre_layer
from conbrio.dense.operands import BLOCK, Ahead, Units, blocks, load_block, load_row, store_row
from conbrio.dense.operations import (
    ACTIVITY,
    LEAST_VARIANCE,
    NO_SAMPLE,
    SQUARED_DIFFERENCE,
    AnnealingPath,
    Batch,
    Criterion,
    Examples,
    OptimiserSettings,
    Phases,
    Replica,
)
from conbrio.dense.outputs import pattern_loss
from conbrio.dense.product import multiply, prepare
from conbrio.dense.replicas import log_ratio, swap
from conbrio.dense.responses import log, pass_back
from conbrio.dense.sparse_product import GROUP, is_sparse, multiply_sparse
from conbrio.dense.statistics import collect, collect_errors, correlate
from conbrio.dense.updates import Connection, Link, height, move_biases, move_weights, pack_weights, to_update

FEW = 4  # rows in a task that takes whole rows


@inline_methods
class Fused(NamedTuple):
    """The `Operations` as one thread runs them, with its scratch memory."""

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
                    store_row(target.rows, row, whole, load_part(table, (source, whole), BLOCK, target.size - whole))

    def scatter(self, source: Units, batch: Batch, table: Array, start: int) -> None:
        for task in self.worker.share(blocks(batch.rows)):
            whole = source.size - source.size % BLOCK
            for row in range(task * BLOCK, min(task * BLOCK + BLOCK, batch.rows)):
                for column in range(0, whole, BLOCK):
                    store(table, (start + row, column), load_row(source.rows, row, column))
                if whole < source.size:
                    store_part(table, (start + row, whole), load_row(source.rows, row, whole), source.size - whole)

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
                squash(sums, load(link.bias, (column,), BLOCK), target, top, column)
                if turn != NO_SAMPLE:
                    sample(sums, states, top, column, batch, turn, self.row_codes)

    def sample_tempered(
        self, sums: Units, beta: float, bases: Array, target: Units, states: Units, batch: Batch, turn: int
    ) -> None:
        columns = blocks(sums.size)
        for task in self.worker.share(blocks(batch.rows) * columns):
            top, column = task // columns * BLOCK, task % columns * BLOCK
            block = self.sums[: min(BLOCK, batch.rows - top)]
            for row in range(len(block)):
                store(block, (row,), beta * load_row(sums.rows, top + row, column))
            squash(block, (1 - beta) * load_block(bases, column), target, top, column)
            sample(block, states, top, column, batch, turn, self.row_codes)

    def add_log_ratio(
        self, path: AnnealingPath, replica: Replica, beta: float, other: float, batch: Batch, log_weights: Array
    ) -> None:
        for task in self.worker.share(-(-batch.rows // FEW)):
            for row in range(task * FEW, min(task * FEW + FEW, batch.rows)):
                log_weights[row] += log_ratio(path, replica, row, beta, other)

    def exchange(self, first: Replica, second: Replica, log_weights: Array, batch: Batch, turn: int) -> None:
        for task in self.worker.share(blocks(batch.rows)):
            top = task * BLOCK
            unit_codes = salt(top, 0, batch, turn, self.row_codes)
            for row in range(top, min(top + BLOCK, batch.rows)):
                if first_true(log(uniform(self.row_codes[row - top], unit_codes)) < log_weights[row], 0) == 0:
                    swap(first.states, second.states, row)
                    swap(first.sums, second.sums, row)
                log_weights[row] = 0

    def correlate(self, connection: Connection, lower: Phases, upper: Phases, batch: Batch) -> None:
        self.contrast(connection, lower, upper, batch)
        self.find_gradients(connection, 2 * batch.rows)

    def move(self, connection: Connection, start: int, stop: int, patterns: int, optimiser: OptimiserSettings) -> None:
        for task in self.worker.share(1 + stop - start):
            if start + task < stop:
                move_weights(connection, start + task, connection.gradients[start + task], patterns, optimiser)
            else:
                move_biases(connection, patterns, optimiser)

    def learn(
        self, connection: Connection, lower: Phases, upper: Phases, batch: Batch, optimiser: OptimiserSettings
    ) -> None:
        self.contrast(connection, lower, upper, batch)
        self.follow_gradients(connection, 2 * batch.rows, batch.rows, optimiser)

    def drift(self, connection: Connection, lower: Phases, upper: Phases, own: tuple[int, int], shifts: Array) -> None:
        columns, split = blocks(connection.lower_size), connection.lower_size
        for task in self.worker.share(columns + blocks(connection.upper_size)):
            if task < columns:
                drift_down(connection, upper.offsets, task, own, shifts[:split])
            else:
                drift_up(connection, lower.offsets, task - columns, own, shifts[split:])

    def recentre(
        self, connection: Connection, lower: Phases, upper: Phases, shifts: Array, patterns: int, rate: float
    ) -> None:
        for _ in self.worker.share(1):
            sums, split, size = connection.bias_statistics[ACTIVITY], len(connection.down.bias), connection.lower_size
            recentre_layer(connection.down.bias, lower.offsets, shifts, sums, patterns, rate)
            recentre_layer(connection.up.bias, upper.offsets, shifts[size:], sums[split:], patterns, rate)

    def compare_squares(self, phases: Phases, batch: Batch, shortfalls: Array) -> None:
        for task in self.worker.share(blocks(len(shortfalls))):
            column, sums = task * BLOCK, full(BLOCK, 0, np.float32)
            for row in range(batch.rows):
                v0, v1 = load_row(phases.positive.rows, row, column), load_row(phases.negative.rows, row, column)
                sums += (v0 - v1) * (v0 + v1)
            store_part(shortfalls, (column,), sums, len(shortfalls) - column)

    def update_variances(self, units: Units, shortfalls: Array, rate: float) -> None:
        for _ in self.worker.share(1):
            for unit in range(units.size):
                units.variances[unit] = min(
                    1, max(LEAST_VARIANCE, units.variances[unit] * np.exp(rate * shortfalls[unit]))
                )

    def drop(self, units: Units, batch: Batch, turn: int, chance: float) -> None:
        row_blocks = blocks(batch.rows)
        for task in self.worker.share(blocks(units.size) * row_blocks):
            column, top = task // row_blocks * BLOCK, task % row_blocks * BLOCK
            unit_codes = salt(top, column, batch, turn, self.row_codes)
            for row in range(top, min(top + BLOCK, batch.rows)):
                kept = load_row(units.rows, row, column) * (1 / (1 - chance))
                store_row(
                    units.rows, row, column, where(uniform(self.row_codes[row - top], unit_codes) < chance, 0.0, kept)
                )

    def loss(
        self, sums: Units, examples: Examples, rows: Array, criterion: Criterion, errors: Units, totals: Array
    ) -> None:
        for _ in self.worker.share(1):
            spare = window(sums.rows, (len(sums.rows) - 1,), blocks(sums.size), BLOCK)
            for row in range(len(rows)):
                lines = window(sums.rows, (row,), blocks(sums.size), BLOCK)
                pattern_loss(lines, spare, examples.targets[rows[row]], examples.weights[rows[row]], criterion, totals)
                for line in range(len(lines)):
                    store_row(errors.rows, row, line * BLOCK, load(lines, (line,), BLOCK))

    def backpropagate(self, above: Units, link: Link, units: Units, errors: Units, batch: Batch, chance: float) -> None:
        row_blocks = blocks(batch.rows)
        prepare(self.spare)
        for task in self.worker.share(len(link.panels) * row_blocks):
            panel, top = task // row_blocks, task % row_blocks * BLOCK
            rows, ahead = min(BLOCK, batch.rows - top), _part_of(link.panels, panel + 1, task % row_blocks, row_blocks)
            multiply(above.rows, top, rows, link.panels, panel, above.size, self.sums, ahead)
            for row in range(rows):
                activities, sums = load_row(units.rows, top + row, panel * BLOCK), load(self.sums, (row,), BLOCK)
                if chance:
                    sums = where((activities > 0.0) | (activities < 0.0), sums * (1 / (1 - chance)), 0.0)
                store_row(
                    errors.rows, top + row, panel * BLOCK, pass_back(units.kind, activities * (1 - chance), sums, 0.0)
                )

    def differentiate(self, connection: Connection, inputs: Units, errors: Units, batch: Batch) -> None:
        self.accumulate_gradients(connection, inputs, errors, batch)
        self.find_gradients(connection, batch.rows)

    def descend(
        self, connection: Connection, inputs: Units, errors: Units, batch: Batch, optimiser: OptimiserSettings
    ) -> None:
        self.accumulate_gradients(connection, inputs, errors, batch)
        self.follow_gradients(connection, batch.rows, batch.rows, optimiser)

    def penalise_activity(self, connection: Connection, patterns: int, target: float, rate: float) -> None:
        for _ in self.worker.share(1):
            activity = connection.bias_statistics[ACTIVITY, len(connection.down.bias) :]
            if _total(activity) > target * patterns * connection.upper_size:
                for unit in range(connection.upper_size):
                    connection.up.bias[unit] -= rate * (activity[unit] / patterns - target)

    def record(self, connection: Connection, totals: Array) -> None:
        for _ in self.worker.share(1):
            split = len(connection.down.bias)
            error = _total(connection.bias_statistics[SQUARED_DIFFERENCE, :split])
            totals[0] += error
            totals[1] += np.sqrt(error)
            totals[2] += _total(connection.bias_statistics[ACTIVITY, split:])

    def refresh(self, connection: Connection) -> None:
        for block in self.worker.share(len(connection.weights)):
            pack_weights(connection, block, self.spare)

    def contrast(self, connection: Connection, lower: Phases, upper: Phases, batch: Batch) -> None:
        for panel in self.worker.share(len(connection.statistics.panels)):
            collect(connection.statistics, connection.bias_statistics, panel, lower, upper, batch, self.row_codes)

    def accumulate_gradients(self, connection: Connection, inputs: Units, errors: Units, batch: Batch) -> None:
        for panel in self.worker.share(len(connection.statistics.panels)):
            collect_errors(connection.statistics, connection.bias_statistics, panel, inputs, errors, batch)

    def find_gradients(self, connection: Connection, depth: int) -> None:
        prepare(self.spare)
        for block in self.worker.share(len(connection.weights)):
            _gradient(
                connection, block, depth, connection.gradients[block], _part_of(connection.gradients, block + 1, 0, 1)
            )

    def follow_gradients(self, connection: Connection, depth: int, patterns: int, optimiser: OptimiserSettings) -> None:
        prepare(self.spare)
        for block in self.worker.share(len(connection.weights)):
            _gradient(connection, block, depth, self.sums, to_update(connection, block))
            move_weights(connection, block, self.sums, patterns, optimiser)
            pack_weights(connection, block, self.spare)
            if block == 0:
                move_biases(connection, patterns, optimiser)


@inline
def _gradient(connection: Connection, block: int, depth: int, gradients: Array, ahead: Ahead) -> None:
    upper, lower = divmod(block, len(connection.down.panels))
    correlate(connection.statistics, upper, height(connection, block), lower, depth, gradients, ahead)


@inline
def _part_of(array: Array, index: int, part: int, parts: int) -> Ahead:
    size = array.strides[0] // (4 * parts)
    start = locate(array, (index,)) + part * 4 * size
    return (start, size), (start + size, size), (start + 2 * size, size), (start + 3 * size, size)


@inline
def _total(values: Array) -> float:
    sums = full(BLOCK, 0, np.float32)
    for start in range(0, len(values), BLOCK):
        sums += load(values, (start,), BLOCK)
    return float(total(sums))
