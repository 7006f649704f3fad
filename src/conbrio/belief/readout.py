"""The linear readout, which measures how plainly a layer's activities show the classes."""

from collections.abc import Iterable
from itertools import chain
from typing import Any, Self

import numpy as np
import scipy.sparse
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from conbrio.belief.options import ReadoutOptions
from conbrio.core.errors import InputError, as_input_errors
from conbrio.core.finite import check_finite
from conbrio.core.masks import masked_as_nan, masks_as_nan
from conbrio.core.memory import Array, check_fits, pieces
from conbrio.dense.engines import Arrays, Hardware
from conbrio.training.estimator import Estimator, fitting

PENALTIES = np.logspace(-9, 2, 45)  # tried by "auto", as multiples of the mean eigenvalue
CAUTION = 1.2  # each degree of freedom counts this much, for plain GCV under-smooths where rows are few


class LinearReadout(ReadoutOptions, ClassifierMixin, Estimator):  # type: ignore[misc]
    """Least squares from the features and a constant onto one-hot labels; the largest output names the class.

    Generalised cross-validation gives next to no penalty where rows are plentiful, and keeps the readout sound where
    they are few.

    Attributes
    ----------
    coef_ : (classes, features).
    intercept_, classes_ : one for each class.
    alpha_ : the penalty that was used.

    Examples
    --------
    >>> cb.LinearReadout().fit([[0], [1], [4], [5]], ["low", "low", "high", "high"]).predict([[6]]).tolist()
    ['high']
    """

    score = masks_as_nan(ClassifierMixin.score)

    @fitting
    def fit(self, X: Any, y: Any) -> Self:
        """Fit on the features `X` and the labels `y`."""
        with as_input_errors():
            X, y = validate_data(self, X, y, ensure_all_finite=False)
        return self.fit_pieces((X[run] for run in pieces(*X.shape)), y)

    @fitting
    def fit_pieces(self, features: Iterable[Array], y: Any) -> Self:
        """Fit on the labels `y` and `features` that come a run of rows at a time, and are never all in memory."""
        alpha = None if self.alpha == "auto" else float(self.alpha)
        classes, codes = encode_labels(y)
        moments = _Moments(features, codes, len(classes), Hardware(self.device, None))
        values, vectors = moments.spectrum()
        projected = vectors.T @ moments.cross
        self.alpha_ = _cross_validate(values, projected, moments.shares, len(codes)) if alpha is None else alpha
        self.coef_ = (projected / (values + self.alpha_)[:, None]).T @ vectors.T
        self.intercept_ = moments.shares - self.coef_ @ moments.mean
        self.classes_, self.n_features_in_ = classes, len(moments.mean)
        return self

    def decision_function(self, X: Any) -> Array:
        """Each class's output for `X`; for two classes, the second's minus the first's."""
        outputs = self._outputs(X)
        return outputs[:, 1] - outputs[:, 0] if len(self.classes_) == 2 else outputs

    def predict(self, X: Any) -> Array:
        """The class of each row of `X`."""
        winners = self._outputs(X).argmax(axis=1)
        return np.asarray(self.classes_[winners])

    def _restore(self, fitted: dict[str, Any]) -> None:
        super()._restore(fitted)
        self._check_arrays(None, classes_=(None,))
        self._check_arrays(float, coef_=(len(self.classes_), self.n_features_in_), intercept_=self.classes_.shape)

    def _outputs(self, X: Any) -> Array:
        check_is_fitted(self)
        with as_input_errors():
            X = validate_data(self, masked_as_nan(X), reset=False, ensure_all_finite=False)
        outputs = np.empty((len(X), len(self.classes_)))
        for run in pieces(*X.shape):
            check_finite(X[run], run.start)
            outputs[run] = X[run].astype(np.float64) @ self.coef_.T + self.intercept_
        return outputs


