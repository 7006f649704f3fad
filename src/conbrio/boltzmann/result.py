"""What a search found."""

from dataclasses import dataclass, field
from typing import Literal

from conbrio.boltzmann.network import sign_of
from conbrio.boltzmann.problem import Problem, State
from conbrio.core.memory import Array

type Ending = Literal["sweeps", "time limit", "goal", "settled", "interrupt"]


@dataclass(frozen=True, eq=False)
class Result:
    """Values are the problem's own objective, recomputed from its coefficients."""

    problem: Problem = field(repr=False)
    best_value: float
    states: Array = field(repr=False)  # (read, variable) of int8, the columns in the order of `problem.labels`
    values: Array = field(repr=False)
    reads: int  # all that were made; a very long run keeps only the best of them in `states`
    sweeps: int  # of the longest read
    ended_by: Ending
    seed: int
    seconds: float
    history: Array = field(repr=False)  # rows of seconds, the best value so far, and the reads' mean value then
    temperatures: tuple[float, ...] = ()  # of `anneal`: hot and cold

    @property
    def best_state(self) -> State:
        """An array or, where the variables have labels, a dict."""
        return self.problem.named(self.states[(sign_of(self.problem) * self.values).argmin()])
