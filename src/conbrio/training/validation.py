"""Checks of the data that an estimator is given. A mapped table is never read whole."""

from typing import Any

import numpy as np
import scipy.sparse
from sklearn.utils.validation import check_array, validate_data

from conbrio.core.errors import InputError, as_input_errors
from conbrio.core.finite import check_finite
from conbrio.core.masks import masked_as_nan
from conbrio.core.memory import Array, Floats, map_rows, pieces

SLACK = 1e-6  # a scaler's rounding can leave 1.0000001


def probabilities(X: Any, estimator: Any = None, *, reset: bool = False, low: float = 0) -> Floats:
    """`X` as contiguous float32 within `low`..1. Its columns are recorded in an `estimator`, or checked against it."""
    table = _table(X, estimator, reset)
    for run in pieces(*table.shape):
        piece = _dense(table[run])
        if not _in_range(piece, low):
            check_finite(piece, run.start)
            _refuse_range(piece, run.start, low)
    if isinstance(table, np.ndarray) and table.dtype == np.float32 and table.flags.c_contiguous:
        return table
    return map_rows(_dense, table, table.shape[1])


def real_values(X: Any, estimator: Any = None, *, reset: bool = False) -> Array:
    """As `probabilities`, for any finite numbers, which keep their type."""
    table = _table(X, estimator, reset)
    table = map_rows(_dense, table, table.shape[1]) if scipy.sparse.issparse(table) else table
    for run in pieces(*table.shape):
        check_finite(table[run], run.start)
    return np.asarray(table)


def check_width(table: Array, units: int) -> None:
    """Kernels trust the width."""
    if table.shape[1] != units:
        raise InputError(f"X has {table.shape[1]} columns, but the layer has {units} units.")


def _table(X: Any, estimator: Any, reset: bool) -> Any:
    X, options = masked_as_nan(X), {"accept_sparse": "csr", "ensure_all_finite": False}
    with as_input_errors():
        return check_array(X, **options) if estimator is None else validate_data(estimator, X, reset=reset, **options)


def _in_range(piece: Array, low: float) -> bool:
    # Read as unsigned integers, negative floats and NaN lie above 1 too, so one pass settles the usual case.
    if piece.dtype == np.float32 and piece.view(np.uint32).max() <= np.float32(1).view(np.uint32):
        return True
    return bool(piece.min() >= low - SLACK and piece.max() <= 1 + SLACK)


def _refuse_range(piece: Array, first_row: int, low: float) -> None:
    row, column = np.argwhere((piece < low - SLACK) | (piece > 1 + SLACK))[0]
    remedy = (
        'Scale the data first with conbrio.UnitScaler(units="spin").'
        if low
        else "Divide 8-bit images by 255, or scale the data first with conbrio.UnitScaler() or MinMaxScaler(clip=True)."
    )
    raise InputError(
        f"X[{first_row + row}, {column}] is {piece[row, column]:g}, but the units take values from {low} to 1. {remedy}"
    )


def _dense(piece: Any) -> Array:
    return np.asarray(piece.toarray() if scipy.sparse.issparse(piece) else piece)