def encode_labels(y: Any) -> tuple[Array, Array]:
    """The classes in order, and each label's place among them."""
    with as_input_errors():
        y = column_or_1d(y)
        kind = type_of_target(y, "y", raise_unknown=True)
    if kind == "continuous":
        raise InputError(
            "The labels are continuous numbers, and a readout needs classes. Group them, or leave them out."
        )
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise InputError("The labels hold only one class, so a readout has nothing to tell apart.")
    return classes, codes


class _Moments:
    """The centred sums of products that least squares needs, gathered in one pass, in float64."""

    def __init__(self, features: Iterable[Array], codes: Array, n_classes: int, hardware: Hardware) -> None:
        features = iter(features)
        first = next(features)
        rows, width = len(codes), first.shape[1]
        matrix, what = width * min(rows, width), f"A readout of {width:,} features"
        check_fits(8 * (4 * matrix + 4 * width * n_classes), what)
        # A device holds the matrix with its decomposition and workspace, and a piece with its one-hot labels.
        on_device = 8 * (6 * matrix + width * n_classes + len(first) * (3 * width + n_classes))
        self._arrays = arrays = hardware.arrays(rows * matrix, on_device, what)
        origin = first.mean(axis=0, dtype=np.float64)  # near the mean, so that centring later cancels no digits
        self._keeps_rows = rows <= width  # which are then smaller than their products
        self._gathered = arrays.double(np.zeros((min(rows, width), width), np.float32))
        class_sums, done = np.zeros((n_classes, width)), 0
        for piece in chain([first], features):
            check_finite(piece, done)
            run, shifted, done = slice(done, done + len(piece)), arrays.double(piece), done + len(piece)
            if done > rows:
                break
            shifted -= arrays.double(origin)
            class_sums += _class_sums(shifted, codes[run], n_classes, arrays)
            if self._keeps_rows:
                self._gathered[run] = shifted
            else:
                self._gathered += shifted.T @ shifted
        if done != rows:
            raise InputError(f"There are {rows:,} labels, but {'more' if done > rows else f'{done:,}'} rows.")
        self._count, self._offset = rows, class_sums.sum(axis=0) / rows
        self.mean, self.shares = origin + self._offset, np.bincount(codes) / rows
        self.cross = class_sums.T - rows * np.outer(self._offset, self.shares)

    def spectrum(self) -> tuple[Array, Array]:
        """The eigenvalues of the centred scatter matrix that rise above rounding, and their vectors as columns."""
        linalg, offset = self._arrays.library.linalg, self._arrays.double(self._offset)
        if self._keeps_rows:
            vectors, singular, _ = linalg.svd((self._gathered - offset).T, full_matrices=False)
            values = singular**2
        else:
            values, vectors = linalg.eigh(self._gathered - self._count * (offset[:, None] * offset))
        values, vectors = map(self._arrays.to_host, (values, vectors))
        kept = values > values.max() * len(values) * np.finfo(np.float64).eps
        return values[kept], vectors[:, kept]


def _class_sums(rows: Any, codes: Array, n_classes: int, arrays: Arrays) -> Array:
    """On the CPU a sparse product is the quicker; a GPU takes the dense one in its stride."""
    one_hot = scipy.sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))), (n_classes, len(codes)))
    return arrays.to_host((one_hot if arrays.library is np else arrays.double(one_hot.toarray())) @ rows)


def _cross_validate(values: Array, projected: Array, shares: Array, rows: int) -> float:
    """The penalty with the least residual / (rows - degrees of freedom)^2 (Golub, Heath and Wahba 1979)."""
    if not len(values):
        return 0.0
    alphas = PENALTIES[::-1, None] * values.mean()
    explained = (np.square(projected).sum(axis=1) * (values + 2 * alphas) / (values + alphas) ** 2).sum(axis=1)
    residual = np.maximum(rows * (1 - shares @ shares) - explained, 0)
    spare = rows - CAUTION * (1 + (values / (values + alphas)).sum(axis=1))
    scores = np.divide(residual, spare**2, out=np.full(len(alphas), np.inf), where=spare > 0)
    return float(alphas[scores.argmin(), 0])
