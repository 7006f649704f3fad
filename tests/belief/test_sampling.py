"""Samples against the distribution found by enumeration."""

from itertools import product

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import chisquare

import conbrio as cb
from conbrio.belief import inference


def states(units):
    return np.array(list(product([0.0, 1.0], repeat=units)))


def random_rbm(visible, hidden, seed, **options):
    rng = np.random.default_rng(seed)
    return cb.RBM.from_parameters(
        rng.normal(size=(hidden, visible)), *(rng.normal(0, 0.5, n) for n in (visible, hidden)), **options
    )


def marginal(rbm):
    v, h = states(rbm.n_features_in_), states(rbm.n_hidden)
    weight = np.exp(v @ rbm.components_.T @ h.T + (v @ rbm.intercept_visible_)[:, None] + h @ rbm.intercept_hidden_)
    return weight.sum(axis=1) / weight.sum()


def p_value(samples, probabilities):
    codes = samples.astype(int) @ 2 ** np.arange(samples.shape[1])[::-1]
    return chisquare(np.bincount(codes, minlength=len(probabilities)), probabilities * len(samples)).pvalue


@pytest.mark.parametrize("device", ["cpu", "torch-cpu"])
def test_an_rbm_samples_its_distribution(device):
    rbm = random_rbm(4, 3, 0, device=device)
    samples = rbm.sample(30_000, gibbs_steps=30, binary=True, random_state=0)
    assert p_value(samples, marginal(rbm)) > 0.01
    assert p_value(samples, marginal(random_rbm(4, 3, 1))) < 1e-9


def test_a_dbn_samples_its_top_rbm_and_then_its_directed_layers():
    lower, top = random_rbm(4, 3, 2), random_rbm(3, 5, 3)
    on = expit(states(3) @ lower.components_ + lower.intercept_visible_)
    given_hidden = np.where(states(4)[None], on[:, None], 1 - on[:, None]).prod(axis=2)
    dbn = cb.DBN.from_layers([lower, top])
    assert (
        p_value(dbn.sample(100_000, gibbs_steps=30, binary=True, random_state=0), marginal(top) @ given_hidden) > 0.01
    )
    np.testing.assert_allclose(
        dbn.sample(100_000, gibbs_steps=30, random_state=0).mean(0), marginal(top) @ on, atol=0.005
    )


def test_chains_start_from_the_given_patterns():
    two_wells = cb.RBM.from_parameters(np.full((3, 4), 20), np.full(4, -30), np.full(3, -40))
    samples = two_wells.sample(5, start=[[1, 1, 1, 1], [0, 0, 0, 0]], gibbs_steps=10, binary=True)
    assert samples.mean(axis=1).tolist() == [1, 0, 1, 0, 1]


def test_samples_do_not_depend_on_how_the_work_is_cut_up(monkeypatch):
    rbm = random_rbm(40, 35, 0)
    whole = rbm.sample(600, gibbs_steps=7, random_state=0)
    monkeypatch.setattr(inference, "STRETCH_WORK", 1)
    np.testing.assert_array_equal(rbm.sample(600, gibbs_steps=7, random_state=0), whole)
