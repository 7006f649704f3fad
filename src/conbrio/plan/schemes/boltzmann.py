"""Annealing with the reads shared out, or with the units divided, as in `boltzmann/split.py`."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from conbrio.boltzmann.acceptance import LANES
from conbrio.boltzmann.annealer import Annealer
from conbrio.boltzmann.options import AnnealOptions, Exchange
from conbrio.boltzmann.problem import Problem
from conbrio.boltzmann.setup import Setup
from conbrio.core import settings
from conbrio.core.options import declared
from conbrio.core.phrases import counted
from conbrio.parallel.team import Team
from conbrio.plan import network
from conbrio.plan.schemes.scheme import Probe, Scheme, Stage, Timings, check_counts, rungs

LADDER = [4**power for power in range(4, 11)]  # connections, each counted from both its ends
MOST_NEURONS = 10**9


@dataclass(frozen=True)
class Annealing(Scheme):
    """A run of `anneal`.

    Parameters
    ----------
    neurons : how many there are. By default they are in three groups, each joined to the other two.
    degree : the mean number of a neuron's connections.
    reads, sweeps, exchange : as for `anneal`.
    colours : the number of groups with no connections inside them.

    Examples
    --------
    >>> cb.plan.Annealing(100, degree=4, reads=64, sweeps=10).work  # multiply-adds
    256000
    """

    neurons: int
    degree: int | None = None
    reads: int = 1024
    sweeps: int = 1000
    exchange: Exchange | None = None
    colours: int = 3

    def __post_init__(self) -> None:
        check_counts(self, "reads", "sweeps")
        settings.whole("neurons", self.neurons, 3, MOST_NEURONS)
        settings.whole("degree", self._degree, most=self.neurons - 1)
        settings.whole("colours", self.colours, most=self.neurons)
        declared(AnnealOptions)["exchange"].checked(self.exchange)

    @property
    def title(self) -> str:
        effort = f"{counted(self.reads, 'read')} of {counted(self.sweeps, 'sweep')}"
        how = f"the neurons divided by {self.exchange}" if self.exchange else "the reads shared out"
        return f"Annealing {self.neurons:,} neurons of degree {self._degree:,}: {effort}, with {how}"

    @property
    def work(self) -> float:
        return self.neurons * self._degree * self.reads * self.sweeps

    def probes(self, stage: Stage) -> Iterator[Probe]:
        connections, threads = self.neurons * self._degree, 1 if self.exchange else stage.threads
        for size in rungs(LADDER, 0 if self.exchange else connections, connections):
            degree = max(2, min(self._degree, math.isqrt(size) // 2))
            exchange: Exchange | None = "colours" if self.exchange else None
            yield Probe("sweep", size, _sweeps(size // degree, degree, exchange, min(threads, self._blocks), Team()))
        if stage.job and self.exchange:
            sweeps = _sweeps(256, 2, "trials", 1, stage.team)
            yield Probe("round", 1, lambda: sweeps() * 256 / stage.team.size, True)

    def computing(self, ranks: int, timings: Timings) -> float:
        """A block of reads is swept in the time of one, so ranks beyond the number of blocks gain nothing."""
        if not self.exchange:
            return self.sweeps * -(-self._blocks // ranks) * timings["sweep"](self.neurons * self._degree)
        own = sum(times * -(-units // ranks) for times, units in self._rounds(ranks))
        python = sum(times for times, _ in self._rounds(ranks)) * timings["round"](1) if ranks > 1 else 0
        return self.sweeps * (self._blocks * timings["sweep"](own * self._degree) + python)

    def exchanges(self, ranks: int) -> Iterator[tuple[int, network.Exchange]]:
        """A unit's state is a byte in each read, and a read's energy takes eight."""
        if not self.exchange:
            yield 1, network.gathered_shares(network.shares(self.reads, ranks) * self.neurons)
            return
        for times, units in self._rounds(ranks):
            yield self.sweeps * times, network.gathered_shares(network.shares(units, ranks) * self._blocks * LANES)
        yield self.sweeps, network.summed(8 * self._blocks * LANES, ranks)

    @property
    def _degree(self) -> int:
        return 2 * self.neurons // 3 if self.degree is None else self.degree

    @property
    def _blocks(self) -> int:
        return -(-self.reads // LANES)

    def _rounds(self, ranks: int) -> list[tuple[int, int]]:
        """How many of a sweep's rounds decide on how many units."""
        if self.exchange == "trials":
            units = min(ranks, self.neurons)
            return [(round(self.neurons / units), units)]
        units, larger = divmod(self.neurons, self.colours)
        return [(self.colours - larger, units), (larger, units + 1)]


def _sweeps(units: int, degree: int, exchange: Exchange | None, threads: int, team: Team) -> Callable[[], float]:
    """Of a block of reads for each thread, on a ring with random chords."""
    random = np.random.default_rng(0)
    rows = np.repeat(np.arange(units), degree // 2)
    columns = (rows + np.tile(1 + random.choice((units - 1) // 2, degree // 2, replace=False), units)) % units
    problem = Problem.from_terms(units, rows, columns, random.choice([-1.0, 1.0], len(rows)))
    temperatures = np.ones(max(1, min(100, 2**18 // (units * (degree + 64)))))
    options = AnnealOptions(
        threads * LANES, temperatures=temperatures, exchange=exchange, random_state=0, threads=threads, team=team
    )
    chains = Annealer(Setup.of(problem, options), options).batch(len(temperatures), 0).chains

    def sweep() -> float:
        chains.sweep(temperatures)
        return len(temperatures) * threads

    return sweep
