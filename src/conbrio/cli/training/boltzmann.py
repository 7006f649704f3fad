"""conbrio train boltzmann."""

from typing import Annotated

import typer
from typer import Option

from conbrio.cli import options
from conbrio.cli.ranks import assemble
from conbrio.cli.terminal import answer
from conbrio.cli.training.common import Output, Resume, Test, check_files, each, error_line, parse_each, read_scaled


def boltzmann_machine(
    context: typer.Context,
    data: options.Data,
    output: Output,
    labels: options.Labels = None,
    target: options.Target = None,
    variable: options.Variable = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    test: Test = None,
    test_labels: options.Labels = None,
    hidden: Annotated[str, Option(metavar="N", help="Hidden units; auto is twice the visible, 8 to 128.")] = "auto",
    topology: Annotated[str, Option(metavar="NAME", help="paper, restricted or full.")] = "paper",
    epochs: Annotated[str, Option(metavar="N", help="Passes through the data; auto makes 1,000 cycles.")] = "auto",
    batch_size: Annotated[str, Option(metavar="N", help="Examples a cycle; auto is up to 128.")] = "auto",
    clampings: Annotated[str, Option(metavar="N", help="How often a cycle clamps each example.")] = "auto",
    solver: Annotated[str, Option(metavar="NAME", help="adam, gradient or sign.")] = "adam",
    learning_rate: Annotated[str, Option(metavar="X", help="auto suits the solver and the size.")] = "auto",
    weight_cost: Annotated[float, Option(metavar="X", help="The pull of each weight towards 0.")] = 0.0002,
    weight_sd: Annotated[float, Option(metavar="X", help="The spread of the starting weights.")] = 0.1,
    temperature: Annotated[float, Option(metavar="X", help="At which statistics are collected.")] = 1.0,
    schedule: Annotated[str, each("X", "The temperature of each sweep before that.")] = "auto",
    sweeps: Annotated[int, Option(metavar="N", help="How long statistics are collected for.")] = 5,
    persistent: Annotated[bool, Option(help="Let the free phase go on from the last cycle's states.")] = True,
    tempering: Annotated[bool | None, Option(help="Swap them with hotter copies. By default, up to 64 units.")] = None,
    noise: Annotated[str, Option(metavar="X,Y", help="The chances of turning a clamped unit off, and on.")] = "0,0",
    share: Annotated[str, Option(metavar="NAME", help="What the ranks divide: examples or units.")] = "examples",
    resume: Resume = False,
    image_shape: options.ImageShape = None,
    seed: options.Seed = None,
    threads: options.Threads = None,
    ranks: options.Ranks = None,
    mpi: options.Mpi = False,
    json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Train a Boltzmann machine, with an output unit for each class where there are labels."""
    team = assemble(ranks, mpi)
    check_files(team, output, data, labels, test, test_labels)
    from conbrio.boltzmann.learning.machine import BoltzmannMachine
    from conbrio.workflows import machine_training

    machine = BoltzmannMachine(parse_each(hidden), random_state=seed, verbose=not quiet)
    given = {name: context.params[name] for name in machine.get_params().keys() & context.params}
    machine.set_params(**{name: parse_each(text) if isinstance(text, str) else text for name, text in given.items()})
    if tempering is None:
        machine.tempering = "auto"
    if isinstance(machine.schedule, int | float):
        machine.schedule = (machine.schedule,)
    machine.check_settings()

    scaler, examples, held_out, source = read_scaled(
        data, labels, target, variable, test, test_labels, image_shape, (sheet, encoding, decimal)
    )
    scores = machine_training.train(
        machine, scaler, examples, held_out, output, team, resume=resume, test_source=source
    )
    if scores:
        facts = dict(zip(("inputs", "outputs", "hidden"), machine.groups_, strict=True))
        name, line = f"{scores['on']}_error", error_line(scores)
        if examples.y is None:
            name, line = "reconstruction_error", f"Mean squared reconstruction error: {scores['error']:.5f}"
        run = {"seed": machine.seed_, "seconds": machine.seconds_, "ranks": team.size, "model": output}
        answer(json, facts | {name: scores["error"]} | run, line, f"Saved {output}")
