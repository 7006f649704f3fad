"""What `solve` found."""

from dataclasses import dataclass, field
from typing import Self

from conbrio.boltzmann.problem import State
from conbrio.boltzmann.result import Ending, Result
from conbrio.core.memory import Array


@dataclass(frozen=True, eq=False)
class Answer:
    """The value and the solution are in the task's own terms, and both None if nothing feasible was found."""

    best_value: float | None
    solution: State | None = field(repr=False)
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

    @property
    def feasible(self) -> bool:
        return self.solution is not None
