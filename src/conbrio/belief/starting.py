"""What a layer's "auto" settings mean, and the state that it starts from."""

from dataclasses import fields, replace
from typing import Any

import numpy as np

from conbrio.belief.options import LayerSettings
from conbrio.belief.state import State
from conbrio.belief.streams import Stream
from conbrio.core import random
from conbrio.core.errors import InputError
from conbrio.core.memory import Array, Floats
from conbrio.core.naming import setting
from conbrio.core.options import or_auto
from conbrio.dense.operations import Parameters
from conbrio.dense.units import UNITS
from conbrio.preparation.standardising import Scaling

PLAIN_RATE, STABLE_NORM, PLAIN_COST = 0.1, 128, 0.0002
BATCH_SIZE, LEAST_BATCH_SIZE, LEAST_BATCHES = 125, 10, 10
PRIOR = 0.6  # the precision of a normal prior on the weights, which a cost of this over the rows amounts to
BRISK_STEPS = 400
STEADY = 0.2  # of the units' rate, for a rate that does not decay
ROWS = 2000  # enough to estimate base rates from


def decide(options: Any, rows: int, seed: int) -> LayerSettings:
    """From an RBM's checked options."""
    given = {each.name: getattr(options, each.name) for each in fields(LayerSettings) if each.name != "seed"}
    if several := [name for name, value in given.items() if isinstance(value, tuple)]:
        raise InputError(f"An RBM has one layer, so {setting(several[0])} takes one value.")
    s = LayerSettings(**given, seed=seed)
    sampler = or_auto(s.sampler, UNITS[s.units].sampler)
    s = replace(
        s, sampler=sampler, centered=or_auto(s.centered, not replace(s, sampler=sampler, centered=False).is_plain_cd)
    )
    # Persistent chains lag behind the weights, and momentum would make the two swing.
    momentum = or_auto(s.momentum, 0.0 if s.rungs else 0.9)
    return replace(
        s,
        batch_size=min(rows, or_auto(s.batch_size, min(BATCH_SIZE, max(LEAST_BATCH_SIZE, rows // LEAST_BATCHES)))),
        rate_decay=or_auto(s.rate_decay, "none" if s.is_plain_cd else "linear"),
        momentum=momentum,
        initial_momentum=or_auto(s.initial_momentum, min(momentum, 0.5)),
        weight_cost=or_auto(s.weight_cost, min(PLAIN_COST, PRIOR / rows) if s.rungs else PLAIN_COST),
        weight_sd=or_auto(s.weight_sd, 0.1 if s.is_plain_cd else 0.01),
    )


def some_rows(data: Array, most: int = 500) -> Array:
    """Not at a stride, which a design that cycles through its classes would defeat."""
    return data if len(data) <= most else data[np.sort(np.random.default_rng(0).choice(len(data), most, replace=False))]


def scaling(settings: LayerSettings, table: Array) -> Scaling:
    """Gaussian units work on standardised columns. A constant one keeps its scale, so that a change in it shows."""
    if not UNITS[settings.units].visible.is_real:
        return Scaling.none()
    centre, factor = Scaling.standard(table)
    return Scaling(centre, np.where(factor > 0, factor, 1))


def base_rates(settings: LayerSettings, data: Floats) -> Floats:
    rows = some_rows(data, ROWS)
    return UNITS[settings.units].visible.base_rates(rows.mean(axis=0, dtype=np.float64), len(rows))


def initial_state(settings: LayerSettings, bases: Floats) -> State:
    """Plain CD's biases start at 0. With any other rule, the visible ones start at the base rates."""
    shape = settings.n_hidden, len(bases)
    weights = random.normal(random.generator(settings.seed, Stream.WEIGHTS), shape, settings.weight_sd)
    visible = np.zeros_like(bases) if settings.is_plain_cd else bases.copy()
    return State.at_rest(Parameters(weights, visible, np.zeros(settings.n_hidden, np.float32)), bases, settings)


def equipped(state: State, settings: LayerSettings) -> State:
    """A copy with the offsets and chains that the settings call for. `partial_fit` may have changed those."""
    state, (visible, hidden, *_) = replace(state), UNITS[settings.units]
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


def automatic_rate(settings: LayerSettings, data: Floats) -> float:
    """The usual rate for the rule, or less where the data would make that unstable.

    A step moves a hidden unit's sum by the rate times the inputs' squared length in the direction of its weights.
    Plain CD saturates its units for good where the inputs share a large mean, as on a white background. (On MNIST
    its squared length is 35, and about 100 in the layer above.) Centring leaves the largest variance in that role.
    """
    rows = some_rows(data).astype(np.float64)
    mean = rows.mean(axis=0)
    mean_length = float(mean @ mean)
    if settings.is_plain_cd:
        return float(f"{PLAIN_RATE * STABLE_NORM / max(mean_length, STABLE_NORM):.2g}")
    length, units = _largest_variance(rows - mean), UNITS[settings.units]
    if not settings.centered:  # a Gaussian unit's sum also feels the hidden units' mean, with no bound to it
        length += mean_length + settings.n_hidden * units.visible.is_real
    share = units.stable_length / max(length, units.stable_length)
    if settings.rungs:  # a long run can afford to let its chains keep up
        share = min(share, (BRISK_STEPS / max(1, settings.steps(len(data)))) ** 0.5)
    rate = units.rate * (share * (1 - settings.momentum))
    return float(f"{rate if settings.rate_decay == 'linear' else rate * STEADY:.2g}")


def _largest_variance(deviations: Array) -> float:
    """By the power method, from the farthest row."""
    direction, length = deviations[np.square(deviations).sum(axis=1).argmax()], 0.0
    for _ in range(10):
        direction = deviations @ (direction / (np.linalg.norm(direction) or 1)) @ deviations
        length = float(np.linalg.norm(direction))
    return length / len(deviations)
