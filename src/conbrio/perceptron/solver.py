"""What the learner asks of every way of training, and what it tells each."""

from typing import NamedTuple, Protocol

from conbrio.core.compilation import inline
from conbrio.core.memory import Array, Floats
from conbrio.dense.operations import OptimiserSettings
from conbrio.perceptron.network import Network


class EpochSchedule(NamedTuple):
    """Some whole epochs, or a part of one."""

    order: Array  # the patterns to take, with a row for each epoch
    step: int  # how many were taken before
    optimiser: OptimiserSettings
    decay: float  # the share of the rate that each step takes away
    totals: Array  # a row for each epoch, to add its loss and its misses to


class Decaying(Protocol):
    @property
    def optimiser(self) -> OptimiserSettings: ...
    @property
    def decay(self) -> float: ...


@inline
def optimiser_at(schedule: Decaying, step: int) -> OptimiserSettings:
    return OptimiserSettings(
        schedule.optimiser.rate * (1 - schedule.decay * step), schedule.optimiser.momentum, schedule.optimiser.cost
    )


class Solver(Protocol):
    """Weights come and go with no padding. A rule's memory has a row like them for each number that it keeps."""

    def load(self, weights: Floats, memory: Floats) -> None: ...

    def train(self, schedule: EpochSchedule) -> None: ...

    def network(self) -> Network:
        """The net as it is now, to read before the next call of any other method."""

    def memory(self) -> Floats: ...
