"""Checks of the data that an estimator is given. A mapped table is never read whole."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np
import scipy.sparse
from sklearn.utils.validation import check_array, validate_data

from conbrio.core.errors import DivergenceError, InputError, as_input_errors
from conbrio.core.finite import check_finite
from conbrio.core.memory import Array, Floats, map_rows, pieces

Method = TypeVar("Method", bound=Callable[..., Any])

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


def undone_if_refused(fit: Method) -> Method:
    """Leave an estimator as it was when a fit is refused or diverges, not with a new width on its old weights."""

    @wraps(fit)
    def guarded(estimator: Any, *arguments: Any, **options: Any) -> Any:
        before = dict(vars(estimator))
        try:
            return fit(estimator, *arguments, **options)
        except (InputError, DivergenceError):
            estimator.__dict__ = before
            raise

    return cast(Method, guarded)


def check_width(table: Array, units: int) -> None:
    """Kernels trust the width."""
    if table.shape[1] != units:
        raise InputError(f"X has {table.shape[1]} columns, but the layer has {units} units.")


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
