"""The commands that put data through a model: evaluate, predict and transform."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from conbrio.cli import options
from conbrio.cli.scores import score_facts, score_lines
from conbrio.cli.terminal import answer, check_output
from conbrio.core.errors import InputError

if TYPE_CHECKING:
    from conbrio.workflows.models import AnyParts, Parts

log = logging.getLogger(__name__)


def evaluate(
    model: options.Model,
    data: options.Data,
    labels: options.Labels = None,
    target: options.Target = None,
    variable: options.Variable = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    likelihood: Annotated[bool, Option(help="Measure an RBM's log-likelihood.")] = True,
    runs: Annotated[
        int | None, Option(metavar="N", help="Of annealed importance sampling. By default 100 or more.")
    ] = None,
    temperatures: Annotated[int, Option(metavar="N", help="In each of those runs.")] = 14_500,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    device: options.Device = "auto",
    json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Measure a model's test error, its reconstruction error unless it is a perceptron, and an RBM's likelihood."""
    from conbrio.belief.rbm import RBM
    from conbrio.workflows import inputs, likelihoods, readouts, scores
    from conbrio.workflows.examples import read_test
    from conbrio.workflows.perceptron_parts import PerceptronParts

    parts, source = (
        open_model(model, threads, device),
        options.source(data, labels, target, variable, sheet, encoding, decimal),
    )
    if isinstance(parts, PerceptronParts):
        scored = scores.test_score(parts, *read_test(parts, source))
        answer(json, score_facts(scored), *score_lines(scored))
        return
    X, examples = inputs.read_for(parts, source, for_testing=True)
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
    lines.append(f"Mean squared reconstruction error: {facts['reconstruction_error']:.5f}")
    if likelihood and isinstance(parts.net, RBM):
        estimates = likelihoods.measure(parts.net, X, runs, temperatures, seed)
        facts["log_likelihood"] = {name: estimate._asdict() for name, estimate in estimates.items()}
        lines.append(likelihoods.summary(estimates))
    answer(json, facts, *lines)


def predict(
    model: options.Model,
    data: options.Data,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help=".csv, .tsv, .txt, .npy or .mat. Else CSV is printed."),
    ] = None,
    probabilities: Annotated[
        bool, Option("--probabilities", help="Add a perceptron's probability of each class.")
    ] = False,
    target: options.Target = None,
    variable: options.Variable = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    threads: options.Threads = None,
    device: options.Device = "auto",
    json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Name the class of each row, or predict its quantities. Identifier columns are carried over."""
    import numpy as np

    from conbrio.formats import writing
    from conbrio.workflows.predictions import predictions

    if output:
        check_output(output, model, data)
        writing.check_predictions_path(output)
    parts = open_model(model, threads, device)
    predicted = predictions(
        parts,
        model,
        options.source(data, None, target, variable, sheet, encoding, decimal),
        with_probabilities=probabilities,
    )
    rows = len(predicted.y)
    if output:
        writing.write_predictions(output, predicted)
        what = "labels" if predicted.are_labels else "predictions"
        answer(json, {"rows": rows, "output": output}, f"Wrote {rows:,} {what} to {output}")
    elif json:
        answer(json, {"rows": rows} | {name: np.asarray(each).tolist() for name, each in predicted.variables().items()})
    else:
        answer(json, {}, writing.predictions_csv(predicted).removesuffix("\n"))


def transform(
    model: options.Model,
    data: options.Data,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help=".npy, .csv, .tsv or .mat.")],
    layer: Annotated[int | None, Option(metavar="N", help="The hidden layer, from 1. By default, the top.")] = None,
    target: options.Target = None,
    variable: options.Variable = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    threads: options.Threads = None,
    device: options.Device = "auto",
    json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Write a hidden layer's activities for each row or, for a perceptron, its prepared inputs."""
    import numpy as np

    from conbrio.core import settings
    from conbrio.formats import writing
    from conbrio.workflows import inputs, readouts
    from conbrio.workflows.examples import read_for
    from conbrio.workflows.perceptron_parts import PerceptronParts

    check_output(output, model, data)
    writing.check_matrix_path(output)
    parts, source = (
        open_model(model, threads, device),
        options.source(data, None, target, variable, sheet, encoding, decimal),
    )
    if isinstance(parts, PerceptronParts):
        if layer:
            raise InputError("For a perceptron, transform writes the prepared inputs. Leave out --layer.")
        X = np.asarray(read_for(parts, source).X)
        names = parts.preparer.get_feature_names_out().tolist() if parts.preparer else []
        writing.write_matrix(output, [X], (len(X), X.shape[1]), name="inputs", header=names)
        facts = {"rows": len(X), "units": X.shape[1], "layer": 0, "output": output}
        answer(json, facts, f"Wrote {len(X):,} x {X.shape[1]:,} inputs to {output}")
        return
    parts = as_belief_net("transform", parts, model)
    top = len(parts.net.layers_)
    layer = top if layer is None else settings.whole("--layer", layer, most=top)
    X, _ = inputs.read_for(parts, source)
    rows, units = len(X), parts.sizes[layer]
    writing.write_matrix(output, readouts.activities(parts.net, X, layer), (rows, units), name="hidden")
    facts = {"rows": rows, "units": units, "layer": layer, "output": output}
    answer(json, facts, f"Wrote {rows:,} x {units:,} activities of layer {layer} to {output}")


def as_belief_net(command: str, parts: AnyParts, path: Path) -> Parts:
    from conbrio.workflows.models import MachineParts, Parts

    if not isinstance(parts, Parts):
        found, commands = (
            ("Boltzmann machine", "sample") if isinstance(parts, MachineParts) else ("perceptron", "report")
        )
        raise InputError(
            f"{command} is for RBMs and belief nets, and {path} holds a {found}. "
            f"Use evaluate, predict or {commands}, or open it in Python with conbrio.load."
        )
    return parts


def open_model(path: Path, threads: int | None = None, device: str = "auto") -> AnyParts:
    from conbrio.workflows.models import MachineParts, load, parts_of

    parts = parts_of(load(path))
    parts.net.set_params(threads=threads)
    if not isinstance(parts, MachineParts):
        parts.net.set_params(device=device)
    elif device not in ("auto", "cpu"):
        raise InputError(f"{path} holds a Boltzmann machine, which runs on the CPU. Leave out --device.")
    if not parts.net.is_trained():
        log.warning(
            "%s is the checkpoint of an unfinished run. So far it is %s.", path, "-".join(map(str, parts.sizes))
        )
    return parts
