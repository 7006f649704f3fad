import unittest

import dimod
import dimod.testing
import numpy as np
import pytest

from conbrio.ocean import BoltzmannSampler

BQM = dimod.generators.gnp_random_bqm(list("abcdefghij"), 0.6, "BINARY", random_state=0)


@dimod.testing.load_sampler_bqm_tests(BoltzmannSampler)
class TestDimodsOwn(unittest.TestCase):
    def test_api(self):
        dimod.testing.assert_sampler_api(BoltzmannSampler())


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"beta_range": (0.1, 30)},
        {"beta_range": np.array([0, 30]), "beta_schedule_type": "linear"},
        {"num_sweeps_per_beta": 10},
        {"beta_schedule_type": "custom", "beta_schedule": [0, 1, 3, 10, 100], "num_sweeps_per_beta": 50},
        {"randomize_order": True, "proposal_acceptance_criteria": "Gibbs"},
        {"tempering": True, "keep": "best"},
        {"tempering": True, "beta_range": (0.05, 5)},
    ],
)
def test_each_keyword_reaches_the_ground_state(options):
    bqm = dimod.generators.ran_r(5, 10, seed=0)
    samples = BoltzmannSampler().sample(bqm, num_reads=20, seed=0, **options)
    dimod.testing.assert_sampleset_energies(samples, bqm)
    assert (len(samples), samples.first.energy) == (20, dimod.ExactSolver().sample(bqm).first.energy)


def test_beta_is_the_inverse_temperature_and_the_last_state_is_returned():
    samples = BoltzmannSampler().sample_ising(
        {"s": 0.5}, {}, num_reads=40_000, beta_range=(1, 1), num_sweeps=30, seed=0
    )
    assert samples.record.sample.mean() == pytest.approx(-np.tanh(0.5), abs=0.015)


def test_initial_states_are_matched_by_label():
    state = dict(zip("jihgfedcba", [1, 1, 1, 0, 0, 1, 0, 0, 0, 0], strict=True))
    sample = BoltzmannSampler().sample
    assert [dict(s) for s in sample(BQM, num_sweeps=0, initial_states=state).samples()] == [state]
    assert (
        len(sample(BQM, num_sweeps=0, num_reads=4, initial_states=state, initial_states_generator="tile").aggregate())
        == 1
    )
    with pytest.raises(ValueError, match="initial states"):
        sample(BQM, num_reads=4, initial_states=state, initial_states_generator="none")


def test_it_works_inside_a_composite_and_warns_of_unknown_keywords():
    with pytest.warns(dimod.exceptions.SamplerUnknownArgWarning):
        samples = dimod.TruncateComposite(BoltzmannSampler(), 2).sample(BQM, num_reads=9, annealing_time=20)
    assert len(samples) == 2


@pytest.mark.parametrize(
    "options",
    [
        {"num_reads": 0},
        {"beta_range": (0, 1)},
        {"num_sweeps_per_beta": 7},
        {"beta_schedule": [1]},
        {"beta_schedule_type": "x"},
    ],
)
def test_what_dwave_refuses_is_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        BoltzmannSampler().sample(BQM, **options)
