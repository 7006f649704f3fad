"""A net, divided as on MUSIC (Müller, Kocheisen and Gunzinger 1993, section 2).

Each rank holds a strip of rows. Between passes only the overlapping rims travel, while the inside is computed.
"""

import math
from functools import lru_cache, partial
from threading import get_ident
from typing import NamedTuple

import numpy as np

from conbrio.cellular import drive
from conbrio.cellular.activity import MOVE_COLUMNS, PLAN_COLUMNS, UNSETTLED, Tiling, wake
from conbrio.cellular.grid import FIXED, PERIODIC, ZERO_FLUX, Grid
from conbrio.cellular.template import Template
from conbrio.cellular.tiles import Pass, Rule, advance, make_windows
from conbrio.core import random
from conbrio.core.memory import Array, Floats, pieces, read_only
from conbrio.core.threads import Crew
from conbrio.parallel.data_block import DataBlock
from conbrio.parallel.team import Team

STAGES = {"euler": 1, "heun": 2}
# Work is counted in multiplications.
WORTH_SHARING = 5 * 10**6
WORK_PER_CALL = 10**9  # on one thread, before Python gets to see a Ctrl-C
NUDGE = 1e-3


class Solver(NamedTuple):
    stages: int
    tolerance: float
    threads: int
    team: Team


class TileSize(NamedTuple):
    reach: int  # cells of margin that a pass may use up
    tile_height: int
    tile_width: int


# Large tiles waste the least on margins. Small ones follow a front more closely.
FOR_TRANSIENTS, FOR_FRONTS = TileSize(20, 256, 256), TileSize(12, 64, 128)


