"""Small problems, and all their states."""

from itertools import product

import numpy as np

import conbrio as cb


def random_problem(size, seed, kind="real", density=1.0, vartype="spin", sense="min"):
    rng = np.random.default_rng(seed)
    draw = {
        "unit": lambda shape: rng.choice([-1, 1], shape),
        "integer": lambda shape: rng.integers(-100, 101, shape),
        "large": lambda shape: rng.integers(-(10**6), 10**6, shape),
        "huge": lambda shape: rng.integers(-(10**13), 10**13, shape) // 10 ** rng.integers(13, size=shape),
        "real": lambda shape: rng.normal(size=shape),
    }[kind]
    rows, columns = np.nonzero(np.triu(rng.random((size, size)) < density, 1))
    return cb.Problem.from_terms(
        size, rows, columns, draw(len(rows)), linear=draw(size), offset=3, vartype=vartype, sense=sense
    )


def evaluate(problem, states):
    x = np.asarray(states, np.float64)
    return problem.offset + x @ problem.linear + (x[:, problem.first] * x[:, problem.second]) @ problem.couplings


def everything(problem):
    """All states, in the order of binary counting, and their values."""
    states = np.array(list(product([problem.off, 1], repeat=problem.size)))
    return states, evaluate(problem, states)
