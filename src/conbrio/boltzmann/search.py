"""Batches of reads, one after another, until something says stop."""

import logging
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from conbrio.boltzmann.annealer import Annealer, Batch
from conbrio.boltzmann.network import Network, descend, sign_of, values_of
from conbrio.boltzmann.problem import Problem
from conbrio.boltzmann.result import Ending
from conbrio.boltzmann.start import as_values
from conbrio.core.compilation import clock
from conbrio.training.interruption import held_signals
from conbrio.training.progress import Progress

SWEEPS = 1000
FIRST_SWEEPS, GROWTH, MOST_SWEEPS = 8, 4, 2**31 - 1  # of the batches that fill a time limit
KEPT_BYTES = 1 << 27  # of earlier batches' states

log = logging.getLogger(__name__)


class Stops(NamedTuple):
    started: float  # by `clock`
    time_limit: float
    goal: float  # an energy
    patience: int | None
    interrupt: Callable[[], bool] | None


class Search:
    """Every member of the team takes the same decisions, from what all have told each other."""

    def __init__(self, problem: Problem, annealer: Annealer, reads: int, stops: Stops, best: bool) -> None:
        self._problem, self._annealer, self._reads, self._stops, self._best = problem, annealer, reads, stops, best
        self._sign, self._lowest, self._elapsed = sign_of(problem), math.inf, 0.0
        self.states, self.values = np.zeros((0, problem.size), np.int8), np.zeros(0)
        self.reads_made = self.longest = 0
        self.history: list[tuple[float, float, float]] = []
        self.ended_by: Ending = "sweeps"

    def run(self, sweeps: int | None, repeating: bool, verbose: bool) -> None:
        count = sweeps if sweeps is not None else FIRST_SWEEPS if repeating else SWEEPS
        batch = Batch(self._annealer, self._reads, count, 0)
        batch.chains.sweep(np.zeros(0))  # compiles, while Ctrl-C still ends everything at once
        work = self._stops.time_limit if repeating else count
        try:
            with Progress(work, verbose and self._annealer.team.is_lead) as progress, held_signals() as signals:
                while True:
                    before = self._elapsed
                    self._finish(batch, progress, signals, repeating)
                    if not repeating or self.ended_by not in ("sweeps", "settled"):
                        break
                    if sweeps is None:
                        count = self._next_length(batch.chains.sweeps_done, self._elapsed - before)
                    batch = Batch(self._annealer, self._reads, count, self.reads_made // self._reads)
        except KeyboardInterrupt:
            self.ended_by = "interrupt"
            log.warning("Interrupted. The result is the best so far.")

    def polish(self, network: Network) -> None:
        """Descend from the best state in exact arithmetic, for any coefficient too small for the temperatures."""
        winner = self._winner()
        on = self.states[winner : winner + 1] == 1
        descend(network, on, self._annealer.start.free)
        self.states[winner] = as_values(on, self._problem)[0]
        self.values[winner] = values_of(self._problem, self.states[winner : winner + 1])[0]

    def _finish(self, batch: Batch, progress: Progress, signals: list[int], timed: bool) -> None:
        stretch, ending = min(self._annealer.stretch(self._reads), self._stops.patience or MOST_SWEEPS), None
        while not ending:
            count, before = min(stretch, batch.left), self._elapsed
            batch.advance(count)
            ending = self._look(batch, signals)
            seconds = self._elapsed - before
            progress.advance(seconds if timed else count, seconds, f"best {self._sign * self._lowest + 0:.10g}")
        self.ended_by = ending
        self._keep(batch)

    def _look(self, batch: Batch, signals: list[int]) -> Ending | None:
        chains, stops, team = batch.chains, self._stops, self._annealer.team
        interrupted = bool(signals or (stops.interrupt and stops.interrupt()))
        now = chains.energies()
        mine = chains.energies(self._best).min(initial=math.inf), now.sum(), len(now), chains.quiet_sweeps, interrupted
        lowest, total, count, quiet, stopping, clocks = zip(
            *team.collect((*mine, clock() - self._stops.started)), strict=True
        )
        self._lowest, self._elapsed = min(self._lowest, *lowest), max(clocks)
        self.history.append((self._elapsed, self._sign * self._lowest, self._sign * sum(total) / sum(count)))
        if any(stopping):
            return "interrupt"
        if min(lowest) <= stops.goal + self._annealer.model.error and self._meets_goal(batch):
            return "goal"
        if self._elapsed >= stops.time_limit:
            return "time limit"
        if stops.patience and min(quiet) >= stops.patience:
            return "settled"
        return None if batch.left else "sweeps"

    def _meets_goal(self, batch: Batch) -> bool:
        values = self._sign * values_of(self._problem, as_values(batch.states(self._best), self._problem))
        return bool(values.min() <= self._stops.goal + 4 * math.ulp(self._stops.goal))

    def _keep(self, batch: Batch) -> None:
        states = as_values(batch.states(self._best), self._problem)
        values = values_of(self._problem, states)
        if len(self.values):
            states, values = np.concatenate([self.states, states]), np.concatenate([self.values, values])
            room = max(self._reads, min(1 << 14, KEPT_BYTES // max(1, self._problem.size)))
            if len(values) > room:
                kept = np.sort(np.argsort(self._sign * values, kind="stable")[:room])
                states, values = states[kept], values[kept]
        self.states, self.values = states, values
        self.reads_made += batch.reads
        self.longest = max(self.longest, batch.chains.sweeps_done)

    def _next_length(self, sweeps: int, seconds: float) -> int:
        """Longer reads, while there is time after them for longer ones still; then ones that fill what is left."""
        room = 0.95 * (self._stops.time_limit - self._elapsed) * sweeps / max(seconds, 1e-6)
        return int(min(MOST_SWEEPS, max(FIRST_SWEEPS, GROWTH * sweeps if room > GROWTH * sweeps * 2.5 else room)))

    def _winner(self) -> int:
        return int((self._sign * self.values).argmin())
