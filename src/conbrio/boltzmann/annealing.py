"""`anneal`: independent reads of simulated annealing, as in Nang, Oh, Yoon and Maeng."""

from dataclasses import replace

from conbrio.boltzmann.annealer import Annealer
from conbrio.boltzmann.options import AnnealOptions
from conbrio.boltzmann.problem import Problem
from conbrio.boltzmann.result import Result
from conbrio.boltzmann.search import Search
from conbrio.boltzmann.setup import Setup
from conbrio.core.options import takes


@takes(AnnealOptions)
def anneal(problem: Problem, options: AnnealOptions) -> Result:
    """Search for a problem's best state by simulated annealing. After Ctrl-C it returns the best so far.

    Parameters
    ----------
    problem : A `Problem`. For a clique, a colouring or a tour, use `solve`.

    Examples
    --------
    >>> cb.anneal(cb.Problem.from_qubo([[-1, 4], [0, -2]]), random_state=0).best_value
    -2.0
    """
    setup = Setup.of(problem, options)
    annealer = Annealer(setup, options)
    return replace(Search(setup, options, annealer).run(), temperatures=annealer.ends)
