"""The logistic function on lanes, to float32's precision."""

import math

import numpy as np

from conbrio.core.compilation import inline
from conbrio.core.lanes import Lanes, view, where

LOG2_E = math.log2(math.e)
LIMIT = 40.0  # results stay above 2**-40, so their products are never denormal, which is slow on many CPUs
ROUNDER = 1.5 * 2**23  # adding it leaves the nearest integer in a float32's low bits
_SERIES = np.polynomial.Chebyshev.interpolate(np.exp2, 5, (-0.5, 0.5)).convert(kind=np.polynomial.Polynomial)
C0, C1, C2, C3, C4, C5 = map(float, _SERIES.coef)


@inline
def logistic(x: Lanes) -> Lanes:
    power = x * -LOG2_E
    power = where(power > LIMIT, LIMIT, power)
    power = where(power < -LIMIT, -LIMIT, power)
    rounded = power + ROUNDER
    f = power - (rounded - ROUNDER)
    fraction = C0 + f * (C1 + f * (C2 + f * (C3 + f * (C4 + f * C5))))
    return 1.0 / (1.0 + view(view(fraction, np.int32) + (view(rounded, np.int32) << 23), np.float32))
