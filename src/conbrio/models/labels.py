"""Labels from one file, compared with those from another."""

import logging

import numpy as np

from conbrio.core.errors import InputError
from conbrio.core.memory import Array
from conbrio.core.phrases import listed
from conbrio.core.text import text_array
from conbrio.preparation.names import loosely

log = logging.getLogger(__name__)


def spelt(labels: Array) -> Array:
    """Labels as they are compared: as text, with 3.0 the same as 3."""
    if labels.dtype == object:  # one long label must not widen every row
        return np.array([str(label) for label in labels.flat], object).reshape(labels.shape)
    whole = labels.dtype.kind in "fb" and (labels == np.rint(labels)).all()
    return (labels.astype(np.int64) if whole else labels).astype(str)


def check_known(labels: Array, classes: Array, source: object) -> None:
    found = np.unique(labels)
    numbers = found.dtype.kind in "iuf" and classes.dtype.kind in "iuf"
    if numbers and any(np.array_equal(found, classes + np.int64(shift)) for shift in (-1, 1)):
        raise InputError(
            f"The labels of {source} run from {found[0]:g} to {found[-1]:g}, but training had {classes[0]:g} to "
            f"{classes[-1]:g}. Count both from the same number."
        )
    known = set(spelt(classes).tolist())
    unknown = [name for name in spelt(found).tolist() if name not in known]
    if len(unknown) == len(found):
        raise InputError(
            f"The labels of {source} ({listed(unknown)}) are none of the training labels ({listed(classes.tolist())})."
        )
    if unknown:
        log.info("Training saw no example of %s, so those rows of %s count as errors.", listed(unknown), source)


def checked_targets(y: Array | None, classes: Array | None, source: object) -> Array | None:
    """Labels spelt as the training labels were, where they differ only as 1 does from 1.0, or TRUE from True."""
    if y is None:
        return None
    if classes is None:
        if y.dtype.kind not in "iufb":
            raise InputError(f"The model predicts numbers, and the labels of {source} are text.")
        return y
    if y.ndim > 1:
        raise InputError(f"The model predicts one class for each row, and {source} has {y.shape[1]} outputs.")
    if y.dtype.kind not in "iuf" or classes.dtype.kind not in "iuf":
        known = dict(zip(map(str, classes.tolist()), spelt(classes).tolist(), strict=True))
        alike = {loosely(name): spelling for name, spelling in known.items()}
        labels, codes = np.unique(y if y.dtype == object else y.astype(str), return_inverse=True)
        y = text_array([known.get(name) or alike.get(loosely(name), name) for name in map(str, labels.tolist())])[codes]
    check_known(y, classes, source)
    return y
