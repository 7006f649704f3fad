"""Algorithm 1 of Nang, Oh, Yoon and Maeng: the units are divided among processors that exchange their new states.

In each round every processor decides on some of its own units from the same old state, and then all exchange.

- "trials" is their form: one unit a processor, picked at random. Coupled units may flip together: inexact.
- "colours" takes all the units of one graph colour. None of them are coupled, so it is an exact sweep.

Each member of the team holds the connections of its own units only.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from conbrio.boltzmann import wide
from conbrio.boltzmann.acceptance import LANES, Stretch, allowance, read_codes, trial_codes
from conbrio.boltzmann.chains import Dynamics, Model, WideChains
from conbrio.boltzmann.energy_trace import EnergyTrace
from conbrio.boltzmann.fixed_point import Graph
from conbrio.core import random
from conbrio.core.compilation import inline, kernel
from conbrio.core.lanes import arange, load, store
from conbrio.core.memory import Array, zeros
from conbrio.parallel.team import Team


@dataclass(frozen=True)
class Division:
    """Who decides on which unit, and when."""

    units: Array  # the free ones, group by group
    bounds: Array  # of the groups: colours, which the members share; or processors, which are dealt out to them
    exact: bool

    @classmethod
    def by_colours(cls, starts: Array, neighbours: Array, free: Array) -> Division:
        colours = np.full(len(free), -1)
        _colour(starts, neighbours, free, colours, np.full(len(free) + 1, -1))
        units = np.flatnonzero(free)[np.argsort(colours[free], kind="stable")]
        return cls(units, np.r_[0, np.cumsum(np.bincount(colours[free]))], exact=True)

    @classmethod
    def by_processors(cls, processors: int, free: Array) -> Division:
        units = np.flatnonzero(free)
        groups = min(processors, len(units))
        return cls(units, len(units) * np.arange(groups + 1) // max(1, groups), exact=False)

    def own_units(self, team: Team) -> Array:
        if self.exact:
            shares = [self.units[start:stop][team.share(stop - start)] for start, stop in pairwise(self.bounds)]
            return np.sort(np.concatenate([self.units[:0], *shares]))
        share = team.share(len(self.bounds) - 1)
        return self.units[self.bounds[share.start] : self.bounds[share.stop]]

    def rounds(self, key: tuple[int, int], sweep: int) -> tuple[Array, Array]:
        """The units that a sweep tries, and the bounds of its rounds."""
        if self.exact or not len(self.units):
            return self.units, self.bounds
        sizes, step = np.diff(self.bounds), np.array([sweep], np.int32)
        rounds, processors = (np.arange(n, dtype=np.int32) for n in (round(len(self.units) / len(sizes)), len(sizes)))
        u = random.uniform(random.salted(key[0], step, 1, rounds[:, None]), random.salted(key[1], step, 1, processors))
        return self.units[self.bounds[:-1] + (u * sizes).astype(np.intp)].ravel(), len(sizes) * np.arange(
            len(rounds) + 1
        )


def part_of(model: Model, held: Array) -> Model:
    """The model with only the connections and biases of the units in the mask `held`."""
    graph = model.graph
    degrees = np.diff(graph.starts).astype(np.intp)
    kept, starts = np.repeat(held, degrees), np.r_[0, np.cumsum(degrees * held)].astype(np.uint64)
    part = Graph(
        starts, graph.neighbours[kept], graph.weights[kept], graph.lift * held, graph.bias * held, graph.stride
    )
    return model._replace(graph=part, costs=model.costs[:0])


class SplitChains(WideChains):
    """Every member has all the reads. Its `model` is a part, and each unit is in one member's part."""

    def __init__(self, model: Model, on: Array, dynamics: Dynamics, division: Division, team: Team) -> None:
        self._division, self._team = division, team
        super().__init__(model, on, dynamics)
        self._decided = zeros((len(division.units), len(self._blocks.states), LANES), np.int8)

    def _sweep(self, stretch: Stretch) -> None:
        graph, blocks, trace, team = self.model.graph, self._blocks, self._trace, self._team
        for step in range(len(stretch.temperatures)):
            units, bounds = self._division.rounds(stretch.key, stretch.first_sweep + step)
            if team.size == 1:
                _rounds_alone(graph, blocks, trace, stretch, step, units, bounds, self._decided)
            else:
                for start, stop in pairwise(bounds.tolist()):
                    decided, share = self._decided[: stop - start], team.share(stop - start)
                    _decide(graph, blocks, trace, stretch, step, units, start + share.start, decided[share])
                    team.gather_shares(decided)
                    _apply(blocks.states, units[start:stop], decided)
            blocks.changes[:] = (self._measure() - trace.energy).reshape(-1, LANES)
            _close(blocks, trace, stretch.first_sweep + step + 1)

    def _measure(self) -> Array:
        doubled = self._doubled_energies()
        self._team.sum(doubled)
        return doubled // 2


@inline
def decide(
    graph: Graph,
    blocks: wide.Blocks,
    trace: EnergyTrace,
    stretch: Stretch,
    step: int,
    units: Array,
    first: int,
    decided: Array,
) -> None:
    """The new states of units[first:], as many as `decided` has room for. None of them sees another's."""
    for block in range(len(blocks.states)):
        reads = read_codes(stretch, step, arange(LANES) + block * LANES)
        temperature = load(trace.heat, (block * LANES,), LANES) * stretch.temperatures[step]
        for k in range(len(decided)):
            if k % LANES == 0:
                store(blocks.codes, (block,), trial_codes(stretch, step, first + k))
            limit = temperature * allowance(reads, blocks.codes[block, k % LANES], stretch.logistic)
            store(decided, (k, block), wide.trial(graph, blocks.states[block], units[first + k], limit)[0])


@inline
def apply(states: Array, units: Array, decided: Array) -> None:
    for k in range(len(units)):
        for block in range(len(states)):
            store(states, (block, units[k]), load(decided, (k, block), LANES))


_decide, _apply = kernel(decide), kernel(apply)


@kernel
def _rounds_alone(
    graph: Graph,
    blocks: wide.Blocks,
    trace: EnergyTrace,
    stretch: Stretch,
    step: int,
    units: Array,
    bounds: Array,
    decided: Array,
) -> None:
    for turn in range(len(bounds) - 1):
        start, stop = bounds[turn], bounds[turn + 1]
        decide(graph, blocks, trace, stretch, step, units, start, decided[: stop - start])
        apply(blocks.states, units[start:stop], decided)


@kernel
def _close(blocks: wide.Blocks, trace: EnergyTrace, sweeps_done: int) -> None:
    for block in range(len(blocks.states)):
        wide.close_sweep(blocks, trace, block, sweeps_done)


@kernel
def _colour(starts: Array, neighbours: Array, free: Array, colours: Array, barred_for: Array) -> None:
    """Greedy: each free unit takes the lowest colour that no neighbour has."""
    for unit in range(len(free)):
        if free[unit]:
            for k in range(starts[unit], starts[unit + 1]):
                barred_for[colours[neighbours[k]]] = unit  # the uncoloured fall on the spare last place
            colour = 0
            while barred_for[colour] == unit:
                colour += 1
            colours[unit] = colour
