"""What every reader of data returns."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from conbrio.core.memory import Array
from conbrio.core.phrases import counted
from conbrio.core.pictures import ImageLayout
from conbrio.preparation.ranges import column_ranges, divide_by_255, is_eight_bit


@dataclass(frozen=True, eq=False)
class Dataset:
    """Examples as they were read, one a row."""

    values: Array = field(repr=False)  # the numbers as stored
    y: Array | None = field(default=None, repr=False)
    image: ImageLayout | None = None
    columns: tuple[str, ...] | None = field(default=None, repr=False)
    target: str | None = None  # the header of the column that held the labels
    description: str = ""  # what was read and how, in one line
    notes: tuple[str, ...] = ()  # what else the user should be told
    test: Dataset | None = None  # a test part found in the same file
    validation: Dataset | None = None  # a part of it that is meant for deciding when to stop
    files: tuple[str, ...] | None = field(default=None, repr=False)  # each row's file, within its folder

    @cached_property
    def X(self) -> Array:
        """The values, with 8-bit data divided by 255."""
        eight_bit = is_eight_bit(self.values, column_ranges(self.values), bool(self.image))
        return divide_by_255(self.values) if eight_bit else self.values

    def with_labels(self, y: Array) -> Self:
        summary = f"labels of {counted(len(np.unique(y)), 'class', 'classes')}"
        if y.dtype.kind == "f":
            summary = f"{f'{y.shape[1]} ' if y.ndim == 2 else ''}targets from {y.min():g} to {y.max():g}"
        return replace(self, y=y, description=f"{self.description}, with {summary}")

    def with_notes(self, *notes: str) -> Self:
        return replace(self, notes=self.notes + notes)
