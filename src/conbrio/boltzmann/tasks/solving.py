"""`solve`: one entry for quadratic problems, and for the tasks that are posed as such."""

from typing import Any

from conbrio.boltzmann.annealing import anneal
from conbrio.boltzmann.problem import Problem
from conbrio.boltzmann.tasks.answer import Answer
from conbrio.boltzmann.tasks.cliques import Clique, IndependentSet
from conbrio.boltzmann.tasks.colouring import Colouring
from conbrio.boltzmann.tasks.tour import Tour
from conbrio.core.errors import InputError

Task = Clique | IndependentSet | Colouring | Tour


def solve(task: Problem | Task, **options: Any) -> Answer:
    """Anneal a problem or a task, and return the best feasible solution. After Ctrl-C it returns what it has.

    The options are those of `anneal`. `time_limit` covers the whole solve, `stop_at` is in the task's own objective,
    and `temperatures` are in units of the task's penalty.
    """
    if isinstance(task, Problem):
        result = anneal(task, **options)
        return Answer.of(result, result.best_value, result.best_state)
    if not isinstance(task, Task):
        raise InputError(f"solve takes a Problem, Clique, IndependentSet, Colouring or Tour, not {type(task)}.")
    return task.solve(**options)
