"""What every reader of data returns."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np

from conbrio.core.memory import Array
from conbrio.core.phrases import counted
from conbrio.core.pictures import ImageLayout
from conbrio.preparation.ranges import column_ranges, divide_by_255, is_eight_bit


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

    @cached_property
    def X(self) -> Array:
        """The values, with 8-bit data divided by 255."""
        eight_bit = is_eight_bit(self.values, column_ranges(self.values), bool(self.image))
        return divide_by_255(self.values) if eight_bit else self.values

    def with_labels(self, y: Array) -> Self:
        summary = f"labels of {counted(len(np.unique(y)), 'class', 'classes')}"
        if y.dtype.kind == "f":
            summary = f"{f'{y.shape[1]} ' if y.ndim == 2 else ''}targets from {np.nanmin(y):g} to {np.nanmax(y):g}"
        return replace(self, y=y, description=f"{self.description}, with {summary}")

    def labelled(self) -> Self:
        """Without the rows whose regression target is missing."""
        if self.y is None or self.y.dtype.kind != "f" or self.y.ndim > 1 or (rows := ~np.isnan(self.y)).all():
            return self
        files = self.files and tuple(compress(self.files, rows))
        return replace(self, values=self.values[rows], y=self.y[rows], files=files)

    def with_notes(self, *notes: str) -> Self:
        return replace(self, notes=self.notes + notes)
