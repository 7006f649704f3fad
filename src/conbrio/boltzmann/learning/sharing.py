"""The two ways in which a team shares a machine: by examples, or by units as in Nang et al.

`strengths` are the rows of the weight matrix that a member holds, with the biases on the diagonal.
"""

import math
from abc import ABC, abstractmethod
from itertools import pairwise

import numpy as np

from conbrio.boltzmann.chains import Chains, Dynamics, Model, start_chains
from conbrio.boltzmann.fixed_point import INT32_REACH, graph_of
from conbrio.boltzmann.learning.topology import neighbour_lists
from conbrio.boltzmann.split import Division, SplitChains
from conbrio.core.errors import DivergenceError
from conbrio.core.memory import Array
from conbrio.parallel.team import Team

STEPS_A_DEGREE = 1024


class Share(ABC):
    """This member's part of the work. It holds the connections of its `units`."""

    def __init__(self, mask: Array, units: Array, team: Team, threads: int) -> None:
        self.units, self.links, self.team, self._threads = units, mask[units], team, threads
        self.loops = np.arange(len(units)), units  # where the biases are
        self._size, self._connections = len(mask), int(mask.sum())
        self._starts, self._neighbours = neighbour_lists(mask & np.isin(np.arange(len(mask)), units)[:, None])

    def model(self, strengths: Array, temperature: float) -> Model:
        """The step comes from the temperature and not from the weights, so that every member rounds alike."""
        step = temperature / STEPS_A_DEGREE
        costs = np.rint(strengths / -step)
        if any(self.team.collect(not np.abs(costs).sum(axis=1).max(initial=0) < INT32_REACH)):
            raise DivergenceError("The weights diverged. Lower the learning rate.")
        weights, bias = costs[self.links].astype(np.int32), np.zeros(self._size, np.int32)
        bias[self.units] = costs[self.loops]
        # One width from the start, or the kernels would compile again as the weights grow.
        graph = graph_of(self._starts, self._neighbours, weights, bias, narrowest=np.uint32)
        return Model(graph, weights, step, 0.0, self._connections)

    @abstractmethod
    def reads(self, count: int) -> slice:
        """Which of so many reads this member runs."""

    @abstractmethod
    def chains(self, model: Model, on: Array, free: Array, key: tuple[int, int]) -> Chains:
        """This member's reads, from the first states of all: (read, unit), or (read, rung, unit) for ladders."""

    @abstractmethod
    def sum_over_reads(self, counts: Array) -> None:
        """Add the counts of the reads that others ran."""

    @abstractmethod
    def all_reads(self, states: Array, count: int) -> Array:
        """Put this member's reads together with the others'."""

    @abstractmethod
    def all_units(self, rows: Array) -> Array:
        """Put the rows of this member's units together with the others'."""


class ByExamples(Share):
    """Every member holds all the weights, and runs some of the reads."""

    def __init__(self, mask: Array, team: Team, threads: int) -> None:
        super().__init__(mask, np.arange(len(mask)), team, threads)

    def reads(self, count: int) -> slice:
        return self.team.share(count)

    def chains(self, model: Model, on: Array, free: Array, key: tuple[int, int]) -> Chains:
        own, rungs = self.reads(len(on)), math.prod(on.shape[1:-1])
        dynamics = Dynamics(free, key, logistic=True, first_read=own.start * rungs, threads=self._threads)
        return start_chains(model, on[own].reshape(-1, model.size), dynamics)

    def sum_over_reads(self, counts: Array) -> None:
        self.team.sum(counts)

    def all_reads(self, states: Array, count: int) -> Array:
        whole = np.empty((count, *states.shape[1:]), bool)
        whole[self.reads(count)] = states
        self.team.gather_shares(whole)
        return whole

    def all_units(self, rows: Array) -> Array:
        return rows.copy()


class ByUnits(Share):
    """Every member runs all the reads, and decides on its own units. They exchange states, a graph colour at a time."""

    def __init__(self, mask: Array, visible: int, team: Team, threads: int) -> None:
        # No colour mixes visible and hidden units, so a unit has the same owner whether or not the visible are clamped.
        lists, is_visible = neighbour_lists(mask), np.arange(len(mask)) < visible
        halves = [Division.by_colours(*lists, half) for half in (is_visible, ~is_visible)]
        self._colours = [half.units[start:stop] for half in halves for start, stop in pairwise(half.bounds)]
        super().__init__(mask, self._division(np.ones(len(mask), bool)).own_units(team), team, threads)

    def reads(self, count: int) -> slice:
        return slice(0, count)

    def chains(self, model: Model, on: Array, free: Array, key: tuple[int, int]) -> Chains:
        dynamics = Dynamics(free, key, logistic=True, threads=self._threads)
        return SplitChains(model, on.reshape(-1, model.size), dynamics, self._division(free), self.team)

    def sum_over_reads(self, counts: Array) -> None:
        pass

    def all_reads(self, states: Array, count: int) -> Array:
        return states

    def all_units(self, rows: Array) -> Array:
        whole = np.zeros((self._size, self._size))
        whole[self.units] = rows
        self.team.sum(whole)
        return whole

    def _division(self, free: Array) -> Division:
        colours = [units for units in self._colours if free[units].all()]
        bounds = np.cumsum([0, *map(len, colours)])
        return Division(np.concatenate([np.zeros(0, np.intp), *colours]), bounds, exact=True)
