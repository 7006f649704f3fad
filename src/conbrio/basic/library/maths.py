"""Mathematics"""

import math

from conbrio.basic.context import Context
from conbrio.basic.table import builtin
from conbrio.basic.values import rounded, spell, whole
from conbrio.core.errors import InputError


@builtin(name="ABS")
def absolute(x: float) -> float:
    """The size of x, without its sign."""
    return abs(x)


@builtin(name="SGN")
def sign(x: float) -> float:
    """-1, 0 or 1, as x is below, at or above 0."""
    return (x > 0) - (x < 0)


@builtin(name="INT")
def floor(x: float) -> float:
    """x rounded down."""
    return math.floor(x)


@builtin(name="FIX")
def truncated(x: float) -> float:
    """x rounded towards 0."""
    return math.trunc(x)


@builtin(name="CINT")
def nearest(x: float) -> float:
    """The nearest whole number. Halves go away from 0."""
    return whole(x)


@builtin(name="ROUND")
def to_decimals(x: float, decimals: int = 0) -> float:
    """x rounded to so many decimals. Halves go away from 0."""
    return rounded(x, decimals)


@builtin(name="SQR")
def root(x: float) -> float:
    """The square root."""
    if x < 0:
        raise InputError(f"SQR needs a number that is 0 or more, and got {spell(x)}.")
    return math.sqrt(x)


@builtin(name="EXP")
def exponential(x: float) -> float:
    """e to the power x."""
    return math.exp(x)


@builtin(name="LOG")
def logarithm(x: float) -> float:
    """The natural logarithm."""
    if x <= 0:
        raise InputError(f"LOG needs a number above 0, and got {spell(x)}.")
    return math.log(x)


@builtin(name="SIN")
def sine(x: float) -> float:
    """The sine of x radians."""
    return math.sin(x)


@builtin(name="COS")
def cosine(x: float) -> float:
    """The cosine of x radians."""
    return math.cos(x)


@builtin(name="TAN")
def tangent(x: float) -> float:
    """The tangent of x radians."""
    return math.tan(x)


@builtin(name="ATN")
def arc_tangent(x: float) -> float:
    """The angle, in radians, whose tangent is x."""
    return math.atan(x)


@builtin(name="TANH")
def hyperbolic_tangent(x: float) -> float:
    """The hyperbolic tangent."""
    return math.tanh(x)


@builtin(name="MIN")
def least(x: float, *others: float) -> float:
    """The least of the numbers."""
    return min(x, x, *others)


@builtin(name="MAX")
def greatest(x: float, *others: float) -> float:
    """The greatest of the numbers."""
    return max(x, x, *others)


@builtin(name="RND")
def random_number(context: Context, x: float = 1) -> float:
    """A random number from 0 up to 1. RND(0) repeats the last, and an x below 0 is first taken as a new seed."""
    if x < 0:
        context.randomize(x)
    if x:
        context.last_random = context.random.random()
    return context.last_random


@builtin(name="PI")
def pi() -> float:
    """3.14159..."""
    return math.pi


@builtin(name="TRUE")
def true() -> bool:
    """-1, which is what a comparison gives when it holds."""
    return True


@builtin(name="FALSE")
def false() -> bool:
    """0."""
    return False
