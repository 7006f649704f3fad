"""`read_problem`: from a file in any of the formats to the problem or task that the user means by it."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from conbrio.boltzmann.problem import Problem, Sense
from conbrio.boltzmann.tasks.cliques import Clique, IndependentSet
from conbrio.boltzmann.tasks.colouring import Colouring
from conbrio.boltzmann.tasks.cut import max_cut
from conbrio.boltzmann.tasks.graph import Graph
from conbrio.boltzmann.tasks.solving import Task
from conbrio.boltzmann.tasks.tour import Tour
from conbrio.core.errors import InputError
from conbrio.core.files import PathLike
from conbrio.core.naming import setting
from conbrio.core.options import takes
from conbrio.core.phrases import counted
from conbrio.formats.problems import triples
from conbrio.formats.problems.contents import Contents, Edges
from conbrio.formats.problems.dimacs import read_dimacs
from conbrio.formats.problems.lines import Lines
from conbrio.formats.problems.matrix_market import read_matrix_market
from conbrio.formats.problems.options import ProblemFileOptions
from conbrio.formats.problems.recognition import format_of_problem, suffix_of
from conbrio.formats.problems.tsplib import read_tsplib


class Goal(NamedTuple):
    sense: Sense
    noun: str


GOALS = {
    "qubo": Goal("min", "x'Qx"),
    "ising": Goal("min", "the Ising energy"),
    "maxcut": Goal("max", "the cut"),
    "clique": Goal("max", "the clique"),
    "independent-set": Goal("max", "the independent set"),
    "colouring": Goal("min", "the number of colours"),
    "tour": Goal("min", "the tour length"),
}
GRAPH_TASKS = "maxcut", "clique", "independent-set", "colouring"
TASKS = {
    **dict.fromkeys(["orlib", "biqmac", "qubo"], ("qubo",)),
    **dict.fromkeys(["maxcut", "dimacs"], GRAPH_TASKS),
    "qubist": ("ising",),
    "coo": ("qubo", "ising"),
    "mtx": (*GRAPH_TASKS, "qubo", "ising"),
    "tsplib": ("tour",),
}

log = logging.getLogger(__name__)


class Reading(NamedTuple):
    problem: Problem | Task
    format: str
    task: str
    sense: Sense
    first_index: int  # the number that the file gives its first variable
    description: str
    notes: tuple[str, ...]


@takes(ProblemFileOptions)
def read_problem(path: PathLike, options: ProblemFileOptions) -> Problem | Task:
    """Read a `Problem` in the file's own objective, or a task for `solve`. Variables are numbered from 0.

    Parameters
    ----------
    path : A QUBO, Ising, graph or TSPLIB file, which may be compressed.

    Examples
    --------
    >>> np.savetxt("path.mc", [[1, 2, 5], [2, 3, 4]], "%d", header="3 2", comments="")
    >>> cb.read_problem("path.mc").value([1, -1, 1])
    9.0
    """
    reading = interpret(path, **vars(options))
    for note in reading.notes:
        log.warning("%s: %s", path, note)
    return reading.problem


@takes(ProblemFileOptions)
def interpret(path: PathLike, options: ProblemFileOptions) -> Reading:
    """As `read_problem`, with an account of how the file was understood."""
    index, sense, colours = options.index, options.sense, options.colours
    task: str | None = options.task
    if task == "coloring" or (task is None and colours is not None):
        task = "colouring"
    if colours is not None and task != "colouring":
        raise InputError(f"{setting('colours')} is for a colouring, not for {setting('task', task)}.")
    lines = Lines.read(Path(path))
    format = options.format or format_of_problem(lines, as_graph=task in GRAPH_TASKS)
    if format != "orlib" and index not in (None, 1):
        raise InputError(f"{path} is in the format {format}, which holds one problem. Leave out {setting('index')}.")
    task = _task(lines, format, task)
    body, notes = _contents(lines, format, index, task)
    if format == "qubo" and sense is None and "beasley" in lines.preamble.lower():
        notes += (f"qbsolv minimises, but its problems from Beasley's set are meant for {setting('sense', 'max')}.",)
    del lines  # most of the memory

    if isinstance(body, Problem):
        problem: Problem | Task = body
        task = "ising" if body.vartype == "spin" else "qubo"
        extent = f"{counted(body.size, 'variable')} and {counted(len(body.couplings), 'coupling')}"
    elif isinstance(body, Edges):
        assert task
        problem = _graph_task(body, task, colours)
        extent = f"{counted(body.size, 'vertex', 'vertices')} and {counted(len(body.pairs), 'edge')}"
        if loops := int((body.pairs[:, 0] == body.pairs[:, 1]).sum()):
            notes += (f"Left out {counted(loops, 'edge')} from a vertex to itself.",)
        if task != "maxcut" and (body.weights != 1).any():
            notes += ("Left out the edges' weights, which only a cut uses.",)
    else:
        problem, task, extent = Tour(body), "tour", counted(len(body), "city", "cities")

    goal = GOALS[task]
    if isinstance(problem, Problem):
        sense = sense or problem.sense
        problem = replace(problem, sense=sense)
    elif sense not in (goal.sense, None):
        raise InputError(f"conbrio can only {goal.sense}imise {goal.noun}. Leave out {setting('sense', sense)}.")
    sense = sense or goal.sense
    aim = f"{sense}imising {goal.noun}" if colours is None else f"colouring with at most {colours:,}"
    description = f"Read {path}{f', problem {index},' if index else ''} as {format}: {extent}; {aim}."
    return Reading(problem, format, task, sense, 0 if format in ("qubo", "qubist", "coo") else 1, description, notes)


def _task(lines: Lines, format: str, asked: str | None) -> str | None:
    """What is to be done with the file; None where its contents will say."""
    known = TASKS[format]
    usual = {"maxcut": "maxcut", "dimacs": {".clq": "clique", ".col": "colouring"}.get(suffix_of(lines))}
    task = asked or usual.get(format)
    if task not in known and (task or format in ("mtx", "dimacs")):
        trouble = f"cannot be read as {task}" if task else "does not say what is to be found"
        remedy = " or ".join(setting("task", each) for each in known)
        raise InputError(f"{lines.path} is in the format {format}, which {trouble}. Give {remedy}.")
    return task


def _contents(lines: Lines, format: str, index: int | None, task: str | None) -> Contents:
    readers = {
        "maxcut": lambda: triples.read_maxcut(lines),
        "orlib": lambda: triples.read_orlib(lines, index),
        "biqmac": lambda: triples.read_biqmac(lines),
        "qubo": lambda: triples.read_qubo(lines),
        "qubist": lambda: triples.read_qubist(lines),
        "coo": lambda: triples.read_coo(lines, task),
        "mtx": lambda: read_matrix_market(lines, task),
        "tsplib": lambda: read_tsplib(lines),
        "dimacs": lambda: read_dimacs(lines),
    }
    return readers[format]()


def _graph_task(edges: Edges, task: str, colours: int | None) -> Problem | Task:
    graph = Graph(*edges)
    if task == "maxcut":
        return max_cut(graph)
    if task == "colouring":
        return Colouring(graph, colours)
    return Clique(graph) if task == "clique" else IndependentSet(graph)
