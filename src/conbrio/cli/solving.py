"""The command that anneals a problem from a file."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from conbrio.boltzmann.options import SolveOptions
from conbrio.cli import options
from conbrio.cli.flags import Flags, Given
from conbrio.cli.ranks import assemble
from conbrio.cli.terminal import answer
from conbrio.core.errors import ConbrioError, InputError
from conbrio.core.files import check_output, whole_file
from conbrio.core.naming import as_flag, spelt
from conbrio.core.phrases import counted, listed
from conbrio.formats.problems.options import ProblemFileOptions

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
    problem: Annotated[Path, Argument(metavar="PROBLEM", help="A QUBO, Ising, graph or TSPLIB file.")],
    file: Annotated[Given, Flags(ProblemFileOptions)],
    search: Annotated[Given, Flags(SolveOptions)],
    colors: Annotated[int | None, Option(hidden=True)] = None,
    maximize: Annotated[bool, Option("--maximize", "--maximise", help="Maximise, whatever the format.")] = False,
    minimize: Annotated[bool, Option("--minimize", "--minimise", help="Minimise, whatever the format.")] = False,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="The solution: .csv or .json.")
    ] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="A .png of the value against time.")] = None,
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

    file = {"colours": colors, "sense": "max" if maximize else "min" if minimize else None} | file
    with spelt(lambda name, value: f"--{value}imize" if name == "sense" else as_flag(name, value), task="as"):
        reading = interpret(problem, **file)
    log.info("%s", reading.description)
    for note in reading.notes:
        log.warning("%s", note)
    found = solving.solve(reading.problem, team=team, **search)
    team.on_lead(lambda: _deliver(reading, found, team.size, output, plot, json))
    if found.ended_by == "interrupt":
        raise typer.Exit(130)
    if not found.feasible:
        remedy = "Give it a longer --time-limit" + (", or more --colours." if file["colours"] else ".")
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
