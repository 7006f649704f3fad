"""The largest independent set, and the largest clique, which is an independent set of the complement."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import ClassVar

import numpy as np

from conbrio.boltzmann.options import SolveOptions
from conbrio.boltzmann.problem import Problem, Sense
from conbrio.boltzmann.search import search
from conbrio.boltzmann.tasks.answer import Answer
from conbrio.boltzmann.tasks.graph import Graph, checked
from conbrio.core.memory import Array, check_fits

# Above 1, so that every local optimum is free of conflicts; but barely, so that one vertex can give way to another.
PENALTY = 1 + 1 / 32
TEMPERATURES = 0.3, 0.1
BYTES_A_CONFLICT = 120


def packing(size: int, conflicts: Array) -> Problem:
    """Turn on as many units as can be, but never both of a pair in `conflicts`."""
    first, second = conflicts.T
    return Problem.from_terms(size, first, second, np.full(len(first), -PENALTY), linear=np.ones(size), sense="max")


class VertexSet(ABC):
    """One unit a vertex. The solution is the chosen vertices, in the graph's order."""

    sense: ClassVar[Sense] = "max"

    def __init__(self, graph: Graph) -> None:
        self.graph = checked(graph)

    @abstractmethod
    def conflicts(self) -> Array:
        """The pairs of vertices that exclude each other."""

    @abstractmethod
    def allows(self, vertices: Array) -> bool: ...

    def solve(self, options: SolveOptions) -> Answer:
        if options.temperatures is None:
            options = replace(options, temperatures=TEMPERATURES)
        result = search(replace(packing(self.graph.size, self.conflicts()), labels=self.graph.labels), options)
        sets = (np.flatnonzero(result.states[read]) for read in np.argsort(-result.values, kind="stable"))
        best = next(filter(self.allows, sets), None)
        return Answer.of(result, None if best is None else len(best), best).with_vertices_named(self.graph.labels)


class IndependentSet(VertexSet):
    """A task for `solve`: the most vertices with no edge between any two.

    Parameters
    ----------
    graph : A `Graph`.

    Examples
    --------
    >>> cb.solve(cb.IndependentSet(cb.Graph(3, [(0, 1), (1, 2)])), random_state=0).solution.tolist()
    [0, 2]
    """

    def conflicts(self) -> Array:
        return self.graph.pairs()

    def allows(self, vertices: Array) -> bool:
        return self.graph.edges_among(vertices) == 0


class Clique(VertexSet):
    """A task for `solve`: the most vertices with an edge between every two.

    Parameters
    ----------
    graph : A `Graph`.

    Examples
    --------
    >>> cb.solve(cb.Clique(cb.Graph(3, [(0, 1), (1, 2)])), random_state=0).best_value
    2
    """

    def conflicts(self) -> Array:
        size, pairs = self.graph.size, self.graph.pairs()
        missing = size * (size - 1) // 2 - len(pairs)
        check_fits(size**2 + BYTES_A_CONFLICT * missing, f"A clique search among {size:,} vertices")
        apart = np.tri(size, k=-1, dtype=bool)
        apart[pairs[:, 1], pairs[:, 0]] = False
        return np.argwhere(apart)

    def allows(self, vertices: Array) -> bool:
        return self.graph.edges_among(vertices) == len(vertices) * (len(vertices) - 1) // 2
