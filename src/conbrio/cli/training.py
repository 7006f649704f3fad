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
    from conbrio.workflows.models import Parts

app = typer.Typer(no_args_is_help=True, help="Train a model.")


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
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    labels: options.Labels = None,
    target: options.Target = None,
    variable: options.Variable = None,
    test: Annotated[Path | None, Option(metavar="DATA", help="Data to measure the error on.")] = None,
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
    resume: Annotated[bool, Option("--resume", help="Go on from the checkpoint, or else from MODEL.")] = False,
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
    team.on_lead(lambda: check_output(output, data, labels, test, test_labels))
    if test_labels and not test:
        raise InputError("--test-labels needs --test, the data that they belong to.")
    from conbrio.belief.dbn import LAYER_SETTINGS
    from conbrio.core.pictures import checked_layout
    from conbrio.workflows import belief_training, inputs

    team.on_lead(lambda: belief_training.check_model_path(output))
    net = conbrio.DBN() if context.info_name == "dbn" else conbrio.RBM()
    net.set_params(shuffle=shuffle, random_state=seed, threads=threads, device=device, verbose=not quiet)
    given = {name: context.params[name] for name in LAYER_SETTINGS if name != "shuffle"}
    if hidden:
        given["hidden_layer_sizes" if context.info_name == "dbn" else "n_hidden"] = hidden
    net.set_params(**{name: _parse_each(text) for name, text in given.items()})
    net.check_settings()

    examples = inputs.read_and_tell(data, labels, target, variable)
    if shape := options.parse_shape(image_shape):
        examples = replace(examples, image=checked_layout(shape, examples.values.shape[1], examples.image))
    scaler = inputs.fit_scaler(examples)
    held_out = examples.test
    if test:
        held_out = inputs.read_and_tell(
            test, test_labels, None if test_labels else target, scaler=scaler, for_testing=True
        )
    source = test or f"the test part of {data}"
    parts = belief_training.train(net, scaler, examples, held_out, output, team, resume=resume, test_source=source)
    if parts:
        facts, lines = _outcome(parts)
        answer(json, facts | {"ranks": team.size, "model": output}, *lines, f"Saved {output}")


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
    lines = [f"{scores['on'].capitalize()} error: {scores['error']:.2%} of {scores['rows']:,}"]
    if len(rbms) > 1:
        lines.append("By layer: " + ", ".join(f"{error:.2%}" for error in scores["layer_errors"]))
    return facts | {f"{scores['on']}_error": scores["error"], "layer_errors": scores["layer_errors"]}, lines
