"""The drive B * u + z, which stays the same while a net runs."""

from conbrio.cellular.grid import FIXED, PERIODIC, Grid
from conbrio.core.compilation import inline, kernel
from conbrio.core.memory import Array
from conbrio.core.threads import Worker

ROWS = 16  # of a task
PIECE = 512  # columns whose sums stay in the first-level cache


@kernel
def fill_drive(
    grid: Grid, u: Array, B: Array, z: float, drive: Array, top: int, bottom: int, lines: Array, worker: Worker
) -> None:
    """Rows top:bottom of `drive`. They are summed in float64, since a pixel's colour may hang on the sum's sign."""
    radius = len(B) // 2
    for task in worker.share(-(-(bottom - top) // ROWS)):
        for i in range(top + task * ROWS, min(top + (task + 1) * ROWS, bottom)):
            for left in range(0, grid.width, PIECE):
                width = min(PIECE, grid.width - left)
                sums, line = lines[worker.number, 0, :width], lines[worker.number, 1, : width + 2 * radius]
                for j in range(width):
                    sums[j] = z
                for row in range(len(B)):
                    _read_line(grid, u, grid.first + i + row - radius, left - radius, line)
                    for column in range(len(B)):
                        weight, seen = B[row, column], line[column:]
                        for j in range(width if weight else 0):
                            sums[j] += weight * seen[j]
                rounded = drive[i, left:]
                for j in range(width):
                    rounded[j] = sums[j]


@inline
def _read_line(grid: Grid, u: Array, row: int, left: int, line: Array) -> None:
    """The input from [row, left] on, beyond the boundary too."""
    row = _source_index(grid, row, grid.height)
    if row < 0:
        for j in range(len(line)):
            line[j] = grid.value
        return
    start, stop = max(0, -left), min(len(line), grid.width - left)
    source, inside = u[row, left + start :], line[start:stop]
    for j in range(len(inside)):
        inside[j] = source[j]
    for beyond in range(len(line) - len(inside)):
        j = beyond if beyond < start else beyond + len(inside)
        column = _source_index(grid, left + j, grid.width)
        line[j] = grid.value if column < 0 else u[row, column]


@inline
def _source_index(grid: Grid, index: int, length: int) -> int:
    """The row or column of the image whose value `index` has, or -1 for the fixed value."""
    if 0 <= index < length:
        return index
    if grid.boundary == FIXED:
        return -1
    return index % length if grid.boundary == PERIODIC else min(max(index, 0), length - 1)
