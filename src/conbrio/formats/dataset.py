"""What every reader of data returns."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self, TypedDict

import numpy as np

from conbrio.core.masks import masked_as_nan
from conbrio.core.memory import Array
from conbrio.core.phrases import counted
from conbrio.core.pictures import ImageLayout
from conbrio.preparation.ranges import column_ranges, divide_by_255, is_eight_bit


class Settled(TypedDict, total=False):
    first_index: int  # of a LIBSVM file's columns
    labels: str  # their variable in a .mat or .npz file
    examples_last: bool  # whether a MATLAB matrix had an example a column


@dataclass(frozen=True, eq=False)
class Dataset:
    """Examples as they were read, one a row.

    Parameters
    ----------
    values, y : the numbers as they were stored, and any labels.
    image : how a row is a picture.
    columns, target : the header of a table's inputs, and that of its labels.
    description, notes : what was read and how, and what else the user should be told.
    test, validation : such parts of the same file.
    files : each row's file, within its folder.
    settled : what a model keeps of how the file was read, so as to read later ones alike.

    Examples
    --------
    >>> cb.Dataset(np.array([[0, 51]], np.uint8)).X
    array([[0. , 0.2]], dtype=float32)
    """

    values: Array = field(repr=False)
    y: Array | None = field(default=None, repr=False)
    image: ImageLayout | None = None
    columns: tuple[str, ...] | None = field(default=None, repr=False)
    target: str | None = None
    description: str = ""
    notes: tuple[str, ...] = ()
    test: Dataset | None = None
    validation: Dataset | None = None
    files: tuple[str, ...] | None = field(default=None, repr=False)
    settled: Settled = field(default_factory=Settled, repr=False)

    def __post_init__(self) -> None:
        vars(self).update(values=masked_as_nan(self.values), y=masked_as_nan(self.y))  # it is frozen

    @cached_property
    def X(self) -> Array:
        """The values, with 8-bit data divided by 255."""
        return divide_by_255(self.values) if self.holds_bytes else self.values

    @property
    def holds_bytes(self) -> bool:
        """Small numbers in uint8 count too, so that dark rows are scaled as bright ones are."""
        return is_eight_bit(self.values, column_ranges(self.values), bool(self.image) or self.values.dtype == np.uint8)

    def with_labels(self, y: Array) -> Self:
        summary = f"labels of {counted(len(np.unique(y)), 'class', 'classes')}"
        if y.dtype.kind == "f":
            summary = f"{f'{y.shape[1]} ' if y.ndim == 2 else ''}targets from {np.nanmin(y):g} to {np.nanmax(y):g}"
        return replace(self, y=y, description=f"{self.description}, with {summary}")

    def labelled(self) -> Self:
        """Without the rows whose regression target is missing."""
        if self.y is None or self.y.dtype.kind != "f" or self.y.ndim > 1 or (rows := ~np.isnan(self.y)).all():
            return self
        return self.take(np.flatnonzero(rows))

    def take(self, rows: Array) -> Self:
        """With only the examples whose numbers are `rows`."""
        files = self.files and tuple(self.files[row] for row in rows)
        return replace(self, values=self.values[rows], y=None if self.y is None else self.y[rows], files=files)

    def with_notes(self, *notes: str) -> Self:
        return replace(self, notes=self.notes + notes)
