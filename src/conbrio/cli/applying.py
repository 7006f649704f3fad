"""The commands that use a model: evaluate, predict, transform, sample and report."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import conbrio
from conbrio.cli import options, outcomes
from conbrio.cli.flags import Flags, Given
from conbrio.cli.terminal import answer
from conbrio.core.errors import InputError
from conbrio.core.files import check_output
from conbrio.models.options import DataOptions, EvaluationOptions, SamplingOptions, TransformOptions


def evaluate(
    model: options.Model,
    data: options.Data,
    given: Annotated[Given, Flags(EvaluationOptions)],
    threads: options.Threads = None,
    device: options.Device = "auto",
    json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Measure a model's test error, its reconstruction error, and an RBM's likelihood."""
    facts, lines = outcomes.of_scores(conbrio.Model.load(model, threads=threads, device=device).evaluate(data, **given))
    answer(json, facts, *lines)


def predict(
    model: options.Model,
    data: options.Data,
    reading: Annotated[Given, Flags(DataOptions, leaving=["labels"])],
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help=".csv, .tsv, .txt, .npy or .mat. Else CSV is printed."),
    ] = None,
    probabilities: Annotated[bool, Option("--probabilities", help="Add the probability of each class.")] = False,
    threads: options.Threads = None,
    device: options.Device = "auto",
    json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Predict the class or the values of each row. Identifier columns are carried over."""
    import numpy as np

    from conbrio.formats import writing
    from conbrio.models.data import Data

    if output:
        check_output(output, model, data)
        writing.check_predictions_path(output)
    loaded = conbrio.Model.load(model, threads=threads, device=device)
    predicted = loaded.predictions(Data(data, DataOptions(**reading)), probabilities=probabilities)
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
    reading: Annotated[Given, Flags(TransformOptions, leaving=["labels"])],
    threads: options.Threads = None,
    device: options.Device = "auto",
    json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Write a belief net's hidden activities for each row, or another net's prepared inputs."""
    from conbrio.formats import writing

    check_output(output, model, data)
    writing.check_matrix_path(output)
    loaded = conbrio.Model.load(model, threads=threads, device=device)
    layer = loaded.checked_layer(reading.pop("layer", None))
    X = loaded.prepare(data, **reading)
    rows, units = len(X), loaded.sizes[layer]
    header = loaded.preparer.get_feature_names_out().tolist() if loaded.preparer and not layer else []
    name, what = ("hidden", f"activities of layer {layer}") if layer else ("inputs", "inputs")
    writing.write_matrix(output, loaded.activities(X, layer), (rows, units), name=name, header=header)
    facts = {"rows": rows, "units": units, "layer": layer, "output": output}
    answer(json, facts, f"Wrote {rows:,} x {units:,} {what} to {output}")


def sample(
    model: options.Model,
    given: Annotated[Given, Flags(SamplingOptions)],
    output: Annotated[
        Path | None,
        Option(
            "--output", "-o", metavar="FILE", help=".png; or .npy, .csv, .tsv or .mat. By default MODEL-samples.png."
        ),
    ] = None,
    image_shape: options.ImageShape = None,
    threads: options.Threads = None,
    device: options.Device = "auto",
    json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Generate patterns, as a picture or as numbers on the data's own scale."""
    from conbrio.report.samples import write_samples

    loaded, output = (
        conbrio.Model.load(model, threads=threads, device=device),
        output or Path(f"{model.stem}-samples.png"),
    )
    check_output(output, model, given.get("start"))
    used = write_samples(loaded, output, SamplingOptions(**given)._checked(), options.parse_shape(image_shape))
    facts = {"draws": used.draws, "gibbs_steps": used.gibbs_steps, "seed": used.random_state, "output": output}
    answer(json, facts, f"Wrote {used.draws:,} samples, each after {used.gibbs_steps:,} Gibbs steps, to {output}")


def report(
    model: options.Model,
    reading: Annotated[Given, Flags(DataOptions)],
    data: Annotated[Path | None, Argument(metavar="[DATA]", help="Patterns to test the model on.")] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="The page. By default MODEL-report.html.")
    ] = None,
    image_shape: options.ImageShape = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    device: options.Device = "auto",
    json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Write an HTML page that shows what a model has learned."""
    from conbrio.models.data import Data
    from conbrio.report.page import write_page

    if data is None and reading:
        raise InputError(f"--{next(iter(reading))} needs the data too: conbrio report MODEL DATA.")
    loaded, output = (
        conbrio.Model.load(model, threads=threads, device=device),
        output or Path(f"{model.stem}-report.html"),
    )
    check_output(output, model, data, reading.get("labels"))
    if output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report is a web page, so end the name {output} in .html.")
    rows = loaded.examples(Data(data, DataOptions(**reading)), for_testing=True) if data else None
    write_page(loaded, output, rows, model.name, options.parse_shape(image_shape), seed)
    answer(json, {"report": output}, f"Wrote {output}")
