"""Masked arrays. NumPy and scikit-learn drop a mask when they convert an array, and use the values under it."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np


def masked_as_nan(given: Any) -> Any:
    """A masked value becomes NaN, and so is missing or refused as any NaN is. All else is returned as it came."""
    if not isinstance(given, np.ma.MaskedArray) or given.dtype.names:
        return given
    if not given.mask.any():
        return given.data
    kind = given.dtype.kind
    return np.ma.filled(given.astype(given.dtype if kind == "f" else float if kind in "biu" else object), np.nan)


def masks_as_nan[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Apply `masked_as_nan` to each of a function's arguments."""

    @wraps(function)
    def converting(*arguments: Any, **options: Any) -> R:
        return function(*map(masked_as_nan, arguments), **{key: masked_as_nan(each) for key, each in options.items()})

    return converting
