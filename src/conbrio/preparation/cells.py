"""One column of a raw table, seen as numbers, as names or as dates, whatever its dtype."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from conbrio.core.errors import InputError
from conbrio.core.memory import Array
from conbrio.core.phrases import counted
from conbrio.preparation import dates
from conbrio.preparation.numerals import CODE, MEASURE, MISSING, decimal_mark, read_numerals


class Cells:
    """Text is worked on once for each different value. `decimal` is the table's decimal mark, if that is known."""

    def __init__(self, column: pd.Series, name: str, decimal: str | None = None) -> None:
        self.column, self.name, self._decimal = column, name, decimal or column.attrs.get("decimal")
        self._shares: dict[re.Pattern[str], float] = {}
        kind = column.dtype.kind
        if kind == "c":
            raise InputError(f"Complex data not supported: split the column {name} into its real and imaginary parts.")
        self.is_numeric: bool = kind in "iuf"
        self.is_time: bool = kind == "M"

    def __len__(self) -> int:
        return len(self.column)

    @cached_property
    def _factors(self) -> tuple[Array, list[Any]]:
        values = np.asarray(self.column.array)
        if len(values) == 1:
            return (np.array([-1]), []) if pd.isna(values[0]) else (np.array([0]), [values[0]])
        try:
            codes, uniques = pd.factorize(values)
        except TypeError as error:
            raise InputError(f"The column {self.name} holds lists or the like, not numbers or text.") from error
        return codes, uniques.tolist() if uniques.dtype == object else list(uniques)

    @cached_property
    def names(self) -> list[str]:
        """The different values, as text. A missing one is empty."""
        spelt = [value.strip() if isinstance(value, str) else _spelt(value) for value in self._factors[1]]
        return ["" if name in MISSING else name for name in spelt]

    @property
    def is_tidy(self) -> bool:
        """Whether every cell is missing, or text with no padding."""
        return self.names == self._factors[1]

    @cached_property
    def texts(self) -> list[str]:
        """Those of `names` that were not numbers already."""
        return [name for name, value in zip(self.names, self._factors[1], strict=True) if isinstance(value, str)]

    @cached_property
    def mark(self) -> str | None:
        """The decimal mark that the cells show."""
        return decimal_mark(self.texts)

    def with_decimal(self, decimal: str | None) -> Cells:
        other = copy(self)
        other._decimal = decimal
        return other

    def share(self, pattern: re.Pattern[str]) -> float:
        """Of the filled cells, those that match."""
        if pattern not in self._shares:
            matching = np.fromiter(map(bool, map(pattern.fullmatch, self.names)), bool)
            self._shares[pattern] = float(self.counts[matching].sum() / max(1, self.filled.sum()))
        return self._shares[pattern]

    @property
    def has_codes(self) -> bool:
        """Whether cells such as 007 are names, and not slips among numbers."""
        return self.share(CODE) > 0.02 and (self.share(CODE) > 0.2 or not self.mark)

    def among(self, values: Sequence[str]) -> Array:
        """Marks the cells that are one of `values`, as text or as a number: -999 is also -999.0."""
        if not values or self.is_time:
            return np.zeros(len(self), bool)
        numbers = read_numerals(values, ".")
        if self.is_numeric:
            return np.isin(self.numbers, numbers.astype(np.float32) if self.column.dtype == np.float32 else numbers)
        return self.spread(
            np.isin(self.names, values) | np.isin(read_numerals(self.names, self._decimal or "."), numbers), False
        )

    @cached_property
    def counts(self) -> Array:
        """How many cells have each of `names`."""
        return np.bincount(self._factors[0] + 1, minlength=len(self._factors[1]) + 1)[1:]

    def spread(self, values: Any, gap: Any, dtype: Any = None) -> Array:
        """From a value for each of `names` to one for each cell."""
        return np.asarray(np.append(values, gap).astype(dtype or type(gap))[self._factors[0]])

    @cached_property
    def filled(self) -> Array:
        if self.is_numeric or self.is_time:
            return np.asarray(~np.isnan(self.numbers) if self.is_numeric else self.column.notna())
        return self.spread([name != "" for name in self.names], False)

    @cached_property
    def numbers(self) -> Array:
        """float64, with NaN for a missing value or a word."""
        if self.column.dtype.kind in "iufb":
            if isinstance(self.column.dtype, np.dtype):
                return np.asarray(self.column.to_numpy(), np.float64)
            return np.asarray(self.column.to_numpy(np.float64, na_value=np.nan))
        if self.column.dtype.kind == "m":
            return np.asarray(self.column.dt.total_seconds())
        values = self._factors[1]
        is_text = np.array([not isinstance(value, int | float | np.number) for value in values], bool)
        numbers = np.array([np.nan if text else value for value, text in zip(values, is_text, strict=True)], float)
        with self.located():
            numbers[is_text] = read_numerals([self.names[place] for place in np.flatnonzero(is_text)], self._decimal)
        return self.spread(numbers, np.nan)

    def unit(self) -> str:
        """What follows the number in nearly every cell, as in 39.1 mm."""
        if self.is_numeric:
            return ""
        names = list(filter(None, self.names))
        units = Counter(match[1].strip() for match in map(MEASURE.fullmatch, names) if match)
        return next((unit for unit, count in units.items() if count >= 0.8 * len(names)), "")

    def without(self, unit: str) -> Cells:
        if not unit or self.is_numeric:
            return self
        bare = self.spread([name.removesuffix(unit) for name in self.names], None, object)
        return Cells(pd.Series(bare, self.column.index, object), self.name, self._decimal)

    def day_first(self, usual: bool | None) -> bool | None:
        with self.located():
            return usual if self.is_time else dates.day_comes_first(self.names, usual)

    def seconds(self, day_first: bool | None, first_year: int) -> Array:
        """Times since 1970, with NaN for a missing value or for what is no date."""
        if self.is_time:
            return dates.in_seconds(self.column)
        return self.spread(dates.read_dates(self.names, day_first, first_year), np.nan)

    def sample(self, size: int = 1000) -> Cells:
        """Cells from all along the column, for a quick first look."""
        if len(self) <= size:
            return self
        rows = np.sort(np.random.default_rng(0).choice(len(self), size, replace=False))
        return Cells(self.column.iloc[rows], self.name, self._decimal)

    def place(self, row: int) -> str:
        return f"{self.column.index.name or 'row'} {self.column.index[row]}"

    def instance(self, marked: Array) -> str:
        """Says how many cells are marked, and shows the first."""
        row, count = int(marked.argmax()), int(np.count_nonzero(marked))
        cell = self.column.iloc[row]
        text = cell.strip() if isinstance(cell, str) else _spelt(cell)
        return f"{counted(count, 'cell')} ({'the first is ' * (count > 1)}{text[:40]!r}, {self.place(row)})"

    @contextmanager
    def located(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"In the column {self.name}, {error}") from error


def without_missing(frame: pd.DataFrame, values: Sequence[str]) -> pd.DataFrame:
    """With NaN for each of these `values`."""
    if not values:
        return frame
    marked = np.column_stack([Cells(column, str(name)).among(values) for name, column in frame.items()])
    return frame.mask(marked).infer_objects()


def _spelt(value: object) -> str:
    """A missing value turns a column of integers into floats, which must not turn 3 into 3.0."""
    return str(int(value)) if isinstance(value, float | np.floating) and float(value).is_integer() else str(value)
