"""The learners' rates from era to era. Each rule needs only the last era's rates and losses."""

import numpy as np

from conbrio.core.memory import Array

RATIO = 3.0  # between neighbours on the ladder
ENOUGH = 0.5  # of the best gain
NARROWING = 0.7
EXTREMES = 1e-12, 1e6


def ladder(centre: float, learners: int) -> Array:
    return np.clip(centre * RATIO ** (np.arange(learners) - (learners - 1) / 2), *EXTREMES)


def climb(rates: Array, losses: Array, before: float) -> Array:
    """The automatic rates: a ladder round the highest rate that gained nearly as much as any.

    The best rate for one era is too timid for a whole run, for a small step always gains a little.
    """
    gains = before - losses
    if not np.isfinite(losses).any():
        return ladder(rates.min() / RATIO ** (len(rates) / 2 + 1), len(rates))
    good = gains >= ENOUGH * gains.max() if gains.max() > 0 else gains == gains.max()
    return ladder(rates[good].max(), len(rates))


def spread(learners: int) -> Array:
    """The paper's first dynamic rates: evenly over (0, 1)."""
    return np.arange(1, learners + 1) / (learners + 1)


def narrow(rates: Array, losses: Array) -> Array:
    """The paper's dynamic rates: evenly over a smaller range, round the rate of the learner that generalises best."""
    best = rates[losses.argmin()] if np.isfinite(losses).any() else rates.min() / 2
    reach = min(NARROWING * np.ptp(rates) / 2, NARROWING * best)
    return np.asarray(best + reach * np.linspace(-1, 1, len(rates)))
