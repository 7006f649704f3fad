"""A perceptron's training: epochs, the learning curves, and when to stop."""

import math
from dataclasses import replace

import numpy as np

from conbrio.core import random
from conbrio.core.compilation import clock
from conbrio.core.errors import DivergenceError
from conbrio.core.memory import Array, Floats
from conbrio.core.threads import thread_count
from conbrio.dense.engines import Hardware
from conbrio.dense.operations import OptimiserSettings
from conbrio.parallel.team import Team
from conbrio.perceptron.batch import Batch
from conbrio.perceptron.choices import BATCH_RULES
from conbrio.perceptron.differences import Differences, usual_loss
from conbrio.perceptron.mini_batch import MiniBatch
from conbrio.perceptron.network import Network
from conbrio.perceptron.online import Online
from conbrio.perceptron.options import PerceptronSettings
from conbrio.perceptron.shuffling import Orders
from conbrio.perceptron.solver import EpochSchedule, Solver
from conbrio.perceptron.state import State, network_of
from conbrio.perceptron.streams import Stream
from conbrio.perceptron.training_data import Evaluator, TrainingData

MOST_ORDER = 1 << 18  # patterns in a schedule of several epochs
DIVERGED = 1e9


class Learner:
    def __init__(
        self, settings: PerceptronSettings, state: State, data: TrainingData, hardware: Hardware, team: Team
    ) -> None:
        self._settings, self._state, self._team = settings, replace(state), team
        self._rows = len(data.training.inputs)
        self._losses, self._validation_losses = state.loss_curve.tolist(), state.validation_loss_curve.tolist()
        self._steps = -(-self._rows // settings.batch_size)  # in an epoch
        self._stride = 1  # how many epochs to take before looking for the one that met `stop_at`
        self._orders = Orders(0 if settings.solver in BATCH_RULES else self._rows, settings.seed, settings.shuffle)
        self._rate, self._unlisted = settings.learning_rate, 0  # epochs before those of the curves
        self.best_loss: float = self._validation_losses[state.best_epoch - 1] if state.best_epoch else math.inf

        network = network_of(settings, state.last_weights, data.criterion)
        threads = thread_count(hardware.threads, hardware.neighbours)
        watches_training = settings.stop_at == "learned" or (settings.stop_at is not None and not data.validation)
        self._on_training = Evaluator(data, data.training, network, threads) if watches_training else None
        # With dropout, an epoch's own totals say little about the whole net.
        self._checks_every_epoch = watches_training and bool(settings.dropout or settings.input_dropout)
        self._on_validation = Evaluator(data, data.validation, network, threads) if data.validation else None
        self._solver = _solver(settings, network, data, hardware, threads, team)
        self._solver.load(state.last_weights, state.memory)
        if isinstance(self._solver, MiniBatch):
            self._solver.prepare(OptimiserSettings(self._rate, settings.momentum, settings.weight_cost))

    @property
    def epoch(self) -> int:
        """The number of finished epochs."""
        return self._unlisted + len(self._losses)

    @property
    def validates(self) -> bool:
        return self._on_validation is not None

    @property
    def stopped(self) -> bool:
        return self._state.stopped

    @property
    def finished(self) -> bool:
        return self._state.stopped or self.epoch >= self._settings.epochs

    @property
    def status(self) -> str:
        losses = zip(("loss", "held out"), (self._losses, self._validation_losses), strict=True)
        epoch = f"epoch {min(self.epoch + 1, self._settings.epochs)}/{self._settings.epochs}"
        return ", ".join([epoch, *(f"{name} {curve[-1]:.4g}" for name, curve in losses if curve)])

    def restart(self, weights: Floats, memory: Floats, epoch: int, rate: float) -> None:
        """Go on from other weights after so many epochs, with new curves."""
        self._state, self._unlisted, self._rate = State(weights, memory, n_steps=epoch * self._steps), epoch, rate
        self._losses, self._validation_losses, self.best_loss = [], [], math.inf
        self._solver.load(weights, memory)

    def advance(self, steps: int) -> tuple[int, float]:
        state, started = self._state, clock()
        steps_before, patterns_before = state.n_steps, state.n_patterns
        epochs = 0 if state.epoch_rows else min(steps // self._steps, self._settings.epochs - self.epoch)
        if epochs > 1 and not self._on_validation and not self._checks_every_epoch:
            self._take_epochs(min(epochs, max(1, MOST_ORDER // self._rows)))
        else:
            self._take_steps(steps)
        state.seconds += clock() - started
        return state.n_steps - steps_before, state.n_patterns - patterns_before

    def state(self) -> State:
        weights = self._weights()
        if not np.abs(weights).max() < DIVERGED:
            raise self._divergence()
        state = replace(self._state, last_weights=weights, memory=self._solver.memory())
        state.loss_curve, state.validation_loss_curve = np.array(self._losses), np.array(self._validation_losses)
        return state

    def _weights(self) -> Floats:
        network = self._solver.network()
        return network.compact(network.values)

    def _take_steps(self, steps: int) -> None:
        """Within one epoch."""
        state = self._state
        rows = min(steps * self._settings.batch_size, self._rows - state.epoch_rows)
        totals = state.epoch_totals[None].copy()
        self._train(self._orders.of(self.epoch, 1)[:, state.epoch_rows :][:, :rows], totals)
        state.n_steps, state.n_patterns = state.n_steps + -(-rows // self._settings.batch_size), state.n_patterns + rows
        state.epoch_rows, state.epoch_totals = state.epoch_rows + rows, totals[0]
        if state.epoch_rows == self._rows:
            state.epoch_rows, state.epoch_totals = 0, np.zeros(2)
            self._end_epochs(totals)

    def _take_epochs(self, epochs: int) -> None:
        """Small epochs run many at a time. If one of them may have met `stop_at`, they are run again up to that one."""
        before = None
        if self._on_training:
            epochs, self._stride = min(epochs, self._stride), min(2 * self._stride, MOST_ORDER)
            before = (self._weights(), self._solver.memory()) if epochs > 1 else None
        orders, totals = self._orders.of(self.epoch, epochs), np.zeros((epochs, 2))
        self._train(orders, totals)
        if before and (may_stop := self._may_stop(totals[:-1])).any():
            epochs, self._stride = int(may_stop.argmax()) + 1, 1
            totals = np.zeros((epochs, 2))
            self._solver.load(*before)
            self._train(orders[:epochs], totals)
        self._state.n_steps += epochs * self._steps
        self._state.n_patterns += epochs * self._rows
        self._end_epochs(totals)

    def _train(self, order: Array, totals: Array) -> None:
        s = self._settings
        decay = 1 / (s.epochs * self._steps) if s.rate_decay == "linear" else 0.0
        self._solver.train(
            EpochSchedule(
                order, self._state.n_steps, OptimiserSettings(self._rate, s.momentum, s.weight_cost), decay, totals
            )
        )

    def _end_epochs(self, totals: Array) -> None:
        state, s, losses = self._state, self._settings, totals[:, 0] / self._rows
        sound = np.abs(losses) < (math.inf if s.gradient == "differences" else DIVERGED)
        self._losses += losses[: len(losses) if sound.all() else sound.argmin()].tolist()
        if not sound.all():
            raise self._divergence()
        if self._on_validation:
            loss, _ = self._measure(self._on_validation)
            self._validation_losses.append(loss)
            if s.early_stopping and loss < self.best_loss:
                state.best_weights, state.best_epoch, self.best_loss = self._weights(), self.epoch, loss
            state.stopped = s.early_stopping and self.epoch - state.best_epoch >= s.patience
            state.stopped |= isinstance(s.stop_at, float) and loss <= s.stop_at
        if self._on_training and (self._checks_every_epoch or self._may_stop(totals[-1:])[0]):
            loss, misses = self._measure(self._on_training)
            state.stopped |= bool(self._may_stop(np.array([[loss * self._rows, misses]]))[0])

    def _may_stop(self, totals: Array) -> Array:
        """An epoch's totals are gathered while the weights move, so a fresh measure has to confirm this."""
        stop_at = self._settings.stop_at
        return np.asarray(totals[:, 0] / self._rows <= stop_at if isinstance(stop_at, float) else totals[:, 1] == 0)

    def _measure(self, evaluator: Evaluator) -> tuple[float, float]:
        """By the lead alone, so that no difference in rounding can part the members."""
        network = self._solver.network()
        return self._team.on_lead(lambda: evaluator(network))

    def _divergence(self) -> DivergenceError:
        cause = "Scale the inputs, or lower" if self._settings.gradient != "differences" else "Check the loss, or lower"
        return DivergenceError(
            f"Learning diverged in epoch {self.epoch + 1}. {cause} the learning rate ({self._rate:g})."
        )


def _solver(
    settings: PerceptronSettings, network: Network, data: TrainingData, hardware: Hardware, threads: int, team: Team
) -> Solver:
    examples = data.training
    if settings.solver == "online":
        return Online(network, examples, threads, team)
    if settings.solver in BATCH_RULES:
        differences = None
        if settings.gradient == "differences":
            loss = data.own_loss(examples) if data.own_loss else usual_loss(data.criterion, examples)
            differences = Differences(examples.inputs, loss)
        return Batch(network, examples, BATCH_RULES[settings.solver], differences, threads, team)
    engine = hardware.engine(settings.precision, -(-settings.batch_size // team.size), len(network.values))
    dropouts = [settings.input_dropout, *[settings.dropout] * (len(settings.sizes) - 2)]
    key = random.key(settings.seed, Stream.DROPOUT)
    return MiniBatch(network, examples, settings.batch_size, dropouts, key, engine, team, hardware.is_fused)
