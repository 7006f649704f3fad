"""A perceptron whose targets are classes."""

from collections.abc import Mapping
from typing import Any, Self, cast

import numpy as np
import pandas as pd
import scipy.sparse
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_array, column_or_1d

from conbrio.core import settings
from conbrio.core.errors import InputError, as_input_errors
from conbrio.core.masks import masks_as_nan
from conbrio.core.memory import Array, Floats
from conbrio.core.model_file import Step
from conbrio.core.phrases import listed
from conbrio.core.text import text_array
from conbrio.dense.operations import LOGISTIC, SOFTMAX, Criterion
from conbrio.parallel.team import Team
from conbrio.perceptron import inference
from conbrio.perceptron.estimator import Perceptron
from conbrio.perceptron.options import ClassifierOptions
from conbrio.perceptron.patterns import Patterns, checked_weights
from conbrio.preparation.standardising import Scaling
from conbrio.training.estimator import fitting

MOST_CLASSES = 1 << 24  # so that float32 holds every class's code


class MLPClassifier(ClassifierOptions, ClassifierMixin, Perceptron):  # type: ignore[misc]
    __doc__ = f"""{Perceptron.__doc__}classes_ : the classes, in the order of `predict_proba`.

Notes
-----
`y` holds labels of any kind, or a column of 0 and 1 for each of several labels that a row may have. Two classes share
one output unit.

Examples
--------
>>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
>>> cb.MLPClassifier(random_state=0).fit(X, ["same", "other", "other", "same"]).predict(X).tolist()
['same', 'other', 'other', 'same']
"""

    score = masks_as_nan(ClassifierMixin.score)

    @fitting
    def partial_fit(
        self, X: Any, y: Any, sample_weight: Any = None, classes: Any = None, *, team: Team | None = None
    ) -> Self:
        """Train for one more epoch. `X`, `y`, `sample_weight` and `team` are as in `fit`.

        The first call needs all the `classes`, unless its `y` has them all.
        """
        is_new, y, classes = not self.__sklearn_is_fitted__(), _compact(y), _compact(classes)
        if self.class_weight == "balanced":
            raise InputError("partial_fit cannot know the balance of the classes. Give class_weight as a dict.")
        if classes is not None and is_new:
            self.classes_, self.multilabel_ = np.unique(classes), np.ndim(y) == 2 and np.shape(y)[1] > 1
        elif classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise InputError(f"classes has changed since the first call, when it was {listed(self.classes_.tolist())}.")
        return self._partial_fit(X, y, sample_weight, team, reset=is_new and classes is None)

    def predict(self, X: Any) -> Array:
        """The class, or the labels, of each row of `X`."""
        decisions = self._outputs(X, inference.decisions)
        return decisions if self.multilabel_ else np.asarray(self.classes_[decisions[:, 0]])

    def predict_proba(self, X: Any) -> Floats:
        """For each row of `X`, the probability of each class. Logistic outputs are divided by their sum."""
        outputs = self._outputs(X)
        if outputs.shape[1] == 1:
            return np.hstack([1 - outputs, outputs])
        if self.settings_["output"] == "logistic" and not self.multilabel_:
            outputs /= outputs.sum(axis=1, keepdims=True)
        return outputs

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of `predict_proba` for `X`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def to_step(self, name: str | None = None) -> Step:
        """The estimator as a step, called `name`, of a model file."""
        step = super().to_step(name)
        if isinstance(self.class_weight, Mapping):  # JSON would turn the keys into text
            step.settings["class_weight"] = list(self.class_weight.items())
        return step

    def _restore(self, fitted: dict[str, Any]) -> None:
        super()._restore(fitted)
        if isinstance(self.class_weight, tuple):
            self.class_weight = dict(self.class_weight)
        self._check_arrays(None, classes_=(None,))
        settings.flag("multilabel_", self.multilabel_)

    def _count_outputs(self) -> int:
        return 1 if len(self.classes_) == 2 and not self.multilabel_ else len(self.classes_)

    def _patterns(self, inputs: Array, y: Any, sample_weight: Any, reset: bool) -> Patterns:
        labels = _checked_labels(y)
        if reset:
            self.multilabel_ = labels.ndim == 2
            self.classes_ = np.arange(labels.shape[1]) if self.multilabel_ else np.unique(labels)
        if len(self.classes_) < 2:
            raise InputError("y holds only one class, so there is nothing to tell apart.")
        if len(self.classes_) > MOST_CLASSES:
            raise InputError(f"y holds over {MOST_CLASSES:,} classes. For regression, use MLPRegressor.")
        if labels.shape[1:] != ((len(self.classes_),) if self.multilabel_ else ()):
            raise InputError("y has another number of columns than the first y had.")
        if self.multilabel_:
            if self.class_weight is not None:
                raise InputError("class_weight is for rows that have one class each. Use sample_weight.")
            return Patterns.of(inputs, labels.astype(np.float32), sample_weight)
        codes, weights = self._codes(labels), checked_weights(sample_weight, len(labels))
        if self.class_weight is not None:
            weights = weights * self._class_weights(np.bincount(codes, weights, len(self.classes_)))[codes]
        return Patterns.of(inputs, codes[:, None].astype(np.float32), weights)

    def _codes(self, labels: Array) -> Array:
        if object in (labels.dtype, self.classes_.dtype):  # np.isin would compare every pair, or pad to the longest
            known = pd.Index(labels, object).isin(self.classes_)
        else:
            known = np.isin(labels, self.classes_.tolist())
        if not known.all():
            raise InputError(
                f"y has the class {labels[~known].tolist()[0]!r}, but the classes are {listed(self.classes_.tolist())}."
                " Every class must be in the training rows, or in `classes` at the first partial_fit."
            )
        return np.searchsorted(self.classes_, labels)

    def _class_weights(self, totals: Array) -> Array:
        if self.class_weight == "balanced":
            return np.divide(1, totals, out=np.zeros(len(totals)), where=totals > 0)
        classes, given = self.classes_.tolist(), cast(Mapping[Any, float], self.class_weight)
        if unknown := [name for name in given if name not in classes]:
            raise InputError(f"class_weight names {unknown[0]!r}, but the classes are {listed(classes)}.")
        return np.array([float(given.get(name, 1)) for name in classes])

    def _criterion(self, output: str) -> Criterion:
        exclusive, squared = len(self.classes_) > 2 and not self.multilabel_, output == "logistic"
        return Criterion(SOFTMAX if exclusive and not squared else LOGISTIC, squared, len(self.classes_) * exclusive)

    def _target_scaling(self, targets: Array) -> Scaling:
        return Scaling.none()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


