"""A perceptron's neurons divided, as in `perceptron/online.py`, or its patterns and weights, as in `batch.py`."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar

import numpy as np

from conbrio.core import settings
from conbrio.core.memory import Array, read_only
from conbrio.core.phrases import counted
from conbrio.dense.operands import BLOCK, blocks
from conbrio.dense.operations import LOGISTIC, Criterion, Examples, OptimiserSettings
from conbrio.parallel.team import Team
from conbrio.perceptron.batch import Batch
from conbrio.perceptron.choices import BATCH_RULES
from conbrio.perceptron.network import Network, count_values
from conbrio.perceptron.neurons import WIDTH
from conbrio.perceptron.online import Online
from conbrio.perceptron.solver import EpochSchedule, Solver
from conbrio.plan import network
from conbrio.plan.papers import checked_layers
from conbrio.plan.schemes.scheme import FEW, MANY, Probe, Scheme, Stage, Timings, batch_seconds, check_counts, rungs

LADDER = [2**power for power in range(9, 24)]  # weights. The rungs are close, since half a net may fit a cache
OPTIMISER = OptimiserSettings(1e-3, 0.0, 0.0)
TOTALS = 16  # bytes: an epoch's loss and misses


@dataclass(frozen=True)
class _Training(Scheme):
    layers: Sequence[int]
    patterns: int = 60_000
    epochs: int = 1

    def __post_init__(self) -> None:
        object.__setattr__(self, "layers", checked_layers(self.layers))
        check_counts(self, "patterns", "epochs")

    @property
    def work(self) -> float:
        return 2 * _with_way_down(_weights(self.layers)) * self.patterns * self.epochs

    @property
    def _described(self) -> str:
        shape = "-".join(map(str, self.layers))
        return f"{shape}: {counted(self.epochs, 'epoch')} of {counted(self.patterns, 'pattern')}"


@dataclass(frozen=True)
class OnlineLearning(_Training):
    """Back-propagation with `solver="online"`.

    Parameters
    ----------
    layers : the sizes, from the inputs up.
    patterns, epochs : the rows of training data, and the passes through them.

    Examples
    --------
    >>> cb.plan.OnlineLearning((900, 600, 30)).bytes_sent(2).shape  # one for each rank
    (2,)
    """

    assumed: ClassVar[Mapping[str, float]] = {"turn": 1e-6}

    @property
    def title(self) -> str:
        return f"On-line back-propagation on {self._described}"

    def probes(self, stage: Stage) -> Iterator[Probe]:
        threads = 1 if stage.job else stage.threads  # a rank is one member
        for size in rungs(LADDER, 0, sum(self._held(1))):
            yield Probe(
                "pattern", size, _patterns_through(_net_of(size, WIDTH), threads, Team()), threads < stage.threads
            )
        if stage.job and stage.job.size > 1:
            post = network.posted_to_all(np.full(stage.job.size, 4 * WIDTH))
            yield Probe("turn", 1, _patterns_through((WIDTH, WIDTH, WIDTH), 1, stage.job), True, [post])

    def computing(self, ranks: int, timings: Timings) -> float:
        """Ranks take each turn from Python."""
        held = self._held(ranks)
        pattern = timings["pattern"](sum(held)) * _with_way_down(held) / sum(held)
        turns = len(self._posts(ranks)) * timings["turn"](1) if ranks > 1 else 0
        return (pattern + turns) * self.patterns * self.epochs

    def exchanges(self, ranks: int) -> Iterator[tuple[int, network.Exchange]]:
        for floats in self._posts(ranks):
            yield self.patterns * self.epochs, network.posted_to_all(np.full(ranks, 4 * floats))

    def _held(self, ranks: int) -> list[int]:
        """The busiest member's weights in each layer. At the top it has columns, and below that rows."""
        *lower, (top, outputs) = pairwise(self.layers)
        hidden = [_part(inputs, 1) * min(units, _part(units, ranks)) for inputs, units in lower]
        return [*hidden, _part(top, ranks) * outputs]

    def _posts(self, ranks: int) -> list[int]:
        """The floats that a member posts in each turn of a pattern: errors, activities and the outputs' sums."""
        lower = self.layers[1:-2]
        return [*(_part(size, parts) for parts in (1, ranks) for size in lower), _part(self.layers[-1], 1)]


