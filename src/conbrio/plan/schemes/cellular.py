"""A cellular net in strips, as in `cellular/net.py`."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from conbrio.cellular.activity import MOVE_COLUMNS
from conbrio.cellular.images import checked_image
from conbrio.cellular.net import FOR_TRANSIENTS, tiling_for
from conbrio.cellular.running import run
from conbrio.cellular.template import Template
from conbrio.core import settings
from conbrio.core.memory import Array, Floats, fingerprint
from conbrio.core.naming import setting
from conbrio.core.phrases import counted, dimensions
from conbrio.plan import network
from conbrio.plan.schemes.scheme import Probe, Scheme, Stage, Timings, between, check_counts, rungs

LADDER = [4**power for power in range(5, 12)]  # the cells of square images
MOST_SIDE, MOST_RADIUS = 10**6, 10
SETUP_COLLECTIVES = 16  # the collectives with which ranks compare their settings and lay out their blocks


@dataclass(frozen=True)
class CellularStrips(Scheme):
    """A cellular net's run, in which every cell moves.

    Parameters
    ----------
    height, width : of the image.
    steps : of Euler's method.
    radius : 1 for a 3 x 3 feedback template, and 2 for 5 x 5.
    gather : whether every rank gets the whole result.

    Examples
    --------
    >>> cb.plan.CellularStrips(100, 100, steps=10).work  # multiply-adds
    900000
    """

    height: int
    width: int
    steps: int = 100
    radius: int = 1
    gather: bool = True

    def __post_init__(self) -> None:
        check_counts(self, "steps")
        settings.whole("height", self.height, most=MOST_SIDE)
        settings.whole("width", self.width, most=MOST_SIDE)
        settings.whole(setting("radius"), self.radius, most=MOST_RADIUS)
        settings.flag("gather", self.gather)

    @property
    def title(self) -> str:
        shape, template = dimensions((self.height, self.width)), dimensions([2 * self.radius + 1] * 2)
        return f"A cellular net of {shape} cells: {counted(self.steps, 'step')} of a {template} template"

    @property
    def work(self) -> float:
        return self.height * self.width * self.steps * (2 * self.radius + 1) ** 2

    def probes(self, stage: Stage) -> Iterator[Probe]:
        random, side = np.random.default_rng(0), 2 * self.radius + 1
        template = Template(random.random((side, side)) / side**2, 1, dt=0.01)
        for cells in rungs(LADDER, 0, self.height * self.width):
            image = random.random((math.isqrt(cells),) * 2, np.float32) - 0.5
            running = partial(run, image, template, threads=stage.threads)
            yield Probe("one step", cells, _once(partial(running, steps=1)))
            yield Probe("three passes", cells, _once(partial(running, steps=3 * self._pass_steps)))
            if stage.job:
                yield Probe("checking", cells, _once(partial(_check, image)), True)
                yield Probe("gathering", cells, _once(partial(_gather, image)), True)

    def computing(self, ranks: int, timings: Timings) -> float:
        """Every rank checks the whole image, and makes room for the whole result."""
        rows = -(-self.height // ranks)
        own, whole = rows * self.width, self.height * self.width
        share = (self.steps - 1) / (3 * self._pass_steps - 1)
        if ranks == 1:
            return between(timings["one step"](own), timings["three passes"](own), share)
        margins = self._with_margins(rows) / self._with_margins(self.height)
        strip = between(timings["one step"](own), timings["three passes"](own), share * margins)
        return strip + timings["checking"](whole) + self.gather * timings["gathering"](whole)

    def exchanges(self, ranks: int) -> Iterator[tuple[int, network.Exchange]]:
        """After each pass of several steps the rims go to the neighbours, and to all, which cells moved."""
        strips, passes = network.shares(self.height, ranks), -(-self.steps // self._pass_steps)
        tiles = {rows: self._count_tiles(rows) for rows in set(strips.tolist())}
        yield SETUP_COLLECTIVES, network.summed(0, ranks)
        yield passes, self._rims(strips)
        yield passes, network.posted_to_all(np.array([tiles[rows] for rows in strips]) * MOVE_COLUMNS * 8)
        yield self.gather, network.gathered_shares(strips * self.width * 4)

    @property
    def _pass_steps(self) -> int:
        return FOR_TRANSIENTS.reach // self.radius

    def _rims(self, strips: Array) -> network.Exchange:
        """A strip that is thinner than a rim is wanted by more than its two neighbours."""
        rim, edges = self._pass_steps * self.radius, np.r_[0, np.cumsum(strips)]
        starts, stops = np.maximum(edges[:-1] - rim, 0), np.minimum(edges[1:] + rim, self.height)
        holders = np.cumsum(np.bincount(starts, minlength=self.height + 1) - np.bincount(stops))
        handed = np.diff(np.r_[0, np.cumsum(holders - 1)][edges]) * self.width * 4.0
        partners = min(len(strips) - 1, 2 * -(-rim * len(strips) // self.height))
        return network.Exchange(handed, handed.max(), 1, partners, False)

    def _count_tiles(self, rows: int) -> int:
        tiling = tiling_for(slice(0, rows), self.width, FOR_TRANSIENTS, 1)
        return -(-rows // tiling.tile_height) * tiling.across

    def _with_margins(self, rows: int) -> float:
        """What a pass computes for each row of a strip, as its tiles' margins shrink from a rim to nothing."""
        return (
            1 + self._pass_steps * self.radius / tiling_for(slice(0, rows), self.width, FOR_TRANSIENTS, 1).tile_height
        )


def _check(image: Floats) -> None:
    fingerprint(checked_image("The image", image))


def _gather(image: Floats) -> None:
    """Fresh memory for the state, and the output from that."""
    np.clip(image.copy(), -1, 1)


def _once(call: Callable[[], object]) -> Callable[[], float]:
    def work() -> float:
        call()
        return 1

    return work
