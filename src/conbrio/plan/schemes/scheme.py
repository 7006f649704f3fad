"""What the planner asks of every way of dividing a job."""

import math
from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from conbrio.core import settings
from conbrio.core.memory import Array
from conbrio.core.naming import setting
from conbrio.parallel.team import Team
from conbrio.plan.network import Exchange, SimulatedTeam

FEW, MANY = 32, 512  # a rank's patterns, in the two probes of a step that takes a batch
MOST_PROCESSORS = 1 << 16


class Curve(NamedTuple):
    """The seconds that a piece of work took at some sizes. Caches bend it."""

    sizes: Sequence[int]
    seconds: Sequence[float]

    def __call__(self, size: float) -> float:
        """Below the smallest size the fixed costs rule, and above the largest the time grows in proportion."""
        within = np.interp(math.log(max(size, 1)), np.log(self.sizes), np.log(self.seconds))
        return math.exp(within) * max(1, size / self.sizes[-1])


Timings = Mapping[str, Curve]


class Probe(NamedTuple):
    """A point of a curve. `work` does the piece of work some times, and says how many."""

    curve: str
    size: int
    work: Callable[[], float]
    is_divided: bool = False  # whether one of several ranks runs other code for it than a lone process does
    exchanges: Sequence[Exchange] = ()  # in a piece of work on a real team. Their time is not the curve's


class Stage(NamedTuple):
    """How probes are to run."""

    threads: int
    job: Team | None = None  # given if they stand for one of several ranks, though it may be a team of one

    @property
    def team(self) -> Team:
        """One that takes the path through the code that such a rank takes."""
        return SimulatedTeam(2) if self.job else Team()


class Scheme(ABC):
    assumed: ClassVar[Mapping[str, float]] = {}  # seconds, for the curves that only a real job can time

    @property
    @abstractmethod
    def title(self) -> str: ...

    @property
    @abstractmethod
    def work(self) -> float:
        """The multiply-adds of the whole job."""

    @abstractmethod
    def probes(self, stage: Stage) -> Iterator[Probe]:
        """Small jobs of fixed sizes, which run the kernels that this one would."""

    @abstractmethod
    def computing(self, ranks: int, timings: Timings) -> float:
        """The seconds for which the busiest rank computes."""

    @abstractmethod
    def exchanges(self, ranks: int) -> Iterator[tuple[int, Exchange]]:
        """Those of two or more ranks, each with how often it is made."""

    def bytes_sent(self, ranks: int) -> Array:
        """What each rank hands to its `Team`."""
        exchanges = self.exchanges(ranks) if settings.whole("ranks", ranks, most=MOST_PROCESSORS) > 1 else ()
        return sum((float(times) * exchange.handed for times, exchange in exchanges), np.zeros(ranks))


def rungs(ladder: Sequence[int], least: float, most: float) -> Sequence[int]:
    """The part of a rising series of sizes that spans `least` to `most`."""
    return ladder[max(0, bisect_right(ladder, least) - 1) : bisect_left(ladder, most) + 1]


def between(few: float, many: float, share: float) -> float:
    """So far along the line through two timings. Noise must not make more work take less time."""
    return few + share * max(0, many - few)


def batch_seconds(timings: Timings, weights: float, patterns: float) -> float:
    """A step has a cost for the weights, and one for each pattern. Neither is negative."""
    few, many = timings["few patterns"](weights), timings["many patterns"](weights)
    return max(between(few, many, (patterns - FEW) / (MANY - FEW)), few * min(1, patterns / FEW))


def check_counts(scheme: Scheme, *names: str) -> None:
    for name in names:
        settings.whole(setting(name), getattr(scheme, name))
