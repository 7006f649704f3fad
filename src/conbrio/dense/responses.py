"""How each kind of unit responds to its sum, on lanes and to float32's precision."""

import math

import numpy as np

from conbrio.core.compilation import inline
from conbrio.core.lanes import Lanes, view, where
from conbrio.dense.operations import LOGISTIC, RELU, TANH

LOG2_E, LN_2 = math.log2(math.e), math.log(2)
LIMIT = 40.0  # results stay above 2**-40, so their products are never denormal, which is slow on many CPUs
NEGLIGIBLE = 1e-18  # adding and subtracting it clears an error that would lead to denormals
ROUNDER = 1.5 * 2**23  # adding it leaves the nearest integer in a float32's low bits
ROOT_OF_HALF = int(np.float32(0.5**0.5).view(np.int32))
_SERIES = np.polynomial.Chebyshev.interpolate(np.exp2, 5, (-0.5, 0.5)).convert(kind=np.polynomial.Polynomial)
C0, C1, C2, C3, C4, C5 = map(float, _SERIES.coef)


@inline
def respond(kind: int, sums: Lanes) -> Lanes:
    if kind == LOGISTIC:
        return logistic(sums)
    if kind == TANH:
        return logistic(sums * 2.0) * 2.0 - 1.0
    return where(sums < 0.0, 0.0, sums) if kind == RELU else sums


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
    power = where(power > LIMIT, LIMIT, power)
    power = where(power < -LIMIT, -LIMIT, power)
    rounded = power + ROUNDER
    f = power - (rounded - ROUNDER)
    fraction = C0 + f * (C1 + f * (C2 + f * (C3 + f * (C4 + f * C5))))
    return view(view(fraction, np.int32) + (view(rounded, np.int32) << 23), np.float32)


@inline
def log(x: Lanes) -> Lanes:
    """Of positive numbers: the exponent, and the series of artanh for a mantissa near 1."""
    exponent = (view(x, np.int32) - ROOT_OF_HALF) >> 23
    mantissa = view(view(x, np.int32) - (exponent << 23), np.float32)
    z = (mantissa - 1.0) / (mantissa + 1.0)
    return exponent * LN_2 + z * (2.0 + z * z * (2 / 3 + z * z * (2 / 5 + z * z * (2 / 7))))
