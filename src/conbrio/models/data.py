"""The one way from a file, or from data in memory, to a net's examples."""

import logging
import os
from copy import copy
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy.sparse

from conbrio.core.errors import InputError, as_input_errors
from conbrio.core.masks import masked_as_nan
from conbrio.core.memory import Array
from conbrio.core.naming import setting
from conbrio.core.options import declared
from conbrio.core.phrases import counted
from conbrio.core.pictures import checked_layout
from conbrio.core.text import text_array
from conbrio.formats.arrays import dataset_from_array, densified
from conbrio.formats.dataset import Dataset
from conbrio.formats.labels import without_codes
from conbrio.formats.reading import Source, as_dataset, open_data, read_labels
from conbrio.formats.table import FrameTable, Table
from conbrio.formats.text import Dialect, Notation
from conbrio.models import training_set
from conbrio.models.examples import Examples, Expectation, from_numbers, from_table, prepared, tell
from conbrio.models.options import DataOptions, File, TableOptions
from conbrio.models.training_set import TrainingSet
from conbrio.preparation.outliers import missing_codes
from conbrio.preparation.scaling import UnitScaler
from conbrio.preparation.table_preparer import TablePreparer

NOTHING = Expectation(None, 0, None)  # is expected of training data

log = logging.getLogger(__name__)


