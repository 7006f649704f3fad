"""A user's targets and partial patterns, as the states of visible units."""

from typing import Any

import numpy as np
from sklearn.utils import assert_all_finite
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_array, column_or_1d

from conbrio.boltzmann.learning.topology import Groups
from conbrio.core.errors import InputError, as_input_errors
from conbrio.core.masks import masked_as_nan
from conbrio.core.memory import Array, Floats, check_fits
from conbrio.training.validation import probabilities


def output_units(y: Any, rows: int) -> tuple[Floats, Array | None]:
    """The outputs' states and, if `y` is a vector of labels, the class that each unit stands for."""
    if y is None:
        return np.zeros((rows, 0), np.float32), None
    with as_input_errors():
        y = np.asarray(masked_as_nan(y))
    if y.ndim not in (1, 2) or len(y) != rows:
        raise InputError(
            f"X has {rows:,} rows, but y has the shape {y.shape}. Give a label or a row of 0 and 1 for each."
        )
    if y.ndim == 2 and y.size and np.isin(y, (0, 1)).all():
        return y.astype(np.float32), None
    if y.ndim == 2 and y.shape[1] != 1:
        raise InputError("A matrix y holds the output units' states, 0 or 1. Give class labels as a vector.")
    with as_input_errors():
        y = column_or_1d(y, warn=True)
        assert_all_finite(y, input_name="y")  # or type_of_target would first cast a NaN, with a warning
        kind = type_of_target(y, "y", raise_unknown=True)
    if kind == "continuous":
        raise InputError("The labels are continuous numbers, and the machine needs classes. Group them first.")
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise InputError("The labels hold only one class, so there is nothing to tell apart. Leave them out.")
    check_fits(9 * rows * len(classes), f"An output unit for each of {len(classes):,} classes")
    return (codes[:, None] == np.arange(len(classes))).astype(np.float32), classes


def partial_patterns(X: Any, groups: Groups) -> Floats:
    """Rows of the inputs, or of the inputs and outputs, within 0..1 or NaN."""
    with as_input_errors():
        patterns: Floats = check_array(masked_as_nan(X), dtype=np.float32, ensure_all_finite="allow-nan")
    if patterns.shape[1] not in (groups.inputs, groups.visible):
        outputs = f", which its {groups.outputs} outputs may follow" if groups.outputs else ""
        raise InputError(
            f"X has {patterns.shape[1]} columns, but the machine has {groups.inputs} inputs{outputs}. "
            "Write NaN for each unit that is unknown."
        )
    probabilities(np.nan_to_num(patterns))
    return patterns
