"""A layer's settings, and all that it has learned."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from conbrio.belief.units import UNITS, Kinds
from conbrio.core.memory import Array, Floats, check_fits
from conbrio.dense.operations import Parameters

SAMPLERS = "cd", "pcd", "tempering"
BYTES_PER_WEIGHT = 40  # the weights and velocities, in the estimator, the engine and a checkpoint
BYTES_PER_ACTIVITY = 28


def is_papers_rule(units: str, sampler: str, centered: bool) -> bool:
    return units == "binary" and sampler == "cd" and not centered


@dataclass(frozen=True)
class Settings:
    n_hidden: int
    units: str
    epochs: int
    batch_size: int
    learning_rate: float | Literal["auto"]
    rate_decay: str
    momentum: float
    initial_momentum: float
    initial_epochs: int
    weight_cost: float
    weight_sd: float
    sampler: str
    gibbs_steps: int
    temperatures: int
    centered: bool
    sparsity_target: float | None
    sparsity_rate: float
    shuffle: bool
    precision: str
    seed: int

    @property
    def kinds(self) -> Kinds:
        return UNITS[self.units]

    @property
    def rungs(self) -> int:
        """How many batches of persistent chains there are."""
        return {"cd": 0, "pcd": 1, "tempering": self.temperatures}[self.sampler]

    @property
    def is_papers_rule(self) -> bool:
        return is_papers_rule(self.units, self.sampler, self.centered)

    def steps(self, rows: int) -> int:
        return self.epochs * -(-rows // self.batch_size)

    def check_size(self, n_visible: int, ranks: int) -> None:
        """`ranks` share this machine, each with all the weights and a part of the batch."""
        size = ranks * self.n_hidden * (BYTES_PER_WEIGHT * n_visible + 12 * self.rungs * self.batch_size)
        size += BYTES_PER_ACTIVITY * self.batch_size * (n_visible + self.n_hidden)
        check_fits(size, f"Training a {n_visible:,}-{self.n_hidden:,} layer in batches of {self.batch_size:,}")


def _nothing() -> Floats:
    return np.zeros(0, np.float32)


@dataclass
class State:
    """All that a resumed run needs. An `RBM` has each field as an attribute, with an underscore at the end."""

    components: Floats
    intercept_visible: Floats
    intercept_hidden: Floats
    components_velocity: Floats
    visible_velocity: Floats
    hidden_velocity: Floats
    base_rates: Floats  # the biases of independent visible units with the data's means: the model at infinite heat
    variances: Floats  # of Gaussian units; otherwise empty
    visible_offsets: Floats = field(default_factory=_nothing)  # for centring
    hidden_offsets: Floats = field(default_factory=_nothing)
    chains: Floats = field(default_factory=_nothing)  # (rung, chain, hidden unit)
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

    @property
    def epochs(self) -> int:
        """The number of finished epochs."""
        return len(self.error_curve)

    @classmethod
    def at_rest(cls, parameters: Parameters, base_rates: Floats, settings: Settings) -> State:
        weights, visible, hidden = (np.zeros(array.shape, np.float32) for array in parameters)
        variances = np.ones_like(visible) if settings.units == "gaussian" else _nothing()
        return cls(*parameters, weights, visible, hidden, base_rates, variances)
