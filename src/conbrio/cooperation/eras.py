"""Cooperative learning (Venkateswaran and Obradovic).

    in each era:
        every learner starts from the same weights, and trains alone at its own rate
        if one meets the goal, it is the result
        the learners' weights are combined, and their rates may be chosen anew

They have a master that combines. Here every rank does, from the same gathered weights.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from conbrio.cooperation.combiners import COMBINERS
from conbrio.cooperation.history import Era, History
from conbrio.cooperation.learners import Learners, Meeting
from conbrio.cooperation.rates import RULES
from conbrio.cooperation.trainer import Outcome, Trainer
from conbrio.core.errors import DivergenceError
from conbrio.core.memory import Array, Floats
from conbrio.core.phrases import listed
from conbrio.parallel.team import Team

NEGLIGIBLE = 0.005  # of the first loss
MOST_FAILURES = 12  # eras in a row in which every learner diverged


@dataclass(frozen=True)
class CohortSettings:
    learners: int
    learning_rates: tuple[float, ...] | str
    era: int | None  # in epochs; None to let it grow
    era_seconds: float | None
    combine: str


class Cohort:
    def __init__(
        self, settings: CohortSettings, trainer: Trainer, history: History | None, threads: int, team: Team
    ) -> None:
        self._settings, self._trainer, self.training_state = settings, trainer, trainer.training_state
        self.learners = Learners(settings.learners, trainer, threads, team)
        loss = self._loss_now()
        self.history = history or History(loss, loss)
        self._begin_era()

    @property
    def epoch(self) -> int:
        return len(self.training_state.losses)

    @property
    def finished(self) -> bool:
        return self.training_state.stopped or self.epoch >= self._trainer.epochs

    @property
    def status(self) -> str:
        rates = f"rates {self._rates.min():.2g} to {self._rates.max():.2g}"
        return f"epoch {self.epoch}/{self._trainer.epochs}, {rates}, loss {self.history.loss:.4g}"

    def advance(self, steps: int) -> tuple[int, float]:
        before = self.epoch
        steps, is_over = self.learners.advance(steps)
        if is_over:
            self._end_era()
        return steps, self.epoch - before

    def _begin_era(self) -> None:
        s, self._rates = self._settings, self._next_rates()
        epochs = self._trainer.epochs if s.era_seconds else s.era or self.history.automatic_era()
        epochs = min(epochs, self._trainer.epochs - self.epoch)
        self.learners.begin(self.training_state.state, self.epoch, self._rates, epochs, s.era_seconds)

    def _next_rates(self) -> Array:
        s, last = self._settings, self.history.last
        if isinstance(s.learning_rates, tuple):
            return np.array(s.learning_rates)
        rates = RULES[s.learning_rates](last, self._trainer.rate, s.learners)
        if last and self._is_overdone and s.learning_rates == "auto":
            rates = np.minimum(rates, np.sort(last.rates))
        if last and s.era_seconds:  # they find that the higher rate belongs on the faster machine
            speeds = np.where(np.isfinite(last.ranked_losses), last.epochs, math.inf)
            rates[np.argsort(speeds, kind="stable")] = rates.copy()
        return rates

    def _end_era(self) -> None:
        meeting, before = self.learners.meet(self.history.first_loss), self.history.loss
        if winners := [learner for learner, outcome in meeting.outcomes.items() if outcome.training_state.stopped]:
            self._crown(meeting, min(winners, key=lambda learner: meeting.steps[learner]))
        elif meeting.outcomes:
            self._combine(meeting)
        self._record(meeting, before)
        if meeting.outcomes:
            self._start_afresh_if_stuck()
        else:
            self._check_hope()
        self._begin_era()

    def _crown(self, meeting: Meeting, winner: int) -> None:
        """How much further the others went hangs on timing, so their losses are struck out."""
        meeting.losses[np.arange(len(meeting.losses)) != winner] = math.inf
        self._follow(meeting.outcomes[winner], meeting.states[winner], meeting.losses[winner])
        self._stop(winner)

    def _combine(self, meeting: Meeting) -> None:
        combiner = COMBINERS["mean" if self._is_overdone else self._settings.combine]
        best = int(meeting.losses.argmin())
        state, loss = combiner(self.training_state.state[0], meeting.states, meeting.losses, self.learners.evaluate)
        self._follow(meeting.outcomes[best], state, loss)
        self._keep_best(list(meeting.outcomes.values()))
        if self._trainer.goal is not None and self.history.loss <= self._trainer.goal:
            self._stop(best)  # which gets the credit

    def _stop(self, winner: int) -> None:
        """The weights that met the goal are the result, whatever came before."""
        self.history.winner = winner
        self.training_state = replace(
            self.training_state, stopped=True, best_weights=np.zeros(0, np.float32), best_epoch=0
        )

    def _record(self, meeting: Meeting, loss_before: float) -> None:
        history, steps = self.history, meeting.steps
        if not self._settings.era_seconds:
            steps = [steps[meeting.losses.argmin()] if meeting.outcomes else 0] * len(steps)
        losses = [loss if math.isfinite(loss) else None for loss in meeting.losses.tolist()]
        epochs, rates = [taken / self._trainer.steps for taken in steps], self._rates.tolist()
        history.eras.append(Era(self.epoch, history.attempt, rates, losses, epochs, loss_before, history.loss))

    def _start_afresh_if_stuck(self) -> None:
        history, trainer = self.history, self._trainer
        if self._may_start_afresh and not self.finished and history.is_stuck(trainer.epochs, trainer.goal or 0):
            history.attempt, history.first_era = history.attempt + 1, len(history.eras)
            self.training_state.state = trainer.afresh(history.attempt)
            history.loss = self._loss_now()

    def _loss_now(self) -> float:
        return float(self.learners.evaluate([lambda: self.training_state.state[0]])[0])

    def _follow(self, leader: Outcome, state: Floats, loss: float) -> None:
        """The learning curves are those of each era's best learner."""
        old, new, self.history.loss = self.training_state, leader.training_state, float(loss)
        self.training_state = replace(old, state=state, losses=np.append(old.losses, new.losses))
        self.training_state.validation_losses = np.append(old.validation_losses, new.validation_losses)

    def _keep_best(self, outcomes: list[Outcome]) -> None:
        """For early stopping, which looks at every epoch of every learner; and in case a later attempt does worse."""
        training_state, history, patience = self.training_state, self.history, self._trainer.patience
        if patience is None and not self._may_start_afresh:
            return
        own = [
            (o.best_loss, min(o.training_state.best_epoch, self.epoch), o.training_state.best_weights) for o in outcomes
        ]
        loss, epoch, weights = min(
            [*own, (history.loss, self.epoch, training_state.state[0])], key=lambda best: best[0]
        )
        if history.best_loss is None or loss < history.best_loss:
            history.best_loss, training_state.best_epoch, training_state.best_weights = loss, epoch, weights
        training_state.stopped = patience is not None and self.epoch - training_state.best_epoch >= patience

    @property
    def _is_overdone(self) -> bool:
        """Once the rows are learned, a greedy search would only make the weights grow, and the net over-confident."""
        return self._trainer.goal is None and 0 <= self.history.loss < NEGLIGIBLE * self.history.first_loss

    @property
    def _may_start_afresh(self) -> bool:
        """With no goal, a loss that has settled is no sign of being stuck."""
        return self._trainer.goal is not None and self._settings.learning_rates == "auto"

    def _check_hope(self) -> None:
        """An era in which all diverged is taken again, if the rates can fall."""
        recent = self.history.eras[-MOST_FAILURES:]
        is_hopeless = len(recent) == MOST_FAILURES and all(loss is None for era in recent for loss in era.losses)
        if is_hopeless or isinstance(self._settings.learning_rates, tuple):
            rates = listed([f"{rate:.2g}" for rate in self._rates])
            advice = "Check the loss and the data" if is_hopeless else "Use lower ones, or scale the inputs"
            raise DivergenceError(f"Every learner diverged, at the rates {rates}. {advice}.")
