"""The record of a cohort's eras, and what is read from it."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from conbrio.core.memory import Array

GROWTH, LONGEST = 4, 50  # an automatic era is a quarter of the attempt so far, up to so many epochs
# An attempt is stuck when its second half, of at least so many eras, has lowered the loss by under this share:
RECENT, LEAST_GAIN = 6, 0.1
NEAR = 4  # near the goal, it is a share of so many times the way that is left
# Learning may begin on a plateau. So between these shares of the run's epochs, the gain asked for grows from nothing.
YOUNG, GROWN = 0.005, 0.05


class Era(NamedTuple):
    """Each list has a value for each learner."""

    epoch: int  # at its end
    attempt: int
    rates: list[float]
    losses: list[float | None]  # None for a learner that diverged, or that was overtaken by one that met the goal
    epochs: list[float]
    loss_before: float
    loss: float  # of the combined weights

    @property
    def ranked_losses(self) -> Array:
        return np.array([math.inf if loss is None else loss for loss in self.losses])


@dataclass
class History:
    """With the training state, all that a resumed run needs. An attempt is the eras since weights were last drawn."""

    first_loss: float
    loss: float  # of the weights that the next era starts from
    best_loss: float | None = None
    eras: list[Era] = field(default_factory=list)
    attempt: int = 0
    first_era: int = 0  # of the attempt
    winner: int | None = None  # the learner that met the goal

    @property
    def last(self) -> Era | None:
        """The attempt's."""
        return self.eras[-1] if len(self.eras) > self.first_era else None

    def automatic_era(self) -> int:
        """Short eras find the rates soon, and long ones cost little."""
        return min(max(1, self._age(self.last) // GROWTH), LONGEST) if self.last else 1

    def is_stuck(self, epochs: int, goal: float) -> bool:
        """`epochs` is the most that the whole run may take."""
        if not self.last or self._age(self.last) < YOUNG * epochs:
            return False
        eras, half = self.eras[self.first_era :], self.last.epoch - self._age(self.last) / 2
        earlier = min((era.loss for era in eras[:-RECENT] if era.epoch <= half), default=math.inf)
        asked = LEAST_GAIN * min(1, self._age(self.last) / (GROWN * epochs))
        return earlier - min(era.loss for era in eras) < asked * min(abs(earlier), NEAR * (earlier - goal))

    def _age(self, era: Era) -> int:
        return era.epoch - (self.eras[self.first_era - 1].epoch if self.first_era else 0)