def _compact(labels: Any) -> Any:
    """NumPy and scikit-learn would pad each text in a list to the longest."""
    is_text = isinstance(labels, list | tuple) and labels and all(isinstance(label, str) for label in labels)
    return text_array(labels) if is_text else labels


def _checked_labels(y: Any) -> Array:
    """A label for each row, or a table of 0 and 1."""
    if y is None:
        raise InputError("A classifier requires y to be passed, but the target y is None.")
    y = _compact(y)
    if type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biuU":
        return y
    if (
        isinstance(y, list | pd.Series | np.ndarray)
        and np.ndim(y) == 1
        and (gaps := np.flatnonzero(pd.isna(np.asarray(y, object)))).size
    ):
        raise InputError(f"y has NaN or no label in row {gaps[0] + 1} (counting from 1). Label the row, or remove it.")
    with as_input_errors():
        labels: Array = check_array(
            y.toarray() if scipy.sparse.issparse(y) else y, ensure_2d=False, dtype=None, input_name="y"
        )
        if labels.dtype == object and not all(isinstance(label, str) for label in labels.flat):
            raise InputError(
                "Unknown label type: y mixes text with numbers or NaN. Give every row a label of one kind."
            )
        check_classification_targets(labels)
        return (
            labels if type_of_target(labels) == "multilabel-indicator" else np.asarray(column_or_1d(labels, warn=True))
        )
