import dimod
import numpy as np
import pytest
import scipy.sparse
from enumeration import everything

import conbrio as cb

Q = np.random.default_rng(0).integers(-9, 10, (5, 5))


@pytest.mark.parametrize("form", [Q, Q.tolist(), scipy.sparse.csr_array(Q), dict(np.ndenumerate(Q))])
def test_a_qubo_counts_every_entry(form):
    states, values = everything(cb.Problem.from_qubo(form, offset=2))
    np.testing.assert_array_equal(values, np.einsum("ri,ij,rj->r", states, Q, states) + 2)


@pytest.mark.parametrize("form", [np.triu(Q, 1), np.triu(Q, 1).T, np.triu(Q, 1) + np.triu(Q, 1).T])
def test_an_ising_matrix_counts_each_pair_once(form):
    for J in form, scipy.sparse.coo_array(form):
        states, values = everything(cb.Problem.from_ising(Q[0], J))
        np.testing.assert_array_equal(values, states @ Q[0] + np.einsum("ri,ij,rj->r", states, np.triu(Q, 1), states))


def test_dicts_mean_what_they_do_in_dimod():
    h, J = {"a": 1.5, (0, 1): -2}, {("a", 7): 1, (7, "a"): 0.25, (7, "b"): -3}
    problem, bqm = cb.Problem.from_ising(h, J), dimod.BQM.from_ising(h, J)
    for row in everything(problem)[0]:
        assert problem.value(problem.named(row)) == bqm.energy(problem.named(row))


def test_whole_numbers_as_labels_keep_their_order():
    assert cb.Problem.from_qubo({(2, 1): 5, (0, 0): -1}).labels == (0, 1, 2)


def test_a_value_is_summed_without_rounding():
    assert cb.Problem.from_qubo(np.diag([1e20, 1, -1e20])).value([1, 1, 1]) == 1


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: cb.Problem.from_qubo([[np.nan]]), "finite"),
        (lambda: cb.Problem.from_qubo([[1, 2]]), "square"),
        (lambda: cb.Problem.from_qubo([[1j]]), "real numbers"),
        (lambda: cb.Problem.from_qubo({"ab": 1}), "pair of variables"),
        (lambda: cb.Problem.from_qubo([[2**53 + 1]]), "would be rounded"),
        (lambda: cb.Problem.from_qubo({(0, 0): 2**53 + 1, (1, 1): 0.5}), "would be rounded"),
        (lambda: cb.Problem.from_terms(2, [0.5], [1], [1]), "whole numbers"),
        (lambda: cb.sample(Q), "Give a Problem"),
        (lambda: cb.Problem.from_ising(None, Q), "not symmetric"),
        (lambda: cb.Problem.from_ising([1], np.eye(2)), "as many linear terms"),
        (lambda: cb.Problem.from_terms(2, [0], [2], [1]), "from 0 to 1"),
        (lambda: cb.Problem.from_qubo(Q).value([1, 0, 0, 0, -1]), "0 or 1"),
    ],
)
def test_nonsense_is_refused(make, message):
    with pytest.raises(cb.InputError, match=message):
        make()
