"""The travelling salesman, after Hopfield and Tank: a unit for each city and each place in the tour.

A penalty keeps one city to a place and one place to a city. It is also the barrier between one tour and the next, so
the lower it is, the better the tours, until no read is a tour at all. Two things keep it low: offsets that take from
each city's distances what every tour must pay, and rounds that lower it while enough reads are tours.
"""

import math
from typing import Any, ClassVar

import numpy as np

from conbrio.boltzmann.frames import square
from conbrio.boltzmann.options import SolveOptions
from conbrio.boltzmann.problem import Problem, Sense
from conbrio.boltzmann.tasks.answer import Answer
from conbrio.boltzmann.tasks.rounds import Rounds
from conbrio.core.errors import InputError, as_input_errors
from conbrio.core.masks import masked_as_nan
from conbrio.core.memory import Array

MOST_CITIES = 100
TEMPERATURES = 0.19, 0.095
ATTRACTION = 0.22  # between neighbouring places, so that a gap costs more than a move does; from 0.4 units pile up
SOFTNESS = 0.2  # of the minima that the offsets make equal
FEASIBLE_SHARE = 0.1  # of the reads, at the penalty that the rounds seek
ROUNDS, MOST_ROUNDS = 10, 40  # without a time limit; the second if no tour turns up
FIRST_SWEEPS, GROWTH, ROUND_SHARE = 100, 1.5, 1 / 20  # with one, reads grow until a round takes this share of it


class Tour:
    """A task for `solve`: the shortest closed tour. The solution is the cities in order, from city 0.

    Parameters
    ----------
    distances : A square matrix, whose [a, b] is from a to b. The diagonal is ignored. A DataFrame names the cities.

    Examples
    --------
    >>> cb.solve(cb.Tour([[0, 1, 9], [9, 0, 1], [1, 9, 0]]), sweeps=100, random_state=0).solution.tolist()
    [0, 1, 2]
    """

    sense: ClassVar[Sense] = "min"

    def __init__(self, distances: Any) -> None:
        distances, self.labels = square(masked_as_nan(distances), math.nan)
        with as_input_errors():
            given = np.asarray(distances) if np.size(distances) else np.zeros((0, 0))
        if given.ndim != 2 or len(given) != len(given.T) or given.dtype.kind not in "iuf":
            raise InputError(f"distances must be a square matrix of numbers, not {given.dtype} of shape {given.shape}.")
        self.size = len(given)
        if self.size > MOST_CITIES:
            raise InputError(
                f"A tour takes at most {MOST_CITIES} cities, not {self.size:,}. For more, use a solver such as LKH."
            )
        self.distances = np.where(np.eye(self.size, dtype=bool), 0, given.astype(np.float64))
        for a, b in np.argwhere(~np.isfinite(self.distances)):
            names = self.labels or range(self.size)
            raise InputError(
                f"The distance from city {names[a]} to {names[b]} is {given[a, b]}. For no road, give a long distance."
            )

    def length(self, cities: Array) -> float:
        return math.fsum(self.distances[cities, np.roll(cities, -1)])

    def solve(self, options: SolveOptions) -> Answer:
        rounds = Rounds(options)
        if self.size < 3:
            only = np.arange(self.size)
            rounds.offer([only], [self.length(only)], final=True)
        else:
            with rounds.running():
                self._search(rounds)
        return rounds.answer().with_vertices_named(self.labels)

    def _search(self, rounds: Rounds) -> None:
        remainders, penalty, limit = _remainders(self.distances), Penalty(), rounds.time_limit
        reads, sweeps = rounds.full_batch(self.size**2), None if limit is None else FIRST_SWEEPS
        while not rounds.over and (limit is not None or rounds.made < (ROUNDS if rounds.found else MOST_ROUNDS)):
            attraction = ATTRACTION / max(1, penalty.value)  # it holds faults in place, so it fades if tours are rare
            problem = _problem(remainders / penalty.value - attraction)
            result = rounds.search(problem, reads=reads, sweeps=sweeps, temperatures=TEMPERATURES)
            tours = _tours(result.states.reshape(-1, self.size, self.size))
            rounds.offer(tours, [self.length(tour) for tour in tours])
            penalty.move(up=len(tours) < FEASIBLE_SHARE * len(result.states))
            if limit is not None and result.history[-1, 0] < ROUND_SHARE * limit:
                sweeps = max(FIRST_SWEEPS, int(GROWTH * result.sweeps))


class Penalty:
    """Moves by a factor that shrinks at each turn, and grows again while the direction holds."""

    STEPS, BOUNDS = (1.04, 1.5), (1e-9, 1e9)

    def __init__(self) -> None:
        self.value, self._step = 1.0, self.STEPS[1]
        self._up: bool | None = None

    def move(self, up: bool) -> None:
        self._step = float(np.clip(self._step ** (1.3 if up == self._up else 0.5), *self.STEPS))
        self.value = float(np.clip(self.value * self._step if up else self.value / self._step, *self.BOUNDS))
        self._up = up


def _remainders(distances: Array) -> Array:
    """The distances less an offset for leaving each city and one for entering it, which changes all tours alike.

    The offsets are Sinkhorn's: they give every row and column the same soft minimum. The unit is the median excess
    of a road over its city's shortest.
    """
    roads = ~np.eye(len(distances), dtype=bool)
    costs = np.where(roads, distances, np.inf)
    excess = (costs - costs.min(axis=1, keepdims=True))[roads]
    costs /= np.median(excess[excess > 0]) if excess.any() else 1
    for axis in (0, 1) * 100:
        costs += SOFTNESS * np.logaddexp.reduce(-costs / SOFTNESS, axis=axis, keepdims=True)
    return np.where(roads, costs - costs.min(axis=1).mean(), 0)


def _problem(costs: Array) -> Problem:
    """The costs between neighbouring places, plus (units on - 1)^2 / 2 for each place and for each city."""
    size = len(costs)
    units = np.arange(size * size).reshape(size, size)  # by place and city
    a, b = np.nonzero(~np.eye(size, dtype=bool))
    first = np.concatenate([units[:, a], units[:, a], units.T[:, a]]).ravel()
    second = np.concatenate([np.roll(units, -1, axis=0)[:, b], units[:, b], units.T[:, b]]).ravel()
    values = np.concatenate([np.tile(costs[a, b], size), np.full(2 * size * len(a), 0.5)])
    return Problem.from_terms(units.size, first, second, values, linear=-np.ones(units.size), offset=size)


def _tours(on: Array) -> Array:
    """The reads that have each city once and each place once, as cities in order from city 0."""
    orders = on[(on.sum(axis=1) == 1).all(axis=1) & (on.sum(axis=2) == 1).all(axis=1)].argmax(axis=2)
    places = (orders.argmin(axis=1)[:, None] + np.arange(on.shape[1])) % on.shape[1]
    return np.take_along_axis(orders, places, axis=1)
