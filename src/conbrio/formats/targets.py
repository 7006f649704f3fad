"""What is to be predicted: classes, spelt as their file spells them, or regression targets."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from conbrio.core.errors import InputError
from conbrio.core.memory import Array
from conbrio.core.naming import setting
from conbrio.core.phrases import counted, listed
from conbrio.formats.labels import labels_from_names
from conbrio.formats.table import Table
from conbrio.preparation.cells import Cells
from conbrio.preparation.numerals import MISSING, NUMERAL
from conbrio.preparation.outliers import missing_codes
from conbrio.preparation.recognition import holds_numbers

TASKS = CLASSIFICATION, REGRESSION = "classification", "regression"
MULTI_LABEL = "multi-label"  # the classification of several outputs, each 0 or 1
FEW_CLASSES = 20


class Targets(NamedTuple):
    names: list[str]
    task: str
    y: Array  # for the rows that have a target
    rows: Array  # marks those rows
    notes: list[str]


def task_of(y: Array) -> str:
    """Numbers are classes if there are two; or if they are whole, and few or an evenly used run from 0 or 1."""
    if y.ndim > 1 or y.dtype.kind not in "iuf":
        return REGRESSION if y.ndim > 1 else CLASSIFICATION
    values, counts = np.unique(y, return_counts=True)
    if len(values) <= 2:
        return CLASSIFICATION
    is_run = values[0] in (0, 1) and values[-1] - values[0] < len(values) and counts.min() >= max(3, counts.max() / 4)
    is_few = len(values) <= min(FEW_CLASSES, len(y) / 2)
    return CLASSIFICATION if (values % 1 == 0).all() and (is_few or is_run) else REGRESSION


def read_targets(
    table: Table,
    names: Sequence[str],
    task: str | None = None,
    classes: Sequence[str] = (),
    far: Callable[[Array], Array] = missing_codes,
    kept: Collection[str] = (),
) -> Targets:
    """The named columns, as numbers if there are several. `classes` are classes even if they look missing.

    Numbers that `far` marks are missing too, except in the columns that are `kept`.
    """
    positions = [table.position(name) for name in names]
    columns = [Cells(table.cells.iloc[:, place], table.cells.columns[place], table.decimal) for place in positions]
    if len(columns) > 1 and task == CLASSIFICATION and not all(cells.is_numeric for cells in columns):
        raise InputError(f"A classifier has one column of labels, or several of 0 and 1. Give one {setting('target')}.")
    task = REGRESSION if len(columns) > 1 else task or _task_of_column(columns[0])
    notes: list[str] = []
    if task == CLASSIFICATION:
        y, rows = _classes(table.spelt(positions[0]), classes, notes)
        if columns[0].is_numeric and (codes := missing_codes(columns[0].numbers)).any():
            notes.append(
                f"{columns[0].name}: {columns[0].instance(codes)} far from the rest taken as a class. "
                f"If that stands for a missing value, give it as {setting('missing')}."
            )
    else:
        numbers = np.column_stack(
            [_numbers(cells, table, None if cells.name in kept else far, notes) for cells in columns]
        )
        rows = ~np.isnan(numbers).any(axis=1)
        y = numbers[rows] if len(columns) > 1 else numbers[rows, 0]
    names = [cells.name for cells in columns]
    if not rows.any():
        raise InputError(f"{table.path} has no value in the column {listed(names)}. {table.why_missing}".strip())
    if lines := table.cells.index[~rows].tolist():
        notes.append(
            f"Left out {counted(len(lines), 'row')} with no {' or '.join(names)}: line{'s' * (len(lines) > 1)} "
            f"{listed(lines)}."
        )
    return Targets(names, task, y, rows, notes)


def _task_of_column(cells: Cells) -> str:
    if cells.column.dtype.name == "category":
        return CLASSIFICATION
    if not cells.is_numeric:
        cells = cells.without(cells.unit())
        share = cells.share(NUMERAL)
        if cells.has_codes or not (share >= 0.8 or (share > 0.5 and holds_numbers(cells))):
            return CLASSIFICATION
    return task_of(cells.numbers[np.isfinite(cells.numbers)])


def _numbers(cells: Cells, table: Table, far: Callable[[Array], Array] | None, notes: list[str]) -> Array:
    if unit := cells.unit():
        cells = cells.without(unit)
        notes.append(f"{cells.name} is in {unit}.")
    words = ~np.isfinite(cells.numbers) & cells.filled
    if words.sum() > cells.filled.sum() / 2:
        raise InputError(
            f"Regression needs numbers, and {cells.name} of {table.path} has text in {cells.instance(words)}."
        )
    if words.any():
        notes.append(f"{cells.name}: {cells.instance(words)} with no number taken as missing.")
    numbers = np.where(words, np.nan, cells.numbers)
    if far and (marked := far(numbers)).any():
        notes.append(
            f"{cells.name}: {cells.instance(marked)} far from the rest taken as missing. "
            f"To keep such numbers, train with {setting('kinds', {cells.name: 'number'})}."
        )
        numbers[marked] = np.nan
    return numbers


def _classes(column: pd.Series, known: Sequence[str], notes: list[str]) -> tuple[Array, Array]:
    codes, uniques = pd.factorize(column.to_numpy())
    counts = Counter(dict(zip(uniques.tolist(), np.bincount(codes).tolist(), strict=True)))
    real = [name for name in counts if name not in MISSING or name in known]
    if "NA" in counts and "NA" not in real and not known and _are_codes(real):
        real.append("NA")
        notes.append("Took NA as a class, since the others are codes like it.")
    spelling = _one_spelling(sorted(real, key=lambda name: -counts[name]), notes)
    rows = np.array([name in spelling for name in counts])[codes]
    if not rows.any():
        return np.array([], str), rows
    filler = spelling[real[0]]
    return labels_from_names([spelling.get(name, filler) for name in counts])[codes[rows]], rows


def _are_codes(names: list[str]) -> bool:
    """As for continents or countries, among which NA is North America or Namibia. YES and NO are no codes."""
    pairs = sum(len(name) == 2 for name in names)
    return len(names) > 1 and all(re.fullmatch(r"[A-Z]{2,5}", name) for name in names) and 2 * pairs > len(names)


def _one_spelling(names: list[str], notes: list[str]) -> dict[str, str]:
    """1 and 1.0 are one class, spelt as the commoner. 007 and 7 are two, and so are a and A."""
    first: dict[object, str] = {}
    spelling = {}
    for name in names:
        whole = re.fullmatch(r"\+?(-?(?:0|[1-9]\d*))(?:[.,]0{1,2})?", name)
        spelling[name] = first.setdefault(whole[1] if whole else name, name)
    if merged := [f"{name} as {usual}" for name, usual in spelling.items() if name != usual]:
        notes.append(f"Took the label {listed(merged)}.")
    folded = Counter(name.casefold() for name in first.values())
    if alike := sorted((name for name in first.values() if folded[name.casefold()] > 1), key=str.casefold):
        notes.append(f"These labels differ only in case, and are taken as different classes: {listed(alike)}.")
    return spelling
