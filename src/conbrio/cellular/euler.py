"""One Euler step of dx/dt = -x + A * y + drive, on a window of cells that lies in the cache.

A step loses the window's outermost `radius` cells, which lack neighbours. The rest is stored from the corner on: the
cell read at [i + radius, j + radius] is written at [i, j]. So a step overwrites only what it has done with, and can
work in place. Every cell's sum is taken in the same order, wherever in a window it lies.
"""

from typing import NamedTuple

import numpy as np

from conbrio.core import processor
from conbrio.core.compilation import inline
from conbrio.core.lanes import Lanes, full, load, store, where
from conbrio.core.memory import Array

# Columns taken at once: as many as leave the running sums in registers.
BAND = 32 if "avx512f" in processor.features() else 8
ROWS = 4  # that `step_any` takes at once. Steps run past the cells asked for, to the end of a band and of these


class Sweep(NamedTuple):
    """The cells that a step writes. That at [i, j] has its drive at [i + shift, j + shift]."""

    top: int
    bottom: int
    width: int
    shift: int


@inline
def step_3x3(A: Array, dt: float, x: Array, drive: Array, new: Array, sweep: Sweep) -> None:
    """Go down a band of columns. Each row is loaded once, and adds to the sums of the three rows that see it."""
    top, bottom, width, shift = sweep
    above, level, below = _spread(A[0]), _spread(A[1]), _spread(A[2])
    for j in range(0, width, BAND):
        y, own = _neighbours(x, top + 1, j), load(x, (top + 1, j + 1), BAND)
        due = _add(_add(load(drive, (top + shift, j + shift), BAND), above, _neighbours(x, top, j)), level, y)
        begun = _add(load(drive, (top + 1 + shift, j + shift), BAND), above, y)
        for i in range(top, bottom):
            y, next_own = _neighbours(x, i + 2, j), load(x, (i + 2, j + 1), BAND)
            store(new, (i, j), own + dt * (_add(due, below, y) - own))
            due, own = _add(begun, level, y), next_own
            begun = _add(load(drive, (i + 2 + shift, j + shift), BAND), above, y)


@inline
def step_5x5(A: Array, dt: float, x: Array, drive: Array, new: Array, sweep: Sweep) -> None:
    """As `step_3x3`, with five sums under way. They leave no registers for the weights."""
    top, bottom, width, shift = sweep
    for j in range(0, width, BAND):
        s0 = s1 = s2 = s3 = full(BAND, 0, np.float32)
        for i in range(top - 4, bottom):
            s4 = load(drive, (i + 4 + shift, j + shift), BAND)
            for column in range(5):
                y = _output(load(x, (i + 4, j + column), BAND))
                s0, s1, s2 = s0 + A[4, column] * y, s1 + A[3, column] * y, s2 + A[2, column] * y
                s3, s4 = s3 + A[1, column] * y, s4 + A[0, column] * y
            if i >= top:
                own = load(x, (i + 2, j + 2), BAND)
                store(new, (i, j), own + dt * (s0 - own))
            s0, s1, s2, s3 = s1, s2, s3, s4


@inline
def step_any(A: Array, dt: float, x: Array, drive: Array, new: Array, sweep: Sweep, y: Array) -> None:
    """Four rows at a time, so that each output that is loaded serves four sums."""
    top, bottom, width, shift = sweep
    size, radius = len(A), len(A) // 2
    for i in range(top, bottom + 2 * radius):
        for j in range(0, width + 2 * radius, BAND):
            store(y, (i, j), _output(load(x, (i, j), BAND)))
    for i in range(top, bottom, ROWS):
        for j in range(0, width, BAND):
            s0, s1 = load(drive, (i + shift, j + shift), BAND), load(drive, (i + 1 + shift, j + shift), BAND)
            s2, s3 = load(drive, (i + 2 + shift, j + shift), BAND), load(drive, (i + 3 + shift, j + shift), BAND)
            for column in range(size):
                k = j + column
                y0, y1, y2 = load(y, (i, k), BAND), load(y, (i + 1, k), BAND), load(y, (i + 2, k), BAND)
                for row in range(size):
                    weight, y3 = A[row, column], load(y, (i + row + 3, k), BAND)
                    s0, s1, s2, s3 = s0 + weight * y0, s1 + weight * y1, s2 + weight * y2, s3 + weight * y3
                    y0, y1, y2 = y1, y2, y3
            for row, sums in enumerate((s0, s1, s2, s3)):
                own = load(x, (i + row + radius, j + radius), BAND)
                store(new, (i + row, j), own + dt * (sums - own))


@inline
def _output(x: Lanes) -> Lanes:
    """y = clip(x, -1, 1)."""
    y = where(x < 1, x, 1)
    return where(y > -1, y, -1)


@inline
def _spread(row: Array) -> tuple[Lanes, Lanes, Lanes]:
    return full(BAND, row[0], np.float32), full(BAND, row[1], np.float32), full(BAND, row[2], np.float32)


@inline
def _neighbours(x: Array, i: int, j: int) -> tuple[Lanes, Lanes, Lanes]:
    return _output(load(x, (i, j), BAND)), _output(load(x, (i, j + 1), BAND)), _output(load(x, (i, j + 2), BAND))


@inline
def _add(sums: Lanes, weights: tuple[Lanes, Lanes, Lanes], y: tuple[Lanes, Lanes, Lanes]) -> Lanes:
    return sums + weights[0] * y[0] + weights[1] * y[1] + weights[2] * y[2]
