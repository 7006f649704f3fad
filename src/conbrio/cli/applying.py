"""The commands that put data through a model: evaluate, predict and transform."""

from __future__ import annotations

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from conbrio.cli import options
from conbrio.cli.terminal import answer, check_output
from conbrio.core.errors import InputError

if TYPE_CHECKING:
    from conbrio.workflows.models import MachineParts, Parts

log = logging.getLogger(__name__)


def evaluate(
    model: options.Model,
    data: options.Data,
    labels: options.Labels = None,
    target: options.Target = None,
    variable: options.Variable = None,
    threads: options.Threads = None,
    device: options.Device = "auto",
    json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Measure a model's test error and reconstruction error."""
    from conbrio.workflows import inputs, readouts

    parts = open_model(model, threads, device)
    X, examples = inputs.read_for(parts, data, labels, target, variable, for_testing=True)
    facts: dict[str, Any] = {"rows": len(X)}
    lines = []
    if parts.classes is None:
        log.info("The model has no readout of classes, so there is no test error.")
    elif examples.y is None:
        log.info("For a test error, give labels with --labels or --target.")
    else:
        readouts.check_known(examples.y, parts.classes, labels or data)
        facts["test_error"] = readouts.score(examples.y, parts.predict(X))["error"]
        lines.append(f"Test error: {facts['test_error']:.2%} of {len(X):,}")
    facts["reconstruction_error"] = -parts.net.score(X)
    answer(json, facts, *lines, f"Mean squared reconstruction error: {facts['reconstruction_error']:.5f}")


def predict(
    model: options.Model,
    data: options.Data,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help=".csv, .tsv, .txt, .npy or .mat. Else CSV is printed."),
    ] = None,
    target: options.Target = None,
    variable: options.Variable = None,
    threads: options.Threads = None,
    device: options.Device = "auto",
    json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Name the class of each row."""
    from conbrio.formats import writing
    from conbrio.workflows import inputs

    if output:
        check_output(output, model, data)
        writing.check_predictions_path(output)
    parts = open_model(model, threads, device)
    if parts.classes is None:
        raise InputError(f"{model} has no readout, so it knows no classes. Train it with a label for each row.")
    X, examples = inputs.read_for(parts, data, None, target, variable)
    predicted = parts.predict(X)
    if output:
        writing.write_predictions(output, predicted, examples.files)
        answer(json, {"rows": len(X), "output": output}, f"Wrote {len(X):,} labels to {output}")
    else:
        facts = {"rows": len(X), "labels": predicted.tolist()} | ({"files": examples.files} if examples.files else {})
        answer(json, facts, writing.predictions_csv(predicted, examples.files).rstrip("\n"))


def transform(
    model: options.Model,
    data: options.Data,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help=".npy, .csv, .tsv or .mat.")],
    layer: Annotated[int | None, Option(metavar="N", help="The hidden layer, from 1. By default, the top.")] = None,
    target: options.Target = None,
    variable: options.Variable = None,
    threads: options.Threads = None,
    device: options.Device = "auto",
    json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Write a hidden layer's activities for each row."""
    from conbrio.core import settings
    from conbrio.formats import writing
    from conbrio.workflows import inputs, readouts

    check_output(output, model, data)
    writing.check_matrix_path(output)
    parts = open_belief_net("transform", model, threads, device)
    top = len(parts.net.layers_)
    layer = top if layer is None else settings.whole("--layer", layer, most=top)
    X, _ = inputs.read_for(parts, data, None, target, variable)
    rows, units = len(X), parts.sizes[layer]
    writing.write_matrix(output, readouts.activities(parts.net, X, layer), (rows, units), name="hidden")
    facts = {"rows": rows, "units": units, "layer": layer, "output": output}
    answer(json, facts, f"Wrote {rows:,} x {units:,} activities of layer {layer} to {output}")


def open_belief_net(command: str, path: Path, threads: int | None = None, device: str = "auto") -> Parts:
    from conbrio.workflows.models import Parts

    parts = open_model(path, threads, device)
    if not isinstance(parts, Parts):
        raise InputError(
            f"{command} is for RBMs and belief nets, and {path} holds a Boltzmann machine. "
            "Use evaluate, predict or sample, or open it in Python with conbrio.load."
        )
    return parts


def open_model(path: Path, threads: int | None = None, device: str = "auto") -> Parts | MachineParts:
    from conbrio.workflows.models import Parts, load, parts_of

    parts = parts_of(load(path))
    parts.net.set_params(threads=threads)
    if isinstance(parts, Parts):
        parts.net.set_params(device=device)
    elif device not in ("auto", "cpu"):
        raise InputError(f"{path} holds a Boltzmann machine, which runs on the CPU. Leave out --device.")
    if not parts.net.is_trained():
        log.warning(
            "%s is the checkpoint of an unfinished run. So far it is %s.", path, "-".join(map(str, parts.sizes))
        )
    return parts
