"""Cellular nets"""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

import conbrio
from conbrio.basic.context import Context
from conbrio.basic.library.layers import place
from conbrio.basic.table import builtin, options_of
from conbrio.basic.values import path_of
from conbrio.cellular.options import CellularOptions, TemplateOptions
from conbrio.core import settings
from conbrio.core.errors import InputError
from conbrio.core.memory import Floats, check_fits
from conbrio.core.phrases import dimensions

if TYPE_CHECKING:
    from conbrio.cellular.template import Template


@dataclass
class Image:
    cells: Floats
    bits: int = 8
    steps: int = 0  # of the run that made it
    settled: bool = True

    def at(self, row: int, column: int) -> tuple[int, int]:
        return place(row, len(self.cells), "row"), place(column, self.cells.shape[1], "column")

    def __str__(self) -> str:
        return f"{dimensions(self.cells.shape)} pixels"


@builtin
def read_image(context: Context, path: str) -> Image:
    """Read an image file. A pixel runs from -1, which is white, to 1, which is black."""
    from conbrio.cellular.images import as_cells
    from conbrio.formats.cells import cells_and_bits

    cells, bits = context.on_each(lambda: cells_and_bits(path_of(path)))
    return Image(as_cells(cells), bits)


@builtin
def write_image(context: Context, image: Image, path: str) -> None:
    """Write an image, in the format that the name's ending says."""
    from conbrio.formats.cells import write_cells

    context.on_lead(lambda: write_cells(path_of(path), image.cells, image.bits))


@builtin
def new_image(height: int, width: int) -> Image:
    """A white image."""
    shape = settings.whole("height", height), settings.whole("width", width)
    check_fits(4 * height * width, f"An image of {dimensions(shape)} pixels")
    return Image(np.full(shape, -1, np.float32))


@builtin
def image_height(image: Image) -> int:
    """The image's number of rows."""
    return len(image.cells)


@builtin
def image_width(image: Image) -> int:
    """The image's number of columns."""
    return int(image.cells.shape[1])


@builtin
def pixel(image: Image, row: int, column: int) -> float:
    """A pixel's value."""
    return float(image.cells[image.at(row, column)])


@builtin
def set_pixel(image: Image, row: int, column: int, value: float) -> None:
    """Set a pixel, to a value from -1 (white) to 1 (black)."""
    if not -1 <= value <= 1:
        raise InputError(f"A pixel runs from -1 to 1, so it cannot be {value:g}.")
    image.cells[image.at(row, column)] = value


@builtin
def black_pixels(image: Image) -> int:
    """How many pixels are above 0."""
    return int(np.count_nonzero(image.cells > 0))


@builtin(options=lambda: options_of(TemplateOptions, ("A", "B", "z", "description")))
def new_template(a: Any = 0, b: Any = 0, z: float = 0, **options: Any) -> Template:
    """A template of your own. The feedback a and the control b are each one number, or a square listed row by row.

    For example: b = (-1, -1, -1, -1, 8, -1, -1, -1, -1).
    """
    return conbrio.cellular.Template(_square(a), _square(b), z, **options)


@builtin(options=lambda: options_of(CellularOptions, ("frames",)))
def run_template(context: Context, image: Image, template: str | Template, **options: Any) -> Image:
    """Run a cellular net, as `conbrio cellular` does. A string is the name of a template, or of its .toml file."""
    from conbrio.formats.template_file import read_templates

    chain: Any = template
    if isinstance(template, str) and template.lower().endswith(".toml"):
        chain = context.on_lead(lambda: read_templates(path_of(template)))
    given: Any = {name: value.cells if isinstance(value, Image) else value for name, value in options.items()}
    context.heed_signals()
    result = conbrio.cellular.run(
        image.cells, chain, threads=context.threads, team=context.team, verbose=context.verbose, **given
    )
    return Image(result.output, image.bits, result.steps, result.settled)


@builtin
def steps_taken(image: Image) -> int:
    """How many steps the run took that made this image."""
    return image.steps


@builtin
def settled(image: Image) -> bool:
    """Whether the run that made this image had come to rest."""
    return image.settled


def _square(weights: Any) -> Any:
    if isinstance(weights, tuple) and all(isinstance(weight, float) for weight in weights):
        if (side := math.isqrt(len(weights))) ** 2 != len(weights):
            raise InputError(f"{len(weights)} weights make no square. Give 9, or 25, or a list for each row.")
        return np.reshape(weights, (side, side))
    return weights
