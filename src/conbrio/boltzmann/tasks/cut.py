"""Max-Cut."""

import math

from conbrio.boltzmann.problem import Problem
from conbrio.boltzmann.tasks.graph import Graph, checked


def max_cut(graph: Graph) -> Problem:
    """A spin for each vertex says which side it is on. The value is the cut: the sum of w (1 - s s') / 2."""
    halves, (first, second) = checked(graph).weights / 2, graph.edges.T
    return Problem.from_terms(graph.size, first, second, -halves, offset=math.fsum(halves), vartype="spin", sense="max")
