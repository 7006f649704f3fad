"""Checks of the data that an estimator is given. A mapped table is never read whole."""

from typing import Any

import numpy as np
import scipy.sparse
from sklearn.utils.validation import check_array, validate_data

from conbrio.core.errors import InputError, as_input_errors
from conbrio.core.memory import Array, Floats, map_rows, pieces

SLACK = 1e-6  # a scaler's rounding can leave 1.0000001


def probabilities(X: Any, estimator: Any = None, *, reset: bool = False) -> Floats:
    """`X` as contiguous float32 within 0..1. Its columns are recorded in an `estimator`, or checked against it."""
    options = {"accept_sparse": "csr", "ensure_all_finite": False}
    with as_input_errors():
        table = check_array(X, **options) if estimator is None else validate_data(estimator, X, reset=reset, **options)
    for run in pieces(*table.shape):
        piece = _dense(table[run])
        if not _in_range(piece):
            check_finite(piece, run.start)
            _refuse_range(piece, run.start)
    if isinstance(table, np.ndarray) and table.dtype == np.float32 and table.flags.c_contiguous:
        return table
    return map_rows(_dense, table, table.shape[1])


def check_finite(piece: Array, first_row: int) -> None:
    if not np.isfinite(piece).all():
        row, column = np.argwhere(~np.isfinite(piece))[0]
        what = "NaN" if np.isnan(piece[row, column]) else "infinity"
        raise InputError(f"X[{first_row + row}, {column}] is {what}. Fill it in, or leave that row out.")


def _in_range(piece: Array) -> bool:
    # Read as unsigned integers, negative floats and NaN lie above 1 too, so one pass settles the usual case.
    if piece.dtype == np.float32 and piece.view(np.uint32).max() <= np.float32(1).view(np.uint32):
        return True
    return bool(piece.min() >= -SLACK and piece.max() <= 1 + SLACK)


def _refuse_range(piece: Array, first_row: int) -> None:
    row, column = np.argwhere((piece < -SLACK) | (piece > 1 + SLACK))[0]
    raise InputError(
        f"X[{first_row + row}, {column}] is {piece[row, column]:g}, but the units take values from 0 to 1. Divide "
        "8-bit images by 255, or scale the data first with conbrio.UnitScaler() or MinMaxScaler(clip=True)."
    )


def _dense(piece: Any) -> Array:
    return np.asarray(piece.toarray() if scipy.sparse.issparse(piece) else piece)
