"""Dates and times as people write them, in seconds since 1970."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from conbrio.core.errors import InputError
from conbrio.core.memory import Array

_TIME = r"\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[AP]M)?"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR = r"(\d\d|\d{4})"
_DAY = rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]{_YEAR}|\d\d?[- ]{_MONTH}[- ]{_YEAR}|{_MONTH} \d\d?,? \d{{4}}"
DATE = re.compile(
    rf"({_DAY})([T ]{_TIME} ?(Z|UTC|[+-]\d\d:?\d\d)?)?|(19|20)\d\d-\d\d|{_TIME}", re.IGNORECASE | re.ASCII
)
YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)\b(.*)", re.ASCII)
DURATION = re.compile(r"(\d\d):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?", re.ASCII)  # 35:44 is on no clock
CLOCK = re.compile(_TIME, re.IGNORECASE | re.ASCII)


def day_comes_first(cells: Sequence[str], usual: bool | None = None) -> bool | None:
    """Whether 01/02/2024 is in February, going by the other cells or else by `usual`. None if nothing depends on it."""
    matches = [match for match in map(YEAR_LAST.fullmatch, cells) if match]
    days, months = (sum(int(match[part]) > 12 for match in matches) for part in (1, 3))
    if days != months:
        return days > months
    unsure = next((match for match in matches if int(match[1]) != int(match[3])), None)
    if unsure is None or usual is not None:
        return usual
    if unsure[2] == ".":  # no country puts the month first with points
        return True
    raise InputError(
        f"{unsure[0]!r} could have the day or the month first. Write dates as 2024-12-31, or train with "
        "--encoding COLUMN=day-first or --encoding COLUMN=month-first."
    )


def read_dates(cells: Sequence[str], day_first: bool | None) -> Array:
    """Each cell's time, or NaN. A time zone is taken into account, and a time with no day is on the first of 1970."""
    seconds = _parsed([cell if cell[4:5] == "-" else None for cell in cells], "ISO8601")
    for style in "ISO8601", "mixed":  # the first is a hundred times as fast
        if left := [place for place in np.flatnonzero(np.isnan(seconds)).tolist() if DATE.fullmatch(cells[place])]:
            seconds[left] = _parsed([_year_first(cells[place], day_first) for place in left], style)
    for place in np.flatnonzero(np.isnan(seconds)).tolist():
        if match := DURATION.fullmatch(cells[place]):
            seconds[place] = 3600 * int(match[1]) + 60 * int(match[2]) + float(match[3] or 0)
    return seconds


def _parsed(texts: Sequence[str | None], style: str) -> Array:
    return in_seconds(pd.to_datetime(pd.Series(texts, dtype=object), format=style, errors="coerce", utc=True))


def in_seconds(times: pd.Series) -> Array:
    moments = (times.dt.tz_convert(None) if times.dt.tz else times).to_numpy().astype("datetime64[ms]")
    return np.where(np.isnat(moments), np.nan, moments.astype(np.int64) / 1000)


def _year_first(cell: str, day_first: bool | None) -> str:
    if match := YEAR_LAST.fullmatch(cell):
        first, _, second, year, time = match.groups()
        century = "" if len(year) == 4 else "20" if int(year) < 69 else "19"
        month, day = (second, first) if day_first else (first, second)
        return f"{century}{year}-{month:0>2}-{day:0>2}{time}"
    return f"1970-01-01 {cell}" if CLOCK.fullmatch(cell) else cell
