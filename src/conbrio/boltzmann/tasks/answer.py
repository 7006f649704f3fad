"""What `solve` found."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from conbrio.boltzmann.frames import Labels
from conbrio.boltzmann.problem import State
from conbrio.boltzmann.result import Ending, Result
from conbrio.core.memory import Array


@dataclass(frozen=True, eq=False)
class Answer:
    """The value and the solution are in the task's own terms, and both None if nothing feasible was found."""

    best_value: float | None
    solution: State | list[Hashable] | None = field(repr=False)
    reads: int  # of all rounds
    sweeps: int  # of the longest read
    ended_by: Ending
    seed: int
    seconds: float
    history: Array = field(repr=False)  # rows of seconds, the best value so far, and the reads' mean value then

    @classmethod
    def of(cls, result: Result, value: float | None, solution: State | None) -> Self:
        return cls(
            value, solution, result.reads, result.sweeps, result.ended_by, result.seed, result.seconds, result.history
        )

    def with_vertices_named(self, labels: Labels | None) -> Self:
        """For a solution that lists vertices."""
        if labels is None or not isinstance(self.solution, np.ndarray):
            return self
        return replace(self, solution=[labels[vertex] for vertex in self.solution])

    def with_values_named(self, labels: Labels | None) -> Self:
        """For a solution that has a value for each vertex."""
        if labels is None or not isinstance(self.solution, np.ndarray):
            return self
        return replace(self, solution=dict(zip(labels, self.solution.tolist(), strict=True)))

    @property
    def feasible(self) -> bool:
        return self.solution is not None
