"""How a row of numbers is an image."""

from typing import Literal, NamedTuple


class ImageLayout(NamedTuple):
    """`row.reshape(shape, order=order)` is the picture. MATLAB's order, by columns, is "F"."""

    shape: tuple[int, ...]  # (height, width), or (height, width, 3) in colour
    order: Literal["C", "F"] = "C"
