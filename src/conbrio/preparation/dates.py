"""Dates and times as people write them, in seconds since 1970."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pandas as pd

from conbrio.core.errors import InputError
from conbrio.core.memory import Array
from conbrio.core.naming import setting

_TIME = r"\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[AP]M)?"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_ZONE = r"(Z|UTC|(?P<offset>[+-]\d\d:?\d\d))"
_YEAR = r"(\d\d|\d{4})"
_DAY = rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]{_YEAR}|\d\d?[- ]{_MONTH}[- ]{_YEAR}|{_MONTH} \d\d?,? \d{{4}}"
DATE = re.compile(
    rf"(?P<day>{_DAY})([T ](?P<time>{_TIME}) ?{_ZONE}?)?|(19|20)\d\d-\d\d|(?P<clock>{_TIME})",
    re.IGNORECASE | re.ASCII,
)
YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)[-/.](\d{4}|\d\d)(?!\d).*", re.ASCII)
DURATION = re.compile(r"(\d\d):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?", re.ASCII)  # 35:44 is on no clock
FIELD = re.compile(r"\d+|[a-z]+")
_MONTH_NAMES = "january february march april may june july august september october november december"
MONTHS = {"sept": 9} | {name[:end]: month for month, name in enumerate(_MONTH_NAMES.split(), 1) for end in (3, None)}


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
        f"{setting('kinds', {'COLUMN': 'day-first'})} or {setting('kinds', {'COLUMN': 'month-first'})}."
    )


def read_dates(cells: Sequence[str], day_first: bool | None) -> Array:
    """Each cell's time, or NaN. A time zone is taken into account, and a time with no day is on the first of 1970."""
    seconds = _parsed([cell if cell[4:5] == "-" else None for cell in cells])
    if left := np.flatnonzero(np.isnan(seconds)).tolist():
        seconds[left] = _parsed([_as_iso(cells[place], day_first) for place in left])
    for place in np.flatnonzero(np.isnan(seconds)).tolist():
        if match := DURATION.fullmatch(cells[place]):
            seconds[place] = 3600 * int(match[1]) + 60 * int(match[2]) + float(match[3] or 0)
    return seconds


def _parsed(texts: Sequence[str | None]) -> Array:
    """pandas reads ISO 8601 a hundred times as fast as it guesses at other styles."""
    return in_seconds(pd.to_datetime(pd.Series(texts, dtype=object), format="ISO8601", errors="coerce", utc=True))


def in_seconds(times: pd.Series) -> Array:
    moments = (times.dt.tz_convert(None) if times.dt.tz else times).to_numpy().astype("datetime64[ms]")
    return np.where(np.isnat(moments), np.nan, moments.astype(np.int64) / 1000)


def _as_iso(cell: str, day_first: bool | None) -> str | None:
    if not (match := DATE.fullmatch(cell)):
        return None
    day, time, offset, clock = match.group("day", "time", "offset", "clock")
    if clock:
        return f"1970-01-01 {_in_24_hours(clock)}"
    if not time:
        return day and _year_first(day, day_first)
    return f"{_year_first(day, day_first)} {_in_24_hours(time)}{offset or ''}"


@lru_cache(maxsize=1 << 14)  # times share their days
def _year_first(text: str, day_first: bool | None) -> str:
    first, second, year = FIELD.findall(text.lower())
    if first.isalpha():
        month, day = MONTHS.get(first, 0), int(second)
    elif second.isalpha():
        month, day = MONTHS.get(second, 0), int(first)
        if day > 31 and len(year) == 2:  # as in 99-Jan-05
            year, day = first, int(year)
    elif len(first) == 4:
        year, month, day = first, int(second), int(year)
    else:
        month, day = (int(second), int(first)) if day_first else (int(first), int(second))
    century = "" if len(year) == 4 else "20" if int(year) < 69 else "19"
    return f"{century}{year}-{month:02}-{day:02}"


def _in_24_hours(time: str) -> str:
    if time[-1] not in "Mm":
        return time
    hour, _, rest = time[:-2].rstrip().partition(":")
    return f"{int(hour) % 12 + 12 * (time[-2] in 'Pp')}:{rest}" if int(hour) <= 12 else time
