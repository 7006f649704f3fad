"""Several searches under one clock, seed and goal, for the tasks that pose a new problem after each."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from conbrio.boltzmann.options import SolveOptions
from conbrio.boltzmann.problem import Problem
from conbrio.boltzmann.result import Ending, Result
from conbrio.boltzmann.search import search
from conbrio.boltzmann.setup import full_batch
from conbrio.boltzmann.tasks.answer import Answer
from conbrio.core import random
from conbrio.core.compilation import clock
from conbrio.core.errors import InputError
from conbrio.core.memory import Array
from conbrio.core.threads import thread_count
from conbrio.parallel.team import Team
from conbrio.training.interruption import held_signals
from conbrio.training.progress import Progress
from conbrio.training.seeds import shared_seed


class Rounds:
    """Keeps the solution of lowest value. Every member of the team sees the same results and the lead's clock."""

    def __init__(self, options: SolveOptions) -> None:
        if options.initial_states is not None or options.clamped is not None:
            raise InputError("A colouring or a tour takes neither initial_states nor clamped.")
        self.time_limit, self._team, self._interrupt = options.time_limit, options.team or Team(), options.interrupt
        self._goal = -math.inf if options.stop_at is None else options.stop_at
        self._options = replace(options, stop_at=None, interrupt=self._should_stop, team=self._team, verbose=False)
        self._seed = shared_seed(options.random_state, self._team)
        self._progress = Progress(self.time_limit or 1, options.verbose and self._team.is_lead)
        self._started = self._shown = clock()
        self._signals: list[int] = []
        self._history: list[tuple[float, float, float]] = []
        self._solution: Array | None = None
        self._ended_by: Ending = "sweeps"
        self._lowest = math.inf
        self._reads = self._sweeps = self.made = 0

    @contextmanager
    def running(self) -> Iterator[None]:
        """Signals wait for the search's next test for stopping, where the whole team stops together."""
        try:
            with self._progress, held_signals() as self._signals:
                yield
        except KeyboardInterrupt:
            self._ended_by = "interrupt"

    @property
    def over(self) -> bool:
        return self._ended_by in ("goal", "time limit", "interrupt")

    @property
    def found(self) -> bool:
        return self._solution is not None

    def full_batch(self, variables: int) -> int:
        return full_batch(variables, thread_count(self._options.threads, self._team.neighbours), self._team)

    def search(self, problem: Problem, **defaults: Any) -> Result:
        """One round, in the time that is left. The user's options come before the task's `defaults`."""
        if not isinstance(self._options.temperatures, tuple | None):
            defaults.pop("sweeps", None)  # a list of temperatures sets the sweeps
        options = replace(
            self._options,
            time_limit=None if self.time_limit is None else max(0, self.time_limit - self._clock()),
            random_state=int(random.generator(self._seed, self.made).integers(2**31)),
            **{name: value for name, value in defaults.items() if getattr(self._options, name) is None},
        )
        result = search(problem, options)
        self.made += 1
        self._reads += result.reads
        self._sweeps = max(self._sweeps, result.sweeps)
        self._ended_by = "sweeps" if result.ended_by == "goal" else result.ended_by  # that was the round's own goal
        return result

    def offer(self, solutions: Sequence[Array] | Array, values: Sequence[float], final: bool = False) -> None:
        """Take a round's checked solutions. They are `final` if the task asks for nothing better."""
        if len(values) and min(values) < self._lowest:
            self._lowest, self._solution = min(values), solutions[int(np.argmin(values))]
        if not self.found:
            return
        self._history.append((self._clock(), self._lowest, float(np.mean(values)) if len(values) else math.nan))
        if (final or self._lowest <= self._goal) and self._ended_by != "interrupt":
            self._ended_by = "goal"

    def answer(self) -> Answer:
        return Answer(
            best_value=self._lowest if self.found else None,
            solution=self._solution,
            reads=self._reads,
            sweeps=self._sweeps,
            ended_by=self._ended_by,
            seed=self._seed,
            seconds=clock() - self._started,
            history=np.array(self._history).reshape(-1, 3),
        )

    def _clock(self) -> float:
        return self._team.on_lead(lambda: clock() - self._started)

    def _should_stop(self) -> bool:
        """Show progress, and say whether to stop. Without a time limit nobody knows how much work is left."""
        before, self._shown = self._shown, clock()
        if self.time_limit:
            status = f"best {self._lowest:.10g}" if self.found else "nothing feasible yet"
            self._progress.advance(self._shown - before, self._shown - before, status)
        return bool(self._signals or (self._interrupt and self._interrupt()))
