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
from conbrio.core import settings
from conbrio.core.errors import InputError
from conbrio.core.files import PathLike
from conbrio.core.phrases import counted
from conbrio.formats.problems import triples
from conbrio.formats.problems.contents import Contents, Edges
from conbrio.formats.problems.dimacs import read_dimacs
from conbrio.formats.problems.lines import Lines
from conbrio.formats.problems.matrix_market import read_matrix_market
from conbrio.formats.problems.recognition import FORMATS, format_of_problem, suffix_of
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


def read_problem(
    path: PathLike,
    format: str | None = None,
    *,
    index: int | None = None,
    task: str | None = None,
    sense: Sense | None = None,
    colours: int | None = None,
) -> Problem | Task:
    """A `Problem` in the file's own objective, or a task for `solve`. Variables and vertices are numbered from 0.

    Parameters
    ----------
    format : maxcut, orlib, biqmac, qubo, coo, mtx, tsplib or dimacs; needed where content and name leave it open.
    index : which of an OR-Library file's problems, from 1.
    task : for a graph, "maxcut", "clique", "independent-set" or "colouring"; for mtx and coo, "qubo" or "ising".
    sense : "min" or "max", in place of the format's own.
    colours : how many a colouring may use; by default, as few as can be found.
    """
    reading = interpret(path, format, index=index, task=task, sense=sense, colours=colours)
    for note in reading.notes:
        log.warning("%s: %s", path, note)
    return reading.problem


def interpret(
    path: PathLike, format: str | None, *, index: int | None, task: str | None, sense: Sense | None, colours: int | None
) -> Reading:
    """As `read_problem`, with an account of how the file was understood."""
    if task == "coloring" or (task is None and colours is not None):
        task = "colouring"
    for name, value, known in ("--format", format, FORMATS), ("--as", task, [*GOALS]), ("sense", sense, ("min", "max")):
        if value is not None:
            settings.choice(name, value, known)
    if colours is not None and task != "colouring":
        raise InputError(f"--colours is for a colouring, not for --as {task}.")
    lines = Lines.read(Path(path))
    format = format or format_of_problem(lines, as_graph=task in GRAPH_TASKS)
    if format != "orlib" and index not in (None, 1):
        raise InputError(f"{path} is in the format {format}, which holds one problem. Leave out --index.")
    task = _task(lines, format, task)
    body, notes = _contents(lines, format, index, task)
    if format == "qubo" and sense is None and "beasley" in lines.preamble.lower():
        notes += ("qbsolv minimises, but its problems from Beasley's set are meant for --maximize.",)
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
        raise InputError(f"conbrio can only {goal.sense}imise {goal.noun}. Leave out --{sense}imize.")
    sense = sense or goal.sense
    aim = f"{sense}imising {goal.noun}" if colours is None else f"colouring with at most {colours:,}"
    description = f"Read {path}{f', problem {index},' if index else ''} as {format}: {extent}; {aim}."
    return Reading(problem, format, task, sense, 0 if format in ("qubo", "coo") else 1, description, notes)


def _task(lines: Lines, format: str, asked: str | None) -> str | None:
    """What is to be done with the file; None where its contents will say."""
    known = TASKS[format]
    usual = {"maxcut": "maxcut", "dimacs": {".clq": "clique", ".col": "colouring"}.get(suffix_of(lines))}
    task = asked or usual.get(format)
    if task not in known and (task or format in ("mtx", "dimacs")):
        trouble = f"cannot be read as {task}" if task else "does not say what is to be found"
        raise InputError(f"{lines.path} is in the format {format}, which {trouble}. Give --as {' or '.join(known)}.")
    return task


def _contents(lines: Lines, format: str, index: int | None, task: str | None) -> Contents:
    readers = {
        "maxcut": lambda: triples.read_maxcut(lines),
        "orlib": lambda: triples.read_orlib(lines, index),
        "biqmac": lambda: triples.read_biqmac(lines),
        "qubo": lambda: triples.read_qubo(lines),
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
