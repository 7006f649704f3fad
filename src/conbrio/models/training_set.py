"""Training data made ready for a net, with the preparation that was fitted to it and an account of that."""

import logging
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from conbrio.belief.readout import encode_labels
from conbrio.core.errors import InputError
from conbrio.core.memory import Array
from conbrio.core.naming import setting
from conbrio.core.phrases import listed
from conbrio.formats.dataset import Dataset, Settled
from conbrio.formats.table import FrameTable, Table
from conbrio.formats.targets import CLASSIFICATION, MULTI_LABEL, REGRESSION, read_targets, task_of
from conbrio.formats.text import Notation
from conbrio.models.examples import Examples, Expectation, Preparation, from_numbers, tell, with_targets
from conbrio.models.labels import spelt
from conbrio.models.options import TableOptions
from conbrio.preparation.cells import Cells
from conbrio.preparation.clipping import clipped
from conbrio.preparation.columns import Number, Unused
from conbrio.preparation.outliers import far_off
from conbrio.preparation.ranges import column_ranges, is_eight_bit
from conbrio.preparation.recognition import recognise
from conbrio.preparation.scaling import UnitScaler
from conbrio.preparation.table_preparer import TablePreparer

LEAST_PIXELS = 64
MOST_LISTED = 40  # of more columns, the plain ones are only counted

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingSet:
    raw: Any  # a DataFrame or an array
    X: Array
    y: Any  # an array, or None where there is no task
    task: str | None
    preparation: Preparation
    notation: Notation | None = None
    validation: Examples | None = None
    test: Examples | None = None
    columns: tuple[str, ...] = ()  # where there is no preparation to hold them
    settled: Settled | None = None

    @property
    def expectation(self) -> Expectation:
        classes = np.unique(self.y) if self.task == CLASSIFICATION else None
        return Expectation(
            self.preparation, self.X.shape[1], classes, self.columns, self.notation, bool(self.task), self.settled
        )

    @property
    def facts(self) -> dict[str, Any]:
        """What later files are held to, for the model's metadata."""
        return {name: value for name in ("notation", "columns", "settled") if (value := getattr(self, name))}

    def take(self, rows: Array) -> Self:
        """Some of the rows, with a preparation of a table that has seen those alone."""
        y = None if self.y is None else self.y[rows]
        if not isinstance(self.preparation, TablePreparer):
            return replace(self, raw=self.raw[rows], X=self.X[rows], y=y)
        raw, preparer = self.raw.iloc[rows], self.preparation.alike()
        return replace(self, raw=raw, X=preparer.fit(raw).prepare(raw)[0], y=y, preparation=preparer)

    def with_parts(self, data: Dataset, source: str) -> Self:
        """With the validation and test parts that came in the same file."""
        validation, test = (
            from_numbers(part, self.expectation, f"the {name} part of {source}") if part else None
            for name, part in (("validation", data.validation), ("test", data.test))
        )
        return replace(self, validation=validation, test=test, settled=data.settled)


def fit_scaler(data: Dataset, units: Any = "binary", *, as_bytes: bool = False) -> UnitScaler:
    shape, order = data.image or (None, "C")
    scaler = UnitScaler(shape, order, columns=data.columns, target=data.target, units=units).fit(data.values)
    if as_bytes:
        scaler.method_ = "bytes"
    log.info("The values are %s.", scaler.describe())
    return scaler


def inherited_scaler(scaler: UnitScaler, data: Dataset) -> UnitScaler:
    """An earlier model's, for a new one: with the new target, and with what only the new data says of its inputs."""
    own = deepcopy(scaler).set_params(target=data.target, columns=scaler.names or data.columns)
    if data.image and not own.image:
        own.set_params(image_shape=data.image.shape, image_order=data.image.order)
    return own


def for_visible_units(data: Dataset, scaler: UnitScaler, source: str) -> TrainingSet:
    """For a belief net or a Boltzmann machine, whose labels are classes."""
    if data.y is not None:
        if data.y.ndim > 1:
            raise InputError(f"The data has {data.y.shape[1]} outputs a row, not a class. Train an mlp on it.")
        encode_labels(data.y)
    X = from_numbers(data, Expectation(scaler, scaler.n_features_in_, None, predicts=False), source).X
    if scaler.kind.is_real and not data.image:
        X = clipped(X, scaler.names)
    return TrainingSet(data.values, X, data.y, None if data.y is None else CLASSIFICATION, scaler).with_parts(
        data, source
    )


def of_dataset(data: Dataset, task: str | None, source: str) -> TrainingSet:
    """For a perceptron."""
    if data.y is None:
        raise InputError(
            f"A perceptron needs something to predict. Give the labels of {source} with {setting('labels')}, or "
            f"name their variable in a .mat or .npz file with {setting('target')}."
        )
    settled = _settled(data.y, task, "the outputs" if data.y.ndim > 1 else "the labels")
    training = _of_numbers(data, *settled).with_parts(data, source)
    return training if training.test and training.test.y is not None else replace(training, test=None)


