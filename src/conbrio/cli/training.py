"""conbrio train, and conbrio demo."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

import conbrio
from conbrio.cli import options
from conbrio.cli.ranks import assemble
from conbrio.cli.terminal import answer, check_output
from conbrio.core.errors import InputError

if TYPE_CHECKING:
    from conbrio.formats.dataset import Dataset
    from conbrio.parallel.team import Team
    from conbrio.preparation.scaling import UnitScaler
    from conbrio.workflows.models import Parts

app = typer.Typer(no_args_is_help=True, help="Train a model.")

Output = Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model file to write.")]
Test = Annotated[Path | None, Option(metavar="DATA", help="Data to measure the error on.")]
Resume = Annotated[bool, Option("--resume", help="Go on from the checkpoint, or else from MODEL.")]


def _each(metavar: str, meaning: str) -> Any:
    return Option(metavar=f"{metavar},...", help=meaning)


@app.command("rbm", help="Train a restricted Boltzmann machine and, where there are labels, a linear readout.")
@app.command(
    "dbn",
    help="Train a deep belief net and, where there are labels, a linear readout.\n\n"
    "An option shown with ',...' takes one value for all layers, or one for each: --epochs 20,20,50.",
)
def belief_net(
    context: typer.Context,
    data: options.Data,
    output: Output,
    labels: options.Labels = None,
    target: options.Target = None,
    variable: options.Variable = None,
    test: Test = None,
    test_labels: options.Labels = None,
    hidden: Annotated[str | None, _each("N", "Hidden units. By default 500,500,2000 for dbn, 256 for rbm.")] = None,
    epochs: Annotated[str, _each("N", "Passes through the data.")] = "50",
    batch_size: Annotated[str, _each("N", "Patterns a step; auto is 125, or fewer for little data.")] = "auto",
    learning_rate: Annotated[str, _each("X", "auto is 0.1, or less for inputs with a large mean.")] = "auto",
    momentum: Annotated[str, _each("X", "The share of a step that is carried on.")] = "0.9",
    initial_momentum: Annotated[str, _each("X", "The momentum of the first epochs.")] = "0.5",
    initial_epochs: Annotated[str, _each("N", "How many epochs take the initial momentum.")] = "5",
    weight_cost: Annotated[str, _each("X", "The pull of each weight towards 0.")] = "0.0002",
    weight_sd: Annotated[str, _each("X", "The spread of the starting weights.")] = "0.1",
    gibbs_steps: Annotated[str, _each("K", "The k of CD-k.")] = "1",
    sparsity_target: Annotated[str, _each("X", "The mean hidden activity to aim for, or none.")] = "none",
    sparsity_rate: Annotated[str, _each("X", "How hard to aim for it.")] = "0.1",
    precision: Annotated[str, _each("NAME", "Of the products: auto, float32 or bfloat16.")] = "auto",
    shuffle: Annotated[bool, Option(help="Take the rows in a new order in each epoch.")] = True,
    resume: Resume = False,
    image_shape: options.ImageShape = None,
    seed: options.Seed = None,
    threads: options.Threads = None,
    device: options.Device = "auto",
    ranks: options.Ranks = None,
    mpi: options.Mpi = False,
    json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    team = assemble(ranks, mpi)
    _check_files(team, output, data, labels, test, test_labels)
    from conbrio.belief.dbn import LAYER_SETTINGS
    from conbrio.workflows import belief_training

    net = conbrio.DBN() if context.info_name == "dbn" else conbrio.RBM()
    net.set_params(shuffle=shuffle, random_state=seed, threads=threads, device=device, verbose=not quiet)
    given = {name: context.params[name] for name in LAYER_SETTINGS if name != "shuffle"}
    if hidden:
        given["hidden_layer_sizes" if context.info_name == "dbn" else "n_hidden"] = hidden
    net.set_params(**{name: _parse_each(text) for name, text in given.items()})
    net.check_settings()

    scaler, examples, held_out, source = _read(data, labels, target, variable, test, test_labels, image_shape)
    parts = belief_training.train(net, scaler, examples, held_out, output, team, resume=resume, test_source=source)
    if parts:
        facts, lines = _outcome(parts)
        answer(json, facts | {"ranks": team.size, "model": output}, *lines, f"Saved {output}")


@app.command("boltzmann")
def boltzmann_machine(
    context: typer.Context,
    data: options.Data,
    output: Output,
    labels: options.Labels = None,
    target: options.Target = None,
    variable: options.Variable = None,
    test: Test = None,
    test_labels: options.Labels = None,
    hidden: Annotated[str, Option(metavar="N", help="Hidden units; auto is twice the visible, 8 to 128.")] = "auto",
    topology: Annotated[str, Option(metavar="NAME", help="paper, restricted or full.")] = "paper",
    epochs: Annotated[str, Option(metavar="N", help="Passes through the data; auto makes 1,000 cycles.")] = "auto",
    batch_size: Annotated[str, Option(metavar="N", help="Examples a cycle; auto is up to 128.")] = "auto",
    repeats: Annotated[str, Option(metavar="N", help="How often a cycle clamps each example.")] = "auto",
    update: Annotated[str, Option(metavar="NAME", help="adam, gradient or sign.")] = "adam",
    learning_rate: Annotated[str, Option(metavar="X", help="auto suits the update and the size.")] = "auto",
    weight_cost: Annotated[float, Option(metavar="X", help="The pull of each weight towards 0.")] = 0.0002,
    weight_sd: Annotated[float, Option(metavar="X", help="The spread of the starting weights.")] = 0.1,
    temperature: Annotated[float, Option(metavar="X", help="At which statistics are collected.")] = 1.0,
    schedule: Annotated[str, _each("X", "The temperature of each sweep before that.")] = "auto",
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
    _check_files(team, output, data, labels, test, test_labels)
    from conbrio.boltzmann.learning.machine import BoltzmannMachine
    from conbrio.workflows import machine_training

    machine = BoltzmannMachine(_parse_each(hidden), random_state=seed, verbose=not quiet)
    given = {name: context.params[name] for name in machine.get_params().keys() & context.params}
    machine.set_params(**{name: _parse_each(text) if isinstance(text, str) else text for name, text in given.items()})
    if tempering is None:
        machine.tempering = "auto"
    if isinstance(machine.schedule, int | float):
        machine.schedule = (machine.schedule,)
    machine.check_settings()

    scaler, examples, held_out, source = _read(data, labels, target, variable, test, test_labels, image_shape)
    scores = machine_training.train(
        machine, scaler, examples, held_out, output, team, resume=resume, test_source=source
    )
    if scores:
        facts = dict(zip(("inputs", "outputs", "hidden"), machine.groups_, strict=True))
        name, line = f"{scores['on']}_error", _error_line(scores)
        if examples.y is None:
            name, line = "reconstruction_error", f"Mean squared reconstruction error: {scores['error']:.5f}"
        run = {"seed": machine.seed_, "seconds": machine.seconds_, "ranks": team.size, "model": output}
        answer(json, facts | {name: scores["error"]} | run, line, f"Saved {output}")


def demo(
    folder: Annotated[Path, Option("--output", "-o", metavar="FOLDER", help="Where to write.")] = Path(),
    seed: options.Seed = 0,
    threads: options.Threads = None,
    device: options.Device = "auto",
    json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Train a small net on built-in digits, and write its report."""
    model, page = folder / "conbrio-demo.safetensors", folder / "conbrio-demo.html"
    check_output(model)
    check_output(page)
    from conbrio.datasets.digits import small_digits
    from conbrio.report import write_report
    from conbrio.workflows import belief_training, inputs

    examples, test = small_digits()
    inputs.tell(examples, "scikit-learn's digits")
    net = conbrio.DBN((100, 300), batch_size=25, random_state=seed, threads=threads, device=device, verbose=not quiet)
    parts = belief_training.train(net, inputs.fit_scaler(examples), examples, test, model, conbrio.Team())
    assert parts
    write_report(parts.pipeline(), page, test.values, title="A deep belief net on small digits")
    facts, lines = _outcome(parts)
    answer(
        json, facts | {"model": model, "report": page}, *lines, f"Saved {model}", f"Open {page} to see what it learned."
    )


