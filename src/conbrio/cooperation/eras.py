"""Cooperative learning (Venkateswaran and Obradovic).

    in each era:
        every learner starts from the same weights, and trains alone at its own rate
        if one meets the goal, it is the result
        the learners' weights are combined, and their rates may be chosen anew

The paper has a master that combines. Here every rank does, from the same gathered weights.
"""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from conbrio.cooperation.combiners import COMBINERS, Candidate
from conbrio.cooperation.history import Era, History
from conbrio.cooperation.rates import RULES
from conbrio.cooperation.syllabus import Outcome, Syllabus
from conbrio.core.compilation import clock
from conbrio.core.errors import DivergenceError
from conbrio.core.memory import Array, Floats
from conbrio.core.phrases import listed
from conbrio.parallel.team import Team

T = TypeVar("T")

THREAD_WORK = 1 << 21  # the multiplications that a learner must have in hand, to be worth a thread
BLOWN_UP = 10  # times the first loss: a learner that ends an era above it has diverged
# A long timed era is cut into stretches, to look for a winner and for signals. Ranks meet after each, so it lasts:
STRETCH_SECONDS, STRETCH_STEPS = 1.0, 50  # whichever is longer
NEGLIGIBLE = 0.005  # of the first loss
MOST_FAILURES = 12  # eras in a row in which every learner diverged


@dataclass(frozen=True)
class Settings:
    learners: int
    learning_rates: tuple[float, ...] | str
    era: int | None  # in epochs; None to let it grow
    era_seconds: float | None
    combine: str


class Report(NamedTuple):
    """What the other ranks hear of a learner. Its state travels apart."""

    outcome: Outcome | None  # None if it diverged
    loss: float
    steps: int


