"""Batches of any method's reads, one after another, until there is a reason to stop."""

import logging
import math
from pkgutil import resolve_name

import numpy as np

from conbrio.boltzmann.method import Batch, Method
from conbrio.boltzmann.network import descend, sign_of, values_of
from conbrio.boltzmann.options import METHODS, AnnealOptions, SolveOptions
from conbrio.boltzmann.problem import Problem
from conbrio.boltzmann.result import Ending, Result
from conbrio.boltzmann.setup import Setup
from conbrio.boltzmann.start import as_values
from conbrio.core.compilation import clock
from conbrio.training.interruption import held_signals
from conbrio.training.progress import Progress

SWEEPS = 1000
FIRST_SWEEPS, GROWTH, MOST_SWEEPS = 8, 4, 2**31 - 1  # of the batches that fill a time limit
KEPT_BYTES = 1 << 27  # of earlier batches' states

log = logging.getLogger(__name__)


def search(problem: Problem, options: SolveOptions) -> Result:
    """By the method that the options name."""
    setup = Setup.of(problem, options)
    return Search(setup, options, resolve_name(METHODS[options.method])(setup, options)).run()


class Search:
    """Every member of the team takes the same decisions, from what all have told each other."""

    def __init__(self, setup: Setup, options: AnnealOptions, method: Method) -> None:
        self._setup, self._options, self._method, self._problem = setup, options, method, setup.problem
        self._sign, self._best = sign_of(setup.problem), options.keep == "best"
        self._limit = math.inf if options.time_limit is None else options.time_limit
        self._goal = -math.inf if options.stop_at is None else self._sign * options.stop_at  # an energy
        self._repeating = options.time_limit is not None and None in (options.reads, method.sweeps)
        self._states, self._values = np.zeros((0, setup.problem.size), np.int8), np.zeros(0)
        self._lowest, self._elapsed, self._batches, self._longest = math.inf, 0.0, 0, 0
        self._history: list[tuple[float, float, float]] = []

    def run(self) -> Result:
        try:
            ended_by = self._run_batches()
        except KeyboardInterrupt:
            if not self._batches:
                raise
            ended_by = "interrupt"
            log.warning("Interrupted. The result is the best so far.")
        if self._best and self._longest:
            self._polish()
        return Result(
            problem=self._problem,
            best_value=float(self._sign * (self._sign * self._values).min()),
            states=self._states,
            values=self._values,
            reads=self._batches * self._method.reads,
            sweeps=self._longest,
            ended_by=ended_by,
            seed=self._setup.seed,
            seconds=clock() - self._setup.started,
            history=np.array(self._history).reshape(-1, 3),
        )

    def _run_batches(self) -> Ending:
        method, shown = self._method, self._options.verbose and self._setup.team.is_lead
        sweeps = method.sweeps if method.sweeps is not None else FIRST_SWEEPS if self._repeating else SWEEPS
        batch = method.batch(sweeps, 0)
        with Progress(self._limit if self._repeating else sweeps, shown) as progress, held_signals() as signals:
            while True:
                before = self._elapsed
                done, ending = self._finish(batch, sweeps, progress, signals)
                self._keep(batch, done)
                if not self._repeating or ending not in ("sweeps", "settled"):
                    return ending
                if method.sweeps is None:
                    sweeps = self._next_length(done, self._elapsed - before)
                batch = method.batch(sweeps, self._batches)

    def _finish(self, batch: Batch, sweeps: int, progress: Progress, signals: list[int]) -> tuple[int, Ending]:
        """Returns the sweeps that were made, and why no more."""
        stretch, done = min(self._method.stretch, self._options.patience or MOST_SWEEPS), 0
        while True:
            count, before = min(stretch, sweeps - done), self._elapsed
            batch.advance(count)
            done, ending = done + count, self._reason_to_stop(batch, signals)
            seconds, status = self._elapsed - before, f"best {self._sign * self._lowest + 0:.10g}"
            progress.advance(seconds if self._repeating else count, seconds, status)
            if ending or done == sweeps:
                return done, ending or "sweeps"

    def _reason_to_stop(self, batch: Batch, signals: list[int]) -> Ending | None:
        options, now = self._options, batch.energies(False)
        interrupted = bool(signals or (options.interrupt and options.interrupt()))
        mine = batch.energies(self._best).min(initial=math.inf), now.sum(), len(now), batch.quiet_sweeps(), interrupted
        lowest, total, count, quiet, stopping, clocks = zip(
            *self._setup.team.collect((*mine, clock() - self._setup.started)), strict=True
        )
        self._lowest, self._elapsed = min(self._lowest, *lowest), max(clocks)
        self._history.append((self._elapsed, self._sign * self._lowest, self._sign * sum(total) / sum(count)))
        if any(stopping):
            return "interrupt"
        if min(lowest) <= self._goal + self._method.error and self._meets_goal(batch):
            return "goal"
        if self._elapsed >= self._limit:
            return "time limit"
        return "settled" if options.patience and min(quiet) >= options.patience else None

    def _meets_goal(self, batch: Batch) -> bool:
        values = self._sign * values_of(self._problem, as_values(batch.states(self._best), self._problem))
        return bool(values.min() <= self._goal + 4 * math.ulp(self._goal))

    def _keep(self, batch: Batch, sweeps: int) -> None:
        states = as_values(batch.states(self._best), self._problem)
        values = values_of(self._problem, states)
        if self._batches:
            states, values = np.concatenate([self._states, states]), np.concatenate([self._values, values])
            room = max(self._method.reads, min(1 << 14, KEPT_BYTES // max(1, self._problem.size)))
            if len(values) > room:
                kept = np.sort(np.argsort(self._sign * values, kind="stable")[:room])
                states, values = states[kept], values[kept]
        self._states, self._values = states, values
        self._batches, self._longest = self._batches + 1, max(self._longest, sweeps)

    def _next_length(self, sweeps: int, seconds: float) -> int:
        """Longer reads, while there is time after them for longer ones still; then ones that fill what is left."""
        room = 0.95 * (self._limit - self._elapsed) * sweeps / max(seconds, 1e-6)
        return int(min(MOST_SWEEPS, max(FIRST_SWEEPS, GROWTH * sweeps if room > GROWTH * sweeps * 2.5 else room)))

    def _polish(self) -> None:
        """Descend from the best state in exact arithmetic, for any coefficient too small for the method to see."""
        winner = int((self._sign * self._values).argmin())
        on = self._states[winner : winner + 1] == 1
        descend(self._setup.network, on, self._setup.start.free)
        self._states[winner] = as_values(on, self._problem)[0]
        self._values[winner] = values_of(self._problem, self._states[winner : winner + 1])[0]
