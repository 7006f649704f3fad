"""Samples against the distribution found by enumeration."""

import numpy as np
import pytest
from enumeration import everything, random_problem
from scipy.stats import chisquare

import conbrio as cb


def p_value(problem, samples, temperature, allowed=slice(None)):
    values = everything(problem)[1][allowed] * (1 if problem.sense == "min" else -1)
    expected = np.exp((values.min() - values) / temperature)
    expected *= len(samples) / expected.sum()
    codes = (samples == 1) @ 2 ** np.arange(problem.size)[::-1]
    counts, rare = np.bincount(codes, minlength=2**problem.size)[allowed], expected < 5
    assert counts.sum() == len(samples)
    pooled = (np.r_[cells[~rare], [cells[rare].sum()] * int(rare.any())] for cells in (counts, expected))
    return chisquare(*pooled).pvalue


@pytest.mark.parametrize(("kind", "temperature"), [("unit", 2.0), ("real", 0.8), ("integer", 90.0)])
@pytest.mark.parametrize(("vartype", "sense"), [("spin", "min"), ("binary", "max")])
def test_draws_follow_the_boltzmann_distribution(kind, temperature, vartype, sense):
    problem = random_problem(7, 0, kind, 0.7, vartype, sense)
    samples = cb.sample(problem, temperature, 30_000, random_state=0)
    assert p_value(problem, samples, temperature) > 0.001
    assert p_value(problem, samples, 1.1 * temperature) < 1e-4


def test_clamping_gives_the_conditional_distribution():
    problem = random_problem(7, 1)
    states = everything(problem)[0]
    samples = cb.sample(problem, 2, 30_000, clamped={1: 1, 4: -1}, random_state=0)
    assert p_value(problem, samples, 2, (states[:, 1] == 1) & (states[:, 4] == -1)) > 0.001


def test_valleys_that_no_plain_chain_could_cross_get_their_true_weights():
    problem = cb.Problem.from_ising(np.full(10, 0.05), -np.triu(np.ones((10, 10)), 1))
    tempered, plain = (cb.sample(problem, 1, 4000, tempering=on, random_state=0) for on in (True, False))
    assert p_value(problem, tempered, 1) > 0.001 > p_value(problem, plain, 1)


@pytest.mark.parametrize(
    "way", [{}, {"order": "random"}, {"exchange": "colours", "rule": "logistic"}, {"tempering": True}]
)
def test_annealing_at_one_temperature_is_exact_too(way):
    problem, temperatures = random_problem(6, 2, density=0.6), (4, 2) if "tempering" in way else [2] * 60
    result = cb.anneal(problem, 10_000, 60, temperatures=temperatures, keep="last", random_state=0, **way)
    assert p_value(problem, result.states, 2) > 0.001


def test_one_strong_coupling_does_not_trap_its_pair():
    problem = cb.Problem.from_ising([1] * 8, {(0, 1): -20})
    assert p_value(problem, cb.sample(problem, 2, 20_000, random_state=0), 2) > 0.001


def test_a_ladder_that_falls_short_says_so(caplog):
    cb.sample(cb.Problem.from_ising([1] * 8, {(0, 1): -1e12}), 2, 1, burn_in=2)
    assert "wrong weights" in caplog.text


def test_lanes_are_uncorrelated():
    series = cb.sample(random_problem(9, 3), 4, 128 * 2000, chains=128, spacing=3, tempering=False, random_state=0)
    for unit in 0, 8:
        correlations = np.corrcoef(series[:, unit].reshape(2000, 128).T)[np.triu_indices(128, 1)]
        assert np.abs(correlations).max() < 5 / 2000**0.5
        assert abs(correlations.mean()) < 1e-3
