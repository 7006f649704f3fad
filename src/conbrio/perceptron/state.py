"""Where a perceptron's training stands: at the start, after a checkpoint, or before another partial fit."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from conbrio.core import random
from conbrio.core.errors import InputError
from conbrio.core.memory import Array, Floats, check_fits
from conbrio.core.phrases import dimensions
from conbrio.dense.operations import Criterion
from conbrio.perceptron.choices import ACTIVATIONS, BATCH_RULES
from conbrio.perceptron.network import Network, count_values
from conbrio.perceptron.options import PerceptronSettings
from conbrio.perceptron.streams import Stream

type Start = Sequence[tuple[Any, Any]]  # the weights, as (inputs, units), and the biases of the lowest layers

BYTES_PER_WEIGHT = 56  # the weights and the solver's memory, in the estimator, the solver and a checkpoint
BYTES_PER_ACTIVITY = 20


@dataclass
class State:
    """All that a resumed run needs. An estimator has each field as an attribute, with an underscore at the end."""

    last_weights: Floats
    memory: Floats
    best_weights: Floats = field(default_factory=lambda: np.zeros(0, np.float32))  # with early stopping
    best_epoch: int = 0
    stopped: bool = False  # before its epochs were up
    n_steps: int = 0
    n_patterns: int = 0
    epoch_rows: int = 0  # of an unfinished epoch, with its totals
    epoch_totals: Array = field(default_factory=lambda: np.zeros(2))
    loss_curve: Array = field(default_factory=lambda: np.zeros(0))
    validation_loss_curve: Array = field(default_factory=lambda: np.zeros(0))
    seconds: float = 0.0

    @property
    def weights(self) -> Floats:
        """Those that predict."""
        return self.best_weights if len(self.best_weights) else self.last_weights

    @property
    def epochs_begun(self) -> int:
        return len(self.loss_curve) + (self.epoch_rows > 0)


def initial_state(settings: PerceptronSettings, criterion: Criterion, ranks: int, start: Start = ()) -> State:
    """Uniform weights and biases, as wide as Glorot and Bengio (2010) advise. `ranks` share this machine.

    A layer that widens is treated as square: with smaller weights, a net with few inputs stays linear for long.
    """
    size, shape = count_values(settings.sizes), "-".join(map(str, settings.sizes))
    rows = 32 if settings.solver in BATCH_RULES else settings.batch_size
    check_fits(ranks * BYTES_PER_WEIGHT * size + BYTES_PER_ACTIVITY * rows * sum(settings.sizes), f"A {shape} net")
    values = random.generator(settings.seed, Stream.WEIGHTS).random(size, np.float32)
    values -= 0.5
    network = network_of(settings, values, criterion)
    for weights, biases in network.layers():
        width = 2 * math.sqrt(6 / (weights.shape[1] + min(weights.shape)))
        weights *= width
        biases *= width
    _set_lowest(network, start)
    return State(values, np.zeros((settings.memory, size), np.float32))


def network_of(settings: PerceptronSettings, values: Floats, criterion: Criterion) -> Network:
    return Network.of(settings.sizes, values, ACTIVATIONS[settings.activation], criterion)


def carried_on(
    old: State, used: PerceptronSettings, plan: PerceptronSettings, automatic: set[str]
) -> tuple[PerceptronSettings, State]:
    """The earlier choices stand where the user's are `automatic`. Learning goes on from the weights that predict."""
    plan = replace(plan, **{name: value for name, value in asdict(used).items() if name in automatic})
    if any(getattr(plan, name) != getattr(used, name) for name in ("sizes", "activation", "output", "solver")):
        raise InputError("The layers or the solver have changed since the last fit. Call fit to start again.")
    memory = old.memory if len(old.memory) == plan.memory else np.zeros((plan.memory, len(old.weights)), np.float32)
    history = {name: getattr(old, name) for name in ("n_steps", "n_patterns", "loss_curve", "seconds")}
    return plan, State(old.weights, memory, **history)


def _set_lowest(network: Network, start: Start) -> None:
    layers = list(network.layers())
    if len(start) > len(layers):
        raise InputError(f"start has {len(start)} layers, and the net only {len(layers)}.")
    for depth, ((weights, biases), given) in enumerate(zip(layers, start, strict=False), 1):
        for own, values in zip((weights.T, biases), map(np.asarray, given), strict=True):
            if own.shape != values.shape or not np.isfinite(values).all():
                raise InputError(
                    f"Layer {depth} of start needs {dimensions(own.shape)} finite numbers, "
                    f"and has {dimensions(values.shape)}."
                )
            own[...] = values
