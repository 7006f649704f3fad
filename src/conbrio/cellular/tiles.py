"""A pass: several steps on one tile while it is in the cache, and then on the next.

A tile is copied into a window, with a margin as wide as the steps will eat. The margins are computed twice, by the
tiles on either side, which is cheaper than a trip to memory for each step and lets the tiles go in any order.
"""

from typing import NamedTuple

import numpy as np

from conbrio.cellular.activity import STALE, UNSETTLED
from conbrio.cellular.euler import BAND, ROWS, Sweep, step_3x3, step_5x5, step_any
from conbrio.cellular.grid import FIXED, Box, Grid, common, existing, get_box, is_empty, put_box, widened
from conbrio.core.compilation import inline, kernel
from conbrio.core.lanes import arange, first_true, full, load, locate, prefetch, store, where
from conbrio.core.memory import Array, zeros
from conbrio.core.threads import Worker

LANES = 16
AHEAD = 4  # rows. The pieces of rows in a tile are too short for the CPU to foresee
DRIVE, OUTPUT, PLANES = 2, 3, 4  # of a window; planes 0 and 1 hold states


class Rule(NamedTuple):
    A: Array
    dt: float
    stages: int  # Euler sweeps in a step: 1, or 2 for Heun's method
    tolerance: float  # the largest change in a step that counts as settled


class Pass(NamedTuple):
    steps: int
    source: Array
    target: Array  # holds the state of one pass earlier
    drive: Array
    plans: Array
    moves: Array


def make_windows(threads: int, height: int, width: int) -> Array:
    """An odd number of cache lines in a row keeps the rows from competing for the same places in the cache."""
    lines = (width + BAND) // LANES + 2
    return zeros((threads, PLANES, height + ROWS, LANES * (lines | 1)), np.float32)


