"""A perceptron whose targets are numbers."""

from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_array

from conbrio.core.errors import InputError, as_input_errors
from conbrio.core.masks import masks_as_nan
from conbrio.core.memory import Array
from conbrio.dense.operations import LINEAR, LOGISTIC, Criterion
from conbrio.parallel.team import Team
from conbrio.perceptron.estimator import Perceptron
from conbrio.perceptron.options import RegressorOptions
from conbrio.perceptron.patterns import FLOATS, Patterns, largest_magnitude
from conbrio.preparation.standardising import Scaling
from conbrio.training.estimator import fitting


class MLPRegressor(RegressorOptions, RegressorMixin, Perceptron):  # type: ignore[misc]
    __doc__ = f"""{Perceptron.__doc__}
Notes
-----
`y` has one column or several. For linear outputs `fit` standardises each, and the loss is in those units. Logistic
outputs need targets from 0 to 1.

Examples
--------
>>> x = np.linspace(0, 10, 50)[:, None]
>>> cb.MLPRegressor(random_state=0).fit(x, 3 * x[:, 0]).predict([[4]]).round()
array([12.])
"""

    score = masks_as_nan(RegressorMixin.score)

    @fitting
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, *, team: Team | None = None) -> Self:
        """Train for one more epoch. `X`, `y`, `sample_weight` and `team` are as in `fit`."""
        return self._partial_fit(X, y, sample_weight, team, reset=not self.__sklearn_is_fitted__())

    def predict(self, X: Any) -> Array:
        """The value, or the values, for each row of `X`."""
        outputs = self._outputs(X)
        values = self._scalings()[1].undo(outputs)
        return values[:, 0] if values.shape[1] == 1 else values

    def _patterns(self, inputs: Array, y: Any, sample_weight: Any, reset: bool) -> Patterns:
        if y is None:
            raise InputError("A regressor requires y to be passed, but the target y is None.")
        if not (type(y) is np.ndarray and y.dtype in FLOATS and y.ndim in (1, 2) and y.size):
            with as_input_errors():
                y = check_array(y, ensure_2d=False, dtype=FLOATS, ensure_all_finite=False, input_name="y")
        targets = y.reshape(len(y), -1)
        if (largest_magnitude(targets, "y") > 1 or targets.min() < 0) and self.output == "logistic":
            raise InputError("Logistic outputs reach from 0 to 1, and y goes beyond. Scale it, or use linear outputs.")
        if reset:
            self.n_outputs_ = targets.shape[1]
        if targets.shape[1] != self.n_outputs_:
            raise InputError(f"y has {targets.shape[1]} columns, and the first y had {self.n_outputs_}.")
        return Patterns.of(inputs, targets, sample_weight)

    def _count_outputs(self) -> int:
        return int(self.n_outputs_)

    def _criterion(self, output: str) -> Criterion:
        return Criterion(LOGISTIC if output == "logistic" else LINEAR, squared=output == "logistic")

    def _target_scaling(self, targets: Array) -> Scaling:
        return Scaling.standard(targets) if self.output == "linear" else Scaling.none()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
