"""A perceptron's side of cooperative learning."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from conbrio.cooperation.trainer import Outcome, TrainingState
from conbrio.core import random
from conbrio.core.memory import Floats, read_only
from conbrio.dense.engines import Hardware
from conbrio.dense.operations import Examples
from conbrio.parallel.team import Team
from conbrio.perceptron.learner import Learner
from conbrio.perceptron.network import BIASES
from conbrio.perceptron.options import PerceptronSettings
from conbrio.perceptron.state import State, initial_state, network_of
from conbrio.perceptron.streams import Stream
from conbrio.perceptron.training_data import Evaluator, TrainingData

ENOUGH_ROWS = 2000


class CohortWorker:
    def __init__(
        self, plan: PerceptronSettings, state: State, data: TrainingData, evaluated: Examples, device: str
    ) -> None:
        self._network, self._is_rprop = network_of(plan, state.last_weights, data.criterion), plan.solver == "rprop"
        self._evaluator = Evaluator(data, evaluated, self._network, 1)
        blank = State(state.last_weights, state.memory)
        self._learner = Learner(replace(plan, patience=plan.epochs + 1), blank, data, Hardware(device, 1), Team())
        self._cost = 0.0 if data.validation else plan.weight_cost

    @property
    def has_met_goal(self) -> bool:
        return self._learner.stopped

    def begin(self, state: Floats, epoch: int, rate: float) -> None:
        """RPROP's rate is its first step size, so it starts every era with no memory."""
        self._learner.restart(state[0], np.zeros_like(state[1:]) if self._is_rprop else state[1:], epoch, rate)

    def train(self, steps: int) -> int:
        return self._learner.advance(steps)[0]

    def outcome(self) -> Outcome:
        state = self._learner.state()
        if state.epoch_rows:  # of a timed era; it counts as an epoch
            state.loss_curve = np.append(state.loss_curve, state.epoch_totals[0] / state.epoch_rows)
            if self._learner.validates:
                state.validation_loss_curve = np.append(state.validation_loss_curve, self.loss(state.last_weights))
        return Outcome(_training_state(state), self._learner.best_loss if state.best_epoch else math.inf)

    def loss(self, weights: Floats) -> float:
        """On the training data it includes the weight cost, or the cohort would undo what that is for."""
        loss = self._evaluator(self._network._replace(values=weights))[0]
        if self._cost:
            loss += self._cost / 2 * float(np.square(weights[: self._network.layout[0, BIASES]], dtype=float).sum())
        return loss


class Trainer:
    def __init__(
        self,
        plan: PerceptronSettings,
        state: State,
        data: TrainingData,
        device: str,
        keep: Callable[[PerceptronSettings, State], None],
    ) -> None:
        self._plan, self._state, self._data, self._device, self._keep = plan, state, data, device, keep
        self._rows, self._evaluated = len(data.training.inputs), data.validation or _evaluated(plan, data.training)
        self.training_state, self.rate, self.epochs = _training_state(state), plan.learning_rate, plan.epochs
        self.steps, self.work = -(-self._rows // plan.batch_size), 3 * self._rows * len(state.last_weights)
        self.patience = plan.patience if plan.early_stopping else None
        self.goal = -math.inf if isinstance(plan.stop_at, str) else plan.stop_at

    def worker(self, number: int) -> CohortWorker:
        return CohortWorker(
            self._reseeded(Stream.LEARNERS, number), self._state, self._data, self._evaluated, self._device
        )

    def afresh(self, attempt: int) -> Floats:
        return _training_state(initial_state(self._reseeded(Stream.ATTEMPTS, attempt), self._data.criterion, 1)).state

    def keep(self, training_state: TrainingState, epochs: float, seconds: float) -> None:
        state = State(
            training_state.state[0],
            training_state.state[1:],
            training_state.best_weights,
            training_state.best_epoch,
            training_state.stopped,
        )
        state.loss_curve, state.validation_loss_curve = training_state.losses, training_state.validation_losses
        state.n_steps = len(training_state.losses) * self.steps
        state.n_patterns = self._state.n_patterns + int(epochs * self._rows)
        self._keep(self._plan, replace(state, seconds=self._state.seconds + seconds))

    def _reseeded(self, stream: Stream, number: int) -> PerceptronSettings:
        return replace(self._plan, seed=int(random.generator(self._plan.seed, stream, number).integers(2**31)))


def _evaluated(plan: PerceptronSettings, training: Examples) -> Examples:
    """A quarter of many rows ranks the candidates as well as all do, unless their loss is itself the goal."""
    rows = len(training.inputs)
    if rows <= ENOUGH_ROWS or isinstance(plan.stop_at, float):
        return training
    chosen = random.generator(plan.seed, Stream.EVALUATION).choice(rows, max(ENOUGH_ROWS, rows // 4), replace=False)
    chosen.sort()
    return Examples(*(read_only(array[chosen]) for array in training))


def _training_state(state: State) -> TrainingState:
    rows = np.vstack([state.last_weights, *state.memory])
    return TrainingState(
        rows, state.loss_curve, state.validation_loss_curve, state.best_weights, state.best_epoch, state.stopped
    )
