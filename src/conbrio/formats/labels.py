"""Labels, one an example, spelt as their file spells them."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from conbrio.core.errors import InputError
from conbrio.core.finite import check_finite
from conbrio.core.memory import Array
from conbrio.core.naming import setting
from conbrio.core.phrases import counted, dimensions
from conbrio.core.text import text_array
from conbrio.preparation.numerals import read_numerals

LABEL_NAMES = frozenset({"label", "labels", "class", "classes", "target", "targets", "y"})
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def labels_from_array(array: Array, count: int, source: str) -> Array:
    """Check a vector or a one-hot matrix against `count` examples. Whole numbers come back as integers."""
    is_text = array.dtype.kind in "SU" or (array.dtype == object and all(isinstance(x, str) for x in array.flat))
    if not is_text and array.dtype.kind not in "biuf":
        raise InputError(f"{source} holds values of type {array.dtype}. Labels are real numbers or text.")
    if array.ndim == 2 and array.dtype.kind == "f" and len(array) == count > array.shape[1] > 1 and (array % 1).any():
        check_finite(array, source=source)
        return np.array(array, np.float64)  # several regression targets for each example
    is_one_row = array.ndim == 2 and len(array) == count == 1 < array.size
    if np.squeeze(array).ndim > 1 or (is_one_row and _is_one_hot(array)):
        array = _class_indices(array, count, source)
    y = np.array(array).ravel()
    if len(y) != count:
        raise InputError(
            f"{source} has {counted(len(y), 'label')}, but the data has {counted(count, 'example')}. "
            "Give the labels that belong to this data, one for each row."
        )
    if is_text:
        y = text_array([(x if isinstance(x, str) else x.decode(errors="replace")).strip() for x in y.tolist()])
    missing = y == "" if is_text else ~np.isfinite(y)
    if missing.any():
        raise InputError(f"{source} has no label for row {missing.argmax() + 1}. Fill it in, or remove the example.")
    if is_text:
        _refuse_strays(y, source)
    if is_text or y.dtype == bool:
        return y
    is_whole = (y == np.rint(y)).all() and -(2**63) < y.min().item() <= y.max().item() < 2**63
    return y.astype(np.int64 if is_whole else y.dtype.newbyteorder("="))


def labels_from_names(names: list[str]) -> Array:
    """Integers if every name is one, spelt plainly, so that folders 0 to 9 match MNIST's labels. Otherwise text."""
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", name) for name in set(names)):
        return np.array(names).astype(np.int64)
    return text_array([unicodedata.normalize("NFC", name) for name in names])  # macOS parts accents from letters


def without_codes(y: Array, codes: Sequence[str]) -> Array:
    """A measurement that is one of the `codes` for a missing value becomes NaN. Other labels cannot be missing."""
    if not codes or not (marked := np.isin(y, read_numerals(codes, ".") if y.dtype.kind in "iuf" else codes)).any():
        return y
    if y.dtype.kind == "f" and y.ndim == 1:
        return np.where(marked, np.nan, y)
    row = np.argwhere(marked)[0, 0]
    raise InputError(f"The label of row {row + 1:,} is {y[marked][0]}, a missing value. Remove the example.")


def _refuse_strays(y: Array, source: str) -> None:
    """A word among measurements would turn each of them into a class."""
    different = set(y.tolist())
    words = {label for label in different if not NUMBER.fullmatch(label)}
    is_measured = 2 * len(different) > len(y) and any("." in label for label in different - words)
    if words and is_measured and 5 * len(words) <= len(different):
        row = next(row for row, label in enumerate(y.tolist()) if label in words)
        raise InputError(
            f"{source} has {str(y[row])[:40]!r} among numbers, as the label of row {row + 1}. Correct it, or remove "
            "the example."
        )


def _class_indices(matrix: Array, count: int, source: str) -> Array:
    if matrix.ndim > 2:
        raise InputError(
            f"{source} holds {dimensions(matrix.shape)} values, as a file of images does. "
            f"Give the examples first, and the labels with {setting('labels')}."
        )
    if len(matrix) != count == matrix.shape[1]:
        matrix = matrix.T
    if not _is_one_hot(matrix):
        raise InputError(
            f"{source} holds {dimensions(matrix.shape)} values. Labels are one column, or one-hot rows: "
            "a single 1 among 0s in every row."
        )
    return np.asarray(matrix.argmax(axis=1))


def _is_one_hot(matrix: Array) -> bool:
    return matrix.dtype.kind in "biuf" and bool(np.isin(matrix, (0, 1)).all() and (matrix.sum(axis=1) == 1).all())
