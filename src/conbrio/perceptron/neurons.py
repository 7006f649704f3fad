"""On-line back-propagation's kernels: one pattern through a range of a layer's neurons.

A pattern's update is put off until the next pattern's sums are computed, so that one pass over the weights does both.
All arrays are padded with zeros to multiples of WIDTH, and so are the ends of the ranges.
"""

from typing import NamedTuple

import numpy as np

from conbrio.core.compilation import inline
from conbrio.core.lanes import Lanes, arange, full, load, store, totals, where
from conbrio.core.memory import Floats
from conbrio.dense.operations import OptimiserSettings
from conbrio.dense.responses import pass_back, respond
from conbrio.dense.updates import accelerate

WIDTH = 16
ROWS = 4  # at a time, sharing the loads of the inputs
STILL, PLAIN, WITH_COST, WITH_MOMENTUM = range(4)  # each gets its own copy of the inner loop

type Span = tuple[int, int]  # a start and a stop


class Synapses(NamedTuple):
    """A layer's weights, with a row for each neuron. Without momentum the velocities are never touched."""

    weights: Floats
    biases: Floats
    velocities: Floats
    bias_velocities: Floats


class Update(NamedTuple):
    """The last pattern's, if it is still `due`."""

    due: bool
    inputs: Floats
    errors: Floats
    optimiser: OptimiserSettings


@inline
def forward(
    synapses: Synapses, rows: Span, columns: Span, update: Update, inputs: Floats, sums: Floats, reverse: bool
) -> None:
    """Update the weights in `rows` and `columns`, and set those rows' `sums` to the weights times the `inputs`.

    To `reverse` the order of the rows at every other call changes no result, but starts with those still in the cache.
    """
    if not update.due:
        _sum_rows(synapses, rows, columns, update, inputs, sums, reverse, STILL)
    elif update.optimiser.momentum:
        _sum_rows(synapses, rows, columns, update, inputs, sums, reverse, WITH_MOMENTUM)
    elif update.optimiser.cost:
        _sum_rows(synapses, rows, columns, update, inputs, sums, reverse, WITH_COST)
    else:
        _sum_rows(synapses, rows, columns, update, inputs, sums, reverse, PLAIN)


@inline
def add_biases(synapses: Synapses, rows: Span, update: Update, sums: Floats) -> None:
    """Update the biases of `rows`, and add them to their `sums`."""
    for row in range(rows[0], rows[1], WIDTH):
        biases = load(synapses.biases, (row,), WIDTH)
        if update.due:
            step = update.optimiser.rate * load(update.errors, (row,), WIDTH)
            if update.optimiser.momentum:
                step = accelerate(load(synapses.bias_velocities, (row,), WIDTH), step, update.optimiser.momentum)
                store(synapses.bias_velocities, (row,), step)
            biases += step
            store(synapses.biases, (row,), biases)
        store(sums, (row,), load(sums, (row,), WIDTH) + biases)


@inline
def squash(kind: int, rows: Span, sums: Floats) -> None:
    """Replace the `sums` of `rows` by their activities. Past the end of the rows they are 0."""
    for row in range(rows[0], rows[1], WIDTH):
        store(sums, (row,), where(arange(WIDTH) < rows[1] - row, respond(kind, load(sums, (row,), WIDTH)), 0.0))


@inline
def backward(weights: Floats, rows: Span, columns: Span, above: Floats, errors: Floats) -> None:
    """Set the `errors` of `columns` to what the errors `above`, those of `rows`, send down through the weights."""
    for column in range(columns[0], columns[1], WIDTH):
        store(errors, (column,), full(WIDTH, 0, np.float32))
    for row in range(rows[0], rows[1], ROWS):
        a, b, c, d = above[row], above[row + 1], above[row + 2], above[row + 3]
        for column in range(columns[0], columns[1], WIDTH):
            sums = load(errors, (column,), WIDTH) + a * load(weights, (row, column), WIDTH)
            sums += b * load(weights, (row + 1, column), WIDTH)
            sums += c * load(weights, (row + 2, column), WIDTH)
            store(errors, (column,), sums + d * load(weights, (row + 3, column), WIDTH))


@inline
def apply_derivative(kind: int, rows: Span, activities: Floats, errors: Floats) -> None:
    """Replace the `errors` of the activities of `rows` by those of their sums."""
    for row in range(rows[0], rows[1], WIDTH):
        store(errors, (row,), pass_back(kind, load(activities, (row,), WIDTH), load(errors, (row,), WIDTH), 0.0))


@inline
def _sum_rows(
    synapses: Synapses,
    rows: Span,
    columns: Span,
    update: Update,
    inputs: Floats,
    sums: Floats,
    reverse: bool,
    mode: int,
) -> None:
    groups, optimiser = (rows[1] - rows[0] + ROWS - 1) // ROWS, update.optimiser
    for group in range(groups):
        row = rows[0] + ROWS * (groups - 1 - group if reverse else group)
        pushes = _push(update, row), _push(update, row + 1), _push(update, row + 2), _push(update, row + 3)
        a = b = c = d = full(WIDTH, 0, np.float32)
        for column in range(columns[0], columns[1], WIDTH):
            new, old = load(inputs, (column,), WIDTH), load(update.inputs, (column,), WIDTH)
            a += new * _updated(synapses, (row, column), pushes[0] * old, optimiser, mode)
            b += new * _updated(synapses, (row + 1, column), pushes[1] * old, optimiser, mode)
            c += new * _updated(synapses, (row + 2, column), pushes[2] * old, optimiser, mode)
            d += new * _updated(synapses, (row + 3, column), pushes[3] * old, optimiser, mode)
        store(sums, (row,), totals(a, b, c, d))


@inline
def _push(update: Update, row: int) -> Lanes:
    return full(WIDTH, update.errors[np.uint64(row)], np.float32) * update.optimiser.rate


@inline
def _updated(synapses: Synapses, index: tuple[int, int], push: Lanes, optimiser: OptimiserSettings, mode: int) -> Lanes:
    weights = load(synapses.weights, index, WIDTH)
    if mode == STILL:
        return weights
    step = push if mode == PLAIN else push - optimiser.rate * optimiser.cost * weights
    if mode == WITH_MOMENTUM:
        step = accelerate(load(synapses.velocities, index, WIDTH), step, optimiser.momentum)
        store(synapses.velocities, index, step)
    weights += step
    store(synapses.weights, index, weights)
    return weights
