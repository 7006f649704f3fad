"""Random numbers with no state: each is a hash of what it is for.

So a draw does not depend on the thread, rank or device that makes it, and a resumed run needs only its counters.
The hash is written for int32 values that wrap: lanes in a kernel, NumPy arrays and PyTorch tensors alike.
"""

import math
from numbers import Integral
from typing import Any

import numpy as np

from conbrio.core.compilation import inline
from conbrio.core.errors import InputError
from conbrio.core.memory import Floats
from conbrio.core.naming import setting
from conbrio.core.options import Seed as Seed


def settle_seed(random_state: Seed) -> int:
    """The integer that fixes a run. With no seed it comes from NumPy's global generator, as in scikit-learn."""
    if random_state is None:
        return int(np.random.randint(2**31 - 1))
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    if not isinstance(random_state, Integral) or random_state < 0:
        raise InputError(f"{setting('random_state')} must be a whole number, 0 or more, not {random_state!r}.")
    return int(random_state)


def generator(seed: int, *purpose: int) -> np.random.Generator:
    """An independent NumPy stream for each purpose, for the draws that are made outside kernels."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=purpose))


def normal(generator: np.random.Generator, shape: tuple[int, ...], sd: float) -> Floats:
    """Box and Muller's transform, which NumPy vectorises: over twice as fast as its own sampler."""
    size = math.prod(shape)
    first, second = draws = generator.random((2, (size + 1) // 2), np.float32)
    radius, angle = np.sqrt(-2 * sd**2 * np.log(1 - first)), 2 * math.pi * second
    np.cos(angle, out=first)
    np.sin(angle, out=second)
    draws *= radius
    return draws.ravel()[:size].reshape(shape)


def key(seed: int, *purpose: int) -> tuple[int, int]:
    """Two int32 values that name a stream for `uniform`."""
    first, second = np.random.SeedSequence(seed, spawn_key=purpose).generate_state(2).view(np.int32).tolist()
    return first, second


@inline
def scramble(x: Any) -> Any:
    """A bijection in which every bit of `x` moves every bit of the result. The multipliers are MurmurHash3's."""
    x = (x ^ ((x >> 16) & 0xFFFF)) * -0x7A143595
    x = (x ^ ((x >> 13) & 0x7FFFF)) * -0x3D4D51CB
    return x ^ ((x >> 16) & 0xFFFF)


@inline
def salted(key: Any, step: Any, turn: Any, index: Any) -> Any:
    """A code for each row or unit in `index`, new at each turn of each step."""
    return scramble(scramble(scramble(step ^ key) + turn) + index)


@inline
def uniform(row_code: Any, unit_code: Any) -> Any:
    """A number in (0, 1) for a row and a unit, whose codes were salted with the two halves of a key."""
    return ((scramble(row_code ^ unit_code) >> 8) & 0xFFFFFF | 1) * 2.0**-24
