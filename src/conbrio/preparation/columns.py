"""How each kind of column becomes inputs. Each class holds what it learned from the training rows, as JSON can."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd

from conbrio.core.errors import InputError
from conbrio.core.memory import Array
from conbrio.core.naming import setting
from conbrio.core.phrases import counted, listed
from conbrio.preparation.cells import Cells
from conbrio.preparation.dates import FIRST_YEAR, first_year_of
from conbrio.preparation.names import loosely
from conbrio.preparation.outliers import CODES, GAP, far_off

type Writer = Callable[[slice, Array], None]  # fills an array of inputs x rows, for a run of rows

DAY = 86_400
CYCLES = {"year": 365.2425 * DAY, "week": 7 * DAY, "day": DAY}
FAR = 10  # standard deviations beyond the training range
HUGE = 1e100  # squares of larger numbers could overflow
RARE_FROM = 20  # in more rows, a category that is seen once is rare: it may be a remark, which no model should hold


@dataclass(frozen=True)
class Unused:
    name: str
    role: str  # identifier, target, ignored, constant or empty
    reason: str = ""

    kind: ClassVar = "unused"
    inputs: ClassVar[list[str]] = []

    def describe(self) -> str:
        if self.role == "identifier":
            return f"identifier{f' ({self.reason})' * bool(self.reason)}, not learned from"
        return "the target" if self.role == "target" else f"left out, {self.reason}"

    def check(self) -> None:
        """Refuse stored facts that are not sound."""


@dataclass(frozen=True)
class Number:
    """Standardised. A missing value gets the median, and is flagged in a second input if training had some."""

    name: str
    mean: float
    sd: float
    median: float
    low: float
    high: float
    gaps: int
    strays: int  # of those, the cells that held something else
    unit: str
    far: int = field(default=0, kw_only=True)  # and those that held a far-off number
    reach: float | None = field(default=None, kw_only=True)  # how far outside the range a number is still one

    kind: ClassVar = "number"

    @staticmethod
    def fit(cells: Cells, keep_far: bool = False) -> Column:
        cells = cells.without(unit := cells.unit())
        if unused := _without_variety(cells, values := cells.numbers, "number"):
            return unused
        if keep_far or not (far := far_off(values)).any():
            return Number(*_statistics(cells, values), unit)
        name, mean, sd, median, low, high, gaps, strays = _statistics(cells, np.where(far, np.nan, values))
        count, reach = (
            int(far.sum()),
            min(GAP * (high - low), np.maximum(values[far] - high, low - values[far]).min() / 2),
        )
        return Number(name, mean, sd, median, low, high, gaps, strays - count, unit, far=count, reach=float(reach))

    @property
    def inputs(self) -> list[str]:
        return [self.name] + [f"{self.name} is missing"] * bool(self.gaps)

    def describe(self) -> str:
        span = f"{self.low:.6g} to {self.high:.6g} {self.unit}".rstrip()
        return f"number, {span}, standardised" + self._gaps(f"{self.median:.6g}")

    def writer(self, cells: Cells, notes: list[str]) -> Writer:
        return self._scaling(cells, self._values(cells), notes)

    def stray_notes(self, cells: Cells) -> list[str]:
        values = self._values(cells)
        strays, far = np.isnan(values) & cells.filled, self._far_off(values)
        keep = f"To keep such numbers, train with {setting('kinds', {self.name: 'number'})}."
        causes = (
            (strays, f"with no {self.kind} taken as missing."),
            (far, f"far from the rest taken as missing. {keep}"),
        )
        return [f"{self.name}: {cells.instance(marked)} {cause}" for marked, cause in causes if marked.any()]

    def check(self) -> None:
        if (
            not np.isfinite([self.mean, self.sd, self.median, self.low, self.high, self.reach or 0]).all()
            or self.sd <= 0
        ):
            raise InputError(f"the statistics of the column {self.name} are not finite numbers.")

    def _values(self, cells: Cells) -> Array:
        return cells.without(self.unit).numbers

    def _far_off(self, values: Array) -> Array:
        """Marks what is as far off as training left out, and codes such as -999 that it did not see."""
        outside = np.maximum(values - self.high, self.low - values)
        if self.reach is not None:
            return np.asarray(outside > self.reach)
        return np.asarray(np.isin(values, CODES) & (outside > FAR * self.sd))

    def _gaps(self, median: str) -> str:
        strays = f"; {counted(self.strays, 'cell')} with no {self.kind} taken as missing" * bool(self.strays)
        strays += f"; {counted(self.far, 'far-off number')} taken as missing" * bool(self.far)
        return f"{strays}; {counted(self.gaps, 'missing value')} filled with {median} and flagged" * bool(self.gaps)

    def _scaling(self, cells: Cells, values: Array, notes: list[str]) -> Writer:
        least, most = self.low - FAR * self.sd, self.high + FAR * self.sd
        low, high, gaps = values.min(), values.max(), None
        if high < self.low <= 1000 * low and 1000 * high <= self.high:
            notes.append(
                f"{self.name}: every value is under the training range, and a thousand times it is within. "
                f"Check the unit or, if a point parts the thousands, give {setting('decimal', 'comma')}."
            )
        if self.far or not (low >= least and high <= most):
            _check_finite(cells, values)
            gaps = np.isnan(values) | self._far_off(values)
            notes += self._remarks(cells, values, gaps, ~gaps & ((values < least) | (values > most)))
            values = np.where(gaps, self.median, values)

        def write(run: slice, inputs: Array) -> None:
            inputs[0] = (values[run] - self.mean) / self.sd
            if self.gaps:
                inputs[1] = 0 if gaps is None else gaps[run]

        return write

    def _remarks(self, cells: Cells, values: Array, gaps: Array, far: Array) -> list[str]:
        strays = gaps & cells.filled
        if np.isnan(values).all() and strays.sum() > 2:
            raise InputError(
                f"The column {self.name} held {self.kind}s in training, and now has {cells.instance(strays)} "
                f"but no {self.kind}."
            )
        remarks = self.stray_notes(cells) if strays.any() else []
        if gaps.any():
            remarks.append(f"{self.name}: {counted(int(gaps.sum()), 'missing value')} filled with the training median.")
        if far.any():
            remarks.append(f"{self.name}: {cells.instance(far)} far outside the training range. Check the unit.")
        return remarks


@dataclass(frozen=True)
class Date(Number):
    """The time as a number, and a sine and cosine for its place in each cycle that training saw twice over."""

    day_first: bool | None
    cycles: tuple[str, ...]
    first_year: int = FIRST_YEAR  # of the hundred that a year of two digits lies in

    kind: ClassVar = "date"

    @staticmethod
    def fit(cells: Cells, day_first: bool | None = None) -> Column:
        day_first = cells.day_first(None) if day_first is None else day_first
        first_year = FIRST_YEAR if cells.is_time else first_year_of(cells.texts)
        seconds = cells.seconds(day_first, first_year)
        if unused := _without_variety(cells, seconds, "date"):
            return unused
        return Date(*_statistics(cells, seconds), "", day_first, _cycles(seconds[~np.isnan(seconds)]), first_year)

    @property
    def inputs(self) -> list[str]:
        return super().inputs + [f"{self.name} {wave}({cycle})" for cycle in self.cycles for wave in ("sin", "cos")]

    def describe(self) -> str:
        is_clock = self.low >= 0 and self.high < 100 * 3600
        low, median, high = (
            f"{time // 3600:02}:{time // 60 % 60:02}:{time % 60:02}"
            if is_clock
            else str(np.datetime64(time, "s")).removesuffix("T00:00:00")
            for time in map(round, (self.low, self.median, self.high))
        )
        order = {None: "", True: " (day first)", False: " (month first)"}[self.day_first]
        cycles = f" and its place in the {listed(self.cycles)}" * bool(self.cycles)
        return f"date{order}, {low} to {high}, as the time{cycles}" + self._gaps(median)

    def writer(self, cells: Cells, notes: list[str]) -> Writer:
        seconds = self._values(cells)
        write_time = self._scaling(cells, seconds, notes)

        def write(run: slice, inputs: Array) -> None:
            write_time(run, inputs)
            for cycle, waves in zip(
                self.cycles, inputs[1 + bool(self.gaps) :].reshape(-1, 2, inputs.shape[1]), strict=True
            ):
                angle = (2 * np.pi * (seconds[run] / CYCLES[cycle] % 1)).astype(np.float32)
                waves[:] = np.nan_to_num([np.sin(angle), np.cos(angle)])

        return write

    def _values(self, cells: Cells) -> Array:
        return cells.seconds(cells.day_first(self.day_first), self.first_year)


@dataclass(frozen=True)
class Category:
    """One-hot. The empty name stands for a missing value, and a last input for any rare categories.

    A category that training did not see counts as rare or, where none was, as the average of those that it saw.
    """

    name: str
    categories: tuple[str, ...]
    counts: tuple[int, ...]
    rare: int

    kind: ClassVar = "category"

    @staticmethod
    def fit(cells: Cells, most: int) -> Column:
        counts = Counter({"": int(len(cells) - cells.filled.sum())})
        for name, count in zip(cells.names, cells.counts.tolist(), strict=True):
            counts[name] += count * bool(name)
        ranked = sorted((+counts).items(), key=lambda item: (-item[1], item[0]))
        if len(ranked) < 2:
            return Unused(cells.name, "constant", "the same in every row") if cells.filled.any() else _empty(cells)
        least = 2 if len(cells) > RARE_FROM and ranked[0][1] > 1 else 1
        kept = dict(sorted(item for item in ranked[:most] if item[1] >= least or not item[0]))
        return Category(cells.name, tuple(kept), tuple(kept.values()), len(ranked) - len(kept))

    @property
    def inputs(self) -> list[str]:
        names = [f"{self.name}={name}" if name else f"{self.name} is missing" for name in self.categories]
        return names + [f"{self.name} is rare"] * bool(self.rare)

    def describe(self) -> str:
        names = [name[:30] for name in self.categories if name]
        rare = f"; {self.rare:,} rarer ones share an input" * bool(self.rare)
        gaps = f"; {counted(self.counts[0], 'missing value')} as a category" * (self.categories[0] == "")
        shown = f" ({listed(names, 5)})" * bool(names)
        return f"{counted(len(names), 'category', 'categories')}{shown}, one-hot{rare}{gaps}"

    def writer(self, cells: Cells, notes: list[str]) -> Writer:
        unknown = len(self.categories)
        exact, loose = self._places
        places = [exact[name] if name in exact else loose.get(loosely(name), unknown) for name in cells.names]
        codes = cells.spread(places, exact.get("", unknown))
        is_average = not self.rare and codes.max() == unknown
        if codes.max() == unknown:
            taken = "as the average of those in training" if is_average else "as rare"
            if (new := (codes == unknown) & cells.filled).any():
                seen = "did not see" if is_average else "saw seldom or never"
                notes.append(f"{self.name}: {cells.instance(new)} with a category that training {seen}, taken {taken}.")
            if gaps := np.count_nonzero((codes == unknown) & ~cells.filled):
                notes.append(f"{self.name}: {counted(int(gaps), 'missing value')} taken {taken}.")

        def write(run: slice, inputs: Array) -> None:
            np.equal(np.arange(len(inputs))[:, None], codes[run], out=inputs, casting="unsafe")
            if is_average:
                inputs[:, codes[run] == unknown] = np.divide(self.counts, sum(self.counts))[:, None]

        return write

    def check(self) -> None:
        if len(self.counts) != len(self.categories) or min(self.counts) < 1:
            raise InputError(f"the counts of the column {self.name} do not fit its categories.")

    @cached_property
    def _places(self) -> tuple[dict[str, int], dict[str | float, int]]:
        exact = {name: place for place, name in enumerate(self.categories)}
        by_count = sorted(exact, key=lambda name: self.counts[exact[name]])
        return exact, {loosely(name): exact[name] for name in by_count}


type Column = Unused | Number | Category
KINDS: dict[str, type[Column]] = {kind.kind: kind for kind in (Unused, Number, Date, Category)}


def _cycles(seconds: Array) -> tuple[str, ...]:
    """Dates that stand for months have no place in the week, nor those for years in the year."""
    cycles = [name for name, period in CYCLES.items() if np.ptp(seconds) >= 2 * period and np.ptp(seconds % period) > 0]
    if "day" not in cycles:
        days = pd.to_datetime(pd.unique(seconds), unit="s")
        if days.day.nunique() == 1 or days.is_month_end.all():
            cycles = ["year"] * ("year" in cycles and days.month.nunique() > 1)
    return tuple(cycles) or ("day",) * bool(0 <= seconds.min() < DAY and np.ptp(seconds % DAY) > 0)


def _empty(cells: Cells) -> Unused:
    return Unused(cells.name, "empty", "empty")


def _without_variety(cells: Cells, values: Array, kind: str) -> Unused | None:
    _check_finite(cells, values)
    known = values[~np.isnan(values)]
    if not len(known) and cells.filled.any():
        raise InputError(f"The column {cells.name} has {cells.instance(cells.filled)} but no {kind}.")
    if not len(known):
        return _empty(cells)
    is_constant = len(known) == len(values) and known.min() == known.max()
    return Unused(cells.name, "constant", "the same in every row") if is_constant else None


def _statistics(cells: Cells, values: Array) -> tuple[str, float, float, float, float, float, int, int]:
    gaps = np.isnan(values)
    known = values[~gaps]
    low, high = float(known.min()), float(known.max())
    mean, sd = float(known.mean()), (float(known.std()) if low < high else 0) or 1.0
    strays = int(np.count_nonzero(gaps & cells.filled)) if len(known) < len(values) else 0
    middle = (len(known) - 1) // 2, len(known) // 2
    known.partition(middle)  # np.median's overhead would be a third of the time on a wide table
    median = float(known[middle[0]] + known[middle[1]]) / 2
    return cells.name, mean, sd, median, low, high, len(values) - len(known), strays


def _check_finite(cells: Cells, values: Array) -> None:
    if (infinite := np.abs(values) > HUGE).any():
        raise InputError(
            f"The column {cells.name} is infinite or absurd in {cells.instance(infinite)}. Correct or clear it."
        )
