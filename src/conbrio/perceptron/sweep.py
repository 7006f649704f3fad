"""Passes of a fixed net over many patterns: its outputs, its loss, and the gradient of that loss.

Here a vector's lanes are 32 patterns, and not 32 units as in the dense operations. So a narrow layer wastes nothing,
the weights need no packing, and a chunk of patterns goes up and down the whole net while it is in the cache.
"""

from typing import NamedTuple

import numpy as np

from conbrio.core.compilation import inline, inline_view
from conbrio.core.lanes import (
    arange,
    astype,
    full,
    load,
    load_part,
    locate,
    store,
    store_part,
    total,
    transpose,
    where,
    window,
)
from conbrio.core.memory import Array, Floats, zeros
from conbrio.dense.operands import BLOCK, Ahead, blocks
from conbrio.dense.operations import Examples
from conbrio.dense.outputs import activate, indicator, loss
from conbrio.dense.product import multiply_vectors
from conbrio.dense.responses import pass_back, respond
from conbrio.perceptron.network import BIASES, INPUTS, PLACE, UNITS, WEIGHTS, Network, count_places, matrix
from conbrio.preparation.standardising import Scaling

SHARE_WORK = 1 << 19  # the multiplications that a thread must get, to outweigh waking it
ACTIVITIES, ERRORS, BIAS_GRADIENTS = range(3)  # a thread's tables, each with a line of 32 patterns for every unit


class GradientBuffers(NamedTuple):
    """What a thread needs to go down a net that is padded to blocks."""

    transposed: Floats  # the weights above the lowest layer, with a row for each input
    gradients: Floats  # laid out like the weights


