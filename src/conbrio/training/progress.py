"""A progress bar with the time left on a terminal, and a line now and then in a log."""

import time
from datetime import timedelta
from typing import Self

from rich import progress
from rich.console import Console

LOG_SECONDS = 5.0


class Progress:
    """Work is in any unit that is proportional to time."""

    def __init__(self, work: float, shown: bool) -> None:
        self._work, self._done = work, 0.0
        self._seconds = self._logged = 0.0
        self._console = Console(stderr=True, highlight=False, markup=False) if shown else None
        self._bar = None
        if self._console and self._console.is_interactive:
            columns = "{task.description}", progress.BarColumn(), progress.TaskProgressColumn(), "{task.fields[left]}"
            self._bar = progress.Progress(*columns, console=self._console, transient=True, refresh_per_second=4)
            self._task = self._bar.add_task("Starting", total=work, left="")

    def __enter__(self) -> Self:
        if self._bar:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def advance(self, work: float, seconds: float, status: str) -> None:
        if not self._console or not work:
            return
        self._done += work
        self._seconds += seconds
        remaining = max(self._work - self._done, 0) * self._seconds / self._done
        left = f"{timedelta(seconds=round(remaining))} left"
        if self._bar:
            self._bar.update(self._task, completed=self._done, description=status, left=left)
        elif self._seconds > LOG_SECONDS / 10 and time.monotonic() - self._logged > max(
            LOG_SECONDS, self._seconds / 20
        ):
            self._logged = time.monotonic()
            self.say(f"{self._done / max(self._work, self._done):4.0%}  {status}, {left}")

    def say(self, line: str) -> None:
        if self._console:
            self._console.print(line, soft_wrap=True)
