"""Rows of numbers, drawn side by side as the images that they are."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib import pyplot as plt
from matplotlib.figure import Figure

from conbrio.core.memory import Array
from conbrio.core.pictures import ImageLayout, checked_layout

if TYPE_CHECKING:
    from conbrio.models.model import Model

WIDTH = 9.0  # inches
MOST_NAMES, NAME_LENGTH = 60, 24
LEAST_SIDE = 8  # a table of fewer columns than its square is hardly a picture


def layout_of(model: Model, shape: tuple[int, ...] | None) -> ImageLayout | None:
    """The shape that was asked for, or the training images', or a square if the inputs make one."""
    width, known = model.sizes[0], model.scaler.image if model.scaler else None
    if shape is not None:
        return checked_layout(shape, width, known)
    side = math.isqrt(width)
    return known or (ImageLayout((side, side)) if side * side == width and side >= LEAST_SIDE else None)


def across(layout: ImageLayout | None) -> int:
    """How many images fit well in a line."""
    return 16 if layout is None else min(24, max(4, round(16 * math.sqrt(layout.shape[0] / layout.shape[1]))))


def draw(model: Model, layout: ImageLayout | None, bands: dict[str, Array], colours: str = "gray") -> Figure:
    """Named groups of rows within 0..1, one under another: as a grid of images or, if they are none, as a heat map."""
    if layout is None:
        return _heat_map(bands, model.scaler.columns if model.scaler else None, colours)
    return grid(np.concatenate(list(bands.values())), layout, colours)


def _heat_map(bands: dict[str, Array], columns: Sequence[str] | None, colours: str) -> Figure:
    rows, ends = np.concatenate(list(bands.values())), np.cumsum([len(band) for band in bands.values()])
    figure, axes = plt.subplots(figsize=(WIDTH, 1.5 + min(len(rows), 64) / 20), layout="constrained")
    extent = 0.5, rows.shape[1] + 0.5, len(rows), 0
    axes.imshow(rows, colours, vmin=0, vmax=1, aspect="auto", interpolation="nearest", extent=extent)
    axes.hlines(ends[:-1], *extent[:2], colors="tab:orange")
    axes.set_yticks(ends - np.diff(ends, prepend=0) / 2, bands)
    if columns and len(columns) <= MOST_NAMES:
        axes.set_xticks(np.arange(len(columns)) + 1, map(shortened, columns), rotation=90, parse_math=False)
    else:
        axes.set_xlabel("input")
        axes.locator_params("x", integer=True)
    return figure


def shortened(name: str) -> str:
    return name if len(name) <= NAME_LENGTH else name[: NAME_LENGTH - 1] + "…"


def grid(rows: Array, layout: ImageLayout, colours: str = "gray") -> Figure:
    (height, width, *_), columns = layout.shape, min(across(layout), len(rows))
    gap = max(1, max(height, width) // 16)
    canvas = np.zeros(
        (math.ceil(len(rows) / columns) * (height + gap) - gap, columns * (width + gap) - gap, 4), np.float32
    )
    for index, row in enumerate(rows):
        image = row.reshape(layout.shape, order=layout.order).clip(0, 1)
        top, left = index // columns * (height + gap), index % columns * (width + gap)
        coloured = plt.get_cmap(colours)(image) if image.ndim == 2 else np.dstack([image, np.ones((height, width))])
        canvas[top : top + height, left : left + width] = coloured
    inches = WIDTH * columns / across(layout)
    figure = plt.figure(figsize=(inches, min(40, max(0.1, inches * canvas.shape[0] / canvas.shape[1]))))
    axes = figure.add_axes((0, 0, 1, 1))
    axes.imshow(canvas, interpolation="nearest")
    axes.set_axis_off()
    return figure
