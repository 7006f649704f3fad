"""Annealing"""

import logging
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

import conbrio
from conbrio.basic.context import Context
from conbrio.basic.library.results import save_figure
from conbrio.basic.table import builtin, options_of
from conbrio.basic.values import path_of
from conbrio.boltzmann.options import SolveOptions
from conbrio.core import settings
from conbrio.core.errors import InputError
from conbrio.core.memory import Array
from conbrio.core.phrases import counted
from conbrio.formats.problems.options import ProblemFileOptions

if TYPE_CHECKING:
    from conbrio.boltzmann.problem import Vartype
    from conbrio.boltzmann.tasks.answer import Answer
    from conbrio.formats.problems import solutions
    from conbrio.formats.problems.reading import Reading as Problem

READS = 128  # where Python's default, which fills the cores, would make the answer depend on the ranks

log = logging.getLogger(__name__)


@dataclass
class _Pairs:
    size: int
    terms: list[tuple[int, int, float]] = field(default_factory=list)

    def add(self, what: str, i: int, j: int, value: float) -> None:
        first, second = (settings.whole(what, end, most=self.size) - 1 for end in (i, j))
        self.terms.append((first, second, value))

    def arrays(self) -> tuple[Array, Array]:
        table = np.array(self.terms).reshape(-1, 3)
        return table[:, :2].astype(np.int64), table[:, 2]


class Graph(_Pairs):
    def built(self) -> conbrio.Graph:
        return conbrio.Graph(self.size, *self.arrays())

    def __str__(self) -> str:
        return f"{counted(self.size, 'vertex', 'vertices')}, {counted(len(self.terms), 'edge')}"


@dataclass
class Objective(_Pairs):
    vartype: Vartype = "binary"
    sense: Any = "min"

    def posed(self) -> Problem:
        ends, values = self.arrays()
        alone = ends[:, 0] == ends[:, 1]
        linear, (rows, columns) = np.bincount(ends[alone, 0], values[alone], self.size), ends[~alone].T
        problem = conbrio.Problem.from_terms(
            self.size, rows, columns, values[~alone], linear=linear, vartype=self.vartype, sense=self.sense
        )
        return _posed(problem, "qubo" if self.vartype == "binary" else "ising")


@dataclass
class Result:
    problem: Problem
    answer: Answer
    solution: solutions.Solution | None

    def found(self) -> solutions.Solution:
        if self.solution is None:
            raise InputError(f"No read ended in a valid {self.problem.task}. feasible(result) tells whether one did.")
        return self.solution


def _posed(problem: Any, task: str) -> Problem:
    from conbrio.formats.problems.reading import GOALS, Reading

    return Reading(problem, "", task, getattr(problem, "sense", GOALS[task].sense), 1, "", ())


@builtin(options=lambda: options_of(ProblemFileOptions))
def read_problem(context: Context, path: str, **options: Any) -> Problem:
    """Read a QUBO, Ising, graph or TSPLIB file, as `conbrio solve` does."""
    from conbrio.formats.problems.reading import interpret

    reading = context.on_each(lambda: interpret(path_of(path), **options))
    log.info("%s", reading.description)
    for note in reading.notes:
        log.warning("%s", note)
    return reading


@builtin
def new_graph(vertices: int) -> Graph:
    """A graph with no edges yet."""
    return Graph(settings.whole("The number of vertices", vertices))


@builtin
def add_edge(graph: Graph, i: int, j: int, weight: float = 1) -> None:
    """Join two vertices. Only a cut looks at the weight."""
    graph.add("A vertex", i, j, weight)


@builtin
def max_cut(graph: Graph) -> Problem:
    """The cut with the most weight. A vertex's state is its side, -1 or 1."""
    return _posed(conbrio.max_cut(graph.built()), "maxcut")


@builtin
def clique(graph: Graph) -> Problem:
    """The most vertices with an edge between every two."""
    return _posed(conbrio.Clique(graph.built()), "clique")


@builtin
def independent_set(graph: Graph) -> Problem:
    """The most vertices with no edge between any two."""
    return _posed(conbrio.IndependentSet(graph.built()), "independent-set")


@builtin
def colouring(graph: Graph, colours: int | None = None) -> Problem:
    """Different colours for neighbours: at most so many, or else as few as can be found."""
    return _posed(conbrio.Colouring(graph.built(), colours), "colouring")


@builtin
def new_qubo(variables: int, sense: str = "min") -> Objective:
    """A sum of terms in variables that are 0 or 1, to anneal for its "min" or its "max"."""
    size = settings.whole("The number of variables", variables)
    return Objective(size, sense=settings.choice("sense", sense, ("min", "max")))


@builtin
def new_ising(variables: int, sense: str = "min") -> Objective:
    """A sum of terms in variables that are -1 or 1, to anneal for its "min" or its "max"."""
    objective = new_qubo(variables, sense)
    objective.vartype = "spin"
    return objective


@builtin
def add_term(objective: Objective, i: int, j: int, value: float) -> None:
    """Add value times variable i times variable j or, where i = j, times that variable alone."""
    objective.add("A variable", i, j, value)


@builtin(options=lambda: options_of(SolveOptions, ("interrupt", "clamped", "initial_states")))
def anneal(context: Context, problem: Problem | Objective, **options: Any) -> Result:
    """Search for the best solution, as `conbrio solve` does. With no time_limit there are 128 reads by default."""
    from conbrio.formats.problems.solutions import as_in_file

    posed = problem.posed() if isinstance(problem, Objective) else problem
    reads = {} if options.get("time_limit") else {"reads": READS}
    answer = conbrio.solve(posed.problem, team=context.team, **context.settings(reads | options))
    if answer.ended_by == "interrupt":
        raise KeyboardInterrupt
    return Result(posed, answer, as_in_file(posed, answer.solution) if answer.feasible else None)


@builtin
def feasible(result: Result) -> bool:
    """Whether a valid solution was found, which a colouring or a tour may lack."""
    return result.answer.feasible


@builtin
def best_value(result: Result) -> float:
    """The solution's value in the problem's own terms: the energy, the cut, the number of vertices or colours..."""
    result.found()
    return result.answer.best_value or 0.0


@builtin
def best_state(result: Result, i: int) -> float:
    """Variable i's value, or vertex i's side or colour, as its file numbers them. Of a set or a tour, member i."""
    solution = result.found()
    if isinstance(solution, list):
        return solution[settings.whole("The member", i, most=len(solution)) - 1]
    if i not in solution:
        raise InputError(f"There is no variable {i}. They run from {min(solution)} to {max(solution)}.")
    return solution[i]


@builtin
def save_solution(context: Context, result: Result, path: str) -> None:
    """Write the solution as .csv or .json."""
    from conbrio.formats.problems import solutions

    facts = {"best_value": best_value(result), "task": result.problem.task, "solution": result.found()}
    solutions.check_solution_path(target := path_of(path))
    context.on_lead(lambda: solutions.write_solution(target, facts | {"seed": result.answer.seed}))


@builtin
def plot_annealing(context: Context, result: Result, path: str) -> None:
    """Draw the best value against time, as .png, .svg or .pdf."""
    save_figure(context, path, lambda: conbrio.report.plot_annealing(result.answer))
