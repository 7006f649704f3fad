"""A user's rows on their way to being examples: checked, weighed, merged and held out."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse
from sklearn.utils.validation import check_array, validate_data

from conbrio.core import random
from conbrio.core.errors import InputError, as_input_errors
from conbrio.core.finite import check_finite
from conbrio.core.masks import masked_as_nan
from conbrio.core.memory import Array, check_fits, map_rows, pieces, read_only
from conbrio.dense.operations import Criterion, Examples
from conbrio.perceptron.streams import Stream
from conbrio.preparation.standardising import Scaling

FLOATS = np.float64, np.float32


class Patterns(NamedTuple):
    """In the user's units, with classes coded as in `Examples`."""

    inputs: Array
    targets: Array
    weights: Array

    @classmethod
    def of(cls, inputs: Array, targets: Array, weights: Any) -> Patterns:
        """Rows with no weight are left out."""
        if len(targets) != len(inputs):
            raise InputError(
                f"X has {len(inputs):,} rows, but y has {len(targets):,}: inconsistent numbers of samples."
            )
        weights = checked_weights(weights, len(inputs))
        patterns = cls(inputs, targets, weights)
        return patterns if weights.all() else patterns.take(weights > 0)

    def take(self, rows: Array) -> Patterns:
        return Patterns(*(array[rows] for array in self))

    def merged(self, criterion: Criterion) -> Patterns:
        """Equal rows as one, with their weights added up, and in a fixed order."""
        keys = -self.targets if criterion.classes else self.targets  # class codes sort as their one-hot rows would
        _, first, places = np.unique(np.hstack([self.inputs, keys]), axis=0, return_index=True, return_inverse=True)
        return self.take(first)._replace(weights=np.bincount(places.ravel(), self.weights))

    def split(self, fraction: float, by_class: bool, seed: int) -> tuple[Patterns, Patterns]:
        """The rows to train on, and those held out: of each class its share, but never its only row."""
        rows = len(self.targets)
        classes = np.zeros(rows) if not by_class else self.targets @ np.arange(1, 1 + self.targets.shape[1])
        order = np.lexsort((random.generator(seed, Stream.HOLDING_OUT).random(rows), classes))
        held = np.zeros(rows, bool)
        held[order] = np.diff(np.floor(np.arange(rows + 1) * fraction + 0.5)) > 0
        held[order[np.unique(classes[order], return_index=True)[1]]] = False
        if not held.any():
            raise InputError(f"{rows} rows are too few to hold {fraction:.0%} out. Turn early_stopping off.")
        return self.take(~held), self.take(held)

    def examples(self, inputs: Scaling, targets: Scaling) -> Examples:
        weights = (self.weights / self.weights.mean()).astype(np.float32)
        return Examples(*map(read_only, (inputs.apply(self.inputs), targets.apply(self.targets), weights)))


def checked_inputs(estimator: Any, X: Any, reset: bool) -> Array:
    """A dense table of floats. Its columns are recorded in the `estimator`, or checked against it."""
    is_plain = type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype in FLOATS
    if is_plain and not hasattr(estimator, "feature_names_in_") and (reset or X.shape[1] == estimator.n_features_in_):
        estimator.n_features_in_ = X.shape[1]
        return np.asarray(X)  # scikit-learn's checks would take longer than a prediction
    for name, dtype in X.dtypes.items() if isinstance(X, pd.DataFrame) else ():
        if dtype.kind in "OM" and pd.api.types.infer_dtype(X[name]) in ("string", "mixed", "datetime64"):
            raise InputError(f"The column {name!r} does not hold numbers. Put a conbrio.TablePreparer before the net.")
    with as_input_errors():
        table = validate_data(estimator, masked_as_nan(X), reset=reset, accept_sparse="csr", ensure_all_finite=False)
    if scipy.sparse.issparse(table):
        check_fits(4 * table.shape[0] * table.shape[1], "X as a dense table")
        return map_rows(lambda rows: rows.toarray(), table, table.shape[1])  # type: ignore[attr-defined]
    if table.dtype in FLOATS:
        return np.asarray(table)
    return np.asarray(map_rows(np.asarray, table, table.shape[1]) if table.itemsize < 4 else table.astype(np.float64))


def checked_weights(weights: Any, rows: int) -> Array:
    if weights is None:
        return np.ones(rows)
    with as_input_errors():
        checked: Array = check_array(
            masked_as_nan(weights), ensure_2d=False, dtype=np.float64, input_name="sample_weight"
        )
    if checked.shape != (rows,):
        raise InputError(
            f"sample_weight needs one number for each of the {rows:,} rows, and has the shape {checked.shape}."
        )
    if checked.min() < 0 or not checked.any():
        raise InputError("A sample weight cannot be negative, and the weights cannot all be zero.")
    return checked


def largest_magnitude(table: Array, source: str) -> float:
    """It also refuses NaN and infinity."""
    peak = 0.0
    for run in pieces(*table.shape):
        extremes = abs(float(table[run].min())), abs(float(table[run].max()))
        if not np.isfinite(extremes).all():
            check_finite(table[run], run.start, source)
        peak = max(peak, *extremes)
    return peak