def _check_files(
    team: Team, output: Path, data: Path, labels: Path | None, test: Path | None, test_labels: Path | None
) -> None:
    team.on_lead(lambda: check_output(output, data, labels, test, test_labels))
    if test_labels and not test:
        raise InputError("--test-labels needs --test, the data that they belong to.")
    from conbrio.workflows import runs

    team.on_lead(lambda: runs.check_model_path(output))


def _read(
    data: Path,
    labels: Path | None,
    target: str | None,
    variable: str | None,
    test: Path | None,
    test_labels: Path | None,
    image_shape: str | None,
) -> tuple[UnitScaler, Dataset, Dataset | None, Path | str]:
    """The scaling, the training data, and any test data with its name."""
    from conbrio.core.pictures import checked_layout
    from conbrio.workflows import inputs

    examples = inputs.read_and_tell(data, labels, target, variable)
    if shape := options.parse_shape(image_shape):
        examples = replace(examples, image=checked_layout(shape, examples.values.shape[1], examples.image))
    scaler = inputs.fit_scaler(examples)
    held_out = examples.test
    if test:
        held_out = inputs.read_and_tell(
            test, test_labels, None if test_labels else target, scaler=scaler, for_testing=True
        )
    return scaler, examples, held_out, test or f"the test part of {data}"


def _parse_each(text: str) -> Any:
    """Numbers, words or `none`, with commas between. The estimator says what is wrong with them."""

    def parse(word: str) -> Any:
        kinds: tuple[Callable[[str], Any], ...] = int, float
        for kind in kinds:
            with suppress(ValueError):
                return kind(word)
        return None if word.lower() == "none" else word

    values = tuple(parse(word.strip()) for word in text.split(","))
    return values[0] if len(values) == 1 else values


def _error_line(scores: dict[str, Any]) -> str:
    return f"{scores['on'].capitalize()} error: {scores['error']:.2%} of {scores['rows']:,}"


def _outcome(parts: Parts) -> tuple[dict[str, Any], list[str]]:
    rbms = parts.net.layers_
    seconds = sum(rbm.seconds_ for rbm in rbms)
    facts = {
        "layers": parts.sizes,
        "seed": parts.net.seed_,
        "seconds": seconds,
        "communication_share": sum(rbm.communication_seconds_ for rbm in rbms) / seconds if seconds else 0.0,
        "reconstruction_errors": [float(rbm.error_curve_[-1]) if len(rbm.error_curve_) else None for rbm in rbms],
    }
    if parts.readout is None:
        return facts, ["The data has no labels, so the model has no readout."]
    scores = parts.readout.evaluation_
    lines = [_error_line(scores)]
    if len(rbms) > 1:
        lines.append("By layer: " + ", ".join(f"{error:.2%}" for error in scores["layer_errors"]))
    return facts | {f"{scores['on']}_error": scores["error"], "layer_errors": scores["layer_errors"]}, lines
