"""Max-Cut."""

import math

from conbrio.boltzmann.problem import Problem
from conbrio.boltzmann.tasks.graph import Graph, checked


def max_cut(graph: Graph) -> Problem:
    """The problem of the heaviest cut. A spin gives each vertex's side, and the value is the sum of w (1 - s s') / 2.

    Parameters
    ----------
    graph : A `Graph`.

    Examples
    --------
    >>> cb.solve(cb.max_cut(cb.Graph(3, [(0, 1), (1, 2)])), random_state=0).best_value
    2.0
    """
    halves, (first, second) = checked(graph).weights / 2, graph.edges.T
    return Problem.from_terms(
        graph.size, first, second, -halves, offset=math.fsum(halves), vartype="spin", sense="max", labels=graph.labels
    )
