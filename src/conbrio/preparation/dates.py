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
_LONG_YEAR, _OF_YEAR = r"(1[5-9]|2[01])\d\d", r"(0[1-9]|1[0-2])"
_PERIOD = (
    rf"{_LONG_YEAR}([-/M]{_OF_YEAR}|[- ]?Q[1-4]|[- ]{_MONTH})|({_OF_YEAR}/|Q[1-4][- /]?|{_MONTH},?[- ]){_LONG_YEAR}"
    rf"|{_MONTH}-\d\d"
)
DATE = re.compile(
    rf"(?P<day>{_DAY}|{_LONG_YEAR}{_OF_YEAR}[0-3]\d)([T ](?P<time>{_TIME}) ?{_ZONE}?)?"
    rf"|(?P<period>{_PERIOD})|(?P<clock>{_TIME})",
    re.IGNORECASE | re.ASCII,
)
SHORT_YEAR = re.compile(
    rf"(?:\d\d?[-/.]\d\d?[-/.]|(?:(?:[0-2]?\d|3[01])[- ])?{_MONTH}[- ])(?P<year>\d\d)([T ]\d+:.*)?", re.IGNORECASE
)
FIRST_YEAR = 1969  # of the hundred in which POSIX puts a year of two digits
LAST_LIKELY = 35  # a column that goes past '35 is of the last century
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


def first_year_of(cells: Sequence[str]) -> int:
    """The start of the hundred years that years of two digits lie in, so that 55, 68 and 69 stay together."""
    years = np.unique([int(match["year"]) for match in map(SHORT_YEAR.fullmatch, cells) if match])
    if not len(years):
        return FIRST_YEAR
    full = (years - FIRST_YEAR) % 100 + FIRST_YEAR
    if full.max() > 2000 + LAST_LIKELY:
        start = years[np.diff(years, prepend=years[-1] - 100).argmax()]  # after the longest gap
        full = (years - start) % 100 + start
        full += 2000 if start <= LAST_LIKELY and full.max() < FIRST_YEAR % 100 else 1900
    return int(full.min() - (99 - np.ptp(full)) // 2)


def are_compact_dates(numbers: Array) -> bool:
    """Whether whole numbers are days such as 20000102, but for a few slips."""
    if not 18000101 <= np.fmax.reduce(numbers) < 1e8:
        return False
    days = pd.to_datetime(
        pd.unique(numbers[~np.isnan(numbers)]).astype(int).astype(str), format="%Y%m%d", errors="coerce"
    )
    return bool(np.mean((days.year >= 1800) & (days.year < 2100)) >= 0.9)


def read_dates(cells: Sequence[str], day_first: bool | None, first_year: int = FIRST_YEAR) -> Array:
    """Each cell's time, or NaN. A time zone is taken into account, and a time with no day is on the first of 1970."""
    seconds = _parsed([cell if cell[4:5] == "-" else None for cell in cells])
    if left := np.flatnonzero(np.isnan(seconds)).tolist():
        seconds[left] = _parsed([_as_iso(cells[place], day_first, first_year) for place in left])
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


def _as_iso(cell: str, day_first: bool | None, first_year: int) -> str | None:
    if not (match := DATE.fullmatch(cell)):
        return None
    day, time, offset, clock, period = match.group("day", "time", "offset", "clock", "period")
    if clock:
        return f"1970-01-01 {_in_24_hours(clock)}"
    date = _year_first(day or _first_day(period), day_first, first_year)
    return f"{date} {_in_24_hours(time)}{offset or ''}" if time else date


def _first_day(period: str) -> str:
    """Of a month or a quarter."""
    fields = [field for field in FIELD.findall(re.sub(r"(?i)q([1-4])", r" \1 ", period).lower()) if field != "m"]
    month, year = fields[::-1] if fields[0].isdigit() and len(fields[0]) == 4 else fields
    if month.isalpha():
        return f"1 {month} {year}"
    return f"{year}-{3 * int(month) - 2 if 'q' in period.lower() else month}-1"


@lru_cache(maxsize=1 << 14)  # times share their days
def _year_first(text: str, day_first: bool | None, first_year: int) -> str:
    if text.isdigit():
        return f"{text[:4]}-{text[4:6]}-{text[6:]}"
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
    full = year if len(year) == 4 else (int(year) - first_year) % 100 + first_year
    return f"{full}-{month:02}-{day:02}"


def _in_24_hours(time: str) -> str:
    if time[-1] not in "Mm":
        return time
    hour, _, rest = time[:-2].rstrip().partition(":")
    return f"{int(hour) % 12 + 12 * (time[-2] in 'Pp')}:{rest}" if int(hour) <= 12 else time