class Net:
    """The state of one template's run on one image. Every member of the team makes the same calls."""

    def __init__(self, template: Template, shape: tuple[int, ...], solver: Solver, size: TileSize) -> None:
        (height, width), (stages, tolerance, threads, team) = shape, solver
        self.template, self.shape, self._team = template, shape, team
        self._crew, self._alone = Crew(threads), Crew(1)
        A = _trimmed(template.A).astype(np.float32)
        self._rule = Rule(A, template.dt, stages, tolerance * template.dt)
        self._lost = stages * (len(A) // 2)  # cells of margin that a step uses up
        self.pass_steps = max(1, size.reach // max(1, self._lost))

        self._strip = strip = team.share(height)
        rim, periodic = self.pass_steps * self._lost * (team.size > 1), template.boundary == "periodic"
        held = range(strip.start - rim, strip.stop + rim)
        if isinstance(template.boundary, str):
            self._grid = Grid(height, width, PERIODIC if periodic else ZERO_FLUX, 0.0, held.start)
        else:
            self._grid = Grid(height, width, FIXED, template.boundary, held.start)
        self._now, self._before = (DataBlock(team, shape, strip, held, wrap=periodic) for _ in range(2))
        self._drive = np.empty_like(self._now.wanted)

        self._tiling = tiling = tiling_for(strip, width, size, threads)
        tiles = -(-(strip.stop - strip.start) // tiling.tile_height) * tiling.across
        counts = team.collect(tiles)
        own = slice(sum(counts[: team.rank]), sum(counts[: team.rank + 1]))
        self._moves = DataBlock(team, (sum(counts), MOVE_COLUMNS), own, dtype=np.int64)
        self._plans, self._queue = np.zeros((tiles, PLAN_COLUMNS), np.int64), np.zeros(tiles, np.int64)
        margins = 2 * self.pass_steps * self._lost
        self._windows = _windows(threads, tiling.tile_height + margins, tiling.tile_width + margins, get_ident())

    def start(self, image: Array, state: Array | float, bias: Array | float) -> None:
        grid, B = self._grid, _trimmed(self.template.B)
        z = self.template.z + (0 if isinstance(bias, np.ndarray) else bias)
        u, lines = read_only(image), np.empty((self._crew.size, 2, drive.PIECE + len(B)))
        for rows in pieces(len(self._drive), grid.width * max(1, B.size // (25 * self._crew.size))):
            crew = self._crew_for((rows.stop - rows.start) * grid.width * (B.size + 8))
            crew.run(partial(drive.fill_drive, grid, u, B, z, self._drive, rows.start, rows.stop, lines))
            if isinstance(bias, np.ndarray):
                self._drive[rows] += bias.take(grid.first + np.arange(rows.start, rows.stop), 0, mode="wrap")
        if isinstance(state, np.ndarray) or state:
            self._now.produced[:] = state[self._strip] if isinstance(state, np.ndarray) else state
        self._wake_all()

    def advance(self, steps: int) -> None:
        """One pass, of at most `pass_steps` steps."""
        now, moves = self._now, self._moves
        now.ready()
        inside, count, cells = wake(
            self._grid, self._tiling, moves.wanted, steps * self._lost, self._plans, self._queue
        )
        work = Pass(steps, now.wanted, self._before.wanted, self._drive, self._plans, moves.produced)
        cost = steps * self._rule.stages * max(9, self._rule.A.size)
        if self._team.size == 1:  # no rims to wait for, so the threads need meet only once
            inside = count
        self._compute(work, self._queue[:inside], cells * cost // max(1, count))
        now.wait()
        self._compute(work, self._queue[inside:count], cells * cost // max(1, count))
        moves.ready()
        moves.wait()
        self._now, self._before = self._before, now

    @property
    def is_still(self) -> bool:
        """Whether the last step changed no bit, so that no later one will."""
        return not np.count_nonzero(self._moves.wanted)

    @property
    def is_slow(self) -> bool:
        """Whether the last step changed no cell by more than the tolerance."""
        return not np.count_nonzero(self._moves.wanted[:, UNSETTLED])

    def has_grey(self) -> bool:
        """Cells that see themselves across the boundary have another weight for themselves, and do not count."""
        (height, width, boundary, *_), radius = self._grid, len(self._rule.A) // 2
        edge = radius * (boundary == ZERO_FLUX or (boundary == PERIODIC and min(height, width) <= radius))
        first, last = max(0, edge - self._strip.start), max(0, height - edge - self._strip.start)
        cells = self._now.produced[first:last, edge : max(0, width - edge)]
        return any(self._team.collect(any(np.abs(x).min(initial=1) < 1 for x in _pieces(cells))))

    def count_black(self) -> int:
        return sum(self._team.collect(sum(int(np.count_nonzero(x > 0)) for x in _pieces(self._now.produced))))

    def speed(self) -> float:
        """The sum of |dx/dt|, after a pass of one step. Each row is summed alone, so the ranks make no difference."""
        pairs = zip(_pieces(self._now.produced), _pieces(self._before.produced), strict=True)
        rows = [total for new, old in pairs for total in np.abs(new - old).sum(1).tolist()]
        return math.fsum(total for part in self._team.collect(rows) for total in part) / self.template.dt

    def nudge(self) -> None:
        """Push the grey cells a little towards white, each by an amount that depends on its place alone."""
        first = self._strip.start * self._grid.width
        for x in _pieces(self._now.produced):
            grey = np.flatnonzero(np.abs(x) < 1)
            x.ravel()[grey] -= NUDGE * (1 + random.uniform((first + grey).astype(np.int32), 0))
            first += x.size
        self._wake_all()

    def state(self) -> Floats:
        """Of the whole image, on every rank. It holds until the next pass."""
        if self._team.size == 1:
            return self._now.produced
        whole = np.empty(self.shape, np.float32)
        whole[self._strip] = self._now.produced
        self._team.gather_shares(whole)
        return whole

    def finish(self, gather: bool = True) -> tuple[Floats, Floats]:
        """The state and the output, of the image or of this rank's strip. The net is of no more use afterwards."""
        if not gather or self._team.size == 1:
            return self._now.produced, self._now.produced.clip(-1, 1, out=self._before.produced)
        del self._drive, self._before  # which makes room
        state = self.state()
        del self._now
        return state, np.clip(state, -1, 1)

    def _compute(self, work: Pass, tiles: Array, cost: int) -> None:
        """`cost` is that of an average tile."""
        crew = self._crew_for(len(tiles) * cost)
        at_once = crew.size * max(1, WORK_PER_CALL // max(1, cost))
        for first in range(0, len(tiles), at_once):
            crew.run(partial(advance, self._grid, self._rule, work, tiles[first : first + at_once], self._windows))

    def _crew_for(self, cost: int) -> Crew:
        return self._crew if cost > WORTH_SHARING else self._alone

    def _wake_all(self) -> None:
        self._moves.wanted[0] = 0, self._grid.height, 0, self._grid.width, True


def _pieces(cells: Floats) -> list[Floats]:
    return [cells[rows] for rows in pieces(len(cells), 32 * cells.shape[1])]  # each fits in the cache


@lru_cache(4)
def _windows(threads: int, height: int, width: int, caller: int) -> Array:
    """Fresh memory takes as long as several steps do. Runs that may overlap need windows of their own."""
    return make_windows(threads, height, width)


def _trimmed(weights: Array) -> Array:
    """Without the rings of zeros around it."""
    while len(weights) > 1 and np.count_nonzero(weights[1:-1, 1:-1]) == np.count_nonzero(weights):
        weights = weights[1:-1, 1:-1]
    return weights.copy()


def tiling_for(strip: slice, width: int, size: TileSize, threads: int) -> Tiling:
    """Tiles of about one size, which are lower than usual if that gives every thread some."""
    rows = max(1, strip.stop - strip.start)
    across = -(-width // size.tile_width)
    down = max(-(-rows // size.tile_height), min(-(-2 * threads // across), rows // 64) if threads > 1 else 1)
    tile_width = min(width, 32 * -(-width // (32 * across)))
    return Tiling(strip.start, strip.stop, -(-rows // down), tile_width, -(-width // tile_width))
