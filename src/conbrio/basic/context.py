"""All that a running program sees outside its variables, made the same on every rank.

Ranks run the same b-code, so they take the same branches as long as they get the same values. Random numbers come from
one seed. Whatever else could differ (answers, files, the clock, a Ctrl-C) is seen by the lead, who tells the others.
"""

import os
import random
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from conbrio.basic import printing
from conbrio.basic.channels import FILES, Channel, Console
from conbrio.basic.values import path_of, spell
from conbrio.core import settings
from conbrio.core.errors import ConbrioError, InputError
from conbrio.core.files import check_output
from conbrio.parallel.team import Team

JUMPS_BETWEEN_LOOKS = 256
STOP_SIGNALS = signal.SIGINT, signal.SIGTERM


class Context:
    """The run, as a built-in sees it.

    Parameters
    ----------
    team : the ranks that run the program. Each calls every built-in, with the same arguments.
    seed : that of the attribute `random`, the stream behind RND, which is the same on every rank.
    threads : the most that one rank should use, or None for all its cores.
    verbose : whether to show progress.

    Examples
    --------
    >>> cb.basic.Context(seed=1).new_seed() == cb.basic.Context(seed=1).new_seed()
    True
    """

    def __init__(
        self, team: Team | None = None, seed: int | None = None, threads: int | None = None, verbose: bool = False
    ) -> None:
        self.team = team or Team()
        self.threads = None if threads is None else settings.whole("threads", threads, most=4096)
        self.verbose = verbose and self.team.is_lead
        self.console = Console()
        self._files: dict[float, Channel] = {}  # the lead's
        self.data_files: set[Path] = set()  # which no result may overwrite
        self._signals: list[int] = []
        self._jumps, self._waiting = 0, False
        self._seed = None if seed is None else settings.whole("The seed", seed, least=0, most=2**63)
        self.random, self.last_random = random.Random(), 0.0
        self.restart_random()

    def restart_random(self) -> None:
        """From the run's seed or, if it has none, from a fresh one."""
        self.random.seed(
            self.team.on_lead(lambda: int(np.random.randint(2**31 - 1))) if self._seed is None else self._seed
        )

    def randomize(self, seed: float | None = None) -> None:
        if seed is not None:
            self.random.seed(int(seed) if seed >= 0 and seed.is_integer() else repr(seed))
        elif self._seed is None:
            self.restart_random()
        else:  # so that --seed still fixes the run
            self.random.seed(self.new_seed())

    def new_seed(self) -> int:
        """For a built-in that draws random numbers of its own."""
        return self.random.getrandbits(31)

    def settings(self, options: dict[str, Any]) -> dict[str, Any]:
        """A program's options with the run's, for an estimator or a search."""
        self.heed_signals()
        chosen = {"random_state": self.new_seed(), "threads": self.threads, "verbose": self.verbose} | options
        chosen["random_state"] = chosen.pop("seed", chosen["random_state"])
        return chosen

    def write(self, path: str, writer: Callable[[Path], object]) -> None:
        """Let the lead write a result, unless that would replace data that the program has read."""

        def checked() -> None:
            check_output(path_of(path), *self.data_files)
            writer(path_of(path))

        self.on_lead(checked)

    def on_lead[T](self, work: Callable[[], T]) -> T:
        """Let the lead alone do `work`. All get its result, or its error."""
        self.heed_signals()
        return self.team.on_lead(work)

    def on_each[T](self, work: Callable[[], T]) -> T:
        """Do `work` on every rank. If any fails, as where one host lacks a file, all do."""
        self.heed_signals()
        try:
            result = work()
        except ConbrioError as error:
            self.team.collect(error)
            raise
        for rank, theirs in enumerate(self.team.collect(None)):
            if theirs:
                raise InputError(f"On rank {rank}: {theirs}")
        return result

    # Ctrl-C

    @contextmanager
    def sharing_signals(self) -> Iterator[None]:
        """On several ranks, hold signals back until `heed_signals`, so that all stop at the same instruction."""

        def hold(number: int, _: object) -> None:
            self._signals.append(number)
            if self._waiting:
                self._waiting = False
                raise InterruptedError

        with ExitStack() as undo:
            if self.team.size > 1 and threading.current_thread() is threading.main_thread():
                for number in STOP_SIGNALS:
                    undo.callback(signal.signal, number, signal.signal(number, hold))
            yield

    def heed_signals(self) -> None:
        if self.team.size > 1:
            self.team.sum(pooled := np.array([float(len(self._signals))]))
            if pooled[0]:
                raise KeyboardInterrupt

    def forget_signals(self) -> None:
        self._signals.clear()

    def jumped_back(self) -> None:
        self._jumps += 1
        if not self._jumps % JUMPS_BETWEEN_LOOKS:
            self.heed_signals()

    def ask[T](self, question: Callable[[], T]) -> T:
        """`on_lead`, for work that waits for a person, who may answer with Ctrl-C."""

        def wait() -> T:
            self._waiting = True
            try:
                return question()
            finally:
                self._waiting = False

        try:
            return self.on_lead(wait)
        except InterruptedError:
            raise KeyboardInterrupt from None

    # The statements for input and output

    def print(self, layout: Sequence[str], number: float | None, picture: str | None, *values: Any) -> None:
        if picture is not None:
            if printing.TAB in layout or printing.SPC in layout:
                raise InputError("TAB and SPC have no place in PRINT USING. Put spaces in the format.")
            values, layout = (printing.using(picture, values),), [printing.VALUE, *{printing.NEW_LINE} & {*layout}]

        def write(channel: Channel) -> None:
            text = printing.lay_out(layout, values, channel.column)
            channel.column = printing.column_after(text, channel.column)
            if self.team.is_lead:  # the others have laid it out too, to meet the same errors
                channel.write(text)

        if number is not None:
            self.on_lead(lambda: write(self.file(number)))
            return
        try:
            write(self.console)
        except BrokenPipeError:  # as after `| head`. Only the lead can tell, so it stops the others as for Ctrl-C
            if self.team.size == 1:
                raise
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            self._signals.append(signal.SIGPIPE)

    def say(self, line: str) -> None:
        """PRINT a line."""
        self.print((printing.VALUE, printing.NEW_LINE), None, None, line)

    def input(self, kinds: Sequence[str], number: float | None, prompt: str) -> list[float | str]:
        return self.ask(lambda: (self.console if number is None else self.file(number)).read(prompt, kinds))

    def open(self, mode: str, path: str, number: float) -> None:
        def start() -> None:
            if number in self._files:
                raise InputError(f"File #{spell(number)} is open already, as {self._files[number].name}.")
            target = path_of(path)
            for other, channel in self._files.items():
                if channel.written == target.resolve():
                    raise InputError(f"{path} is being written as file #{spell(other)}. CLOSE that first.")
            self._files[number] = FILES[mode](target)

        self.on_lead(start)

    def close(self, *numbers: float) -> None:
        """With no numbers, close every file."""

        def finish() -> None:
            for number in numbers or list(self._files):
                self.file(number).close()
                del self._files[number]

        self.team.on_lead(finish)

    def abandon_files(self) -> None:
        """Close those that are left. This needs no other rank, so it is safe after a failure."""
        with ExitStack() as closing:
            while self._files:
                closing.callback(self._files.popitem()[1].abandon)

    def file(self, number: float) -> Channel:
        if number not in self._files:
            raise InputError(f"File #{spell(number)} is not open.")
        return self._files[number]
