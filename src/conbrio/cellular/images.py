"""Checks of the arrays that a user gives as images."""

import logging

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from conbrio.core.errors import InputError, as_input_errors
from conbrio.core.finite import check_finite
from conbrio.core.masks import masked_as_nan
from conbrio.core.memory import Array, check_fits, pieces
from conbrio.core.phrases import dimensions

MOST_CELLS = 2**31 - 1
BYTES_A_CELL = 16  # the input, the drive and two states

log = logging.getLogger(__name__)


def checked_image(name: str, given: ArrayLike, largest: float = 1, shape: tuple[int, ...] | None = None) -> Array:
    """As bool, float32 or float64, in C order. An array that is so already is not copied."""
    with as_input_errors():
        image = np.asarray(masked_as_nan(given))
    if image.dtype.kind not in "biuf" or isinstance(given, Image.Image):  # in which True is white
        raise InputError(f"{name} must be an array of numbers. To get one from a file, use conbrio.read_cells.")
    if image.ndim != 2 or not image.size:
        found = f"is {dimensions(image.shape)}" if image.ndim > 1 else f"has the shape {image.shape}"
        remedy = " Make a colour image grey first." if image.ndim == 3 else ""
        raise InputError(f"{name} {found}, but an image has a height and a width, of 1 or more.{remedy}")
    if shape and image.shape != shape:
        raise InputError(f"{name} is {dimensions(image.shape)}, but the image is {dimensions(shape)}. They must match.")
    if image.size > MOST_CELLS:
        raise InputError(f"{name} has over {MOST_CELLS:,} pixels. Cut it into parts.")
    check_fits(BYTES_A_CELL * image.size, f"A net of {dimensions(image.shape)} cells")
    if image.dtype != bool and not -largest <= image.min() <= image.max() <= largest:
        check_finite(image, source=name)
        remedy = " White is -1 and black is 1: for 8-bit grey, give 1 - pixels / 127.5." if largest == 1 else ""
        raise InputError(
            f"{name} has values from {image.min():g} to {image.max():g}, outside {-largest:g}..{largest:g}.{remedy}"
        )
    if largest == 1 and image.dtype.kind in "iu" and image.min() >= 0:  # a mask, in which 0 is white
        image = image > 0
    return np.ascontiguousarray(image, None if image.dtype in (bool, np.float64) else np.float32)


def is_grey(image: Array) -> bool:
    """Whether it has more than two tones. White may be 0 throughout, as in a mask of noughts and ones."""
    if image.dtype == bool:
        return False
    black = np.count_nonzero(image == 1)
    return all(black + np.count_nonzero(image == white) < image.size for white in (-1, 0))


def check_centred(name: str, image: Array) -> None:
    """For a template that parts black from white at 0, to which an image scaled to 0..1 is all black."""
    if image.dtype == bool or image.min() < 0 or not is_grey(image):
        return
    remedy = "White is -1 and black is 1: for brightness from 0 to 1, give 1 - 2 * image."
    if _is_bytes_over_255(image):
        raise InputError(f"{name} holds 8-bit pixels divided by 255, which would all count as black. {remedy}")
    log.warning("%s has no pixel below 0, which is mid-grey. %s", name, remedy)


def _is_bytes_over_255(image: Array) -> bool:
    """A dark image that is rightly scaled, as 1 - pixels / 127.5, has only odd multiples of 1/255."""
    has_even = False
    for rows in pieces(*image.shape):
        levels = np.rint(image[rows] * 255)
        if np.abs(image[rows] * 255 - levels).max() > 1e-3:
            return False
        has_even |= bool(((levels % 2 == 0) & (levels % 17 != 0)).any())  # thirds and fifths are multiples of 17/255
    return has_even


def as_cells(image: Array, binary: bool = False) -> Array:
    """In floats, with True as 1 and False as -1."""
    if image.dtype != bool and not binary:
        return image
    signs = (image if image.dtype == bool else image > 0).astype(np.int8)
    signs += signs
    signs -= 1
    return signs.astype(np.float32)
