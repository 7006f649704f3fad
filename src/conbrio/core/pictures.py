"""How a row of numbers is an image."""

import math
from typing import Literal, NamedTuple

import numpy as np

from conbrio.core.errors import InputError
from conbrio.core.memory import Array


class ImageLayout(NamedTuple):
    """`row.reshape(shape, order=order)` is the picture. MATLAB's order, by columns, is "F"."""

    shape: tuple[int, ...]  # (height, width), or (height, width, 3) in colour
    order: Literal["C", "F"] = "C"

    def places(self) -> Array:
        """A picture of each value's place in the row, as height x width x channels."""
        return np.atleast_3d(np.arange(math.prod(self.shape)).reshape(self.shape, order=self.order))


def checked_layout(shape: tuple[int, ...], width: int, known: ImageLayout | None) -> ImageLayout:
    """A shape that the user gave for rows of `width` values, in the order of the layout `known` so far."""
    if math.prod(shape) != width or len(shape) < 2 or min(shape) < 1 or tuple(shape[2:]) not in ((), (3,)):
        raise InputError(f"A row of {width:,} values makes no image of {' x '.join(map(str, shape))}.")
    return ImageLayout(tuple(shape), known.order if known else "C")
