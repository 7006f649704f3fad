"""All that a layer has learned."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from conbrio.belief.options import LayerSettings
from conbrio.core.memory import Array, Floats
from conbrio.dense.operations import Parameters
from conbrio.dense.units import UNITS, Kinds
from conbrio.preparation.standardising import Scaling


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

    @property
    def epochs_begun(self) -> int:
        return self.epochs + (self.epoch_rows > 0)

    @classmethod
    def at_rest(cls, parameters: Parameters, base_rates: Floats, settings: LayerSettings) -> State:
        weights, visible, hidden = (np.zeros(array.shape, np.float32) for array in parameters)
        variances = np.ones_like(visible) if UNITS[settings.units].visible.is_real else _nothing()
        return cls(*parameters, weights, visible, hidden, base_rates, variances)


class TrainedLayer(NamedTuple):
    settings: LayerSettings
    state: State
    scaling: Scaling  # of its inputs, for real-valued units

    @property
    def kinds(self) -> Kinds:
        return UNITS[self.settings.units]
