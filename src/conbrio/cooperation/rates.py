"""The learners' rates, from the last era's rates and losses."""

import numpy as np

from conbrio.cooperation.history import Era
from conbrio.core.memory import Array

RATIO = 2.5  # between neighbours on the ladder
ENOUGH, TOLERANCE = 0.9, 0.1  # shares of the best gain, and of the best loss
NARROWING = 0.7
EXTREMES = 1e-12, 1e6


def ladder(centre: float, learners: int) -> Array:
    return np.clip(centre * RATIO ** (np.arange(learners) - (learners - 1) / 2), *EXTREMES)


def automatic(last: Era | None, first: float, learners: int) -> Array:
    """A ladder that rises to the highest rate that gained nearly as much as any, and falls only where rates do harm.

    To follow the best learner downwards too would be timid: over one era, a small step nearly always gains a little.
    """
    if not last:
        return ladder(first, learners)
    rates, losses = np.array(last.rates), last.ranked_losses
    best, centre = losses.min(), np.exp(np.log(rates).mean())
    if not np.isfinite(best):
        return ladder(centre / RATIO ** (learners + 1), learners)
    gainful = rates[losses <= best + (1 - ENOUGH) * max(0, last.loss_before - best)].max()
    harmless = rates[losses <= best + TOLERANCE * abs(best)].max()
    return ladder(max(gainful, min(centre, harmless)), learners)


def dynamic(last: Era | None, first: float, learners: int) -> Array:
    """Evenly over (0, 1), and then over ever less, round the best learner's (Venkateswaran and Obradovic)."""
    if not last:
        return np.arange(1, learners + 1) / (learners + 1)
    rates, losses = np.array(last.rates), last.ranked_losses
    best = rates[losses.argmin()] if np.isfinite(losses).any() else rates.min() / RATIO
    return np.asarray(best + NARROWING * min(np.ptp(rates) / 2, best) * np.linspace(-1, 1, learners))


RULES = {"auto": automatic, "dynamic": dynamic}