def of_table(table: Table, targets: Sequence[str], y: Array | None, options: TableOptions) -> TrainingSet:
    """For a perceptron. `y` are any labels that were given apart."""
    frame, names, task = table.cells, list[str](), str(options.task or "") or None
    kinds = {table.named([str(name)])[0]: kind for name, kind in (options.kinds or {}).items()}
    ignore = table.named([options.ignore] if isinstance(options.ignore, str) else list(map(str, options.ignore)))
    if y is None and not targets:
        raise InputError(
            f"Say which column to predict, with {setting('target')}. {table.path} has {listed(list(frame), 20)}."
        )
    if y is None:
        asked = table.named(targets)
        kind = kinds.get(asked[0], "")
        task = task or {"category": CLASSIFICATION, "number": REGRESSION}.get(kind)
        names, found, y, rows, notes = read_targets(table, asked, task, ["NA"] * (kind == "category"), far_off, kinds)
        frame = frame[rows]
        tell(notes)
        if isinstance(table, FrameTable) and len(names) == 1 and frame[names[0]].dtype == bool:
            y = frame[names[0]].to_numpy()
        y, task = _settled(y, task, listed(names), found if len(names) == 1 else None)
    else:
        frame, y = with_targets(frame, y)
        y, task = _settled(y, task, "the labels")
    if len(names) <= 1 and not (ignore or kinds) and (pixels := _pixels(table, frame, names)):
        return _of_numbers(pixels, y, task)
    preparer = TablePreparer(
        ignore=ignore, encoding=kinds or None, target=names, missing=table.notation.missing, verbose=False
    )
    try:
        strays, (X, _) = preparer.learn(frame), preparer.prepare(frame)
    except InputError as error:
        raise InputError(f"{table.path}: {error}") from error
    _tell_columns(preparer)
    tell(strays)
    return TrainingSet(frame, X, y, task, preparer)


def _of_numbers(data: Dataset, y: Array, task: str) -> TrainingSet:
    """Pixels are scaled alike. Other numbers are left to the net, since a UnitScaler would clip later ones."""
    if not data.image and not data.holds_bytes:
        X = clipped(data.values, data.columns)
        return TrainingSet(data.values, X, y, task, None, columns=data.columns or ())
    scaler = fit_scaler(data, as_bytes=not data.image)
    return TrainingSet(data.values, scaler.scaled(data.values), y, task, scaler)


def _pixels(table: Table, frame: pd.DataFrame, targets: list[str]) -> Dataset | None:
    """The table as 8-bit images, if it is that."""
    frame = frame.drop(columns=targets)
    if frame.shape[1] < LEAST_PIXELS or any(dtype.kind != "i" for dtype in frame.dtypes):
        return None
    values = frame.to_numpy()
    if not is_eight_bit(values, column_ranges(values), image=False):
        return None
    if any(recognise(Cells(column, name))[0] == "identifier" for name, column in frame.items()):
        return None
    if not table.has_header:
        return Dataset(values)
    return Dataset(values, columns=tuple(frame.columns), target=next(iter(targets), None))


def _settled(y: Array, task: str | None, name: str, guessed: str | None = None) -> tuple[Array, str]:
    """The targets as a net takes them, and the task."""
    if y.ndim > 1 and task != REGRESSION and np.isin(y, (0, 1)).all():
        log.info(
            "The task is multi-label: each of %s is 0 or 1. For numbers, give %s.", name, setting("task", REGRESSION)
        )
        return y.astype(np.int64), MULTI_LABEL
    task, is_guessed = task or guessed or task_of(y), task is None
    if task == REGRESSION:
        if y.dtype.kind not in "iufb":
            raise InputError(f"Regression needs numbers, and {name} are text.")
        if not np.ptp(y := y.astype(np.float64), axis=0).any():
            raise InputError(f"Every row has the same value of {name}, so there is nothing to learn.")
        overrule = f" For classes, give {setting('task', CLASSIFICATION)}." * bool(
            is_guessed and y.ndim == 1 and (y % 1 == 0).all()
        )
        log.info("The task is regression of %s, from %g to %g.%s", name, y.min(), y.max(), overrule)
        return y, task
    if y.ndim > 1:
        raise InputError(f"Classification needs one class for each row, or outputs of 0 and 1, unlike {name}.")
    y = spelt(y) if y.dtype.kind == "f" else y
    classes, counts = np.unique(y, return_counts=True)
    if len(classes) < 2:
        raise InputError(f"There is only one class in {name}, {classes[0]}, so there is nothing to tell apart.")
    if len(classes) > 100 and np.count_nonzero(counts == 1) > len(y) / 2:
        raise InputError(f"Most rows have a class of their own in {name}, as if it named them. Check the target.")
    sizes = listed([f"{label} ({count:,})" for label, count in zip(classes, counts, strict=True)], 10)
    overrule = f" For a number, give {setting('task', REGRESSION)}." * (
        is_guessed and y.dtype.kind in "iu" and len(classes) > 2
    )
    log.info("The task is classification of %s, into %s classes: %s.%s", name, len(classes), sizes, overrule)
    if once := classes[counts == 1].tolist():
        log.info(
            "There is only one row of %s. It is learned from, and never held out. Check its spelling.", listed(once)
        )
    return y, task


def _tell_columns(preparer: TablePreparer) -> None:
    columns = [column for column in preparer.columns_ if not (isinstance(column, Unused) and column.role == "target")]
    is_long = len(columns) > MOST_LISTED
    plain = {column.name: column for column in columns if is_long and type(column) is Number and not column.gaps}
    width = min(30, max(len(column.name) for column in columns))
    for column in columns:
        if column.name not in plain:
            log.info("  %-*s  %s", width, column.name, column.describe())
    if plain:
        log.info("  %s: numbers, standardised", listed(list(plain)))
    if any(isinstance(column, Unused) and column.role == "identifier" and column.reason for column in columns):
        log.info("To learn from an identifier, give %s, or category.", setting("kinds", {"COLUMN": "number"}))