def count_shares(network: Network, rows: int, threads: int) -> int:
    return max(1, min(threads, blocks(rows), rows * len(network.values) // SHARE_WORK))


def empty_tables(network: Network, shares: int) -> Floats:
    """Two spare blocks follow the units' lines."""
    return zeros((shares, 3, count_places(network) + 2 * BLOCK, BLOCK), np.float32)


@inline
def chunks(rows: int, share: int, shares: int) -> range:
    """The first rows of the chunks in a share."""
    return range(blocks(rows) * share // shares * BLOCK, blocks(rows) * (share + 1) // shares * BLOCK, BLOCK)


@inline
def respond_to(network: Network, table: Array, scaling: Scaling, top: int, tables: Floats, outputs: Floats) -> float:
    """Fill in a chunk of `outputs`. The result is 0, or NaN if an input was not finite."""
    lines = tables[ACTIVITIES]
    check = _turn_in(table, top, scaling, lines, _square(lines, 0))
    _go_up(network, lines, _next_chunk(table, top))
    sums = lines[network.layout[-1, PLACE] :]
    activate(sums, outputs.shape[1], False, network.criterion.kind)
    for column in range(0, outputs.shape[1], BLOCK):
        square = _square(lines, 0)
        _transpose(sums[column:], outputs.shape[1] - column, BLOCK, square)
        for row in range(min(BLOCK, len(outputs) - top)):
            store_part(outputs, (top + row, column), load(square, (row,), BLOCK), outputs.shape[1] - column)
    return check


@inline
def chunk_loss(network: Network, examples: Examples, top: int, tables: Floats, totals: Array) -> None:
    """Add a chunk's loss and misses to `totals`. Its output errors take the place of the output activities."""
    lines, last = tables[ACTIVITIES], network.layout[-1]
    as_given, targets = Scaling(totals[:0], totals[:0]), tables[ERRORS, last[PLACE] :]
    _turn_in(examples.inputs, top, as_given, lines, _square(lines, 0))
    rows = min(BLOCK, len(examples.weights) - top)
    if network.criterion.classes:
        codes = astype(load_part(examples.targets, (top,), BLOCK, rows), np.int32)
        for unit in range(network.criterion.classes):
            store(targets, (unit,), indicator(codes, unit))
    else:
        _turn_in(examples.targets, top, as_given, targets, _square(lines, 0))
    weights = load_part(examples.weights, (top,), BLOCK, rows)
    _go_up(network, lines, _next_chunk(examples.inputs, top))
    loss(lines[last[PLACE] :], targets, weights, last[INPUTS], False, network.criterion, totals)


@inline
def add_gradients(network: Network, tables: Floats, buffers: GradientBuffers) -> None:
    """Back-propagate the chunk whose loss was just taken, and add its downhill gradients."""
    layout, lines = network.layout, tables[ACTIVITIES]
    errors, nothing = lines[layout[-1, PLACE] :], _next_chunk(lines[:0], 0)
    for layer in range(len(layout) - 2, -1, -1):
        inputs, units, place = layout[layer, INPUTS], layout[layer, UNITS], layout[layer, PLACE]
        gradients, bias_gradients = (
            matrix(network, layer, buffers.gradients),
            tables[BIAS_GRADIENTS, layout[layer + 1, PLACE] :],
        )
        for unit in range(units):
            store(bias_gradients, (unit,), load(bias_gradients, (unit,), BLOCK) + load(errors, (unit,), BLOCK))
        for column in range(0, inputs, BLOCK):
            patterns, sums, is_input = _square(lines, 0), _square(lines, 1), arange(BLOCK) < inputs - column
            _transpose(lines[place + column :], inputs - column, BLOCK, patterns)
            for top in range(0, units, BLOCK):
                multiply_vectors(errors, top, min(BLOCK, units - top), patterns, 0, BLOCK, sums, nothing)
                for row in range(top, min(top + BLOCK, units)):
                    gradient = where(is_input, load(sums, (row - top,), BLOCK), 0.0)
                    store(gradients, (row, column), load(gradients, (row, column), BLOCK) + gradient)
        if layer > 0:
            below = tables[ERRORS, place:]
            multiply_vectors(
                _transposed(network, layer, buffers.transposed), 0, inputs, errors, 0, units, below, nothing
            )
            for unit in range(inputs):
                activities, sent = load(lines, (place + unit,), BLOCK), load(below, (unit,), BLOCK)
                store(below, (unit,), pass_back(network.kind, activities, sent, network.criterion.flat_spot))
            errors = below


@inline
def clear_gradients(network: Network, tables: Floats, buffers: GradientBuffers) -> None:
    """Begin a sweep."""
    buffers.gradients[:] = 0
    tables[BIAS_GRADIENTS] = 0
    for layer in range(1, len(network.layout) - 1):
        weights, transposed = matrix(network, layer, network.values), _transposed(network, layer, buffers.transposed)
        for row in range(0, len(weights), 16):
            for column in range(0, len(transposed), 16):
                transpose(weights, (row, column), transposed, (column, row))


@inline
def finish_gradients(network: Network, tables: Floats, buffers: GradientBuffers) -> None:
    """End a sweep."""
    for layer in range(len(network.layout) - 1):
        biases, place = network.layout[layer, BIASES], network.layout[layer + 1, PLACE]
        for unit in range(network.layout[layer, UNITS]):
            buffers.gradients[biases + unit] = total(load(tables, (BIAS_GRADIENTS, place + unit), BLOCK))


@inline
def _go_up(network: Network, lines: Floats, ahead: Ahead) -> None:
    """From the inputs' lines to those of the output units' sums."""
    layout = network.layout
    for layer in range(len(layout) - 1):
        sums, units = lines[layout[layer + 1, PLACE] :], layout[layer, UNITS]
        weights, biases = matrix(network, layer, network.values), network.values[layout[layer, BIASES] :]
        multiply_vectors(weights, 0, units, lines, layout[layer, PLACE], layout[layer, INPUTS], sums, ahead)
        for unit in range(units):
            biased = load(sums, (unit,), BLOCK) + biases[unit]
            store(sums, (unit,), respond(network.kind, biased) if layer < len(layout) - 2 else biased)


@inline
def _turn_in(table: Array, top: int, scaling: Scaling, lines: Floats, square: Floats) -> float:
    """Scale a chunk of rows, and give each column a line. The result is 0, or NaN if a value was not finite."""
    rows, width, check = min(BLOCK, len(table) - top), table.shape[1], full(BLOCK, 0, np.float32)
    for column in range(0, width, BLOCK):
        present = width - column if len(scaling.centre) else 0
        centre = load_part(scaling.centre, (column,), BLOCK, present)
        factor = load_part(scaling.factor, (column,), BLOCK, present) if present else centre + 1.0
        for row in range(BLOCK):
            values = load_part(table, (top + min(row, rows - 1), column), BLOCK, width - column)
            scaled = astype((values - centre) * factor, np.float32)
            store(square, (row,), scaled)
            check += scaled * 0.0
        _transpose(square, BLOCK, width - column, lines[column:])
    return float(total(check))


@inline
def _transpose(source: Floats, rows: int, columns: int, target: Floats) -> None:
    """Those quarters of a block that so many rows and columns reach."""
    for row in range(0, min(rows, BLOCK), 16):
        for column in range(0, min(columns, BLOCK), 16):
            transpose(source, (row, column), target, (column, row))


@inline_view
def _transposed(network: Network, layer: int, values: Floats) -> Floats:
    layout = network.layout[layer]
    weights: Floats = window(values, (layout[WEIGHTS],), layout[INPUTS], blocks(layout[UNITS]) * BLOCK)
    return weights


@inline_view
def _square(lines: Floats, which: int) -> Floats:
    return lines[len(lines) - (2 - which) * BLOCK :]


@inline
def _next_chunk(table: Array, top: int) -> Ahead:
    start, size = locate(table, (top + BLOCK,)), table.strides[0] * BLOCK // 4 if top + BLOCK < len(table) else 0
    return (start, size), (start + size, size), (start + 2 * size, size), (start + 3 * size, size)
