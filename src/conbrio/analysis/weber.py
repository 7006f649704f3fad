"""The Weber fraction w: the noise of a magnitude's code on a logarithmic scale.

P(the answer is "larger") = Phi(ln(ratio) / (sqrt(2) w))
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import erfcx, ndtr

from conbrio.analysis.measurements import checked_values
from conbrio.core.errors import InputError
from conbrio.core.memory import Array


class WeberFit(NamedTuple):
    """What `fit_weber` returns.

    Attributes
    ----------
    fraction : w. It is 0 if no answer was wrong, and infinite if the answers are no better than guesses.
    standard_error : from the sampling of the trials alone; NaN at those two ends.
    """

    fraction: float
    standard_error: float

    def predict(self, ratios: Any) -> Array:
        """The probability of the answer "larger" at each ratio."""
        distances = np.log(ratios)
        if not self.fraction:
            return np.asarray((np.sign(distances) + 1) / 2)
        return np.asarray(ndtr(distances / (math.sqrt(2) * self.fraction)))


def fit_weber(ratios: Any, larger: Any, trials: Any = None) -> WeberFit:
    """The Weber fraction of greatest likelihood.

    Parameters
    ----------
    ratios : each trial's value over its reference.
    larger : whether the answer was "larger" or, for a row that sums up several trials, the share of such answers.
    trials : the number behind each share. Without it, shares count alike and give no standard error.

    Examples
    --------
    >>> round(cb.analysis.fit_weber([0.5, 2], larger=[0.16, 0.84], trials=[100, 100]).fraction, 2)
    0.49
    """
    distances = np.log(checked_values("ratios", ratios, positive=True))
    shares = checked_values("larger", larger, len(distances))
    counts = np.ones(len(shares)) if trials is None else checked_values("trials", trials, len(shares))
    if shares.min() < 0 or shares.max() > 1 or counts.min() < 0:
        raise InputError("larger takes True and False, or shares from 0 to 1, and trials the count behind each share.")
    if not counts @ np.abs(distances):
        raise InputError("No trial has a ratio other than 1, so there is nothing to fit.")
    right = counts * np.where(distances > 0, shares, 1 - shares)
    wrong, distances = counts - right, np.abs(distances)

    def gradient(slope: float) -> float:
        """Of the log-likelihood, which is concave in the slope 1 / (sqrt(2) w)."""
        return float(distances @ (right * _hazard(-slope * distances) - wrong * _hazard(slope * distances)))

    if not wrong @ distances:
        return WeberFit(0.0, math.nan)
    if gradient(0) <= 1e-12 * (counts @ distances):
        return WeberFit(math.inf, math.nan)
    steep = 1.0
    while gradient(steep) > 0:
        steep *= 2
    slope = brentq(gradient, 0, steep)
    information = counts @ (distances**2 * _hazard(slope * distances) * _hazard(-slope * distances))
    fraction, are_counted = 1 / (math.sqrt(2) * slope), trials is not None or np.isin(shares, (0, 1)).all()
    return WeberFit(fraction, fraction / (slope * math.sqrt(information)) if are_counted else math.nan)


def _hazard(z: Array) -> Array:
    """phi(z) / Phi(-z), in a form that holds far into the tails."""
    return np.asarray(math.sqrt(2 / math.pi) / erfcx(z / math.sqrt(2)))
