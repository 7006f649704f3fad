"""Which cells a pass has to compute.

A cell that the last step left as it was, with all its neighbours, is left so by the next. So motion spreads by the
template's radius a sweep, and all beyond that reach can be skipped without changing a bit of the result.
"""

from typing import NamedTuple

from conbrio.cellular.grid import PERIODIC, Box, Grid, common, get_box, hull, is_empty, put_box, widened
from conbrio.core.compilation import inline, kernel
from conbrio.core.memory import Array

# A tile's row in `moves` is the box of cells that its last step changed, and whether any changed by over the tolerance.
UNSETTLED, MOVE_COLUMNS = 4, 5
# Its row in `plans` is the box to compute in this pass, and the box that was computed in the one before.
STALE, PLAN_COLUMNS = 4, 8


class Tiling(NamedTuple):
    """Rows top:bottom of the image, cut into tiles that are numbered row by row."""

    top: int
    bottom: int
    tile_height: int
    tile_width: int
    across: int


@kernel
def wake(grid: Grid, tiling: Tiling, moves: Array, reach: int, plans: Array, queue: Array) -> tuple[int, int, int]:
    """Plan a pass from the `moves` of every rank, and clear them. The tiles with work to do go into `queue`.

    Returns how many of them need no other rank's rows, which come first; how many there are; and their cells.
    """
    for plan in plans:
        put_box(plan[STALE:], get_box(plan))
        put_box(plan, Box(0, 0, 0, 0))
    laps = 1 if grid.boundary == PERIODIC else 0
    for move in moves:
        if not is_empty(get_box(move)):
            top, bottom, left, right = widened(get_box(move), reach)
            for down in range(-laps * grid.height, laps * grid.height + 1, grid.height):
                for along in range(-laps * grid.width, laps * grid.width + 1, grid.width):
                    _mark(grid, tiling, Box(top + down, bottom + down, left + along, right + along), plans)
            put_box(move, Box(0, 0, 0, 0))
            move[UNSETTLED] = 0
    inside = count = cells = 0
    for tile in range(len(plans)):
        box = get_box(plans[tile])
        if not (is_empty(box) and is_empty(get_box(plans[tile, STALE:]))):
            queue[count] = tile
            if tiling.top + reach <= box.top and box.bottom + reach <= tiling.bottom:
                queue[count], queue[inside] = queue[inside], tile
                inside += 1
            count += 1
            cells += (box.bottom - box.top) * (box.right - box.left)
    return inside, count, cells


@inline
def _mark(grid: Grid, tiling: Tiling, box: Box, plans: Array) -> None:
    box = common(box, Box(tiling.top, tiling.bottom, 0, grid.width))
    height, width = tiling.tile_height, tiling.tile_width
    if is_empty(box):
        return
    for row in range((box.top - tiling.top) // height, (box.bottom - 1 - tiling.top) // height + 1):
        for column in range(box.left // width, (box.right - 1) // width + 1):
            top, left, plan = tiling.top + row * height, column * width, plans[row * tiling.across + column]
            put_box(plan, hull(get_box(plan), common(box, Box(top, top + height, left, left + width))))
