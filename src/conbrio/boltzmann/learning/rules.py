"""How far each strength moves, given p clamped - p free.

Each treats (i, j) and (j, i) alike to the last bit, so the two owners of a weight never drift apart.
"""

from typing import NamedTuple

import numpy as np

from conbrio.boltzmann.learning.sharing import Share
from conbrio.core.memory import Array

RATES = {"adam": 0.1, "gradient": 0.5, "sign": 0.2}  # the defaults, at a temperature of 1
MEMORY, LONG_MEMORY, EPSILON = 0.8, 0.99, 1e-3
PATIENCE = 300  # Adam's rate has halved after so many cycles


class Statistics(NamedTuple):
    """How often units were on, as counts or as probabilities."""

    pairs: Array  # (own unit, any unit): both together
    units: Array  # each of all the units


def centred_adam(
    gap: Statistics, activity: Array, moments: tuple[Array, Array], cycle: int, rate: float, share: Share
) -> Array:
    """Adam's step for units that are measured from their mean `activity`, which lets a weight move without
    shifting the mean input of its two units. It updates the `moments` of the gradient in place.
    """
    own, (mean, square) = share.units, moments
    gradient = share.links * (gap.pairs - (np.outer(activity[own], gap.units) + np.outer(gap.units[own], activity)))
    gradient[share.loops] = gap.units[own]
    mean += (1 - MEMORY) * (gradient - mean)
    square += (1 - LONG_MEMORY) * (gradient * gradient - square)
    spread = np.sqrt(square / (1 - LONG_MEMORY ** (cycle + 1))) + EPSILON
    change: Array = rate / (1 + cycle / PATIENCE) / (1 - MEMORY ** (cycle + 1)) * mean / spread
    change[share.loops] -= (share.links * change * activity).sum(axis=1)
    return change