@kernel
def advance(grid: Grid, rule: Rule, work: Pass, queue: Array, windows: Array, worker: Worker) -> None:
    window, lost = windows[worker.number], rule.stages * (len(rule.A) // 2)
    for task in worker.share(len(queue)):
        plan = work.plans[queue[task]]
        box, stale = get_box(plan), get_box(plan[STALE:])
        if common(box, stale) != stale:
            for i in range(stale.top - grid.first, stale.bottom - grid.first):
                _copy(work.source, i, stale.left, work.target, i, stale.left, stale.right - stale.left)
        if not is_empty(box):
            seen = widened(box, work.steps * lost)
            _gather(grid, seen, work.source, window[0])
            _gather(grid, seen, work.drive, window[DRIVE])
            now = _integrate(grid, rule, work.steps, seen, window)
            for i in range(box.bottom - box.top):
                _fetch(work.target, box.top - grid.first + i + AHEAD, box.left, box.right - box.left)
                _copy(window[now], i, 0, work.target, box.top - grid.first + i, box.left, box.right - box.left)
            _note_motion(
                box, window[now], window[1 - now], lost, rule.tolerance, window[OUTPUT], work.moves[queue[task]]
            )


@inline
def _integrate(grid: Grid, rule: Rule, steps: int, box: Box, window: Array) -> int:
    """Returns the plane that holds the new state. The other holds that of a step before.

    Heun's step is the mean of the state and of two Euler steps from it.
    """
    radius, now, shift = len(rule.A) // 2, 0, 0
    for step in range(steps):
        for stage in range(rule.stages):
            x = window[now]
            if stage == 0 and (rule.stages == 2 or step == steps - 1):
                now = 1 - now
            _set_boundary(grid, box, radius, x)
            box, shift = widened(box, -radius), shift + radius
            cells = existing(grid, box)
            sweep = Sweep(cells.top - box.top, cells.bottom - box.top, cells.right - box.left, shift)
            if radius == 1:
                step_3x3(rule.A, rule.dt, x, window[DRIVE], window[now], sweep)
            elif radius == 2:
                step_5x5(rule.A, rule.dt, x, window[DRIVE], window[now], sweep)
            else:
                step_any(rule.A, rule.dt, x, window[DRIVE], window[now], sweep, window[OUTPUT])
            if stage == 1:
                _average(window[now], window[1 - now], 2 * radius, sweep)
    return now


@inline
def _average(new: Array, old: Array, lost: int, sweep: Sweep) -> None:
    for i in range(sweep.top, sweep.bottom):
        for j in range(0, sweep.width, LANES):
            store(new, (i, j), 0.5 * (load(new, (i, j), LANES) + load(old, (i + lost, j + lost), LANES)))


@inline
def _set_boundary(grid: Grid, box: Box, radius: int, x: Array) -> None:
    """Give their values to the cells just beyond the image's edges, where the window has any."""
    cells = existing(grid, box)
    if cells == box:
        return
    ring, fixed = common(box, widened(cells, radius)), grid.boundary == FIXED
    top, bottom = cells.top - box.top, cells.bottom - box.top
    left, right = cells.left - box.left, cells.right - box.left
    for j in range(ring.left - box.left, left):
        for i in range(top, bottom):
            x[i, j] = grid.value if fixed else x[i, left]
    for j in range(right, ring.right - box.left):
        for i in range(top, bottom):
            x[i, j] = grid.value if fixed else x[i, right - 1]
    for start, stop, nearest in (ring.top - box.top, top, top), (bottom, ring.bottom - box.top, bottom - 1):
        for i in range(start, stop):
            for j in range(0, ring.right - box.left, LANES):
                store(x, (i, j), full(LANES, grid.value, np.float32) if fixed else load(x, (nearest, j), LANES))


@inline
def _gather(grid: Grid, box: Box, source: Array, plane: Array) -> None:
    """Rows and columns past the ends of `source` are those of a periodic image."""
    cells = existing(grid, box)
    left = cells.left
    while left < cells.right:
        column, row = left % grid.width, (cells.top - grid.first) % len(source)
        count = min(cells.right - left, grid.width - column)
        for i in range(cells.top - box.top, cells.bottom - box.top):
            _fetch(source, row + AHEAD, column, count)
            _copy(source, row, column, plane, i, left - box.left, count)
            row = row + 1 if row + 1 < len(source) else 0
        left += count


@inline
def _fetch(array: Array, row: int, column: int, count: int) -> None:
    for j in range(column, column + count + LANES - 1, LANES):
        prefetch(locate(array, (row, j)))


@inline
def _copy(source: Array, row: int, column: int, target: Array, i: int, j: int, count: int) -> None:
    if count < LANES:
        for k in range(count):
            store(target, (i, j + k), load(source, (row, column + k), 1))
    else:
        for start in range(0, count, LANES):
            k = min(start, count - LANES)
            store(target, (i, j + k), load(source, (row, column + k), LANES))


@inline
def _note_motion(box: Box, new: Array, old: Array, lost: int, tolerance: float, spare: Array, move: Array) -> None:
    height, width = box.bottom - box.top, box.right - box.left
    first = new[0, 0] - old[lost, lost]
    last = new[height - 1, width - 1] - old[height - 1 + lost, width - 1 + lost]
    if min(abs(first), abs(last)) > tolerance:  # two corners settle it
        put_box(move, box)
        move[UNSETTLED] = True
        return
    top, bottom, left, right, unsettled = height, 0, width, 0, False
    for j in range(0, width, LANES):  # the largest change in each column
        store(spare, (0, j), full(LANES, 0, np.float32))
    for i in range(height):
        in_row = full(LANES, 0, np.float32)
        for j in range(0, width, LANES):
            change = load(new, (i, j), LANES) - load(old, (i + lost, j + lost), LANES)
            change = where(arange(LANES) < width - j, where(change < 0, 0 - change, change), 0)
            in_row, in_column = where(change > in_row, change, in_row), load(spare, (0, j), LANES)
            store(spare, (0, j), where(change > in_column, change, in_column))
        if first_true(in_row > 0, 0) < LANES:
            top, bottom = min(top, i), i + 1
    for j in range(width):
        if spare[0, j] > 0:
            left, right, unsettled = min(left, j), j + 1, unsettled or spare[0, j] > tolerance
    if top < bottom:
        put_box(move, Box(box.top + top, box.top + bottom, box.left + left, box.left + right))
        move[UNSETTLED] = unsettled
