"""What cooperation asks of an estimator: a method `trainer(fit, X, y, sample_weight, validation)` that gives this."""

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from conbrio.core.memory import Array, Floats


@dataclass
class TrainingState:
    """Where learning stands."""

    state: Floats  # the weights as one flat row, and a row like it for each number that the rule keeps for a weight
    losses: Array = field(default_factory=lambda: np.zeros(0))  # on the training data, in each epoch so far
    validation_losses: Array = field(default_factory=lambda: np.zeros(0))
    best_weights: Floats = field(default_factory=lambda: np.zeros(0, np.float32))  # with early stopping
    best_epoch: int = 0
    stopped: bool = False  # before the epochs were up


class Outcome(NamedTuple):
    """What a learner has done in an era."""

    training_state: TrainingState  # with the losses of this era alone
    best_loss: float  # that of the best weights


class CohortWorker(Protocol):
    """One learner. It uses one thread, and its results do not depend on how its steps are grouped."""

    @property
    def has_met_goal(self) -> bool: ...

    def begin(self, state: Floats, epoch: int, rate: float) -> None:
        """Start an era, after so many epochs."""

    def train(self, steps: int) -> int:
        """Take up to so many steps, and return their number. It may raise `DivergenceError`."""

    def outcome(self) -> Outcome: ...

    def loss(self, weights: Floats) -> float:
        """Of any weights: on the validation data, or else the one that training lowers."""


class Trainer(Protocol):
    training_state: TrainingState  # at the start
    rate: float  # a sensible one
    epochs: int  # the most to take
    steps: int  # in an epoch
    patience: int | None  # with early stopping, how many epochs may pass without a gain
    goal: float | None  # the loss at which learners stop; minus infinity if their goal is something else
    work: int  # about the multiplications in an epoch

    def worker(self, number: int) -> CohortWorker:
        """Its number decides the order in which it takes the patterns."""

    def afresh(self, attempt: int) -> Floats:
        """A state with newly drawn weights."""

    def keep(self, training_state: TrainingState, epochs: float, seconds: float) -> None:
        """Leave the estimator fitted at `training_state`, which took all the learners together so many more epochs."""
