"""`solve`: one entry for quadratic problems, and for the tasks that are posed as such."""

from conbrio.boltzmann.options import SolveOptions
from conbrio.boltzmann.problem import Problem
from conbrio.boltzmann.search import search
from conbrio.boltzmann.tasks.answer import Answer
from conbrio.boltzmann.tasks.cliques import Clique, IndependentSet
from conbrio.boltzmann.tasks.colouring import Colouring
from conbrio.boltzmann.tasks.tour import Tour
from conbrio.core.errors import InputError
from conbrio.core.options import takes

Task = Clique | IndependentSet | Colouring | Tour


@takes(SolveOptions)
def solve(task: Problem | Task, options: SolveOptions) -> Answer:
    """Search for the best feasible solution of a problem or a task. After Ctrl-C it returns the best so far.

    With a task, `time_limit` covers all rounds, `stop_at` is in its own objective, and `temperatures` are in units of
    its penalty.

    Parameters
    ----------
    task : A `Problem`, `Clique`, `IndependentSet`, `Colouring` or `Tour`.

    Examples
    --------
    >>> cb.solve(cb.Problem.from_qubo([[-1, 4], [0, -2]]), random_state=0).solution.tolist()
    [0, 1]
    """
    if isinstance(task, Problem):
        result = search(task, options)
        return Answer.of(result, result.best_value, result.best_state)
    if not isinstance(task, Task):
        raise InputError(f"solve takes a Problem, Clique, IndependentSet, Colouring or Tour, not {type(task)}.")
    return task.solve(options)
