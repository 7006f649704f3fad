"""One layer's training: epochs, shuffling, the momentum schedule and the learning curves."""

import time
from dataclasses import dataclass, field, replace
from typing import Literal, cast

import numpy as np

from conbrio.belief import contrastive_divergence as cd
from conbrio.belief.streams import Stream
from conbrio.core import random
from conbrio.core.errors import DivergenceError
from conbrio.core.memory import Array, Floats, check_fits
from conbrio.dense.engines import Hardware
from conbrio.dense.operations import Pace, Parameters, Phases
from conbrio.parallel.team import Team
from conbrio.training.validation import check_width

BYTES_PER_WEIGHT = 40  # the weights and velocities, in the estimator, the engine and a checkpoint
BYTES_PER_ACTIVITY = 28
PAPER_RATE, STABLE_NORM = 0.1, 128
DIVERGED = 1e6


@dataclass(frozen=True)
class Settings:
    n_hidden: int
    epochs: int
    batch_size: int
    learning_rate: float | Literal["auto"]
    momentum: float
    initial_momentum: float
    initial_epochs: int
    weight_cost: float
    weight_sd: float
    gibbs_steps: int
    sparsity_target: float | None
    sparsity_rate: float
    shuffle: bool
    precision: str
    seed: int


@dataclass
class State:
    """All that a resumed run needs. An `RBM` has each field as an attribute, with an underscore at the end."""

    components: Floats
    intercept_visible: Floats
    intercept_hidden: Floats
    components_velocity: Floats
    visible_velocity: Floats
    hidden_velocity: Floats
    rate: float | None = None  # the learning rate in use
    n_steps: int = 0
    epoch_rows: int = 0  # of an unfinished epoch, with its totals
    epoch_totals: Array = field(default_factory=lambda: np.zeros(3))
    error_curve: Array = field(default_factory=lambda: np.zeros(0))
    batch_error_curve: Array = field(default_factory=lambda: np.zeros(0))
    activity_curve: Array = field(default_factory=lambda: np.zeros(0))
    seconds: float = 0.0
    communication_seconds: float = 0.0  # of those, on average over the ranks

    @property
    def parameters(self) -> Parameters:
        return Parameters(self.components, self.intercept_visible, self.intercept_hidden)

    @classmethod
    def at_rest(cls, parameters: Parameters) -> "State":
        return cls(*parameters, *Parameters(*(np.zeros(array.shape, np.float32) for array in parameters)))


def check_size(settings: Settings, n_visible: int, ranks: int) -> None:
    """`ranks` share this machine, each with all the weights and a part of the batch."""
    size = ranks * BYTES_PER_WEIGHT * n_visible * settings.n_hidden
    size += BYTES_PER_ACTIVITY * settings.batch_size * (n_visible + settings.n_hidden)
    check_fits(size, f"Training a {n_visible:,}-{settings.n_hidden:,} layer in batches of {settings.batch_size:,}")


def initial_state(settings: Settings, n_visible: int) -> State:
    weights = random.normal(
        random.generator(settings.seed, Stream.WEIGHTS), (settings.n_hidden, n_visible), settings.weight_sd
    )
    return State.at_rest(Parameters(weights, np.zeros(n_visible, np.float32), np.zeros(settings.n_hidden, np.float32)))


