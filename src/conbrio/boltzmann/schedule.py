"""Temperatures that need no tuning.

They come from the energy gaps at some local minima: what it costs there to flip each unit. The large gaps say where
the system melts, and the small ones where it has frozen. Gaps are the same in the spin and the binary form and scale
with the problem, and taking quantiles ignores a stray coefficient, tiny or huge.
"""

from typing import NamedTuple

import numpy as np

from conbrio.boltzmann.network import TIE, Network, descend, is_forced
from conbrio.core.memory import Array

GAPS = 256  # at least so many are looked at
MELTING, FREEZING, LEAST_RANGE = 4.25, 4.0, 5.5
MINORITY = 3.0  # a few units with gaps this many times the usual large ones are melted too
MIXING = 2.5
QUENCH_SHARE, QUENCH_DEPTH = 0.03, 8.0  # the last sweeps go so much colder, to leave no excitation behind


class Range(NamedTuple):
    hot: float
    cold: float


def automatic_range(network: Network, on: Array, free: Array) -> Range:
    """`on` gives the clamped units' states."""
    gaps, outliers = _gaps(network, on, free)
    hot = float(max(gaps[-1 - max(outliers, len(gaps) // 10)], gaps[-1 - outliers] / MINORITY)) / MELTING
    return Range(hot, min(float(gaps[max(outliers, len(gaps) // 50)]) / FREEZING, hot / LEAST_RANGE))


def mixing_temperature(network: Network, on: Array, free: Array) -> float:
    """One at which even the most tightly bound units flip freely."""
    return float(_gaps(network, on, free)[0][-1]) / MIXING


def cooling(span: Range, sweeps: int, start: int, stop: int) -> Array:
    """Some sweeps' temperatures: geometric from hot to cold, as in Nang et al., and then a quench to zero."""
    done = np.arange(start, stop) + 1
    logs = np.log([span.hot, span.cold, span.cold / QUENCH_DEPTH])
    return np.asarray(
        np.exp(np.interp(done / sweeps, [0, 1 - QUENCH_SHARE, 1], logs)) * (done < sweeps - sweeps // 500)
    )


def _gaps(network: Network, on: Array, free: Array) -> tuple[Array, int]:
    """The gaps in order, and how many at either end one stray coefficient could explain.

    A unit whose bias outweighs its couplings poses no difficulty, so it has no say unless all are like that.
    """
    coupled = free & ~is_forced(network)
    coupled = coupled if coupled.any() else free
    starts = min(16, -(-GAPS // max(1, int(coupled.sum()))))
    states = np.where(free, _COINS[np.arange(starts * len(on)) % len(_COINS)].reshape(starts, len(on)), on)
    costs = descend(network, states, free)
    gaps = np.sort(costs[coupled & (costs > 1e3 * TIE * network.reach)])
    if not len(gaps):
        return np.array([network.reach.max(initial=0) or 1.0]), 0
    return gaps, min(2 * starts, len(gaps) // 4)  # one coefficient touches two units


_COINS = np.random.default_rng(0).random(65521) < 0.5
