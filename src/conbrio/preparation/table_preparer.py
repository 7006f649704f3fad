"""From a raw table to a net's inputs."""

import logging
from collections import Counter
from dataclasses import fields
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy.sparse
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from conbrio.core.errors import InputError
from conbrio.core.masks import masked_as_nan
from conbrio.core.memory import Array, Floats, check_fits
from conbrio.core.naming import spelt
from conbrio.core.phrases import counted, listed
from conbrio.preparation.cells import Cells, without_missing
from conbrio.preparation.columns import KINDS, Category, Column, Date, Number, Unused
from conbrio.preparation.names import as_texts, find_columns
from conbrio.preparation.options import PreparerOptions
from conbrio.preparation.recognition import COUNTER, recognise
from conbrio.training.estimator import Estimator, fitting

ASKED = "as asked"
BLOCK_VALUES, LEAST_BLOCK_ROWS = 1 << 18, 2048  # inputs are made by columns, and turned while they are in the cache

log = logging.getLogger(__name__)


class NoInputsError(InputError):
    """Every column is constant, empty or left out."""


class TablePreparer(PreparerOptions, TransformerMixin, Estimator):  # type: ignore[misc]
    """Turns a raw DataFrame into float32 inputs, and treats later tables as it treated the first.

    Numbers are standardised, text becomes one-hot, dates become times and cycles, and missing values are filled.
    Columns that are constant, or only name the rows, are left out. Later tables are matched by their columns' names.

    Attributes
    ----------
    columns_ : what was learned about each column. `describe` says it in words.

    Examples
    --------
    >>> preparer = cb.TablePreparer().fit({"mass": [3.5, None, 24], "coat": ["short", "long", "short"]})
    >>> preparer.get_feature_names_out().tolist()
    ['mass', 'mass is missing', 'coat=long', 'coat=short']
    """

    @fitting
    def fit(self, X: Any, y: object = None) -> Self:
        """Learn what each column of the table `X` holds. `y` is not used."""
        with spelt(kinds="encoding"):
            notes = self.learn(X)
        unused = [column for column in self.columns_ if isinstance(column, Unused) and column.reason not in ("", ASKED)]
        for note in [*(f"{column.name}: {column.describe()}." for column in unused), *notes] if self.verbose else ():
            log.warning("%s", note)
        return self

    def learn(self, X: Any) -> list[str]:
        """`fit` on `X`, giving a note on each column with stray words or far-off numbers, which are not kept."""
        frame, most = without_missing(_frame(X), as_texts(self.missing)), self.max_categories
        names = [str(name) for name in frame.columns]
        if twice := [name for name, count in Counter(names).items() if count > 1]:
            raise InputError(f"The table has more than one column called {listed(twice)}. Rename all but one.")
        table = [Cells(column, name) for name, (_, column) in zip(names, frame.items(), strict=True)]
        given = self._given_kinds(names)
        kinds = [(given[cells.name], "") if cells.name in given else recognise(cells) for cells in table]
        columns = [
            _fit_column(cells, *kind, most, cells.name in given) for cells, kind in zip(table, kinds, strict=True)
        ]
        if not any(column.inputs for column in columns):  # then 1, 2, 3... is what the user means to learn from
            columns = [
                Number.fit(c) if k[1] == COUNTER else old for c, k, old in zip(table, kinds, columns, strict=True)
            ]
        if not any(column.inputs for column in columns):
            reasons = listed([f"{column.name}: {column.describe()}" for column in columns])
            raise NoInputsError(f"No column is left to learn from, in {counted(len(frame), 'sample')} ({reasons}).")
        self.columns_: tuple[Column, ...] = tuple(columns)
        pairs = zip(columns, table, strict=True)
        odd = [(column, cells) for column, cells in pairs if isinstance(column, Number) and column.strays + column.far]
        return [note for column, cells in odd for note in column.stray_notes(cells)]

    def fit_transform(self, X: Any, y: object = None) -> Floats:
        """`fit` and `transform` the table `X`. `y` is not used."""
        return self.fit(X).prepare(X)[0]

    def transform(self, X: Any) -> Floats:
        """The inputs for each row of the table `X`."""
        with spelt(kinds="encoding"):
            inputs, notes = self.prepare(X)
        for note in notes if self.verbose else ():
            log.warning("%s", note)
        return inputs

    def prepare(self, X: Any) -> tuple[Floats, list[str]]:
        """The inputs for `X`, and a note on each column with missing, stray, new or far-off values."""
        check_is_fitted(self)
        frame, used = _frame(X), [column for column in self.columns_ if not isinstance(column, Unused)]
        frame, found = without_missing(frame, as_texts(self.missing)), self.locate(frame)
        if missing := [column.name for column in used if column.name not in found]:
            raise InputError(
                f"The table lacks columns that the model was trained on: {listed(missing)}. "
                f"It has {listed(list(frame.columns), 20)}."
            )
        ends = np.cumsum([0] + [len(column.inputs) for column in used]).tolist()
        check_fits(4 * len(frame) * ends[-1], f"{len(frame):,} rows of {ends[-1]:,} inputs")
        notes: list[str] = []
        series = [column for _, column in frame.items()]
        writers = [column.writer(Cells(series[found[column.name]], column.name), notes) for column in used]
        inputs, length = np.empty((len(frame), ends[-1]), np.float32), max(LEAST_BLOCK_ROWS, BLOCK_VALUES // ends[-1])
        for first in range(0, len(frame), length):
            run = slice(first, first + length)
            block = np.empty(inputs[run].shape[::-1], np.float32)
            for write, start, end in zip(writers, ends, ends[1:], strict=False):
                write(run, block[start:end])
            inputs[run] = block.T
        return inputs, notes

    def locate(self, frame: pd.DataFrame) -> dict[str, int]:
        """The place in `frame` of each training column that it has. Columns with no names go by their order."""
        names = [column.name for column in self.columns_]
        theirs = [str(name) for name in frame.columns.tolist()]
        if theirs == names:
            return {name: place for place, name in enumerate(names)}
        # read_table numbers the columns of a file with no header from 1.
        is_numbered = theirs == [str(place + 1) for place in range(len(theirs))] and set(theirs).isdisjoint(names)
        if not (is_numbered or frame.columns.dtype.kind in "iu") or set(theirs) == set(names):
            return find_columns(names, theirs)
        targets = self.names_of("target")
        orders = names, [name for name in names if name not in targets]
        if order := next((order for order in orders if len(order) == len(theirs)), None):
            return {name: place for place, name in enumerate(order)}
        raise InputError(
            f"The columns have no names, so they go by their order. X has {len(theirs)} features, but TablePreparer is "
            f"expecting {len(orders[1])} features as input: {listed(orders[1], 20)}."
        )

    def describe(self) -> dict[str, str]:
        """What is done with each column."""
        check_is_fitted(self)
        return {column.name: column.describe() for column in self.columns_}

    def alike(self) -> TablePreparer:
        """A quiet preparer, still to be fitted, that takes each column as the same kind as this one does."""
        used = [column for column in self.columns_ if not isinstance(column, Unused)]
        kinds: dict[str, Any] = {column.name: column.kind for column in used}
        for column in used:
            if isinstance(column, Date) and column.day_first is not None:
                kinds[column.name] = "day-first" if column.day_first else "month-first"
        ignored = [column.name for column in self.columns_ if column.name not in kinds]
        for column in used:
            if isinstance(column, Number) and column.far:  # a kind that is given would keep its far-off numbers
                del kinds[column.name]
        return TablePreparer(
            ignore=ignored,
            encoding=kinds,
            target=self.target,
            missing=self.missing,
            max_categories=self.max_categories,
            verbose=False,
        )

    def names_of(self, role: str) -> list[str]:
        """The columns that are left out in a `role`: "identifier", "target", "ignored", "constant" or "empty"."""
        return [column.name for column in self.columns_ if isinstance(column, Unused) and column.role == role]

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """The name of each input. `input_features` is not used."""
        check_is_fitted(self)
        return np.array([name for column in self.columns_ for name in column.inputs], object)

    @property
    def feature_names_in_(self) -> Array:
        return np.array([column.name for column in self.columns_], object)

    @property
    def n_features_in_(self) -> int:
        return len(self.columns_)

    def _given_kinds(self, names: list[str]) -> dict[str, str]:
        given: dict[str, str] = {str(name): kind for name, kind in (self.encoding or {}).items()}
        for role, columns in ("ignored", self.ignore), ("target", self.target):
            given |= dict.fromkeys([columns] if isinstance(columns, str) else map(str, columns), role)
        found = find_columns(list(given), names)
        if unknown := [name for name in given if name not in found]:
            raise InputError(f"The table has no column {listed(unknown)}. Its columns are {listed(names, 20)}.")
        return {names[found[name]]: kind for name, kind in given.items()}

    def _fitted(self) -> dict[str, Any]:
        columns = [
            {"kind": column.kind} | {field.name: getattr(column, field.name) for field in fields(column)}
            for column in getattr(self, "columns_", ())
        ]
        return super()._fitted() | {"columns_": columns} if columns else {}

    def _restore(self, fitted: dict[str, Any]) -> None:
        super()._restore(fitted)
        self.columns_ = tuple(KINDS[facts.pop("kind")](**facts) for facts in fitted["columns_"])
        for column in self.columns_:
            column.check()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def _frame(X: Any) -> pd.DataFrame:
    if scipy.sparse.issparse(X):
        raise InputError("A TablePreparer takes a DataFrame or an array, not a sparse matrix.")
    X = X if isinstance(X, pd.DataFrame | dict | list) else np.asarray(masked_as_nan(X))
    is_records = isinstance(X, list) and all(isinstance(row, dict) for row in X)
    if not isinstance(X, pd.DataFrame | dict) and not is_records and np.ndim(X) != 2:
        raise InputError(
            "A table has rows and columns. Reshape your data: for one row, give table.iloc[[row]] or [{column: value}]."
        )
    frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X)
    if not all(frame.shape):
        lacking = "feature" if len(frame) else "sample"  # in the words that scikit-learn's checks look for
        raise InputError(f"The table has 0 {lacking}(s) (shape={frame.shape}) while a minimum of 1 is required.")
    return frame


def _fit_column(cells: Cells, kind: str, evidence: str, most_categories: int, is_given: bool) -> Column:
    match kind:
        case "number":
            return Number.fit(cells, keep_far=is_given)
        case "category":
            return Category.fit(cells, most_categories)
        case "date" | "day-first" | "month-first":
            return Date.fit(cells, None if kind == "date" else kind == "day-first")
    return Unused(cells.name, kind, ASKED if kind == "ignored" else evidence)
