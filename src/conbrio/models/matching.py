"""Later rows of numbers, brought to the columns, the pixel order and the colour of the training rows."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from conbrio.core.errors import InputError
from conbrio.core.memory import Array, check_fits, pieces
from conbrio.core.phrases import dimensions, listed
from conbrio.core.pictures import ImageLayout
from conbrio.formats.dataset import Dataset
from conbrio.preparation.scaling import LEAST_IMAGES, UnitScaler, places_of

ORDERS = {"C": "by rows", "F": "by columns"}

log = logging.getLogger(__name__)


def matched(data: Dataset, scaler: UnitScaler, source: str) -> Dataset:
    """As the data was that the `scaler` was fitted on."""
    return in_layout(by_name(data, scaler.names, source), scaler.image, source, getattr(scaler, "mean_", None))


def by_name(data: Dataset, wanted: Sequence[str] | None, source: str) -> Dataset:
    """With its columns in the order that is `wanted`, if both have names."""
    if not wanted or not data.columns or data.columns == tuple(wanted):
        return data
    places = places_of(wanted, data.columns, source)
    if extra := np.delete(data.columns, places).tolist():
        log.info("The model does not use these columns of %s: %s.", source, listed(extra))
    return replace(data, values=data.values[:, places], columns=tuple(wanted))


def in_layout(data: Dataset, wanted: ImageLayout | None, source: str, mean: Array | None = None) -> Dataset:
    """With its images in the order and the colour that are `wanted`, if both are known. `mean` is that of training."""
    if not wanted or not (given := data.image) or given == wanted:
        return data
    if given.shape[:2] != wanted.shape[:2]:
        found, taken = dimensions(given.shape), dimensions(wanted.shape)
        raise InputError(f"{source} has images of {found}, but the model takes {taken}.")
    places = given.places()
    if len(given.shape) > len(wanted.shape):
        _check_grey(data, places, source)
        places = places[..., :1]
    order = np.broadcast_to(places, wanted.places().shape).ravel(wanted.order)
    if mean is not None and given.shape == wanted.shape and _is_already_alike(data.values, order, mean):
        log.warning(
            "The images of %s are far more like the training images as they stand than laid out %s, so they are left "
            "as they are. One of the two files does not keep its pixels as its format suggests.",
            source,
            ORDERS[wanted.order],
        )
        return replace(data, image=wanted)
    if given.order != wanted.order:
        log.info(
            "The pixels of %s go %s, so they are laid out %s, as in training.",
            source,
            ORDERS[given.order],
            ORDERS[wanted.order],
        )
    check_fits(len(data.values) * len(order) * data.values.itemsize, f"Putting the pixels of {source} in order")
    return replace(data, values=data.values.take(order, axis=1), image=wanted)


def _check_grey(data: Dataset, places: Array, source: str) -> None:
    for run in pieces(*data.values.shape):
        pixels = data.values[run][:, places]
        if (coloured := (pixels != pixels[..., :1]).any(axis=(1, 2, 3))).any():
            row = run.start + int(coloured.argmax())
            name = data.files[row] if data.files else f"image {row + 1:,}"
            raise InputError(
                f"{source} has colour, as in {name}, but the model was trained on grey images. "
                "Make them grey in the way that those were."
            )


def _is_already_alike(values: Array, order: Array, mean: Array) -> bool:
    """Some MATLAB scripts, such as Hinton's for MNIST, fill a row by the image's rows, and the file does not say so."""
    if len(values) < LEAST_IMAGES or not np.ptp(own := values.mean(axis=0, dtype=np.float64)) or not np.ptp(mean):
        return False
    as_given, reordered = 1 - np.corrcoef([mean, own, own[order]])[0, 1:]
    return bool(4 * as_given + 1e-9 < reordered)
