"""Checks of what an analysis is given: activities, with a row for each stimulus, and the stimuli's properties."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_array

from conbrio.core.errors import InputError, as_input_errors
from conbrio.core.finite import check_finite
from conbrio.core.masks import masked_as_nan
from conbrio.core.memory import Array, pieces


def checked_activities(activities: Any) -> Array:
    with as_input_errors():
        table: Array = check_array(masked_as_nan(activities), ensure_all_finite=False)
    for run in pieces(*table.shape):
        check_finite(table[run], run.start, "The table of activities")
    return table


def checked_values(name: str, values: Any, rows: int | None = None, *, positive: bool = False) -> Array:
    """One finite number for each of `rows` stimuli, as float64."""
    try:
        numbers = np.asarray(masked_as_nan(values), np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}.") from error
    if np.squeeze(numbers).ndim > 1 or not numbers.size or rows not in (None, numbers.size):
        wanted = "a list of numbers" if rows is None else f"one number for each of the {rows:,} rows"
        raise InputError(f"{name} has the shape {numbers.shape}. Give {wanted}.")
    numbers = numbers.ravel()
    if (faulty := ~np.isfinite(numbers) | (positive & (numbers <= 0))).any():
        raise InputError(
            f"{name} is {numbers[faulty][0]:g} in row {faulty.argmax() + 1} (counting from 1), and must be a finite "
            f"number{' above 0, to have a logarithm' * positive}. Correct it, or leave the row out."
        )
    return numbers
