"""From a table's cells to a data set of numbers, or to labels."""

from dataclasses import replace

import numpy as np
import pandas as pd

from conbrio.core.errors import InputError
from conbrio.core.memory import Array
from conbrio.core.naming import setting
from conbrio.core.phrases import listed
from conbrio.core.text import text_array
from conbrio.formats.arrays import dataset_from_array
from conbrio.formats.dataset import Dataset
from conbrio.formats.labels import LABEL_NAMES, labels_from_array
from conbrio.formats.table import Table
from conbrio.formats.targets import REGRESSION, read_targets
from conbrio.preparation.cells import Cells

TRUTH = {"true": 1, "false": 0}


def dataset_from_table(table: Table, target: str | None) -> Dataset:
    """Every column but `target` must be all numbers."""
    cells, y, header, notes = table.cells, None, None, list(table.notes)
    if target is not None:
        position = table.position(target)
        header = cells.columns[position] if table.has_header else None
        y = labels_from_array(_labels(table, cells.iloc[:, position]), len(cells), str(table.path))
        cells = cells.iloc[:, np.arange(cells.shape[1]) != position]
        if cells.empty:
            raise InputError(f"{table.path} has no columns besides the target, {target}.")
    elif name := next((name for name in cells.columns if name.lower() in LABEL_NAMES - {"y"}), None):
        notes.append(f"The column {name} was read as an input. If it holds labels, give {setting('target', name)}.")
    origin = "text with a header" if table.has_header else "text with no header"
    dataset = dataset_from_array(_matrix(table, cells), str(table.path), origin)
    dataset = replace(dataset, columns=tuple(cells.columns) if table.has_header else None, notes=tuple(notes))
    return dataset if y is None else replace(dataset, target=header).with_labels(y)


def labels_from_table(table: Table, count: int) -> tuple[Array, list[str]]:
    """The labels of `count` examples, from one column, one line or one-hot rows, and notes.

    A regression target that is missing comes as NaN.
    """
    cells, notes = table.cells, list(table.notes)
    if (
        cells.shape == (count, 1)
        and (found := read_targets(table, cells.columns)).task == REGRESSION
        and not found.rows.all()
    ):
        labels = np.full(count, np.nan)
        labels[found.rows] = found.y
        return labels, notes + found.notes
    if cells.shape[1] == 1:
        labels = _labels(table, cells.iloc[:, 0])
        # Above a column of words, only the count gives a header away.
        if (
            labels.dtype.kind in "UO"
            and not table.has_header
            and len(labels) == count + 1
            and labels[0] not in labels[1:]
        ):
            notes.append(f"Took {labels[0]} as the header of {table.path.name}.")
            labels = labels[1:]
    elif all(dtype.kind in "iuf" for dtype in cells.dtypes):
        labels = _matrix(table, cells)
    else:
        raise InputError(f"{table.path} has the columns {listed(list(cells.columns))}. Keep only that of the labels.")
    return labels_from_array(labels, count, str(table.path)), notes


def _labels(table: Table, column: pd.Series) -> Array:
    if (missing := column.isna()).any():
        raise InputError(
            f"{table.path} has no label on line {missing.idxmax()}, column {column.name}. "
            "Fill it in, or remove the row."
        )
    if column.dtype.kind in "iufb":
        return np.asarray(column)
    # Beside a word, a whole number has become a float.
    return text_array([str(x).removesuffix(".0" * isinstance(x, float)) for x in column.tolist()])


def _matrix(table: Table, cells: pd.DataFrame) -> Array:
    columns = [_numbers(table, column) for _, column in cells.items()]
    # Never uint8, which would pass small counts off as pixels.
    is_small = all(column.dtype.kind == "i" and column.min() >= -(2**31) and column.max() < 2**31 for column in columns)
    return np.stack(columns, axis=1, dtype=np.int32 if is_small else None)


def _numbers(table: Table, column: pd.Series) -> Array:
    if column.dtype.kind in "iuf":
        numbers = np.asarray(column)
    else:
        cells = Cells(column, column.name, table.decimal)
        truths = cells.spread([TRUTH.get(name.lower(), np.nan) for name in cells.names], np.nan)
        numbers = np.where(np.isnan(truths), cells.numbers, truths)
        numbers = np.asarray(pd.to_numeric(numbers, downcast="integer"))
    if (faulty := ~np.isfinite(numbers)).any():
        line = column.index[faulty.argmax()]
        raise InputError(
            f"{table.path}, line {line}, column {column.name}: {_fault(column, line, numbers, table.why_missing)}"
        )
    return numbers


def _fault(column: pd.Series, line: int, numbers: Array, why_missing: str) -> str:
    cell = column[line]
    if pd.isna(cell):
        return f"the value is missing or NaN. {why_missing or 'Put a number there, or remove the row.'}"
    if not isinstance(cell, str):
        found = "a date or a time" if column.dtype.kind in "mM" else "infinite"
        return f"the value is {found}. Put a number there, or remove the row."
    if np.isnan(numbers).all():
        target = setting("target", column.name)
        return f"{cell[:40]!r} is not a number. Remove the column or, if it holds labels, give {target}."
    return f"{cell[:40]!r} is not a number. Correct it, or remove the row."
