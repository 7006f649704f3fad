"""The bytes that the planner assumes are those that each rank hands to its team in a real run."""

from contextlib import contextmanager
from functools import partial
from unittest import mock

import numpy as np
import pytest
from ranks import check_on

import conbrio as cb
from conbrio import plan
from conbrio.belief import contrastive_divergence
from conbrio.boltzmann.annealer import AnnealingBatch as Reads
from conbrio.perceptron.batch import Batch
from conbrio.perceptron.online import Online


@contextmanager
def counting(team, owner, name):
    """The bytes of each call of a function."""
    function, calls = getattr(owner, name), []

    def counted(*arguments):
        before = team.bytes_sent
        result = function(*arguments)
        calls.append(team.bytes_sent - before)
        return result

    with mock.patch.object(owner, name, counted):
        yield calls


def check(team, sent, scheme):
    assert team.collect(sent) == scheme.bytes_sent(team.size).tolist(), scheme
    assert sum(team.collect(sent)) > 0


def belief_nets(team, random):
    for layers, batch in ((70, 100), 30), ((33, 20, 65), 7), ((10, 5), 500):
        with counting(team, contrastive_divergence, "learn") as calls:
            cb.DBN(layers[1:], epochs=2, batch_size=batch).fit(random.random((100, layers[0])), team=team)
        check(team, sum(calls), plan.ContrastiveDivergence(layers, batch, 100, 2))


def perceptrons(team, random):
    for layers in (5, 3), (9, 70, 18), (9, 100, 20, 2), (4, 33, 130, 17, 2):
        X, Y = random.random((20, layers[0])), random.random((20, layers[-1]))
        with counting(team, Online, "train") as calls:
            cb.MLPRegressor(layers[1:-1], solver="online", epochs=2).fit(X, Y, team=team)
        # Each stretch, of about 0.1 s, ends with one more round, for its last pattern's update.
        check(team, sum(calls), plan.OnlineLearning(layers, 2 * 20 + len(calls)))
        for solver in "steepest", "rprop", "quickprop":
            with counting(team, Batch, "train") as calls:
                cb.MLPRegressor(layers[1:-1], solver=solver, epochs=3).fit(X, Y, team=team)
            check(team, sum(calls), plan.BatchLearning(layers, 20, 3, solver))


def cellular_nets(team, random):
    for shape, steps, radius, gather in [
        ((601, 300), 45, 1, True),
        ((130, 40), 13, 3, False),
        ((30, 50), 20, 2, True),  # strips thinner than a rim
        ((3, 20), 5, 1, True),  # and empty ones
    ]:
        side, before = 2 * radius + 1, team.bytes_sent
        template = cb.cellular.Template(random.random((side, side)) / side**2, 1, dt=0.01)
        cb.cellular.run(random.random(shape) - 0.5, template, steps=steps, threads=1, gather=gather, team=team)
        check(team, team.bytes_sent - before, plan.CellularStrips(*shape, steps, radius, gather))


def annealing(team, random):
    groups = np.arange(50) % 3
    problem = cb.Problem.from_qubo(np.triu(random.normal(size=(50, 50)) * (groups[:, None] != groups)))
    for exchange in None, "colours", "trials":
        with counting(team, Reads, "advance") as sweeps, counting(team, Reads, "states") as ends:
            cb.anneal(problem, 70, 4, exchange=exchange, team=team)
        check(team, sum(sweeps + ends), plan.Annealing(50, reads=70, sweeps=4, exchange=exchange))


def every_scheme(team):
    for family in belief_nets, perceptrons, cellular_nets, annealing:
        family(team, np.random.default_rng(team.size))
    team.on_lead(partial(print, team.size))


@pytest.mark.heavy
def test_the_planner_assumes_the_bytes_of_real_runs():
    assert check_on((2, 3, 4), every_scheme).split() == ["2", "3", "4"]


def test_one_rank_sends_nothing():
    assert plan.ContrastiveDivergence((784, 500)).bytes_sent(1).tolist() == [0]
