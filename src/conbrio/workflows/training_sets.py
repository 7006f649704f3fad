"""A file of any kind, made ready to train a perceptron on, with an account of what was made of it."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from conbrio.core import settings
from conbrio.core.errors import InputError
from conbrio.core.memory import Array
from conbrio.core.phrases import listed
from conbrio.formats.dataset import Dataset
from conbrio.formats.reading import Source, as_dataset, open_data, read_labels
from conbrio.formats.table import Table
from conbrio.formats.targets import CLASSIFICATION, MULTI_LABEL, REGRESSION, TASKS, read_targets, task_of
from conbrio.preparation.cells import Cells
from conbrio.preparation.columns import Number, Unused
from conbrio.preparation.ranges import column_ranges, is_eight_bit
from conbrio.preparation.recognition import recognise
from conbrio.preparation.table_preparer import TablePreparer
from conbrio.workflows import inputs, readouts
from conbrio.workflows.examples import Examples, Expectation, from_numbers, read_examples, tell_table
from conbrio.workflows.perceptron_parts import Preparation

LEAST_PIXELS = 64
MOST_LISTED = 40  # of more columns, the plain ones are only counted

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingSet:
    """All that training needs."""

    raw: Any  # a DataFrame or an array
    X: Array
    y: Array
    task: str
    preparation: Preparation
    validation: Examples | None = None
    test: Examples | None = None

    @property
    def expectation(self) -> Expectation:
        return Expectation(
            self.preparation, self.X.shape[1], np.unique(self.y) if self.task == CLASSIFICATION else None
        )

    def with_test(self, source: Source, targets: Sequence[str]) -> Self:
        """`targets` are the training table's, as the user named them."""
        if not isinstance(self.preparation, TablePreparer) and not source.labels:
            source = source._replace(targets=targets)
        test = read_examples(source, self.expectation, for_testing=True)
        if test.y is None:
            raise InputError(f"{source.path} has no labels. Give it the target column, or give --test-labels.")
        if test.y.shape[1:] != self.y.shape[1:]:
            raise InputError(f"{source.path} has not as many outputs as the training data.")
        return replace(self, test=test)


def read_training_set(source: Source, task: str | None, ignore: Sequence[str], kinds: Mapping[str, str]) -> TrainingSet:
    """Read training data, fit its preparation, and say what was made of it."""
    if task is not None:
        settings.choice("--task", task, TASKS)
    content = open_data(source)
    if isinstance(content, Table):
        return _of_table(content, source, task, ignore, kinds)
    if ignore or kinds:
        raise InputError(f"--ignore and --encoding name the columns of a table, and {source.path} is none.")
    data = as_dataset(content, source.labels, None, None)
    inputs.tell(data, source.path)
    if data.y is None:
        raise InputError(f"A perceptron needs something to predict. Give the labels of {source.path} with --labels.")
    return of_dataset(data, task, source.path)


def of_dataset(data: Dataset, task: str | None, source: object) -> TrainingSet:
    """From numbers that have labels."""
    assert data.y is not None
    training = _of_numbers(data, *_settled(data.y, task, "the outputs" if data.y.ndim > 1 else "the labels"))
    validation, test = (
        from_numbers(part, training.expectation, f"the {name} part of {source}") if part else None
        for name, part in (("validation", data.validation), ("test", data.test))
    )
    return replace(training, validation=validation, test=test if test and test.y is not None else None)


def _of_table(
    table: Table, source: Source, task: str | None, ignore: Sequence[str], kinds: Mapping[str, str]
) -> TrainingSet:
    tell_table(table)
    frame, names = table.cells, list[str]()
    if source.labels:
        y, notes = read_labels(source.labels, len(frame))
    elif source.targets:
        asked = table.named(source.targets)
        kinds = {table.named([name])[0]: kind for name, kind in kinds.items()}
        is_named_category = kinds.get(asked[0]) == "category"
        task = task or (
            CLASSIFICATION if is_named_category else REGRESSION if kinds.get(asked[0]) == "number" else None
        )
        names, found, y, rows, notes = read_targets(table, asked, task, ["NA"] * is_named_category)
        frame, task = frame[rows], found if len(names) == 1 else task
    else:
        raise InputError(f"Say which column to predict, with --target. {table.path} has {listed(list(frame), 20)}.")
    for note in notes:
        log.info("%s", note)
    y, task = _settled(y, task, listed(names) or "the labels")
    if len(names) <= 1 and not (ignore or kinds) and (pixels := _pixels(table, frame, names)):
        return _of_numbers(pixels, y, task)
    preparer = TablePreparer(ignore=table.named(ignore), encoding=dict(kinds) or None, target=names, verbose=False)
    try:
        X = preparer.fit_transform(frame)
    except InputError as error:
        raise InputError(f"{table.path}: {error}") from error
    preparer.notation_ = table.layout.separator, table.decimal
    _tell_columns(preparer)
    return TrainingSet(frame, X, y, task, preparer)


def _of_numbers(data: Dataset, y: Array, task: str) -> TrainingSet:
    """Pixels are scaled alike. Other numbers are left to the net, since a UnitScaler would clip later ones."""
    if not data.image and not is_eight_bit(data.values, column_ranges(data.values), image=False):
        return TrainingSet(data.values, data.values, y, task, None)
    scaler = inputs.fit_scaler(data)
    return TrainingSet(data.values, scaler.transform(data.values), y, task, scaler)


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


def _settled(y: Array, task: str | None, name: str) -> tuple[Array, str]:
    """The targets as a net takes them, and the task."""
    if y.ndim > 1 and task != REGRESSION and np.isin(y, (0, 1)).all():
        log.info("The task is multi-label: each of %s is 0 or 1. For quantities, give --task regression.", name)
        return y.astype(np.int64), MULTI_LABEL
    task = task or task_of(y)
    if task == REGRESSION:
        if y.dtype.kind not in "iufb":
            raise InputError(f"Regression needs numbers, and {name} are text.")
        if not np.ptp(y := y.astype(np.float64), axis=0).any():
            raise InputError(f"Every row has the same value of {name}, so there is nothing to learn.")
        overrule = " For classes, give --task classification." * bool(y.ndim == 1 and (y % 1 == 0).all())
        log.info("The task is regression of %s, from %g to %g.%s", name, y.min(), y.max(), overrule)
        return y, task
    if y.ndim > 1:
        raise InputError(f"Classification needs one class for each row, or outputs of 0 and 1, unlike {name}.")
    y = readouts.spelt(y) if y.dtype.kind == "f" else y
    classes, counts = np.unique(y, return_counts=True)
    if len(classes) < 2:
        raise InputError(f"There is only one class in {name}, {classes[0]}, so there is nothing to tell apart.")
    if len(classes) > 100 and np.count_nonzero(counts == 1) > len(y) / 2:
        raise InputError(f"Most rows have a class of their own in {name}, as if it named them. Check the target.")
    sizes = listed([f"{label} ({count:,})" for label, count in zip(classes, counts, strict=True)], 10)
    overrule = " For a quantity, give --task regression." * (y.dtype.kind in "iu" and len(classes) > 2)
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
        log.info("To learn from an identifier, give --encoding COLUMN=number or COLUMN=category.")