class Data:
    """Examples as they were given. What a table's columns mean depends on the model, so each prepares its own.

    A file is read when it is first needed. For a trained model a table is read again, since the names of the training
    columns can give its header away.
    """

    def __init__(self, given: Any, options: DataOptions | None = None, name: str = "the data") -> None:
        self.options = TableOptions(
            **{key: v for key, v in vars(options or DataOptions()).items() if key in declared(TableOptions)}
        )
        if "=" in (self.options.encoding or ""):
            raise InputError(f"{setting('encoding')} is a character set. For a column's kind, use {setting('kinds')}.")
        target = self.options.target
        self.targets = [str(column) for column in ([target] if isinstance(target, str | int) else target)]
        self._given: Any
        self._y: Any
        self._given, self._y = given if isinstance(given, tuple) and len(given) == 2 else (given, None)
        self._given, self._y = masked_as_nan(self._given), masked_as_nan(self._y)
        self.path = Path(self._given).expanduser() if isinstance(self._given, str | os.PathLike) else None
        self.name = str(self.path or name)
        self.rows: Array | None = None  # those that it has, once some are held out
        self._stamp: tuple[int, ...] | None = None

    @classmethod
    def of(cls, given: Any, options: DataOptions | None = None, name: str = "the data") -> Data:
        return given if isinstance(given, Data) else cls(given, options, name)

    @cached_property
    def content(self) -> Dataset | Table:
        return self._opened(NOTHING)

    @property
    def is_labelled(self) -> bool:
        has_own = isinstance(self.content, Dataset) and self.content.y is not None
        return bool(has_own or self.targets or self.options.labels or self._y is not None)

    def with_rows(self, rows: Array) -> Self:
        part = copy(self)
        part.rows = rows
        return part

    def numbers(self) -> Dataset:
        """Every column but the target must hold numbers."""
        return self._numbers if self.rows is None else self._numbers.labelled().take(self.rows)

    def for_visible_units(self, scaling: UnitScaler | str, shape: Any = None) -> TrainingSet:
        """With a given scaler, or with one that is fitted for such units and images of any such `shape`."""
        data = self.numbers().labelled()
        if shape:
            known = data.image or getattr(scaling, "image", None)
            data = replace(data, image=checked_layout(tuple(shape), data.values.shape[1], known))
        scaler = (
            training_set.fit_scaler(data, scaling)
            if isinstance(scaling, str)
            else training_set.inherited_scaler(scaling, data)
        )
        return self._with_notation(training_set.for_visible_units(data, scaler, self.name))

    def for_perceptron(self) -> TrainingSet:
        return self._whole if self.rows is None else self._whole.take(self.rows)

    def examples(self, expected: Expectation, *, for_testing: bool = False) -> Examples:
        """For a net that learned from other data. For testing, only the rows with a target, from any test part."""
        preparer = expected.preparation if isinstance(expected.preparation, TablePreparer) else None
        if self.rows is not None:
            if preparer and isinstance(self.content, Table):
                X = prepared(preparer, self._whole.raw.iloc[self.rows], self.name)
                return Examples(X, expected.checked(self._whole.y[self.rows], self.name), self.name)
            return from_numbers(self.numbers(), expected, self.name)
        content = self._opened(expected, every_row=bool(preparer) and not for_testing)
        if preparer and isinstance(content, Table):
            self._tell(content)
            y = self._labels(len(content.cells), expected) if for_testing else None
            return from_table(content, self.targets, y, preparer, expected, for_testing)
        data = self.numbers_for(expected, for_testing, content)
        return from_numbers(data.labelled() if for_testing else replace(data, y=None), expected, self.name)

    def numbers_for(self, expected: Expectation, for_testing: bool, opened: Dataset | Table | None = None) -> Dataset:
        """A table that has the training table's target column gets its labels from that."""
        data = self._as_numbers(opened or self._opened(expected), expected)
        if for_testing and self.path and data.test and not (self.options.labels or self.options.variable):
            self._tell(data.test, f"the test part of {self.name}")
            return data.test
        self._tell(data)
        return data

    def further(self, given: Any, labels: File | None, has_target: bool) -> Data:
        """Test data of the same origin. Its `labels` may come apart, or the model may know its target column."""
        own, is_file = self.options, isinstance(given, str | os.PathLike)
        options = DataOptions(labels=labels, encoding=own.encoding, decimal=own.decimal)
        options.target = () if labels or has_target or isinstance(given, tuple) else own.target
        options.sheet = own.sheet if is_file and Dialect(own.sheet).for_file(Path(given)).sheet else None
        return Data.of(given, options, "the test data")

    @cached_property
    def _numbers(self) -> Dataset:
        if self.options.ignore or self.options.kinds:
            raise InputError(
                f"{setting('ignore')} and {setting('kinds')} name the columns of a table, for a perceptron."
            )
        self._tell(data := self._as_numbers(self.content, NOTHING))
        return data

    @cached_property
    def _whole(self) -> TrainingSet:
        if isinstance(self.content, Dataset):
            return training_set.of_dataset(self._numbers.labelled(), self.options.task, self.name)
        self._tell(self.content)
        y = self._labels(len(self.content.cells), NOTHING)
        return self._with_notation(training_set.of_table(self.content, self.targets, y, self.options))

    def _with_notation(self, training: TrainingSet) -> TrainingSet:
        return replace(training, notation=self.content.notation) if isinstance(self.content, Table) else training

    def _opened(self, expected: Expectation, every_row: bool = False) -> Dataset | Table:
        dialect = self._dialect(expected)._replace(every_row=every_row)
        content = self._read(expected, dialect)
        return content.without(dialect.missing_codes) if isinstance(content, Table) else content

    def _dialect(self, expected: Expectation) -> Dialect:
        own, usual = self.options, Notation(*expected.notation or ())
        return Dialect(own.sheet, own.encoding, own.decimal, own.header, own.separator, own.missing, usual)

    def _read(self, expected: Expectation, dialect: Dialect) -> Dataset | Table:
        given, options = self._given, self.options
        if isinstance(given, pd.DataFrame | dict) or (isinstance(given, list) and given and isinstance(given[0], dict)):
            with as_input_errors():
                return FrameTable.of(pd.DataFrame(given), self.name)
        if not self.path:
            if self.targets:
                raise InputError(f"{setting('target')} names a column of a DataFrame. With arrays, give a pair (X, y).")
            if isinstance(given, Dataset):
                return given
            with as_input_errors():
                array = densified(given, Path(self.name)) if scipy.sparse.issparse(given) else np.asarray(given)
            return dataset_from_array(array, self.name, "an array")
        if self._stamp and self._stamp != _stamp(self.path):
            raise InputError(f"{self.name} has changed since it was read. Read it again, or use another name.")
        known = getattr(expected.preparation, "feature_names_in_", expected.targets)
        known = [*known, *expected.columns, *(getattr(expected.preparation, "columns", None) or ())]
        source = Source(self.path, options.labels, self.targets, options.variable, dialect)
        width = getattr(expected.preparation, "n_features_in_", expected.width)
        content = open_data(source, known, width, expected.settled)
        self._stamp = _stamp(self.path)
        return content

    def _as_numbers(self, content: Dataset | Table, expected: Expectation) -> Dataset:
        if len(self.targets) > 1:
            raise InputError("Only a perceptron's table can have several targets.")
        target, usual = (next(iter(names), None) for names in (self.targets, expected.targets))
        data = as_dataset(content, self.options.labels, target, usual, self._dialect(expected))
        if self._y is not None and (y := self._labels(len(data.values), expected)) is not None:
            data = data.with_labels(y)
        return data if data.y is None else replace(data, y=_without_evident_codes(data.y))

    def _labels(self, rows: int, expected: Expectation) -> Array | None:
        """Any that were given apart from the rows."""
        dialect = self._dialect(expected)
        if self._y is None:
            y, notes = read_labels(self.options.labels, rows, dialect) if self.options.labels else (None, [])
            tell(notes)
            return y
        y = np.asarray(self._y)
        if y.ndim not in (1, 2) or len(y) != rows:
            raise InputError(f"There are {rows:,} rows in {self.name}, but the labels have the shape {y.shape}.")
        if (missing := np.argwhere(pd.isna(y))).size:
            raise InputError(f"Row {missing[0, 0] + 1} (counting from 1) of {self.name} has no label. Remove it.")
        y = without_codes(y[:, 0] if y.shape[1:] == (1,) else y, dialect.missing_codes)
        if y.dtype != object:  # whole numbers may be classes
            return y.astype(np.int64) if y.dtype.kind == "f" and (np.abs(y) < 2**53).all() and not (y % 1).any() else y
        return text_array(y.tolist()) if all(isinstance(label, str) for label in y) else np.array(y.tolist())

    def _tell(self, content: Dataset | Table, name: str = "") -> None:
        if self.path:
            log.info("Read %s: %s.", name or self.name, content.description)
            tell(content.notes, logging.WARNING if isinstance(content, Table) else logging.INFO)

    def __len__(self) -> int:
        if self.rows is not None:
            return len(self.rows)
        return len(self.content.values if isinstance(self.content, Dataset) else self.content.cells)

    def __str__(self) -> str:
        return f"{counted(len(self), 'row')} of {self.name}"


def _without_evident_codes(y: Array) -> Array:
    """As in a table, a regression target such as -999 is missing."""
    if y.dtype.kind != "f" or y.ndim > 1 or not len(rows := np.flatnonzero(marked := missing_codes(y))):
        return y
    count = counted(len(rows), "row")
    log.warning("Left out %s whose target is far from the rest, such as %g in row %d.", count, y[rows[0]], rows[0] + 1)
    return np.where(marked, np.nan, y)


def _stamp(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns
