"""conbrio convert."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import conbrio
from conbrio.cli import options
from conbrio.cli.terminal import answer
from conbrio.core.errors import InputError
from conbrio.core.files import check_output

log = logging.getLogger(__name__)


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
    from conbrio.models import matlab
    from conbrio.models.storage import is_matlab

    check_output(output, model)
    if output.suffix.lower() not in (".mat", ".safetensors"):
        raise InputError(f"Cannot tell which format to write from the name {output}. End it in .mat or .safetensors.")
    loaded = conbrio.Model.load(model)
    net, scaler = loaded.belief_net, loaded.scaler
    if transpose:
        matlab.transpose_images(net, scaler)
    loaded.save(output)
    if is_matlab(output) and scaler and scaler.method_ != "none":
        log.info("A DN struct holds no scaling: its inputs must be %s.", scaler.describe())
    if is_matlab(output) and loaded.readout:
        log.info("A DN struct holds no readout, so that is left out.")
    answer(json, {"layers": loaded.sizes, "output": output}, f"Wrote the {loaded.shape} net to {output}")
