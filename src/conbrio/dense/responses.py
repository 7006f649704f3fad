"""The kinds of unit: each one's response to its sum, its derivative, its sampled states and its cumulant.

The tables serve the tensor engine. The functions do the same on lanes, to float32's precision, for the kernels.
"""

import math
from collections.abc import Callable
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np

from conbrio.core.compilation import inline
from conbrio.core.lanes import Lanes, root, view, where

if TYPE_CHECKING:
    from torch import Tensor

LOGISTIC, TANH, RELU, LINEAR, SOFTMAX = range(5)  # softmax is for a `Criterion` alone

RESPONSES: dict[int, Callable[[Tensor], Tensor]] = {
    LOGISTIC: lambda sums: sums.sigmoid(),
    TANH: lambda sums: sums.tanh(),
    RELU: lambda sums: sums.relu(),
    LINEAR: lambda sums: sums,
    SOFTMAX: lambda sums: sums.softmax(-1),
}
DERIVATIVES: dict[int, Callable[[Tensor], Any]] = {  # from the activities
    LOGISTIC: lambda y: y * (1 - y),
    TANH: lambda y: 1 - y * y,
    RELU: lambda y: y > 0,
    LINEAR: lambda _: 1,
}
DRAWS: dict[int, Callable[[Tensor, Any, Tensor], Tensor]] = {  # from the means, any sds, and uniform chances
    LOGISTIC: lambda means, _, chances: (chances < means).float(),
    TANH: lambda means, _, chances: 2 * (2 * chances - 1 < means).float() - 1,
    LINEAR: lambda means, sds, chances: means + sds * 2**0.5 * (2 * chances - 1).erfinv(),
}
CUMULANTS: dict[int, Callable[[Tensor], Tensor]] = {  # up to a constant
    LOGISTIC: lambda sums: _softplus(sums),
    TANH: lambda sums: _softplus(2 * sums) - sums,
    LINEAR: lambda sums: sums * sums / 2,
}

LOG2_E, LN_2 = math.log2(math.e), math.log(2)
LIMIT = 40.0  # results stay above 2**-40, so their products are never denormal, which is slow on many CPUs
NEGLIGIBLE = 1e-18  # adding and subtracting it clears an error that would lead to denormals
ROUNDER = 1.5 * 2**23  # adding it leaves the nearest integer in a float32's low bits
ROOT_OF_HALF = int(np.float32(0.5**0.5).view(np.int32))
_SERIES = np.polynomial.Chebyshev.interpolate(np.exp2, 5, (-0.5, 0.5)).convert(kind=np.polynomial.Polynomial)
C0, C1, C2, C3, C4, C5 = map(float, _SERIES.coef)


def _stretch(place: float) -> float:
    """The normal quantile of (1 + x) / 2 over x, which is smooth in place = sqrt(4 - log(1 - x * x)) - MIDDLE."""
    x = math.sqrt(-math.expm1(4 - (place + MIDDLE) ** 2))
    return NormalDist().inv_cdf((1 + x) / 2) / x


MIDDLE = 3.25  # of the places that 24 random bits can reach
_QUANTILE = np.polynomial.Chebyshev.interpolate(np.vectorize(_stretch), 12, (2 - MIDDLE, MIDDLE - 2))
STRETCH = tuple(map(float, _QUANTILE.convert(kind=np.polynomial.Polynomial).coef[::-1]))


def known_kind(kind: int) -> int:
    """Return the kind of a layer's units, or raise. Kernels cannot, and would take an unknown kind as linear."""
    if kind not in RESPONSES or kind == SOFTMAX:
        raise ValueError(f"No layer can have units of the kind {kind!r}.")
    return kind


def _softplus(sums: Tensor) -> Tensor:
    from torch.nn.functional import softplus  # tensors have no such method

    return softplus(sums)


@inline
def respond(kind: int, sums: Lanes) -> Lanes:
    """The activities of units with these sums. A softmax's sums are returned as they are, for `outputs` to finish."""
    if kind == LOGISTIC:
        return logistic(sums)
    if kind == TANH:
        return logistic(sums * 2.0) * 2.0 - 1.0
    return where(sums < 0.0, 0.0, sums) if kind == RELU else sums


@inline
def draw(kind: int, means: Lanes, sds: Lanes, chances: Lanes) -> Lanes:
    """Sample states with these means, from uniform `chances`; NaN for a kind with none. Linear units have `sds`."""
    if kind == LOGISTIC:
        return where(chances < means, 1.0, 0.0)
    if kind == TANH:
        return where(2.0 * chances - 1.0 < means, 1.0, -1.0)
    return means + sds * normal_quantile(chances) if kind == LINEAR else means * math.nan


@inline
def cumulant_change(kind: int, before: Lanes, after: Lanes) -> Lanes:
    """The change, between two sums, in the log of the total of exp(state * sum) over a unit's states."""
    if kind == LOGISTIC:
        return _softplus_change(before, after)
    if kind == TANH:
        return _softplus_change(2.0 * before, 2.0 * after) - (after - before)
    return (0.5 if kind == LINEAR else math.nan) * (after - before) * (after + before)


@inline
def _softplus_change(before: Lanes, after: Lanes) -> Lanes:
    rise = where(after > 0.0, after, 0.0) - where(before > 0.0, before, 0.0)
    return rise + log(_one_and_tail(after) / _one_and_tail(before))


@inline
def _one_and_tail(x: Lanes) -> Lanes:
    return 1.0 + exp2(x * where(x > 0.0, -LOG2_E, LOG2_E))


@inline
def normal_quantile(chances: Lanes) -> Lanes:
    """The inverse of the standard normal distribution function."""
    place = root(4.0 - log(4.0 * chances * (1.0 - chances))) - MIDDLE
    stretch = 0.0 * place
    for coefficient in STRETCH:
        stretch = stretch * place + coefficient
    return stretch * (2.0 * chances - 1.0)


@inline
def pass_back(kind: int, activities: Lanes, errors: Lanes, flat_spot: float) -> Lanes:
    """The errors of units' sums, from those of their activities. `flat_spot` is added to the logistic's derivative."""
    if kind == LOGISTIC:
        errors *= activities * (1.0 - activities) + flat_spot
    elif kind == TANH:
        errors *= 1.0 - activities * activities
    elif kind == RELU:
        errors = where(activities > 0.0, errors, 0.0)
    return errors + NEGLIGIBLE - NEGLIGIBLE


@inline
def logistic(x: Lanes) -> Lanes:
    return 1.0 / (1.0 + exp2(x * -LOG2_E))


@inline
def exp2(power: Lanes) -> Lanes:
    """2 to a power, which is held within LIMIT of 0."""
    power = where(power > LIMIT, LIMIT, power)
    power = where(power < -LIMIT, -LIMIT, power)
    rounded = power + ROUNDER
    f = power - (rounded - ROUNDER)
    fraction = C0 + f * (C1 + f * (C2 + f * (C3 + f * (C4 + f * C5))))
    return view(view(fraction, np.int32) + (view(rounded, np.int32) << 23), np.float32)


@inline
def log(x: Lanes) -> Lanes:
    """The natural logarithm of positive numbers, from the exponent and the series of artanh for the mantissa."""
    exponent = (view(x, np.int32) - ROOT_OF_HALF) >> 23
    mantissa = view(view(x, np.int32) - (exponent << 23), np.float32)
    z = (mantissa - 1.0) / (mantissa + 1.0)
    return exponent * LN_2 + z * (2.0 + z * z * (2 / 3 + z * z * (2 / 5 + z * z * (2 / 7))))
