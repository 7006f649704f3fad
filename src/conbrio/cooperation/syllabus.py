"""What cooperation asks of an estimator: a method `syllabus`, which takes the arguments of `fit` and returns this."""

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from conbrio.core.memory import Array, Floats


@dataclass
class Standing:
    """Where learning stands."""

    state: Floats  # the weights as one flat row, and a row like it for each number that the rule keeps for a weight
    losses: Array = field(default_factory=lambda: np.zeros(0))  # on the training data, in each epoch so far
    validation_losses: Array = field(default_factory=lambda: np.zeros(0))
    best_weights: Floats = field(default_factory=lambda: np.zeros(0, np.float32))  # with early stopping
    best_epoch: int = 0
    stopped: bool = False  # before the epochs were up


class Outcome(NamedTuple):
    """What a learner has done in an era."""

    standing: Standing  # with the losses of this era alone
    best_loss: float  # that of the best weights


class Pupil(Protocol):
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


class Syllabus(Protocol):
    standing: Standing  # at the start
    rate: float  # a sensible one
    epochs: int  # the most to take
    steps: int  # in an epoch
    patience: int | None  # with early stopping, how many epochs may pass without a gain
    goal: float | None  # the loss at which learners stop; minus infinity if their goal is something else
    work: int  # about the multiplications in an epoch

    def pupil(self, number: int) -> Pupil:
        """Its number decides the order in which it takes the patterns."""

    def afresh(self, attempt: int) -> Floats:
        """A state with newly drawn weights."""

    def keep(self, standing: Standing, epochs: float, seconds: float) -> None:
        """Leave the estimator fitted at `standing`, which took all the learners together so many more epochs."""
