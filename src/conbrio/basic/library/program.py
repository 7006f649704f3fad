"""The clock and files"""

import time
from datetime import datetime
from functools import cache

from conbrio.basic.context import Context
from conbrio.basic.table import builtin
from conbrio.basic.values import path_of
from conbrio.core.files import status_of


@cache
def _midnight() -> float:
    """By the steady clock."""
    now = datetime.now()
    return time.perf_counter() - (now - now.replace(hour=0, minute=0, second=0, microsecond=0)).total_seconds()


@builtin(name="TIMER")
def timer(context: Context) -> float:
    """Seconds since the midnight before the first call. It does not go back to 0, so a difference is always right."""
    return context.on_lead(lambda: -_midnight() + time.perf_counter())


@builtin(name="TIME")
def time_of_day(context: Context) -> str:
    """The time, as 14:05:09."""
    return context.on_lead(lambda: time.strftime("%H:%M:%S"))


@builtin(name="DATE")
def date(context: Context) -> str:
    """The date, as 1993-11-29."""
    return context.on_lead(lambda: time.strftime("%Y-%m-%d"))


@builtin(name="EOF")
def is_at_end(context: Context, file: float) -> bool:
    """Whether the open file with this number has nothing more to read."""
    return context.on_lead(lambda: context.file(file).is_at_end())


@builtin
def exists(context: Context, path: str) -> bool:
    """Whether there is such a file or folder."""
    return context.on_lead(lambda: status_of(path_of(path)) is not None)
