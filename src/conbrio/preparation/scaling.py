"""Raw data brought into the range of a net's visible units."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from conbrio.core import settings
from conbrio.core.errors import InputError, as_input_errors
from conbrio.core.masks import masked_as_nan
from conbrio.core.memory import Array, Floats, map_rows, pieces
from conbrio.core.options import Options, option
from conbrio.core.phrases import listed
from conbrio.core.pictures import ImageLayout
from conbrio.dense.options import UnitsName
from conbrio.dense.units import UNITS, Kind
from conbrio.preparation.clipping import without_far_off
from conbrio.preparation.names import find_columns
from conbrio.preparation.ranges import Ranges, column_ranges, divide_by_255, is_eight_bit, is_nearly_fractions
from conbrio.training.estimator import Estimator, fitting

METHODS = {
    "none": "already within 0..1",
    "bytes": "divided by 255",
    "range": "scaled to 0..1 by each column's range",
    "raw": "taken as they are",
}
LEAST_IMAGES = 100  # whose mean shows how they are laid out, and shows none of them


@dataclass(eq=False, repr=False)
class ScalerOptions(Options):
    image_shape: Sequence[int] | None = option(None, "How a row is drawn. Images within 0..255 count as 8-bit.")
    image_order: Literal["C", "F"] = option("C", "Whether the pixels go by rows, or by columns as in MATLAB.")
    columns: Sequence[str] | None = option(None, "The training table's columns, so that later files match by name.")
    target: str | None = option(None, "The column of that table that held the labels.")
    units: UnitsName = option("binary", "Those of the RBM that follows, over whose range 0..1 is then stretched.")


class UnitScaler(ScalerOptions, OneToOneFeatureMixin, TransformerMixin, Estimator):  # type: ignore[misc]
    """Scales data into 0..1 in the way that suits the training data, and treats later data the same.

    Attributes
    ----------
    method_ : "none" for data already in 0..1; "bytes" for 8-bit data, which is divided by 255; "raw", which changes
        nothing, for Gaussian units and for spin data that has negative values and is within -1..1; otherwise "range".
    low_, high_ : each column's range, which "range" maps onto 0..1. It leaves out a few far-off cells, and clips them.
    was_uint8_ : whether the training data was. Fractions are then taken for its values over 255.
    mean_ : for a hundred images or more, the mean one.

    Examples
    --------
    >>> cb.UnitScaler().fit_transform([[10], [15], [30]]).ravel()
    array([0.  , 0.25, 1.  ], dtype=float32)
    """

    @property
    def image(self) -> ImageLayout | None:
        return None if self.image_shape is None else ImageLayout(tuple(self.image_shape), self.image_order)

    @property
    def names(self) -> tuple[str, ...]:
        """Those of the training columns, if they had any."""
        return tuple(self.columns or getattr(self, "feature_names_in_", ()))

    @property
    def kind(self) -> Kind:
        return UNITS[self.units].visible

    @fitting
    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Choose the method for the rows `X`. `y` is not used."""
        table, kind = self._table(X, reset=True), self.kind
        ranges = column_ranges(table)
        if kind.is_real or (kind.low <= ranges.low.min() < 0 and ranges.high.max() <= kind.high):
            self.method_ = "raw"
        elif ranges.within(1):
            self.method_ = "none"
        else:
            self.method_ = "bytes" if is_eight_bit(table, ranges, bool(self.image)) else "range"
        self.low_, self.high_ = ranges
        self.was_uint8_ = bool(table.dtype == np.uint8)
        self.__dict__.pop("mean_", None)
        if self.image and len(table) >= LEAST_IMAGES:
            self.mean_ = table.mean(axis=0, dtype=np.float64)
        if not self.image and self.method_ == "range":
            self.low_, self.high_ = without_far_off(table, ranges, self.names)
        return self

    def transform(self, X: ArrayLike) -> Array:
        """`X` as the units take it. Data that needs no change is returned itself, not copied."""
        return self.scaled(self._table(X, reset=False))

    def scaled(self, table: Array, *, image: bool = False) -> Array:
        """`transform` for a `table` of the right columns, which may be known to hold an `image` a row.

        It gives an array whatever scikit-learn's output is set to.
        """
        check_is_fitted(self)
        ranges, (_, low, high, *_), image = column_ranges(table), self.kind, image or bool(self.image)
        if self.method_ == "raw":
            if not low <= ranges.low.min() <= ranges.high.max() <= high:
                raise InputError(f"The data runs from {ranges}, but the training data was within {low}..{high}.")
            return self._at_training_depth(table, ranges) if self.image else table
        fractions = self._fractions(table, ranges, image)
        return map_rows(lambda piece: (high - low) * piece + low, fractions, table.shape[1]) if low else fractions

    def _fractions(self, table: Array, ranges: Ranges, image: bool) -> Floats:
        if self.method_ == "range":
            if getattr(self, "was_uint8_", False) and ranges.within(1) and (ranges.high % 1).any():  # as Dataset.X is
                return map_rows(lambda piece: self._stretch(255 * piece), table, table.shape[1])
            return map_rows(
                self._stretch, self._at_training_depth(table, ranges) if self.image else table, table.shape[1]
            )
        if self._needs_dividing(table, ranges, image):
            return divide_by_255(table)
        if table.dtype == np.float32 and table.flags.c_contiguous:
            return table
        return map_rows(np.asarray, table, table.shape[1])

    def inverse_transform(self, X: ArrayLike) -> Array:
        """The units' values `X`, back on the training data's scale."""
        check_is_fitted(self)
        scaled = np.asarray(masked_as_nan(X))
        if scaled.shape[1:] != (self.n_features_in_,):
            raise InputError(f"Expected rows of {self.n_features_in_} values, but the data has shape {scaled.shape}.")
        if self.kind.low and self.method_ != "raw":
            scaled = (scaled - self.kind.low) / (self.kind.high - self.kind.low)
        if self.method_ == "range":
            return np.asarray(self.low_ * (1 - scaled.astype(np.float64)) + self.high_ * scaled)
        return scaled * np.float32(255) if self.method_ == "bytes" else scaled

    def clipped_share(self, X: ArrayLike) -> float:
        """The fraction of the values in `X` that `transform` clips, because training saw nothing so far out."""
        return self.share_outside(self._table(X, reset=False))

    def share_outside(self, table: Array) -> float:
        """`clipped_share` for a `table` of the right columns."""
        if self.method_ != "range":
            return 0.0
        outside = ((table[run] < self.low_) | (table[run] > self.high_) for run in pieces(*table.shape))
        return float(sum(map(np.count_nonzero, outside)) / table.size)

    def describe(self) -> str:
        """What is done with the values, in words."""
        check_is_fitted(self)
        span = f"{self.kind.low}..{self.kind.high}"
        if self.method_ == "raw" and not self.kind.is_real:
            return f"already within {span}"
        return METHODS[self.method_] + f", and then stretched over {span}" * bool(
            self.kind.low and self.method_ != "raw"
        )

    def _restore(self, fitted: dict[str, Any]) -> None:
        super()._restore(fitted)
        self.check_settings()
        settings.choice("method_", self.method_, list(METHODS))
        self._check_arrays(float, low_=(self.n_features_in_,), high_=(self.n_features_in_,))
        if hasattr(self, "mean_"):
            self._check_arrays(float, mean_=(self.n_features_in_,))

    def _table(self, X: ArrayLike, *, reset: bool) -> Array:
        if not reset:
            check_is_fitted(self)
            if self.columns and isinstance(X, pd.DataFrame) and not hasattr(self, "feature_names_in_"):
                is_named = X.columns.dtype.kind not in "iu"
                X = (X.iloc[:, places_of(self.columns, list(map(str, X.columns)), "X")] if is_named else X).to_numpy()
        with as_input_errors():
            table: Array = validate_data(self, masked_as_nan(X), reset=reset, ensure_all_finite=False)
        return table

    def _stretch(self, piece: Array) -> Array:
        # Halving is exact, and keeps the widest span finite. A column that was constant goes to 0.
        low, span = self.low_ / 2, self.high_ / 2 - self.low_ / 2
        return np.asarray((np.clip(piece, self.low_, self.high_) / 2 - low) / np.where(span > 0, span, 1))

    def _needs_dividing(self, table: Array, ranges: Ranges, image: bool) -> bool:
        """One model takes the same images as bytes or as fractions, whichever it was trained on."""
        if self.method_ == "bytes" and table.dtype.kind in "iu" and ranges.within(255):
            return True
        if ranges.within(1):
            return False
        if self.method_ == "bytes" and ranges.within(255):
            if not is_nearly_fractions(table):
                return True
            raise InputError(
                f"The data is within 0..1, as if it were scaled, but for a few values such as {_largest(table, ranges)}"
                ". Correct those, or give whole numbers to be divided by 255."
            )
        if is_eight_bit(table, ranges, image):
            return True
        top = 255 if self.method_ == "bytes" else 1
        other = f", or correct {_largest(table, ranges)}" if ranges.high.max() > top else ""
        raise InputError(
            f"The data runs from {ranges}, but the training data was within 0..{top}. "
            f"Scale it as the training data was scaled{other}."
        )

    def _at_training_depth(self, table: Array, ranges: Ranges) -> Array:
        """Images for a model that does not bring bytes and fractions to one scale."""
        trained = Ranges(self.low_, self.high_)
        if trained.within(1) and is_eight_bit(table, ranges, image=True):
            return divide_by_255(table)
        are_fractions = table.dtype.kind == "f" and ranges.within(1) and not ranges.within(0)
        bright = np.quantile(self.high_, 0.9, method="lower")  # which no stray pixel decides
        if not are_fractions or trained.low.min() < 0 or bright <= 10:
            return table
        if trained.within(255) and bright > 127:
            return map_rows(lambda piece: 255 * piece, table, table.shape[1])
        raise InputError(f"The images are within 0..1, but those of training ran from {trained}. Scale them alike.")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def places_of(wanted: Sequence[str], names: Sequence[str], source: str) -> list[int]:
    """Where each training column is among the `names` of a later table."""
    if tuple(names) == tuple(wanted):
        return list(range(len(names)))
    found = find_columns(wanted, names)
    if missing := [name for name in wanted if name not in found]:
        raise InputError(f"{source} lacks columns that the model was trained on: {listed(missing)}.")
    if len(set(found.values())) < len(wanted):
        raise InputError(f"The columns of {source} differ from the training table's, and a name is used twice.")
    return [found[name] for name in wanted]


def _largest(table: Array, ranges: Ranges) -> str:
    row = table[:, column := int(ranges.high.argmax())].argmax()
    return f"the {table[row, column]:.9g} in row {row + 1:,}, column {column + 1:,}"
