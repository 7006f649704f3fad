"""An undirected graph, as a list of edges."""

from collections.abc import Hashable, Iterable
from typing import Any, Self

import numpy as np

from conbrio.core import settings
from conbrio.core.errors import InputError, as_input_errors
from conbrio.core.masks import masked_as_nan
from conbrio.core.memory import Array, check_fits


class Graph:
    """An undirected graph.

    Parameters
    ----------
    size : The number of vertices.
    edges : Pairs of vertices numbered from 0, in either direction and perhaps repeated. Loops are dropped.
    weights : One for each edge, by default 1. Only a cut uses them, and adds up those of a repeated edge.
    labels : A name for each vertex, which a solution gives in place of its number.

    Examples
    --------
    >>> cb.Graph(3, [(0, 1), (1, 2)])
    Graph(3 vertices, 2 edges)
    """

    def __init__(self, size: int, edges: Any, weights: Any = None, labels: Iterable[Hashable] | None = None) -> None:
        self.size = settings.whole("The number of vertices", size, least=0)
        check_fits(100 * self.size, f"A graph of {self.size:,} vertices")
        with as_input_errors():
            ends = np.asarray(masked_as_nan(edges)) if len(edges) else np.zeros((0, 2), np.int64)
            amounts = np.ones(len(ends)) if weights is None else np.asarray(masked_as_nan(weights))
        if ends.shape[1:] != (2,) or ends.dtype.kind not in "iu":
            raise InputError(f"edges must be pairs of whole numbers, not {ends.dtype} of the shape {ends.shape}.")
        if len(strays := ends[(ends < 0) | (ends >= self.size)]):
            raise InputError(f"An edge ends at {strays[0]}, but the {self.size:,} vertices are numbered from 0.")
        if amounts.shape != (len(ends),) or amounts.dtype.kind not in "biuf" or not np.isfinite(amounts).all():
            raise InputError(f"weights must hold one finite number for each of the {len(ends):,} edges.")
        self.labels = None if labels is None else tuple(labels)
        if self.labels is not None and not len(self.labels) == len(set(self.labels)) == self.size:
            raise InputError(f"labels must hold a different name for each of the {self.size:,} vertices.")
        proper = ends[:, 0] != ends[:, 1]
        self.edges: Array = ends[proper].astype(np.int64)
        self.weights: Array = amounts[proper]

    @classmethod
    def from_networkx(cls, graph: Any, weight: str = "weight") -> Self:
        """A NetworkX graph, whose nodes are the labels, unless they are 0, 1, 2... in that order.

        Parameters
        ----------
        graph : Any kind of NetworkX graph.
        weight : The attribute that holds an edge's weight, which is 1 where it is missing.

        Examples
        --------
        >>> import networkx
        >>> cb.Graph.from_networkx(networkx.petersen_graph())
        Graph(10 vertices, 15 edges)
        """
        place = {node: number for number, node in enumerate(graph)}
        edges = list(graph.edges(data=weight, default=1))
        labels = None if list(place) == list(range(len(place))) else place
        return cls(len(place), [(place[u], place[v]) for u, v, _ in edges], [amount for *_, amount in edges], labels)

    def pairs(self) -> Array:
        """Each edge once, with its lower vertex first."""
        keys = np.unique(self.edges.max(axis=1) * self.size + self.edges.min(axis=1))
        return np.column_stack(np.divmod(keys, self.size)[::-1])

    def edges_among(self, chosen: Array) -> int:
        """How many pairs of the chosen vertices are joined."""
        return int(np.isin(self.pairs(), chosen).all(axis=1).sum())

    def __repr__(self) -> str:
        return f"Graph({self.size:,} vertices, {len(self.edges):,} edges)"


def checked(graph: object) -> Graph:
    if not isinstance(graph, Graph):
        raise InputError(f"This takes a conbrio Graph, not {type(graph)}. See Graph(size, edges) and from_networkx.")
    return graph
