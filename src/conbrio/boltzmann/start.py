"""Where reads begin: at random, at given states, and with some units clamped."""

from collections.abc import Hashable, Mapping
from typing import NamedTuple

import numpy as np

from conbrio.boltzmann.problem import Problem
from conbrio.core.errors import InputError
from conbrio.core.memory import Array, check_fits


class Start(NamedTuple):
    free: Array  # bool, for each unit
    clamped_on: Array
    given: Array | None  # rows of bool, taken in turn

    @classmethod
    def of(cls, problem: Problem, clamped: Mapping[Hashable, object] | None, initial_states: object) -> Start:
        free, on = np.ones(problem.size, bool), np.zeros(problem.size, bool)
        for label, value in (clamped or {}).items():
            if value not in (problem.off, 1):
                raise InputError(f"{label!r} is clamped to {value!r}, but the variables are {problem.off} or 1.")
            free[problem.position(label)], on[problem.position(label)] = False, value == 1
        given = None if initial_states is None else problem.as_states(initial_states) == 1
        if given is not None and not len(given):
            raise InputError("initial_states is empty.")
        return cls(free, on, given)

    def states(self, generator: np.random.Generator, reads: int, own: slice) -> Array:
        """The rows `own` of so many reads' first states."""
        size = len(self.free)
        check_fits(reads * (4 * size + 64), f"{reads:,} reads of {size:,} variables")
        if self.given is None:
            bits = generator.integers(256, size=(reads, -(-size // 8)), dtype=np.uint8)
            on = np.unpackbits(bits[own], axis=1, count=size).view(bool)
        else:
            on = self.given[np.arange(reads)[own] % len(self.given)]
        return on if self.free.all() else np.where(self.free, on, self.clamped_on)


def as_values(on: Array, problem: Problem) -> Array:
    """Units that are on or off, as the problem's own variables."""
    ones = on.view(np.int8)
    return ones if problem.vartype == "binary" else np.asarray(2 * ones - 1)
