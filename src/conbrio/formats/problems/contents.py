"""What a file holds, before it is known what is to be done with it."""

from typing import NamedTuple

from conbrio.boltzmann.problem import Problem
from conbrio.core.memory import Array


class Edges(NamedTuple):
    size: int
    pairs: Array  # (edge, 2), numbered from 0
    weights: Array


class Contents(NamedTuple):
    body: Problem | Edges | Array  # an array is a table of distances
    notes: tuple[str, ...] = ()
