"""Any problem as a Boltzmann machine: units that are 0 or 1, lists of neighbours, and an energy to minimise.

The energy is minus the consensus of Nang et al. This is its exact form, in float64.
"""

from typing import NamedTuple

import numpy as np

from conbrio.boltzmann.problem import Problem
from conbrio.core.compilation import inline, kernel
from conbrio.core.lanes import Lanes, astype, full, load, store
from conbrio.core.memory import Array, check_fits

ROWS = 32
TIE = 1e-13  # of a unit's reach: a smaller cost is rounding error


class Network(NamedTuple):
    """Each connection is listed under both of its units."""

    starts: Array  # unit u's connections are starts[u]:starts[u + 1]
    neighbours: Array
    weights: Array
    bias: Array
    reach: Array  # for each unit, the most that flipping it can cost
    centre: Array  # the middle of the range of what turning it on can cost
    constant: float  # the energy with every unit off


def network_of(problem: Problem) -> Network:
    """The energy is the problem's value, or its negative where that is to be maximised."""
    size, count, sign = problem.size, 2 * len(problem.couplings), sign_of(problem)
    check_fits(40 * count, f"A problem of {count // 2:,} couplings")
    couplings, bias, constant = sign * problem.couplings, sign * problem.linear, sign * problem.offset
    if problem.vartype == "spin":  # s = 2x - 1
        touching = np.bincount(problem.first, couplings, size) + np.bincount(problem.second, couplings, size)
        couplings, bias, constant = 4 * couplings, 2 * (bias - touching), constant - bias.sum() + couplings.sum()
    arrays = np.zeros(size + 2, np.uint64), np.empty(count, np.uint32), np.empty(count), bias, np.abs(bias), bias.copy()
    _list_neighbours(problem.first, problem.second, couplings, Network(*arrays, 0.0))
    return Network(arrays[0][:-1], *arrays[1:], float(constant))


def is_forced(network: Network) -> Array:
    """The units whose best state is the same whatever their neighbours do."""
    return np.asarray(np.abs(network.centre) > (network.reach - np.abs(network.bias)) * (0.5 + 1e-9))


def sign_of(problem: Problem) -> int:
    return 1 if problem.sense == "min" else -1


def values_of(problem: Problem, states: Array) -> Array:
    """The objective for each row, from the problem's own coefficients, summed in twice float64's precision."""
    values = np.empty(-(-len(states) // ROWS) * ROWS)
    columns = np.zeros((problem.size, ROWS), np.int8)
    for start in range(0, len(states), ROWS):
        rows = states[start : start + ROWS]
        columns[:, : len(rows)] = rows.T
        _evaluate(
            problem.offset, problem.linear, problem.first, problem.second, problem.couplings, columns, values[start:]
        )
    return values[: len(states)]


def descend(network: Network, on: Array, free: Array) -> Array:
    """Flip free units of each row, in place, until no flip gains. Returns what each flip would then cost."""
    costs = np.empty(on.shape)
    _descend(network, on, free, costs)
    return costs


@kernel
def _list_neighbours(first: Array, second: Array, couplings: Array, network: Network) -> None:
    """A counting sort. `starts` has a spare place, and is counted two along and then filled one along."""
    starts = network.starts
    for k in range(len(first)):
        starts[first[k] + 2] += 1
        starts[second[k] + 2] += 1
    for unit in range(2, len(starts)):
        starts[unit] += starts[unit - 1]
    for k in range(len(first)):
        for unit, other in (first[k], second[k]), (second[k], first[k]):
            place = starts[unit + 1]
            network.neighbours[place], network.weights[place] = other, couplings[k]
            network.reach[unit] += abs(couplings[k])
            network.centre[unit] += couplings[k] / 2
            starts[unit + 1] += 1


@kernel
def _evaluate(
    offset: float, linear: Array, first: Array, second: Array, couplings: Array, columns: Array, values: Array
) -> None:
    total, lost = full(ROWS, offset, np.float64), full(ROWS, 0, np.float64)
    for unit in range(len(linear)):
        total, lost = _add(total, lost, linear[unit], load(columns, (unit,), ROWS))
    for k in range(len(couplings)):
        signs = load(columns, (first[k],), ROWS) * load(columns, (second[k],), ROWS)
        total, lost = _add(total, lost, couplings[k], signs)
    store(values, (0,), total + lost)


@inline
def _add(total: Lanes, lost: Lanes, coefficient: float, signs: Lanes) -> tuple[Lanes, Lanes]:
    """Knuth's two-sum, which recovers what an addition rounds away."""
    term = astype(signs, np.float64) * coefficient
    rounded = total + term
    taken = rounded - total
    return rounded, lost + ((total - (rounded - taken)) + (term - taken))


@kernel
def _descend(network: Network, states: Array, free: Array, costs: Array) -> None:
    for row in range(len(states)):
        on, moving = states[row], True
        while moving:
            moving = False
            for unit in range(len(on)):
                field = network.bias[unit]
                for k in range(network.starts[unit], network.starts[unit + 1]):
                    field += network.weights[k] * on[network.neighbours[k]]
                cost = -field if on[unit] else field
                if free[unit] and cost < -TIE * network.reach[unit]:
                    on[unit], moving = not on[unit], True
                costs[row, unit] = cost
