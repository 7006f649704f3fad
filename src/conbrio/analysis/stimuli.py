"""Stimuli for the numerosity study, from a user's files and to the published layout."""

import logging
import math
from pathlib import Path

import numpy as np
from scipy import ndimage

from conbrio.core import random
from conbrio.core.errors import InputError
from conbrio.core.files import PathLike
from conbrio.core.memory import Array, pieces
from conbrio.core.naming import setting
from conbrio.core.phrases import listed
from conbrio.core.pictures import ImageLayout, checked_layout
from conbrio.datasets.numerosity import Stimuli, make_stimuli
from conbrio.formats.dataset import Dataset
from conbrio.formats.reading import read_data
from conbrio.formats.writing import write_variables

__all__ = ["Stimuli", "make_stimuli", "read_stimuli", "write_stimuli"]

HELD_OUT = 5  # one image in so many
STREAM = 102  # apart from those of a net that is given the same seed

log = logging.getLogger(__name__)


def read_stimuli(
    path: PathLike,
    labels: PathLike | None = None,
    *,
    target: str | int | None = None,
    variable: str | None = None,
    shape: tuple[int, ...] | None = None,
) -> Stimuli:
    """Read images for the numerosity study.

    An image's area is the sum of its pixels' distances from the ground, which is the usual value of the first pixel.
    Images of two values, or two colours, need no labels: their separate objects are counted.

    Parameters
    ----------
    path, labels, target, variable : as for `read_data`. The labels are the numerosities.
    shape : the height and width, for rows that have none.

    Examples
    --------
    >>> np.save("dots.npy", [[0, 1, 0, 1, 0, 0, 0, 0]])
    >>> cb.analysis.read_stimuli("dots.npy", shape=(2, 4)).numerosity
    array([2])
    """
    return stimuli_of(read_data(path, labels, target=target, variable=variable), path, shape)


def stimuli_of(
    data: Dataset, source: PathLike, shape: tuple[int, ...] | None = None, like: ImageLayout | None = None
) -> Stimuli:
    """Rows with no shape are in the order of the images that they are `like`."""
    X, layout = data.X, data.image
    if shape:
        layout = checked_layout(shape, X.shape[1], layout or like)
    elif not layout and (side := math.isqrt(X.shape[1])) ** 2 == X.shape[1]:
        layout = checked_layout((side, side), X.shape[1], like)
    pixels = _pixels(X, layout)
    ground = np.quantile(pixels[:, 0].astype(np.float32), 0.5, axis=0, method="lower")
    sums = (np.abs(pixels[run] - ground).sum(axis=(1, 2), dtype=np.float64) for run in pieces(*X.shape))
    area = np.concatenate(list(sums)) / len(ground)
    if data.y is None:
        return Stimuli(X, _count_objects(pixels, ground, layout, source), area, layout)
    if data.y.dtype.kind not in "iu" or data.y.ndim > 1 or data.y.min() < 0:
        found = listed(np.unique(data.y).tolist(), 4)
        raise InputError(f"The labels of {source} must be each image's number of objects, not {found}.")
    if (mislabelled := (data.y == 0) & (area > 0)).any():
        raise InputError(
            f"Image {mislabelled.argmax() + 1} of {source} has the label 0, but is not empty. Give each image's number "
            "of objects, in place of one-hot rows or classes counted from 0."
        )
    return Stimuli(X, data.y, area, layout)


def split(stimuli: Stimuli, seed: int) -> tuple[Stimuli, Stimuli]:
    """Training and test stimuli, with each numerosity in proportion. The rows keep their order."""
    order = np.lexsort((random.generator(seed, STREAM).random(len(stimuli)), stimuli.numerosity))
    held_out = np.zeros(len(stimuli), bool)
    held_out[order[::HELD_OUT]] = True
    return stimuli[~held_out], stimuli[held_out]


def write_stimuli(stimuli: Stimuli, path: PathLike) -> None:
    """Write a .mat file in Stoianov and Zorzi's layout: `data_images`, and `data_labels` of numerosity and area.

    Parameters
    ----------
    stimuli : the images.
    path : a name that ends in .mat.

    Examples
    --------
    >>> cb.analysis.write_stimuli(cb.analysis.make_stimuli(1, random_state=0), "dots.mat")
    >>> len(cb.analysis.read_stimuli("dots.mat"))
    256
    """
    if Path(path).suffix.lower() != ".mat":
        raise InputError(f"Stimuli are written for MATLAB, so end the name {path} in .mat.")
    rows = np.asarray(stimuli.X)
    is_binary = ((rows == 0) | (rows == 1)).all()
    labels = np.column_stack([stimuli.numerosity, stimuli.area]).astype(np.float64)
    write_variables(path, {"data_images": rows.astype(bool) if is_binary else rows, "data_labels": labels})


def _pixels(X: Array, layout: ImageLayout | None) -> Array:
    """As (images, pixels, channels)."""
    channels = math.prod(layout.shape[2:]) if layout else 1
    if layout and layout.order == "F":
        return X.reshape(len(X), channels, -1).transpose(0, 2, 1)
    return X.reshape(len(X), -1, channels)


def _count_objects(pixels: Array, ground: Array, layout: ImageLayout | None, source: PathLike) -> Array:
    """Pixels that touch, even at a corner, are one object."""
    ends = pixels.min(axis=(0, 1)), pixels.max(axis=(0, 1))
    runs = (pixels[run] for run in pieces(len(pixels), pixels[0].size))
    if not layout or not all(((run == ends[0]) | (run == ends[1])).all() for run in runs):
        raise InputError(
            f"{source} has no labels, and objects can be counted only in images of two values and a known shape. "
            f"Give each image's number of objects with {setting('labels')} or {setting('target')}."
        )
    log.info("There are no labels in %s, so the separate objects of each image are counted.", source)
    masks = ((image.astype(np.float32) != ground).any(axis=1) for image in pixels)
    images = (mask.reshape(layout.shape[:2], order=layout.order) for mask in masks)
    return np.array([ndimage.label(image, np.ones((3, 3)))[1] for image in images])
