"""Temperatures that need no tuning.

They come from the gaps at some local minima: what it costs there to flip each unit. The large gaps say where the
system melts, and the small ones where it has frozen. Gaps are the same in the spin and the binary form and scale with
the problem, and taking quantiles ignores a stray coefficient, tiny or huge.
"""

from typing import NamedTuple

import numpy as np

from conbrio.boltzmann.network import Network, descend
from conbrio.core.memory import Array

GAPS = 256  # at least so many are looked at
MELTING, FREEZING, LEAST_RANGE = 4.25, 4.0, 5.5
QUENCH_SHARE, QUENCH_DEPTH = 0.03, 8.0  # the last sweeps go so much colder, to leave no excitation behind


class Range(NamedTuple):
    hot: float
    cold: float


def automatic_range(network: Network, on: Array, free: Array) -> Range:
    """`on` gives the clamped units' states."""
    starts = min(16, -(-GAPS // max(1, int(free.sum()))))
    states = np.where(free, _COINS[np.arange(starts * len(on)) % len(_COINS)].reshape(starts, len(on)), on)
    costs = descend(network, states, free)
    gaps = np.sort(costs[free & (costs > 1e-9 * network.reach)])
    if not len(gaps):
        scale = float(network.reach.max(initial=0)) or 1.0
        return Range(scale / MELTING, scale / MELTING / LEAST_RANGE)
    strays = min(2 * starts, len(gaps) // 4)  # one coefficient touches two units
    hot = float(gaps[-1 - max(strays, len(gaps) // 10)]) / MELTING
    return Range(hot, min(float(gaps[max(strays, len(gaps) // 50)]) / FREEZING, hot / LEAST_RANGE))


def cooling(span: Range, sweeps: int, start: int, stop: int) -> Array:
    """Some sweeps' temperatures: geometric from hot to cold, as in the paper, and then the quench."""
    along = (np.arange(start, stop) + 1) / sweeps
    logs = np.log([span.hot, span.cold, span.cold / QUENCH_DEPTH])
    return np.asarray(np.exp(np.interp(along, [0, 1 - QUENCH_SHARE, 1], logs)))


_COINS = np.random.default_rng(0).random(65521) < 0.5