@dataclass(frozen=True)
class BatchLearning(_Training):
    """Steepest descent, RPROP or QuickProp, with gradients by back-propagation.

    Parameters
    ----------
    layers : the sizes, from the inputs up.
    patterns, epochs : the rows of training data, and the passes through them.
    solver : "steepest", "rprop" or "quickprop".

    Examples
    --------
    >>> cb.plan.BatchLearning((21, 16, 3), patterns=3600).bytes_sent(2).shape  # one for each rank
    (2,)
    """

    epochs: int = 500
    solver: str = "rprop"

    def __post_init__(self) -> None:
        super().__post_init__()
        settings.choice("solver", self.solver, list(BATCH_RULES))

    @property
    def title(self) -> str:
        return f"The batch rule {self.solver} on {self._described}"

    def probes(self, stage: Stage) -> Iterator[Probe]:
        weights = sum(_weights(self.layers))
        for size in rungs(LADDER[1::2], weights, weights):
            yield Probe("few patterns", size, self._epochs_of(size, FEW, stage), True)
            yield Probe("many patterns", size, self._epochs_of(size, MANY, stage), True)

    def computing(self, ranks: int, timings: Timings) -> float:
        weights = _weights(self.layers)
        patterns = blocks(-(-self.patterns // ranks)) * BLOCK * _with_way_down(weights) / sum(weights)
        return self.epochs * batch_seconds(timings, sum(weights), patterns)

    def exchanges(self, ranks: int) -> Iterator[tuple[int, network.Exchange]]:
        """The gradients are measured once before the first epoch."""
        parts = 4 * network.shares(count_values([blocks(size) * BLOCK for size in self.layers]), ranks)
        yield self.epochs, network.gathered_shares(parts)
        yield self.epochs + 1, network.summed_shares(parts)
        yield self.epochs + 1, network.summed(TOTALS, ranks)

    def _epochs_of(self, size: int, rows: int, stage: Stage) -> Callable[[], float]:
        team, epochs = stage.team, max(1, min(100, 2**24 // (size * rows)))
        net, examples = _random_task(_net_of(size, 4), rows * team.size)
        solver = Batch(net, examples, BATCH_RULES[self.solver], None, stage.threads, team)
        memory = np.zeros((1 if self.solver == "steepest" else 2, len(net.values)), np.float32)
        solver.load(net.values, memory)
        return _training(solver, np.zeros((epochs, 0), np.int64), epochs)


def _patterns_through(layers: Sequence[int], threads: int, team: Team) -> Callable[[], float]:
    net, examples = _random_task(layers, 256)
    solver = Online(net, examples, threads, team)
    solver.load(net.values, np.zeros((0, len(net.values)), np.float32))
    patterns = max(8, min(500, 2**26 // len(net.values)))
    return _training(solver, np.arange(patterns)[None] % 256, patterns + 1)  # the last update takes a round


def _training(solver: Solver, order: Array, count: int) -> Callable[[], float]:
    def train() -> float:
        solver.train(EpochSchedule(order, 0, OPTIMISER, 0.0, np.zeros((len(order), 2))))
        return count

    return train


def _random_task(layers: Sequence[int], patterns: int) -> tuple[Network, Examples]:
    random = np.random.default_rng(0)
    values = (random.random(count_values(layers), np.float32) - 0.5) / math.sqrt(layers[0])
    inputs, targets = (random.random((patterns, size), np.float32) for size in (layers[0], layers[-1]))
    net = Network.of(layers, values, LOGISTIC, Criterion(LOGISTIC, squared=True))
    return net, Examples(*map(read_only, (inputs - 0.5, targets, np.ones(patterns, np.float32))))


def _net_of(weights: int, outputs: int) -> tuple[int, int, int]:
    """One hidden layer, about square."""
    hidden = 2 ** ((weights.bit_length() - 1) // 2)
    return weights // hidden - outputs, hidden, outputs


def _weights(layers: Sequence[int]) -> list[int]:
    return [inputs * units for inputs, units in pairwise(layers)]


def _with_way_down(weights: Sequence[int]) -> float:
    """Each weight has two multiply-adds, and above the lowest layer a third."""
    return weights[0] + 1.5 * sum(weights[1:])


def _part(units: int, parts: int) -> int:
    """The largest, in whole vectors."""
    return -(-units // (WIDTH * parts)) * WIDTH
