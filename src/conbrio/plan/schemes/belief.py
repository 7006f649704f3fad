"""Contrastive divergence with the batch shared, as in `belief/contrastive_divergence.py`."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from conbrio.core.phrases import counted
from conbrio.dense.engines import Hardware
from conbrio.dense.operands import BLOCK, blocks
from conbrio.parallel.team import Team
from conbrio.plan import network
from conbrio.plan.papers import checked_layers
from conbrio.plan.schemes.scheme import FEW, MANY, Probe, Scheme, Stage, Timings, batch_seconds, check_counts, rungs

LADDER = [4**power for power in range(5, 12)]  # the weights of square layers
THIN = 2048, BLOCK  # a layer whose time goes on its units
ROWS = 4096  # of a probe's data
ACTIVITY = 0.1  # of its hidden units: as in a trained layer, most states are zeros, which the products skip
BIAS_STATISTICS = 3  # for each unit


@dataclass(frozen=True)
class ContrastiveDivergence(Scheme):
    """Training an RBM, or each layer of a belief net in turn.

    Parameters
    ----------
    layers : the sizes, from the inputs up.
    batch_size : the patterns of a step, on all ranks together.
    patterns, epochs : the rows of training data, and the passes through them.
    gibbs_steps : the k of CD-k.

    Examples
    --------
    >>> cb.plan.ContrastiveDivergence((784, 500)).title
    'Contrastive divergence on 784-500: 1 epoch of 60,000 patterns in batches of 125'
    """

    layers: Sequence[int]
    batch_size: int = 125
    patterns: int = 60_000
    epochs: int = 1
    gibbs_steps: int = 1

    def __post_init__(self) -> None:
        object.__setattr__(self, "layers", checked_layers(self.layers))
        check_counts(self, "batch_size", "patterns", "epochs", "gibbs_steps")

    @property
    def title(self) -> str:
        course = f"{counted(self.epochs, 'epoch')} of {counted(self.patterns, 'pattern')} in batches of {self._batch:,}"
        return f"Contrastive divergence on {'-'.join(map(str, self.layers))}: {course}"

    @property
    def work(self) -> float:
        weights = sum(lower * upper for lower, upper in pairwise(self.layers))
        return self._products * weights * self.patterns * self.epochs

    def probes(self, stage: Stage) -> Iterator[Probe]:
        weights, steps = [lower * upper for lower, upper in self._padded], partial(self._steps_on, stage.threads)
        for size in rungs(LADDER, min(weights), max(weights)):
            square = math.isqrt(size), math.isqrt(size)
            yield Probe("few patterns", size, steps(stage.team, square, FEW), True)
            yield Probe("many patterns", size, steps(stage.team, square, MANY), True)
            if stage.job and (ranks := stage.job.size) > 1:
                rows = max(1, min(FEW, ROWS // ranks))
                yield Probe("real step", size, steps(stage.job, square, rows), True, _exchanges(*square, ranks))
        side = math.isqrt(math.prod(THIN))
        yield Probe("thin layer", 1, steps(Team(), THIN, MANY))
        yield Probe("square layer", 1, steps(Team(), (side, side), MANY))

    def computing(self, ranks: int, timings: Timings) -> float:
        """Every rank writes all the gradients and repacks all the weights, however few its patterns are.

        That takes longer on a real team, whose messages have pulled them out of its cache.
        """
        rows = -(-self._batch // ranks) * self._products / 5  # the probes make one Gibbs step
        unit = max(0, timings["thin layer"](1) - timings["square layer"](1)) / (MANY * _surplus(*THIN))
        imagined = timings["few patterns"]
        real = timings.get("real step", imagined)
        return self._steps * sum(
            batch_seconds(timings, lower * upper, rows)
            + rows * unit * _surplus(lower, upper)
            + max(0, real(lower * upper) - imagined(lower * upper))
            for lower, upper in self._padded
        )

    def exchanges(self, ranks: int) -> Iterator[tuple[int, network.Exchange]]:
        return ((self._steps, exchange) for layer in self._padded for exchange in _exchanges(*layer, ranks))

    @property
    def _batch(self) -> int:
        return min(self.batch_size, self.patterns)

    @property
    def _products(self) -> int:
        return 3 + 2 * self.gibbs_steps

    @property
    def _steps(self) -> int:
        return self.epochs * -(-self.patterns // self._batch)

    @property
    def _padded(self) -> list[tuple[int, int]]:
        return list(pairwise(blocks(size) * BLOCK for size in self.layers))

    def _steps_on(self, threads: int, team: Team, layer: tuple[int, int], rows: int) -> Callable[[], float]:
        """Of so many `rows` for each member. The layer hardly learns, so every round times the same work."""
        from conbrio.belief.learner import LayerJob, Learner
        from conbrio.belief.options import LayerSettings
        from conbrio.belief.rbm import RBM  # which brings scikit-learn
        from conbrio.belief.starting import initial_state

        (visible, hidden), hardware, batch = layer, Hardware("cpu", threads), rows * team.size
        precision: Any = hardware.precision("auto", self._batch, max(map(math.prod, pairwise(self.layers))))
        data = np.random.default_rng(0).random((max(ROWS, 4 * batch), visible), np.float32)
        rbm = RBM(hidden, epochs=0, learning_rate=1e-7, weight_sd=0.01, precision=precision, random_state=0)
        settings = replace(LayerSettings(**rbm.fit(data[:1, :1]).settings_), batch_size=batch)
        state = initial_state(settings, np.zeros(visible, np.float32))
        state.intercept_hidden[:] = math.log(ACTIVITY / (1 - ACTIVITY))
        learner, steps = (
            Learner([LayerJob(settings, state, data)], 0, hardware, team),
            max(1, 2**26 // (rows * visible * hidden)),
        )
        return lambda: learner.advance(steps)[0]


def _exchanges(lower: int, upper: int, ranks: int) -> list[network.Exchange]:
    """Those of a step, on a layer that is padded to blocks."""
    parts = network.shares(lower * upper // BLOCK**2, ranks) * BLOCK**2 * 4
    bias_statistics = BIAS_STATISTICS * (lower + upper) * 4
    return [network.summed_shares(parts), network.summed(bias_statistics, ranks), network.gathered_shares(parts)]


def _surplus(lower: int, upper: int) -> float:
    """The units that a layer has over a square one with as many weights."""
    return lower + upper - 2 * math.sqrt(lower * upper)
