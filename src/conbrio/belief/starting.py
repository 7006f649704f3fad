"""Where a layer starts from, and what "auto" means where that depends on the data."""

from dataclasses import replace

import numpy as np

from conbrio.belief.state import Settings, State
from conbrio.belief.streams import Stream
from conbrio.core import random
from conbrio.core.memory import Array, Floats
from conbrio.dense.operations import Parameters
from conbrio.preparation.standardising import Scaling

PAPER_RATE, STABLE_NORM = 0.1, 128
# For the other rules: the rate with no momentum, and the squared length up to which it holds. They were chosen by test
# likelihood on digits, Ising configurations and tables.
RATES = {"binary": (1.0, 4), "spin": (0.1, 20), "gaussian": (0.2, 5)}
BRISK_STEPS = 400
STEADY = 0.2  # of that, for a rate that does not decay
ROWS = 2000  # enough to estimate base rates from


def some_rows(data: Array, most: int = 500) -> Array:
    """Not at a stride, which a design that cycles through its classes would defeat."""
    return data if len(data) <= most else data[np.sort(np.random.default_rng(0).choice(len(data), most, replace=False))]


def scaling(settings: Settings, table: Array) -> Scaling:
    """Gaussian units work on standardised columns. A constant one keeps its scale, so that a change in it shows."""
    if settings.units != "gaussian":
        return Scaling.none()
    centre, factor = Scaling.standard(table)
    return Scaling(centre, np.where(factor > 0, factor, 1))


def base_rates(settings: Settings, data: Floats) -> Floats:
    rows = some_rows(data, ROWS)
    return settings.kinds.visible.base_rates(rows.mean(axis=0, dtype=np.float64), len(rows))


def initial_state(settings: Settings, bases: Floats) -> State:
    """The paper's biases start at 0. With any other rule, the visible ones start at the base rates."""
    shape = settings.n_hidden, len(bases)
    weights = random.normal(random.generator(settings.seed, Stream.WEIGHTS), shape, settings.weight_sd)
    visible = np.zeros_like(bases) if settings.is_papers_rule else bases.copy()
    return State.at_rest(Parameters(weights, visible, np.zeros(settings.n_hidden, np.float32)), bases, settings)


def equipped(state: State, settings: Settings) -> State:
    """A copy with the offsets and chains that the settings call for. `partial_fit` may have changed those."""
    state, (visible, hidden) = replace(state), settings.kinds
    if not settings.centered:
        state.visible_offsets = state.hidden_offsets = np.zeros(0, np.float32)
    elif not state.visible_offsets.size:
        state.visible_offsets, state.hidden_offsets = (
            visible.mean(state.base_rates),
            hidden.mean(state.intercept_hidden),
        )
    shape = settings.rungs, settings.batch_size, settings.n_hidden
    if state.chains.shape != shape:
        coins = random.generator(settings.seed, Stream.CHAINS).integers(2, size=shape)
        chains = np.where(coins, hidden.high, hidden.low).astype(np.float32)
        if state.chains.size:
            rungs, rows, _ = np.minimum(shape, state.chains.shape)
            chains[:rungs, :rows] = state.chains[:rungs, :rows]
        state.chains = chains
    return state


def automatic_rate(settings: Settings, data: Floats) -> float:
    """The usual rate for the rule, or less where the data would make that unstable.

    A step moves a hidden unit's sum by the rate times the inputs' squared length in the direction of its weights. The
    paper's rule saturates its units for good where the inputs share a large mean, as on a white background. (On MNIST
    its squared length is 35, and about 100 in the layer above.) Centring leaves the largest variance in that role.
    """
    rows = some_rows(data).astype(np.float64)
    mean = rows.mean(axis=0)
    mean_length = float(mean @ mean)
    if settings.is_papers_rule:
        return float(f"{PAPER_RATE * STABLE_NORM / max(mean_length, STABLE_NORM):.2g}")
    length = _largest_variance(rows - mean)
    if not settings.centered:  # a Gaussian unit's sum also feels the hidden units' mean, with no bound to it
        length += mean_length + settings.n_hidden * (settings.units == "gaussian")
    rate, stable_length = RATES[settings.units]
    share = stable_length / max(length, stable_length)
    if settings.rungs:  # a long run can afford to let its chains keep up
        share = min(share, (BRISK_STEPS / max(1, settings.steps(len(data)))) ** 0.5)
    rate *= share * (1 - settings.momentum)
    return float(f"{rate if settings.rate_decay == 'linear' else rate * STEADY:.2g}")


def _largest_variance(deviations: Array) -> float:
    """By the power method, from the farthest row."""
    direction, length = deviations[np.square(deviations).sum(axis=1).argmax()], 0.0
    for _ in range(10):
        direction = deviations @ (direction / (np.linalg.norm(direction) or 1)) @ deviations
        length = float(np.linalg.norm(direction))
    return length / len(deviations)
