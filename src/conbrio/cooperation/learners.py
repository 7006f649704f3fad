"""A cohort's learners, shared out among ranks and threads: their steps in an era, and what they have to show."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from conbrio.cooperation.combiners import Candidate
from conbrio.cooperation.trainer import Outcome, Trainer
from conbrio.core.compilation import clock
from conbrio.core.errors import DivergenceError
from conbrio.core.memory import Array, Floats
from conbrio.core.pool import map_in_threads
from conbrio.parallel.team import Team

THREAD_WORK = 1 << 21  # the multiplications that a learner must have in hand, to be worth a thread
BLOWN_UP = 10  # times the first loss: a learner that ends an era above it has diverged
# A long timed era is cut into stretches, to look for a winner and for signals. Ranks meet after each, so it lasts:
STRETCH_SECONDS, STRETCH_STEPS = 1.0, 50  # whichever is longer


class Report(NamedTuple):
    """What the other ranks hear of a learner. Its state travels apart."""

    outcome: Outcome | None  # None if it diverged
    loss: float
    steps: int


class Meeting(NamedTuple):
    """What every rank knows at the end of an era, by learner."""

    states: Floats
    losses: Array
    steps: list[int]
    outcomes: dict[int, Outcome]  # of those that did not diverge


class Learners:
    """Every member of the team makes the same calls."""

    def __init__(self, count: int, trainer: Trainer, threads: int, team: Team) -> None:
        self._count, self._trainer, self._team = count, trainer, team
        self._own = range(count)[team.share(count)]
        self._workers = [trainer.worker(number) for number in self._own or [0]]  # with no learner, it still evaluates
        self._threads = min(threads, len(self._workers))
        self.busy_seconds = 0.0  # in the learners' own steps
        self._step_seconds = 0.0  # on the slowest rank

    def begin(self, state: Floats, epoch: int, rates: Array, epochs: int, seconds: float | None) -> None:
        """Start an era of so many `epochs`, or of at most so many in `seconds`."""
        self._steps_left, self._seconds_left = epochs * self._trainer.steps, seconds or 0.0
        self._is_timed = seconds is not None
        self._taken, self._diverged = [0] * len(self._own), [False] * len(self._own)
        for worker, learner in zip(self._workers, self._own, strict=False):
            worker.begin(state, epoch, float(rates[learner]))

    def advance(self, steps: int) -> tuple[int, bool]:
        """The steps taken, and whether the era is over. Learners keep in step, so a winner is known at once."""
        steps = min(steps, self._steps_left)
        is_over = self._take_time() if self._is_timed else self._take_steps(steps)
        return steps, is_over or any(self._team.collect(any(worker.has_met_goal for worker in self._workers)))

    def meet(self, first_loss: float) -> Meeting:
        states = np.zeros((self._count, *self._trainer.training_state.state.shape), np.float32)
        own = self._each(partial(self._report, states, first_loss), range(len(self._own)), 1)
        reports = [report for part in self._team.collect(own) for report in part]
        self._team.gather_shares(states)
        outcomes = {learner: report.outcome for learner, report in enumerate(reports) if report.outcome}
        losses, steps = np.array([report.loss for report in reports]), [report.steps for report in reports]
        return Meeting(states, losses, steps, outcomes)

    def evaluate(self, candidates: Sequence[Candidate]) -> Array:
        losses, own = np.zeros(len(candidates)), range(len(candidates))[self._team.share(len(candidates))]

        def evaluate_one(index: int) -> None:
            for candidate in own[index :: self._threads]:
                loss = self._workers[index].loss(candidates[candidate]())
                losses[candidate] = loss if math.isfinite(loss) else math.inf

        self._each(evaluate_one, range(self._threads), len(own) / (10 * self._threads))
        self._team.gather_shares(losses)
        return losses

    def _take_steps(self, steps: int) -> bool:
        """The result is whether the era is over."""
        self._work(partial(self._train, steps), steps / self._trainer.steps)
        self._steps_left -= steps
        return not self._steps_left

    def _take_time(self) -> bool:
        """Likewise. The learners on a thread share its time."""
        stretches = math.ceil(self._seconds_left / max(STRETCH_SECONDS, STRETCH_STEPS * self._step_seconds))
        seconds, before = self._seconds_left / stretches, max(self._taken, default=0)
        spent = self._work(partial(self._train_for, seconds / -(-len(self._workers) // self._threads)), math.inf)
        self._step_seconds = max(self._team.collect(spent / max(1, max(self._taken, default=0) - before)))
        self._seconds_left -= seconds
        return stretches == 1

    def _work(self, train: Callable[[int], None], epochs: float) -> float:
        started = clock()
        self._each(train, range(len(self._own)), epochs)
        spent = clock() - started
        self.busy_seconds += spent
        return spent

    def _train(self, steps: int, index: int) -> None:
        worker, goal = self._workers[index], self._taken[index] + steps
        try:
            while self._taken[index] < goal and not worker.has_met_goal and not self._diverged[index]:
                self._taken[index] += worker.train(goal - self._taken[index])
        except DivergenceError:
            self._diverged[index] = True

    def _train_for(self, seconds: float, index: int) -> None:
        """Each run of steps aims at half the time that is left."""
        started, before = clock(), self._taken[index]
        most = self._steps_left - before
        steps = min(1, most)
        while steps and not self._workers[index].has_met_goal and not self._diverged[index]:
            self._train(steps, index)
            spent, taken = clock() - started, self._taken[index] - before
            fitting = (seconds - spent) * taken / max(spent, 1e-9)
            steps = min(most - taken, 4 * taken, math.ceil(fitting / 2)) if fitting > max(0.5, taken / 200) else 0

    def _report(self, states: Floats, first_loss: float, index: int) -> Report:
        worker, steps = self._workers[index], self._taken[index]
        try:
            outcome = None if self._diverged[index] else worker.outcome()
        except DivergenceError:
            outcome = None
        loss = worker.loss(outcome.training_state.state[0]) if outcome else math.inf
        if not outcome or not loss < first_loss + BLOWN_UP * (abs(first_loss) + 1):
            return Report(None, math.inf, steps)
        states[self._own[index]] = outcome.training_state.state
        return Report(
            outcome._replace(training_state=replace(outcome.training_state, state=states[0, :0])), loss, steps
        )

    def _each[T](self, job: Callable[[Any], T], items: Sequence[Any], epochs: float) -> list[T]:
        """`epochs` is about the work of one job."""
        is_shared = self._threads > 1 and epochs * self._trainer.work >= THREAD_WORK
        return map_in_threads(job, items, self._threads) if is_shared else list(map(job, items))
