"""Graph colouring. With a unit for each vertex and colour, a colouring is a packing of one unit a vertex."""

from typing import ClassVar

import numpy as np

from conbrio.boltzmann.options import SolveOptions
from conbrio.boltzmann.problem import Problem, Sense
from conbrio.boltzmann.tasks.answer import Answer
from conbrio.boltzmann.tasks.cliques import BYTES_A_CONFLICT, packing
from conbrio.boltzmann.tasks.graph import Graph, checked
from conbrio.boltzmann.tasks.rounds import Rounds
from conbrio.core import settings
from conbrio.core.memory import Array, check_fits

TEMPERATURES = 0.18, 0.11


class Colouring:
    """A task for `solve`: a colour from 0 for each vertex, such that neighbours differ. Its value is the colours used.

    Parameters
    ----------
    graph : A `Graph`.
    colours : Any colouring with at most so many will do. By default, the search starts from a greedy colouring and
        tries one colour fewer until it fails.

    Examples
    --------
    >>> cb.solve(cb.Colouring(cb.Graph(3, [(0, 1), (1, 2)])), random_state=0).solution.tolist()
    [1, 0, 1]
    """

    sense: ClassVar[Sense] = "min"

    def __init__(self, graph: Graph, colours: int | None = None) -> None:
        self.graph = checked(graph)
        self.colours = None if colours is None else settings.whole("colours", colours)
        self._pairs = graph.pairs()
        self._degrees = np.bincount(self._pairs.ravel(), minlength=graph.size)

    def allows(self, colours: Array) -> bool:
        first, second = self.graph.edges.T
        return bool((colours[first] != colours[second]).all())

    def problem(self, colours: int) -> Problem:
        """A unit conflicts with its vertex's other colours, and with its colour at the neighbours."""
        size = self.graph.size
        conflicts = colours * len(self._pairs) + size * colours * (colours - 1) // 2
        check_fits(BYTES_A_CONFLICT * conflicts, f"Trying {colours:,} colours on {size:,} vertices")
        units = np.arange(size * colours).reshape(size, colours)
        within, between = units[:, np.transpose(np.triu_indices(colours, 1))], units.T[:, self._pairs]
        return packing(units.size, np.concatenate([within.reshape(-1, 2), between.reshape(-1, 2)]))

    def solve(self, options: SolveOptions) -> Answer:
        rounds = Rounds(options)
        with rounds.running():
            if self.colours is None:
                self._descend(rounds)
            else:
                enough = int(self._degrees.max(initial=0)) + 1
                if (found := self._attempt(rounds, min(self.colours, enough))) is not None:
                    rounds.offer([found], [_count(found)], final=True)
        return rounds.answer().with_values_named(self.graph.labels)

    def _descend(self, rounds: Rounds) -> None:
        found: Array | None = self._greedy()
        while found is not None:
            count = _count(found)
            rounds.offer([found], [count], final=count <= 2)  # a greedy colouring takes two only if there is an edge
            if rounds.over:
                return
            found = self._attempt(rounds, count - 1)
        rounds.offer([], [])

    def _attempt(self, rounds: Rounds, colours: int) -> Array | None:
        size = self.graph.size
        result = rounds.search(self.problem(colours), stop_at=size, temperatures=TEMPERATURES)
        on = result.states.reshape(len(result.states), size, colours)
        complete = on[(on.sum(axis=2) > 0).all(axis=1)].argmax(axis=2)
        renumbered = (np.unique(row, return_inverse=True)[1] for row in complete if self.allows(row))
        return min(renumbered, key=_count, default=None)

    def _greedy(self) -> Array:
        """Each vertex, from the highest degree down, takes the lowest colour that no neighbour has."""
        tails, heads = np.concatenate([self._pairs, self._pairs[:, ::-1]]).T
        neighbours = np.split(heads[np.argsort(tails)], np.cumsum(self._degrees))
        colours = np.full(self.graph.size, -1)
        for vertex in np.argsort(-self._degrees, kind="stable"):
            taken = set(colours[neighbours[vertex]].tolist())
            colours[vertex] = next(colour for colour in range(len(taken) + 1) if colour not in taken)
        return colours


def _count(colours: Array) -> int:
    return int(colours.max(initial=-1)) + 1
