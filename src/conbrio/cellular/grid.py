"""Where cells lie: the image with its boundary, and boxes of cells in it."""

from typing import NamedTuple

from conbrio.core.compilation import inline
from conbrio.core.memory import Array

FIXED, ZERO_FLUX, PERIODIC = range(3)


class Grid(NamedTuple):
    height: int
    width: int
    boundary: int
    value: float  # of every cell beyond a fixed boundary
    first: int  # the row of the image with which this rank's arrays begin


class Box(NamedTuple):
    """Rows and columns of the image. The ends are excluded."""

    top: int
    bottom: int
    left: int
    right: int


@inline
def get_box(record: Array) -> Box:
    return Box(record[0], record[1], record[2], record[3])


@inline
def put_box(record: Array, box: Box) -> None:
    record[0], record[1], record[2], record[3] = box


@inline
def is_empty(box: Box) -> bool:
    return box.top >= box.bottom or box.left >= box.right


@inline
def widened(box: Box, cells: int) -> Box:
    return Box(box.top - cells, box.bottom + cells, box.left - cells, box.right + cells)


@inline
def common(a: Box, b: Box) -> Box:
    return Box(max(a.top, b.top), min(a.bottom, b.bottom), max(a.left, b.left), min(a.right, b.right))


@inline
def hull(a: Box, b: Box) -> Box:
    if is_empty(a):
        return b
    return Box(min(a.top, b.top), max(a.bottom, b.bottom), min(a.left, b.left), max(a.right, b.right))


@inline
def existing(grid: Grid, box: Box) -> Box:
    """The part of `box` that holds cells. A periodic image has them everywhere."""
    return box if grid.boundary == PERIODIC else common(box, Box(0, grid.height, 0, grid.width))
