"""From an array whose first axis counts the examples to a data set."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from conbrio.core.errors import InputError
from conbrio.core.memory import Array, check_fits
from conbrio.core.naming import setting
from conbrio.core.phrases import counted, dimensions
from conbrio.core.pictures import ImageLayout
from conbrio.formats.dataset import Dataset
from conbrio.preparation.ranges import column_ranges

CHANNELS = (1, 3)


def dataset_from_array(array: Array, source: str, origin: str) -> Dataset:
    """Check rows or images and flatten them. Errors name `source`, and the description names `origin`."""
    if array.dtype.kind not in "biuf":
        raise InputError(f"{source} holds values of type {array.dtype}. Save it as an array of real numbers.")
    if array.size == 0:
        raise InputError(f"{source} holds no values: its shape is {dimensions(array.shape)}.")
    if array.ndim < 2:
        raise InputError(
            f"{source} holds a list of {counted(array.size, 'number')}, as a file of labels does. "
            f"Give the examples first, one a row, and the labels with {setting('labels')}."
        )
    array = _channels_last(array, source)
    if not array.dtype.isnative or (array.ndim > 2 and not array.flags.c_contiguous):
        check_fits(array.nbytes, f"Putting the values of {source} in order")
        array = np.ascontiguousarray(array, array.dtype.newbyteorder("="))
    values = array.reshape(len(array), -1)
    if values.dtype.kind == "f":
        column_ranges(values, source)
    if array.ndim == 2:
        return Dataset(
            values, description=f"{counted(len(array), 'row')} of {counted(array.shape[1], 'value')} ({origin})"
        )
    images = counted(len(array), "colour image" if array.ndim == 4 else "image")
    description = f"{images} of {dimensions(array.shape[1:3])} pixels ({origin})"
    return Dataset(values, image=ImageLayout(array.shape[1:]), description=description)


def densified(sparse: Any, path: Path) -> Array:
    """A SciPy sparse matrix as an ordinary one."""
    check_fits(
        math.prod(sparse.shape) * sparse.dtype.itemsize, f"The {dimensions(sparse.shape)} sparse matrix in {path}"
    )
    if hasattr(sparse, "check_format"):
        sparse.check_format()  # toarray trusts the indices, and a damaged one would crash it
    return np.asarray(sparse.toarray(order="C"))


def _channels_last(array: Array, source: str) -> Array:
    if array.ndim <= 3:
        return array
    if array.ndim > 4 or (array.shape[3] not in CHANNELS and array.shape[1] not in CHANNELS):
        raise InputError(
            f"{source} has shape {dimensions(array.shape)}. Save it as examples x values, or as "
            "examples x height x width, with a last axis of 3 for colour."
        )
    if array.shape[3] not in CHANNELS:
        array = np.moveaxis(array, 1, 3)
    return array[..., 0] if array.shape[3] == 1 else array
