"""An RBM's free energy and partition function, where Gaussian units have a variance of 1.

    p(v) = exp(-F(v)) / Z

Z is a sum over the smaller layer's states where that is feasible. Otherwise annealed importance sampling (Neal 2001;
Salakhutdinov and Murray 2008) carries chains from independent units to the RBM, and the mean of their weights is
Z / Z0. Reverse AIS (Burda, Grosse and Salakhutdinov 2015) carries them back from the data. The first tends to flatter a
model and the second to slight it, so they can be trusted where they agree.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from conbrio.belief.inference import STRETCH_WORK, rows_at_once
from conbrio.belief.streams import Stream
from conbrio.belief.tempering import Sampler, draw_hidden, draw_visible, new_replica
from conbrio.core import random
from conbrio.core.compilation import inline, kernel
from conbrio.core.memory import Array, Floats, pieces
from conbrio.dense.engines import Hardware
from conbrio.dense.operations import NO_SAMPLE, Batch, Buffer, Operations, Parameters, Replica
from conbrio.dense.units import Kinds

# Salakhutdinov and Murray's schedule is linear between these steps and inverse temperatures.
KNOTS, KNOT_BETAS = (0, 500, 4500, 14500), (0, 0.5, 0.9, 1)
RUNS, MOST_RUNS, MOST_WORK = 100, 4000, 1 << 26  # the last in runs times weights
SMALL_ERROR = 0.03


class Estimate(NamedTuple):
    """A logarithm in nats, with its standard error. That is 0 if it is exact."""

    value: float
    error: float

    def __str__(self) -> str:
        return f"{self.value:.2f} ± {self.error:.2f}" if self.error else f"{self.value:.2f}"


class EnergyModel(NamedTuple):
    parameters: Parameters
    kinds: Kinds
    base_rates: Floats
    hardware: Hardware


@inline
def _clamp(dense: Operations, sampler: Sampler, replica: Replica, table: Buffer, order: Buffer, batch: Batch) -> None:
    dense.gather(table, order, batch.first_row, batch, replica.states)
    dense.propagate(replica.states, sampler.path.rbm.up, replica.sums, replica.sums, batch, NO_SAMPLE)


@kernel
def _log_ratios(
    dense: Operations, sampler: Sampler, replica: Replica, table: Buffer, order: Buffer, rows: int, log_weights: Buffer
) -> None:
    for start in range(0, len(order), rows):
        batch = Batch(min(rows, len(order) - start), start, 0, (0, 0))
        _clamp(dense, sampler, replica, table, order, batch)
        dense.add_log_ratio(sampler.path, replica, 0.0, 1.0, batch, log_weights[start : start + rows])


@kernel
def _anneal(
    dense: Operations,
    sampler: Sampler,
    replica: Replica,
    table: Buffer,
    order: Buffer,
    betas: Buffer,
    first: Batch,
    log_weights: Buffer,
) -> None:
    if first.step == 0:
        _clamp(dense, sampler, replica, table, order, first)
    for k in range(len(betas) - 1):
        batch = Batch(first.rows, first.first_row, first.step + k, first.key)
        draw_hidden(dense, sampler, replica, betas[k], batch, 0)
        draw_visible(dense, sampler, replica, betas[k], batch, 1)
        dense.add_log_ratio(sampler.path, replica, betas[k], betas[k + 1], batch, log_weights)


class _Chains:
    """A model in an engine, with room for up to so many rows at a time."""

    def __init__(self, model: EnergyModel, rows: int) -> None:
        (n_hidden, n_visible), self._weights = model.parameters.weights.shape, model.parameters.weights.size
        self._rows, self._model = rows_at_once(model.hardware, rows), model
        self._engine = engine = model.hardware.engine("float32", self._rows, self._weights)
        sampler = Sampler.of(engine, engine.connect(model.parameters), model.kinds, model.base_rates, n_hidden)
        self._parts = sampler, new_replica(engine, model.kinds, n_visible, n_hidden)

    def log_ratios(self, table: Floats) -> Array:
        """Each row's log p* in the RBM, less that in the base model."""
        engine = self._engine
        order, log_weights = engine.buffer(np.arange(len(table))), engine.buffer(np.zeros(len(table)))
        engine.run(_log_ratios, *self._parts, engine.table(table), order, self._rows, log_weights)
        return engine.array(log_weights)

    def anneal(self, starts: Floats, betas: Array, key: tuple[int, int]) -> Array:
        """The log importance weight of a chain from each row of `starts`."""
        engine, stretch = self._engine, max(1, STRETCH_WORK // (2 * self._rows * max(self._weights, 10_000)))
        table, order = engine.table(starts), engine.buffer(np.arange(len(starts)))
        log_weights, schedule = engine.buffer(np.zeros(len(starts))), engine.buffer(betas)
        for row in range(0, len(starts), self._rows):
            own = log_weights[row : row + self._rows]
            for step in range(0, len(betas) - 1, stretch):
                first = Batch(len(own), row, step, key)
                engine.run(_anneal, *self._parts, table, order, schedule[step : step + stretch + 1], first, own)
        return engine.array(log_weights)


def free_energy(model: EnergyModel, table: Floats) -> Array:
    chains, energies = _Chains(_unbased(model), len(table)), np.empty(len(table))
    for run in pieces(len(table), max(model.parameters.weights.shape)):
        energies[run] = -chains.log_ratios(table[run]) - _log_hidden_states(model)
        if model.kinds.visible.is_real:
            energies[run] += np.square(table[run], dtype=np.float64).sum(axis=1) / 2
    return energies


def summed_units(model: EnergyModel) -> tuple[int, int]:
    """The units of the layer whose states an exact sum would run over, and those of the other."""
    hidden, visible = model.parameters.weights.shape
    return (hidden, visible) if hidden < visible or model.kinds.visible.is_real else (visible, hidden)


def exact(model: EnergyModel) -> Estimate:
    (weights, visible, hidden), (units, _) = model.parameters, summed_units(model)
    if units != len(visible) or model.kinds.visible.is_real:
        kinds = model.kinds._replace(visible=model.kinds.hidden, hidden=model.kinds.visible)
        model = model._replace(parameters=Parameters(weights.T, hidden, visible), kinds=kinds)
    chains, kind, totals = _Chains(_unbased(model), 2**units), model.kinds.visible, []
    for run in pieces(2**units, 4 * units):
        bits = np.unpackbits(np.arange(run.start, run.stop, dtype="<u8")[:, None].view(np.uint8), 1, units, "little")
        totals.append(logsumexp(chains.log_ratios(np.array([kind.low, kind.high], np.float32)[bits])))
    return Estimate(float(logsumexp(totals)) + _log_hidden_states(model), 0.0)


def annealed(model: EnergyModel, runs: int | None, temperatures: int, seed: int) -> Estimate:
    """With no number of `runs`, rounds of them go on until the error is small, or the work large.

    The first Gibbs step is at infinite heat, so it draws from the base model wherever it starts.
    """
    most = runs or min(MOST_RUNS, max(RUNS, MOST_WORK // model.parameters.weights.size))
    starts, log_weights = np.zeros((runs or RUNS, len(model.base_rates)), np.float32), np.zeros(0)
    chains, betas = _Chains(model, len(starts)), _betas(temperatures)
    for turn in range(most // len(starts)):
        log_weights = np.append(log_weights, chains.anneal(starts, betas, random.key(seed, Stream.ANNEALING, turn)))
        log_mean = logsumexp(log_weights) - math.log(len(log_weights))
        if (error := _standard_error(np.exp(log_weights - log_mean))) <= SMALL_ERROR:
            break
    return Estimate(float(log_mean) + _log_base(model), error)


def reverse_annealed(model: EnergyModel, starts: Floats, temperatures: int, seed: int) -> Estimate:
    """The mean over rows of data of what each implies for log Z, as its own -F less its estimated log-likelihood."""
    betas, key = _betas(temperatures)[::-1].copy(), random.key(seed, Stream.REVERSE_ANNEALING)
    log_weights = _Chains(model, len(starts)).anneal(starts, betas, key)
    return Estimate(_log_base(model) - float(log_weights.mean()), _standard_error(log_weights))


def _betas(temperatures: int) -> Array:
    return np.asarray(np.interp(np.linspace(0, KNOTS[-1], temperatures + 1), KNOTS, KNOT_BETAS))


def _unbased(model: EnergyModel) -> EnergyModel:
    return model._replace(base_rates=np.zeros_like(model.parameters.lower_bias))


def _log_hidden_states(model: EnergyModel) -> float:
    return float(model.kinds.hidden.log_total(np.zeros(len(model.parameters.upper_bias))).sum())


def _log_base(model: EnergyModel) -> float:
    return float(model.kinds.visible.log_total(model.base_rates.astype(np.float64)).sum()) + _log_hidden_states(model)


def _standard_error(values: Array) -> float:
    return float(values.std(ddof=1) / math.sqrt(len(values)))