def some_rows(data: Floats) -> Floats:
    return data[:: -(-len(data) // 500)]


def automatic_rate(data: Floats) -> float:
    """The paper's rate, or less where the inputs share a large mean, as on a white background.

    A step moves every hidden unit's input by the rate times that mean's squared length, and the units saturate for good
    when this is large. On MNIST the squared length is 35, and about 100 in the layer above.
    """
    norm = np.square(some_rows(data).mean(axis=0, dtype=np.float64)).sum()
    return float(f"{PAPER_RATE * STABLE_NORM / max(norm, STABLE_NORM):.2g}")


class Learner:
    def __init__(self, settings: Settings, state: State, data: Floats, hardware: Hardware, team: Team) -> None:
        self._team = team
        self._settings, self._state, self._rows = settings, replace(state), len(data)
        self._n_hidden, self._n_visible = state.components.shape
        check_width(data, self._n_visible)
        if settings.learning_rate != "auto":
            self._state.rate = settings.learning_rate
        elif state.rate is None:
            self._state.rate = team.on_lead(lambda: automatic_rate(data))
        self._engine = engine = hardware.engine(
            settings.precision, -(-settings.batch_size // team.size), state.components.size
        )
        self._rbm = engine.connect(
            state.parameters,
            Parameters(state.components_velocity, state.visible_velocity, state.hidden_velocity),
        )
        self._chain = cd.Chain(
            visible=Phases(engine.units(self._n_visible), engine.units(self._n_visible)),
            hidden=Phases(engine.units(self._n_hidden), engine.units(self._n_hidden)),
            states=engine.units(self._n_hidden),
        )
        self._data, self._key = engine.table(data), random.key(settings.seed, Stream.TRAINING)
        self._begin_epoch()
        cd.compile_for(engine, team, self._run, self._order)

    @property
    def epoch(self) -> int:
        """The number of finished epochs."""
        return len(self._state.error_curve)

    @property
    def finished(self) -> bool:
        return self.epoch >= self._settings.epochs

    @property
    def status(self) -> str:
        error = f", error {self._state.error_curve[-1]:.4f}" if self.epoch else ""
        return f"epoch {min(self.epoch + 1, self._settings.epochs)}/{self._settings.epochs}{error}"

    def advance(self, steps: int) -> tuple[int, float]:
        state, size, started = self._state, self._settings.batch_size, time.perf_counter()
        waited = self._team.seconds_waited
        order = self._order[state.epoch_rows : state.epoch_rows + steps * size]
        cd.learn(self._engine, self._team, self._run, order, state.n_steps)
        steps = -(-len(order) // size)
        state.n_steps += steps
        state.epoch_rows += len(order)
        if state.epoch_rows == self._rows:
            self._end_epoch()
        times = np.array([time.perf_counter() - started, self._team.seconds_waited - waited]) / self._team.size
        self._team.sum(times)
        state.seconds += float(times[0])
        state.communication_seconds += float(times[1])
        return steps, len(order) * state.components.size

    def state(self) -> State:
        self._check_divergence()
        with self._engine.on_host(self._rbm.velocities) as shares:
            self._team.gather_shares(shares)
        parameters, velocities = self._engine.parameters(self._rbm)
        state = replace(self._state, epoch_totals=self._engine.array(self._run.totals).astype(np.float64))
        state.components, state.intercept_visible, state.intercept_hidden = parameters
        state.components_velocity, state.visible_velocity, state.hidden_velocity = velocities
        return state

    def _begin_epoch(self) -> None:
        s, order = self._settings, np.arange(self._rows)
        if s.shuffle:
            random.generator(s.seed, Stream.ORDER, self.epoch).shuffle(order)
        momentum = s.initial_momentum if self.epoch < s.initial_epochs else s.momentum
        pace = Pace(cast(float, self._state.rate), momentum, s.weight_cost)
        target = 1.0 if s.sparsity_target is None else s.sparsity_target
        rule = cd.Rule(s.batch_size, s.gibbs_steps, pace, target, s.sparsity_rate, self._key)
        self._order, totals = self._engine.buffer(order), self._engine.buffer(self._state.epoch_totals.copy())
        self._run = cd.Run(self._rbm, self._chain, rule, self._data, totals)

    def _end_epoch(self) -> None:
        self._check_divergence()
        state, (error, batch_error, activity) = self._state, self._engine.array(self._run.totals)
        state.error_curve = np.append(state.error_curve, error / (self._rows * self._n_visible))
        state.batch_error_curve = np.append(state.batch_error_curve, batch_error)
        state.activity_curve = np.append(state.activity_curve, activity / (self._rows * self._n_hidden))
        state.epoch_rows, state.epoch_totals = 0, np.zeros(3)
        self._begin_epoch()

    def _check_divergence(self) -> None:
        if not self._engine.peak(self._rbm) < DIVERGED:
            raise DivergenceError(
                f"The weights diverged in epoch {self.epoch + 1}. Lower the learning rate "
                f"({self._state.rate:g}) or the weight cost ({self._settings.weight_cost:g})."
            )
