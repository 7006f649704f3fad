"""How probable a trained RBM makes data, in the data's own units. All logarithms are natural."""

import numpy as np

from conbrio.belief import partition
from conbrio.belief.partition import RUNS, Estimate
from conbrio.belief.stack import Stack
from conbrio.belief.streams import Stream
from conbrio.core import random, settings
from conbrio.core.errors import InputError
from conbrio.core.memory import Array, Floats, check_fits, map_rows, pieces
from conbrio.dense.operations import Parameters

QUICK_SUM, LONGEST_SUM = 2**33, 2**42  # states of one layer times units of the other: seconds, and about an hour


class Likelihood:
    def __init__(self, stack: Stack) -> None:
        self._stack, layer = stack, stack.layers[0]
        (weights, visible, hidden), state = layer.state.parameters, layer.state
        # Divided by its noise, a Gaussian unit has the sd of 1 that `partition` expects.
        self._sd = sd = np.sqrt(state.variances) if state.variances.size else np.ones(1, np.float32)
        self._stretch = float(np.log(sd, dtype=np.float64).sum() - np.log(layer.scaling.factor).sum())
        parameters = Parameters(weights * sd, visible * sd, hidden)
        self._model = partition.EnergyModel(parameters, layer.kinds, state.base_rates * sd, stack.hardware(RUNS, 1))
        self._summed, others = partition.summed_units(self._model)
        self.cost_of_sum: int = (1 << self._summed) * max(others, 64)

    def rescaled(self, table: Array) -> Floats:
        data, sd = self._stack.inputs(table), self._sd
        return map_rows(lambda piece: piece / sd, data, data.shape[1]) if (sd != 1).any() else data

    def states(self, table: Array) -> Floats:
        """`rescaled`, but a value between a unit's two states is refused, as it has no probability."""
        data, kind = self.rescaled(table), self._model.kinds.visible
        for run in () if kind.is_real else pieces(*data.shape):
            if (between := (data[run] > kind.low) & (data[run] < kind.high)).any():
                row, column = np.argwhere(between)[0] + (run.start, 0)
                raise InputError(
                    f"X[{row}, {column}] is {data[row, column]:g}, but only the states {kind.low} and {kind.high} have "
                    'a likelihood. Draw states with rbm.binarize(X), or train with units="gaussian".'
                )
        return data

    def free_energy(self, data: Floats) -> Array:
        return partition.free_energy(self._model, data)

    def log_partition(
        self, method: str, runs: int | None, temperatures: int, seed: int, data: Floats | None = None
    ) -> Estimate:
        """Reverse AIS needs the `data` that its runs start from."""
        settings.choice("method", method, ("auto", "exact", "ais", *["reverse-ais"] * (data is not None)))
        if method == "exact" or (method == "auto" and self.cost_of_sum <= QUICK_SUM):
            if self.cost_of_sum > LONGEST_SUM:
                raise InputError(
                    f'An exact sum over the 2^{self._summed} states of a layer would take too long. Use "ais".'
                )
            log_z = partition.exact(self._model)
        else:
            temperatures = settings.whole("temperatures", temperatures, most=10**8)
            if runs is not None:
                runs = settings.whole("runs", runs, least=2, most=10**6)
                check_fits(8 * runs * len(self._model.base_rates), f"{runs:,} runs")
            if data is not None and method == "reverse-ais":
                rows = np.resize(random.generator(seed, Stream.REVERSE_ANNEALING).permutation(len(data)), runs or RUNS)
                log_z = partition.reverse_annealed(self._model, data[rows], temperatures, seed)
            else:
                log_z = partition.annealed(self._model, runs, temperatures, seed)
        return Estimate(log_z.value + self._stretch, log_z.error)
