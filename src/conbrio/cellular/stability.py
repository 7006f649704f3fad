"""How long a step may be.

Among grey cells the net is linear, and a wave of frequency w changes at the rate A(w) - 1, where A(w) is the
template's Fourier transform. An Euler step multiplies the wave by 1 + dt * rate, and must not amplify one that the
equation damps. Heun's step is a mean of Euler steps, so it is stable wherever they are.
"""

from decimal import ROUND_DOWN, Context
from functools import cache, lru_cache

import numpy as np

from conbrio.core.errors import InputError
from conbrio.core.memory import Array
from conbrio.core.naming import setting

SHORTEST = 1e-4  # below it, a step is lost in the rounding of a float32
LONGEST = 1.0  # a saturated cell reaches its equilibrium in one such step, and a longer one would overshoot
ROUNDING = 1e-9


@lru_cache(64)
def largest_step(weights: bytes, side: int) -> float:
    """The weights come as bytes, so that a template which is run many times is analysed once."""
    A, waves = np.frombuffer(weights).reshape(side, side), _waves(side)
    rates = waves @ A @ waves.T - 1
    damped = rates[rates.real < -ROUNDING]
    # Where some waves grow, as in a template that carries a front, those beside them are barely damped, and no step is
    # short enough for their turning. Saturation bounds them; what matters is that the damping does not overshoot.
    size = damped.real if (rates.real > ROUNDING).any() else np.abs(damped)
    return float((-2 * damped.real / size**2).min(initial=LONGEST))


def check_step(dt: float, largest: float) -> float:
    if largest < 2 * SHORTEST and not SHORTEST <= dt <= largest:
        raise InputError(f"A is so stiff that it needs steps below {2 * SHORTEST:g}. Scale its weights down.")
    if dt < SHORTEST:
        raise InputError(f"A step of {dt:g} would be lost in rounding. Give {setting('dt')} at least {SHORTEST:g}.")
    if dt > largest + ROUNDING:
        most = Context(prec=2, rounding=ROUND_DOWN).create_decimal(largest + ROUNDING)
        raise InputError(
            f"A step of {dt:g} is too large to be stable with this template. Give {setting('dt')} at most {most:g}."
        )
    return dt


@cache
def _waves(side: int) -> Array:
    """A row for each frequency, with a wave's value at each of the template's rows or columns."""
    frequencies = np.linspace(0, 2 * np.pi, min(12 * side, 240), endpoint=False)
    return np.exp(1j * np.outer(frequencies, np.arange(side) - side // 2))
