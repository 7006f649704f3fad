"""Whether a flip is accepted: it is when its cost lies below the temperature times a random allowance.

    Metropolis   P = min(1, exp(-cost / T))       allowance = -ln(u)
    logistic     P = 1 / (1 + exp(cost / T))      allowance = -ln(u / (1 - u))      (Nang et al., equation 3)

Metropolis sits out one trial in 32, which keeps its balance. If it took every flip that costs nothing, walls between
domains would travel with the sweep and never meet, and a ring numbered in order could not be solved.

u is a hash of the seed, the sweep, the trial and the read, so a read is the same in every kernel and on every rank.
"""

import math
from typing import NamedTuple

import numpy as np

from conbrio.core.compilation import inline
from conbrio.core.lanes import Lanes, arange, astype, full, view, where
from conbrio.core.memory import Array
from conbrio.core.random import salted, uniform

LANES = 64
LAZINESS = 1 / 32
NEVER = -30.0  # beyond any allowance, yet finite, so that at zero temperature every gain is still taken

LN_2, ROOT_HALF_BITS = math.log(2), int(np.float32(0.5**0.5).view(np.int32))
_SERIES = np.polynomial.Chebyshev.interpolate(lambda f: np.log1p(f) / f, 5, (0.5**0.5 - 1, 2**0.5 - 1))
C0, C1, C2, C3, C4, C5 = map(float, _SERIES.convert(kind=np.polynomial.Polynomial).coef)


class Stretch(NamedTuple):
    """A run of sweeps."""

    temperatures: Array  # float32, one a sweep, in the graph's steps
    first_sweep: int
    first_read: int
    key: tuple[int, int]
    logistic: bool


@inline
def read_codes(stretch: Stretch, sweep: int, reads: Lanes) -> Lanes:
    return salted(stretch.key[0], full(LANES, stretch.first_sweep + sweep, np.int32), 0, reads + stretch.first_read)


@inline
def trial_codes(stretch: Stretch, sweep: int, first_trial: int) -> Lanes:
    return salted(stretch.key[1], full(LANES, stretch.first_sweep + sweep, np.int32), 0, arange(LANES) + first_trial)


@inline
def allowance(read_code: Lanes, trial_code: Lanes, logistic: bool) -> Lanes:
    u = uniform(read_code, trial_code)
    if logistic:
        return minus_log(u / (1 - u))
    spare = minus_log(u) - LAZINESS  # what is left of an exponential variate is one again
    return where(spare > 0, spare, NEVER)


@inline
def minus_log(x: Lanes) -> Lanes:
    """To a few parts in a million, from x = 2**exponent * (1 + f) with 1 + f between the roots of a half and of two."""
    exponent = (view(x, np.int32) - ROOT_HALF_BITS) >> 23
    f = view(view(x, np.int32) - (exponent << 23), np.float32) - 1
    return astype(exponent, np.float32) * -LN_2 - f * (C0 + f * (C1 + f * (C2 + f * (C3 + f * (C4 + f * C5)))))
