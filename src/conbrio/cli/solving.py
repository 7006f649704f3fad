"""The command that anneals a problem from a file."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from conbrio.cli import options
from conbrio.cli.ranks import assemble
from conbrio.cli.terminal import answer
from conbrio.core.errors import ConbrioError, InputError
from conbrio.core.files import check_output, whole_file
from conbrio.core.phrases import counted, listed

if TYPE_CHECKING:
    from conbrio.boltzmann.tasks.answer import Answer
    from conbrio.formats.problems.reading import Reading

ENDINGS = {
    "time limit": "; stopped at the time limit",
    "goal": "; stopped at the goal",
    "settled": "; stopped when nothing changed",
    "interrupt": "; interrupted",
}
MOST_SHOWN = 60

log = logging.getLogger(__name__)


def solve(
    problem: Annotated[Path, Argument(metavar="PROBLEM", help="A QUBO, Ising, graph or TSPLIB file; may be packed.")],
    format: Annotated[
        str | None, Option(metavar="NAME", help="maxcut, orlib, biqmac, qubo, coo, mtx, tsplib or dimacs.")
    ] = None,
    index: Annotated[int | None, Option(metavar="K", help="Which problem of an OR-Library file, from 1.")] = None,
    task: Annotated[
        str | None, Option("--as", metavar="TASK", help="maxcut, clique, independent-set, colouring, qubo or ising.")
    ] = None,
    colours: Annotated[
        int | None, Option("--colours", "--colors", metavar="K", help="The most colours. By default, as few as it can.")
    ] = None,
    reads: Annotated[int | None, Option(metavar="N", help="Independent runs. By default, they fill the cores.")] = None,
    sweeps: Annotated[int | None, Option(metavar="N", help="Trials for each variable in a read.")] = None,
    time_limit: Annotated[float | None, Option(metavar="S", help="Search for so many seconds.")] = None,
    stop_at: Annotated[float | None, Option(metavar="VALUE", help="Stop at a value at least this good.")] = None,
    patience: Annotated[int | None, Option(metavar="N", help="End when no read changes for N sweeps.")] = None,
    tempering: Annotated[bool, Option("--tempering", help="Use parallel tempering, for hard problems.")] = False,
    rule: Annotated[str, Option(metavar="NAME", help="metropolis or logistic.")] = "metropolis",
    exchange: Annotated[
        str | None, Option(metavar="NAME", help="Divide the variables among the ranks, by colours or trials.")
    ] = None,
    maximize: Annotated[bool, Option("--maximize", "--maximise", help="Maximise, whatever the format.")] = False,
    minimize: Annotated[bool, Option("--minimize", "--minimise", help="Minimise, whatever the format.")] = False,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="The solution: .csv or .json.")
    ] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="A .png of the value against time.")] = None,
    seed: options.Seed = None,
    threads: options.Threads = None,
    ranks: options.Ranks = None,
    mpi: options.Mpi = False,
    json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Anneal a QUBO, Ising, Max-Cut, graph or tour problem."""
    if maximize and minimize:
        raise InputError("Give only one of --maximize and --minimize.")
    team = assemble(ranks, mpi)
    team.on_lead(lambda: _check_outputs(problem, output, plot))
    from conbrio.boltzmann.tasks import solving
    from conbrio.formats.problems.reading import interpret

    reading = interpret(
        problem,
        format,
        index=index,
        task=task,
        colours=colours,
        sense="max" if maximize else "min" if minimize else None,
    )
    log.info("%s", reading.description)
    for note in reading.notes:
        log.warning("%s", note)
    found = solving.solve(
        reading.problem,
        reads=reads,
        sweeps=sweeps,
        time_limit=time_limit,
        stop_at=stop_at,
        patience=patience,
        tempering=tempering,
        rule=rule,
        exchange=exchange,
        random_state=seed,
        threads=threads,
        team=team,
        verbose=not quiet,
    )
    team.on_lead(lambda: _deliver(reading, found, team.size, output, plot, json))
    if found.ended_by == "interrupt":
        raise typer.Exit(130)
    if not found.feasible:
        remedy = "Give it a longer --time-limit" + (", or more --colours." if colours else ".")
        raise ConbrioError(f"No read ended in a valid {reading.task.replace('-', ' ')}. {remedy}")


def _check_outputs(problem: Path, output: Path | None, plot: Path | None) -> None:
    from conbrio.formats.problems.solutions import check_solution_path

    if output:
        check_output(output, problem)
        check_solution_path(output)
    if plot:
        check_output(plot, problem)
        if plot.suffix.lower() != ".png":
            raise InputError(f"--plot writes a PNG. End the name {plot} in .png.")


def _deliver(reading: Reading, found: Answer, ranks: int, output: Path | None, plot: Path | None, json: bool) -> None:
    """Print first, so that a file that cannot be written does not lose the answer."""
    from conbrio.formats.problems.solutions import as_in_file, write_solution

    facts: dict[str, Any] = {
        "best_value": _plain(found.best_value),
        "feasible": found.feasible,
        **{name: getattr(reading, name) for name in ("format", "task", "sense")},
        **{name: getattr(found, name) for name in ("reads", "sweeps", "seconds", "seed", "ended_by")},
        "ranks": ranks,
        "solution": as_in_file(reading, found.solution) if found.feasible else None,
    }
    answer(json, facts, *_summary(facts))
    if output and found.feasible:
        write_solution(output, facts)
        log.info("Wrote the solution to %s", output)
    if plot:
        from conbrio.report.annealing import plot_annealing

        with whole_file(plot) as file:
            plot_annealing(found).savefig(file, format="png", dpi=120)
        log.info("Wrote the plot to %s", plot)


def _summary(facts: dict[str, Any]) -> list[str]:
    lines = [f"Best value: {facts['best_value']}" if facts["feasible"] else "No solution found."]
    if isinstance(solution := facts["solution"], list):
        lines.append(f"{facts['task'].replace('-', ' ').capitalize()}: {listed(solution, MOST_SHOWN)}")
    effort = f"{counted(facts['reads'], 'read')} of up to {counted(facts['sweeps'], 'sweep')}"
    return [*lines, f"{effort} in {facts['seconds']:.2f} s, seed {facts['seed']}{ENDINGS.get(facts['ended_by'], '')}."]


def _plain(value: float | None) -> float | None:
    return int(value) if value is not None and abs(value) <= 2**53 and value == int(value) else value