class Cohort:
    def __init__(
        self, settings: Settings, syllabus: Syllabus, history: History | None, threads: int, team: Team
    ) -> None:
        self._settings, self._syllabus, self._team, self.standing = settings, syllabus, team, syllabus.standing
        self._own = range(settings.learners)[team.share(settings.learners)]
        self._pupils = [syllabus.pupil(number) for number in self._own or [0]]  # with no learner, it still judges
        self._threads = min(threads, len(self._pupils))
        self._pool = ThreadPoolExecutor(self._threads, "conbrio")
        loss = self._loss_now()
        self.history = history or History(loss, loss)
        self.busy_seconds = 0.0  # in the learners' own steps
        self._step_seconds = 0.0  # on the slowest rank
        self._begin_era()

    @property
    def epoch(self) -> int:
        return len(self.standing.losses)

    @property
    def finished(self) -> bool:
        return self.standing.stopped or self.epoch >= self._syllabus.epochs

    @property
    def status(self) -> str:
        rates = f"rates {self._rates.min():.2g} to {self._rates.max():.2g}"
        return f"epoch {self.epoch}/{self._syllabus.epochs}, {rates}, loss {self.history.loss:.4g}"

    def advance(self, steps: int) -> tuple[int, float]:
        """The learners keep in step, so the first to meet the goal is known as soon as it does."""
        before, steps = self.epoch, min(steps, self._steps_left)
        is_over = self._take_time() if self._settings.era_seconds else self._take_steps(steps)
        if is_over or any(self._team.collect(any(pupil.has_met_goal for pupil in self._pupils))):
            self._end_era()
        return steps, self.epoch - before

    def _take_steps(self, steps: int) -> bool:
        """The result is whether the era is over."""
        self._work(partial(self._train, steps), steps / self._syllabus.steps)
        self._steps_left -= steps
        return not self._steps_left

    def _take_time(self) -> bool:
        """Likewise. The learners on a thread share its time."""
        stretches = math.ceil(self._seconds_left / max(STRETCH_SECONDS, STRETCH_STEPS * self._step_seconds))
        seconds, before = self._seconds_left / stretches, max(self._taken, default=0)
        spent = self._work(partial(self._train_for, seconds / -(-len(self._pupils) // self._threads)), math.inf)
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
        pupil, goal = self._pupils[index], self._taken[index] + steps
        try:
            while self._taken[index] < goal and not pupil.has_met_goal and not self._diverged[index]:
                self._taken[index] += pupil.train(goal - self._taken[index])
        except DivergenceError:
            self._diverged[index] = True

    def _train_for(self, seconds: float, index: int) -> None:
        """Each run of steps aims at half the time that is left."""
        started, before = clock(), self._taken[index]
        most = self._steps_left - before
        steps = min(1, most)
        while steps and not self._pupils[index].has_met_goal and not self._diverged[index]:
            self._train(steps, index)
            spent, taken = clock() - started, self._taken[index] - before
            fitting = (seconds - spent) * taken / max(spent, 1e-9)
            steps = min(most - taken, 4 * taken, math.ceil(fitting / 2)) if fitting > max(0.5, taken / 200) else 0

    def _begin_era(self) -> None:
        s, self._rates = self._settings, self._next_rates()
        epochs = self._syllabus.epochs if s.era_seconds else s.era or self.history.automatic_era()
        self._steps_left = min(epochs, self._syllabus.epochs - self.epoch) * self._syllabus.steps
        self._seconds_left = s.era_seconds or 0.0
        self._taken, self._diverged = [0] * len(self._own), [False] * len(self._own)
        for pupil, learner in zip(self._pupils, self._own, strict=False):
            pupil.begin(self.standing.state, self.epoch, float(self._rates[learner]))

    def _next_rates(self) -> Array:
        s, last = self._settings, self.history.last
        if isinstance(s.learning_rates, tuple):
            return np.array(s.learning_rates)
        rates = RULES[s.learning_rates](last, self._syllabus.rate, s.learners)
        if last and self._is_overdone and s.learning_rates == "auto":
            rates = np.minimum(rates, np.sort(last.rates))
        if last and s.era_seconds:  # the paper finds that the higher rate belongs on the faster machine
            speeds = np.where(np.isfinite(last.ranked_losses), last.epochs, math.inf)
            rates[np.argsort(speeds, kind="stable")] = rates.copy()
        return rates

    def _end_era(self) -> None:
        states = np.zeros((self._settings.learners, *self.standing.state.shape), np.float32)
        own = self._each(partial(self._report, states), range(len(self._own)), 1)
        reports = [report for part in self._team.collect(own) for report in part]
        self._team.gather_shares(states)
        losses, steps = np.array([report.loss for report in reports]), [report.steps for report in reports]
        outcomes = {learner: report.outcome for learner, report in enumerate(reports) if report.outcome}
        winners = [learner for learner, outcome in outcomes.items() if outcome.standing.stopped]
        history, before, goal = self.history, self.history.loss, self._syllabus.goal
        if winners:
            history.winner = winner = min(winners, key=lambda learner: steps[learner])
            losses[np.arange(len(losses)) != winner] = math.inf  # how much further the others went hangs on timing
            self._follow(outcomes[winner], states[winner], losses[winner])
        elif outcomes:
            combined = COMBINERS["mean" if self._is_overdone else self._settings.combine](
                self.standing.state[0], states, losses, self._judge
            )
            self._follow(outcomes[int(losses.argmin())], *combined)
            self._keep_best(list(outcomes.values()))
            if goal is not None and history.loss <= goal:  # which the best learner gets the credit for
                history.winner = int(losses.argmin())
        if history.winner is not None:
            self.standing = replace(self.standing, stopped=True, best_weights=states[0, 0, :0], best_epoch=0)
        if not self._settings.era_seconds:
            steps = [steps[losses.argmin()] if outcomes else 0] * len(steps)
        known = [loss if math.isfinite(loss) else None for loss in losses.tolist()]
        epochs = [taken / self._syllabus.steps for taken in steps]
        history.eras.append(Era(self.epoch, history.attempt, self._rates.tolist(), known, epochs, before, history.loss))
        if not outcomes:
            self._check_hope()
        elif self._may_start_afresh and not self.finished and history.is_stuck(self._syllabus.epochs, goal or 0):
            history.attempt, history.first_era = history.attempt + 1, len(history.eras)
            self.standing.state = self._syllabus.afresh(history.attempt)
            history.loss = self._loss_now()
        self._begin_era()

    def _report(self, states: Floats, index: int) -> Report:
        pupil, steps = self._pupils[index], self._taken[index]
        try:
            outcome = None if self._diverged[index] else pupil.outcome()
        except DivergenceError:
            outcome = None
        loss = pupil.loss(outcome.standing.state[0]) if outcome else math.inf
        if not outcome or not loss < self.history.first_loss + BLOWN_UP * (abs(self.history.first_loss) + 1):
            return Report(None, math.inf, steps)
        states[self._own[index]] = outcome.standing.state
        return Report(outcome._replace(standing=replace(outcome.standing, state=states[0, :0])), loss, steps)

    def _judge(self, candidates: Sequence[Candidate]) -> Array:
        losses, own = np.zeros(len(candidates)), range(len(candidates))[self._team.share(len(candidates))]

        def judge(index: int) -> None:
            for candidate in own[index :: self._threads]:
                loss = self._pupils[index].loss(candidates[candidate]())
                losses[candidate] = loss if math.isfinite(loss) else math.inf

        self._each(judge, range(self._threads), len(own) / (10 * self._threads))
        self._team.gather_shares(losses)
        return losses

    def _loss_now(self) -> float:
        return float(self._judge([lambda: self.standing.state[0]])[0])

    def _follow(self, leader: Outcome, state: Floats, loss: float) -> None:
        """The learning curves are those of each era's best learner."""
        old, new, self.history.loss = self.standing, leader.standing, float(loss)
        self.standing = replace(old, state=state, losses=np.append(old.losses, new.losses))
        self.standing.validation_losses = np.append(old.validation_losses, new.validation_losses)

    def _keep_best(self, outcomes: list[Outcome]) -> None:
        """For early stopping, which looks at every epoch of every learner; and in case a later attempt does worse."""
        standing, history, patience = self.standing, self.history, self._syllabus.patience
        if patience is None and not self._may_start_afresh:
            return
        own = [(o.best_loss, min(o.standing.best_epoch, self.epoch), o.standing.best_weights) for o in outcomes]
        loss, epoch, weights = min([*own, (history.loss, self.epoch, standing.state[0])], key=lambda best: best[0])
        if history.best_loss is None or loss < history.best_loss:
            history.best_loss, standing.best_epoch, standing.best_weights = loss, epoch, weights
        standing.stopped = patience is not None and self.epoch - standing.best_epoch >= patience

    @property
    def _is_overdone(self) -> bool:
        """Once the rows are learned, a greedy search would only make the weights grow, and the net over-confident."""
        return self._syllabus.goal is None and 0 <= self.history.loss < NEGLIGIBLE * self.history.first_loss

    @property
    def _may_start_afresh(self) -> bool:
        """With no goal, a loss that has settled is no sign of being stuck."""
        return self._syllabus.goal is not None and self._settings.learning_rates == "auto"

    def _check_hope(self) -> None:
        """An era in which all diverged is taken again, if the rates can fall."""
        recent = self.history.eras[-MOST_FAILURES:]
        is_hopeless = len(recent) == MOST_FAILURES and all(loss is None for era in recent for loss in era.losses)
        if is_hopeless or isinstance(self._settings.learning_rates, tuple):
            rates = listed([f"{rate:.2g}" for rate in self._rates])
            advice = "Check the loss and the data" if is_hopeless else "Use lower ones, or scale the inputs"
            raise DivergenceError(f"Every learner diverged, at the rates {rates}. {advice}.")

    def _each(self, job: Callable[[Any], T], items: Sequence[Any], epochs: float) -> list[T]:
        """`epochs` is about the work of one job."""
        is_shared = self._threads > 1 and epochs * self._syllabus.work >= THREAD_WORK
        return list(self._pool.map(job, items) if is_shared else map(job, items))
