"""The kinds of unit that an RBM can have, each with what the rest of the code needs to know of it."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from conbrio.core.errors import InputError
from conbrio.core.memory import Array, Floats, map_rows
from conbrio.dense.operations import LINEAR, LOGISTIC, TANH
from conbrio.training.validation import probabilities, real_values


class Kind(NamedTuple):
    response: int
    low: float  # the least and the greatest state
    high: float
    mean: Callable[[Array], Array]  # of a unit with this sum
    bias: Callable[[Array], Array]  # that gives a lone unit this mean
    log_total: Callable[[Array], Array]  # the log partition function of a lone unit with this bias

    @property
    def is_real(self) -> bool:
        """Such units have a variance to learn, and work on standardised data. The others have two states."""
        return math.isinf(self.high)

    def checked(self, X: Any, estimator: Any = None, *, reset: bool = False) -> Array:
        """Real values keep their precision until they are standardised."""
        if self.is_real:
            return real_values(X, estimator, reset=reset)
        return probabilities(X, estimator, reset=reset, low=self.low)

    def draw(self, means: Floats, generator: np.random.Generator) -> Floats:
        """States of two-state units."""

        def states(piece: Array) -> Array:
            chances = self.low + (self.high - self.low) * generator.random(piece.shape, np.float32)
            return np.where(chances < piece, np.float32(self.high), np.float32(self.low))

        return map_rows(states, means, means.shape[1])

    def base_rates(self, means: Array, rows: int) -> Array:
        """The biases of independent units with these means, as if each state had been seen in one more row."""
        if not self.is_real:
            means = (means * rows + self.low + self.high) / (rows + 2)
        return self.bias(means).astype(np.float32)


BINARY = Kind(LOGISTIC, 0, 1, expit, logit, lambda x: np.logaddexp(0, x))
SPIN = Kind(TANH, -1, 1, np.tanh, np.arctanh, lambda x: np.logaddexp(-x, x))
GAUSSIAN = Kind(LINEAR, -math.inf, math.inf, np.asarray, np.asarray, lambda x: (x * x + math.log(2 * math.pi)) / 2)


class Kinds(NamedTuple):
    """The `units` of an RBM, with the defaults that suit them."""

    visible: Kind
    hidden: Kind
    above: str  # the units of an RBM that can be stacked on this one
    activation: str  # of a perceptron's units that respond as the hidden ones do
    sampler: str
    # For all rules but Testolin et al.'s: the rate with no momentum, and the inputs' squared length up to which it
    # holds. They were chosen by test likelihood on digits, Ising configurations and tables.
    rate: float
    stable_length: float


UNITS = {
    "binary": Kinds(BINARY, BINARY, "binary", "logistic", "cd", 1.0, 4),
    "spin": Kinds(SPIN, SPIN, "spin", "tanh", "cd", 0.1, 20),
    # CD never visits the far modes that Gaussian units grow, and so lets them take over.
    "gaussian": Kinds(GAUSSIAN, BINARY, "binary", "logistic", "pcd", 0.2, 5),
}


def check_stackable(units: Sequence[str]) -> None:
    for depth, (lower, upper) in enumerate(pairwise(units), 1):
        if upper != (fitting := UNITS[lower].above):
            raise InputError(f'Layer {depth} has {lower} units, so layer {depth + 1} needs "{fitting}", not "{upper}".')
