"""The commands that make a file from a model: sample, report and convert."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from conbrio.cli import options
from conbrio.cli.applying import open_model
from conbrio.cli.terminal import answer, check_output
from conbrio.core.errors import InputError
from conbrio.core.files import whole_file

MOST_PICTURED = 1024

log = logging.getLogger(__name__)


def sample(
    model: options.Model,
    output: Annotated[
        Path | None,
        Option(
            "--output", "-o", metavar="FILE", help=".png; or .npy, .csv, .tsv or .mat. By default MODEL-samples.png."
        ),
    ] = None,
    draws: Annotated[int, Option(metavar="N", help="How many patterns to generate.")] = 64,
    gibbs_steps: Annotated[
        int | None, Option(metavar="N", help="The length of each chain. By default 1000, or 10 for a picture.")
    ] = None,
    start: Annotated[Path | None, Option(metavar="DATA", help="Start the chains from these patterns.")] = None,
    binary: Annotated[bool, Option("--binary", help="Give the visible units' states, not probabilities.")] = False,
    image_shape: options.ImageShape = None,
    seed: options.Seed = None,
    threads: options.Threads = None,
    device: options.Device = "auto",
    json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Generate patterns, as a picture or as numbers on the data's own scale."""
    from conbrio.core.random import settle_seed
    from conbrio.formats import writing
    from conbrio.report import mosaic, page
    from conbrio.workflows import inputs

    parts, seed = open_model(model, threads, device), settle_seed(seed)
    output = output or Path(f"{model.stem}-samples.png")
    check_output(output, model, start)
    pictured = output.suffix.lower() == ".png"
    if not pictured:
        writing.check_matrix_path(output)
    elif draws > MOST_PICTURED:
        raise InputError(f"A picture holds up to {MOST_PICTURED:,} samples. Write more to .npy, .csv or .mat.")
    layout = mosaic.layout_of(parts, options.parse_shape(image_shape))
    first = inputs.read_for(parts, start)[0] if start else None
    if gibbs_steps is None:
        gibbs_steps = 10 if pictured else 1000
    samples = parts.net.sample(draws, gibbs_steps=gibbs_steps, start=first, binary=binary, random_state=seed)
    if pictured:
        with whole_file(output) as file:
            file.write(page.png(mosaic.draw(samples, layout)))
    else:
        values = parts.scaler.inverse_transform(samples) if parts.scaler else samples
        writing.write_matrix(output, [values], (draws, parts.sizes[0]), name="samples")
    facts = {"draws": draws, "gibbs_steps": gibbs_steps, "seed": seed, "output": output}
    answer(json, facts, f"Wrote {draws:,} samples, each after {gibbs_steps:,} Gibbs steps, to {output}")


def report(
    model: options.Model,
    data: Annotated[Path | None, Argument(metavar="[DATA]", help="Patterns to reconstruct and classify.")] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="The page. By default MODEL-report.html.")
    ] = None,
    labels: options.Labels = None,
    target: options.Target = None,
    variable: options.Variable = None,
    image_shape: options.ImageShape = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    device: options.Device = "auto",
    json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Write an HTML page that shows what a model has learned."""
    from conbrio.report.page import write_page
    from conbrio.workflows import inputs, readouts

    if data is None and (labels or target or variable):
        raise InputError("--labels, --target and --variable need the data too: conbrio report MODEL DATA.")
    parts = open_model(model, threads, device)
    output = output or Path(f"{model.stem}-report.html")
    check_output(output, model, data, labels)
    X = y = None
    if data:
        X, examples = inputs.read_for(parts, data, labels, target, variable)
        if (y := examples.y) is not None and parts.readout:
            readouts.check_known(y, parts.readout.classes_, labels or data)
    write_page(parts, output, X, y, model.name, options.parse_shape(image_shape), seed)
    answer(json, {"report": output}, f"Wrote {output}")


def convert(
    model: options.Model,
    output: Annotated[Path, Argument(metavar="OUT", help="A .mat file for MATLAB, or a .safetensors file.")],
    transpose: Annotated[
        bool, Option("--transpose", help="Swap the rows and columns of the square images it takes.")
    ] = False,
    json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Convert a model to or from the DN struct of the Padova MATLAB code."""
    from conbrio.workflows import matlab
    from conbrio.workflows.models import is_matlab, save

    check_output(output, model)
    if output.suffix.lower() not in (".mat", ".safetensors"):
        raise InputError(f"Cannot tell which format to write from the name {output}. End it in .mat or .safetensors.")
    parts = open_model(model)
    if transpose:
        if parts.scaler and parts.scaler.method_ == "range":
            raise InputError("--transpose is for images, and this model scales each column by its own range.")
        matlab.transpose_images(parts.net)
        if parts.scaler:
            parts.scaler.set_params(image_order="C" if parts.scaler.image_order == "F" else "F", columns=None)
    if is_matlab(output) and parts.scaler and parts.scaler.method_ != "none":
        log.info("A DN struct holds no scaling: its inputs must be %s.", parts.scaler.describe())
    if is_matlab(output) and parts.readout:
        log.info("A DN struct holds no readout, so that is left out.")
    save(parts.pipeline(), output)
    answer(
        json, {"layers": parts.sizes, "output": output}, f"Wrote the {'-'.join(map(str, parts.sizes))} net to {output}"
    )
