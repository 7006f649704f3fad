import io
import itertools

import dimod
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import conbrio as cb

TERMS = {("a", "b"): -1, ("a", "c"): 5, ("b", "c"): -2}
M = np.array([[1, 2, 0], [2, -3, 4], [0, 4, 5]])
QUICK = {"sweeps": 100, "random_state": 0}


def assert_same(problem, model):
    assert set(problem.labels) == set(model.variables)
    for values in itertools.product((problem.off, 1), repeat=problem.size):
        state = dict(zip(model.variables, values, strict=True))
        assert problem.value(state) == problem.value(pd.Series(state).iloc[::-1]) == model.energy(state)


def pivoted(terms):
    frame = pd.DataFrame([(*pair, value) for pair, value in terms.items()], columns=["u", "v", "w"])
    return frame.pivot(index="u", columns="v", values="w").fillna(0)


@pytest.mark.parametrize("terms", [TERMS, {(0, 1): -1, (0, 2): 5, (1, 2): -2}, {("a", "x"): 3}])
def test_a_pivoted_frame_goes_by_its_names(terms):
    assert_same(cb.Problem.from_qubo(pivoted(terms)), dimod.BQM.from_qubo(terms))


@pytest.mark.parametrize(
    ("frame", "names"),
    [
        (pd.DataFrame(M, list("zab"), list("zab"))[list("bza")], "zab"),
        (pd.DataFrame(M, columns=list("zab")), "zab"),
        (pd.read_csv(io.StringIO(pd.DataFrame(M, [1, 2, 3], [1, 2, 3]).to_csv()), index_col=0), [1, 2, 3]),
    ],
)
def test_a_square_frame_goes_by_its_names(frame, names):
    terms = {(u, v): M[i, j] for i, u in enumerate(names) for j, v in enumerate(names)}
    assert_same(cb.Problem.from_qubo(frame), dimod.BQM.from_qubo(terms))


def test_a_frame_without_names_is_a_matrix():
    problem = cb.Problem.from_qubo(pd.DataFrame(M))
    assert (problem.labels, problem.value([1, 1, 0])) == (None, 2)


def test_fields_go_by_their_names():
    h = {"c": 1, "a": -2, "d": 3, "b": 0.5}
    symmetric = nx.to_pandas_adjacency(nx.Graph([(*pair, {"weight": w}) for pair, w in TERMS.items()]))
    in_order_of_h = symmetric.reindex(index=list(h), columns=list(h), fill_value=0).to_numpy()
    for J in TERMS, pivoted(TERMS), symmetric, in_order_of_h:
        assert_same(cb.Problem.from_ising(pd.Series(h), J), dimod.BQM.from_ising(h, TERMS))


def test_names_that_fit_no_variables_are_refused():
    with pytest.raises(cb.InputError, match="no name in common"):
        cb.Problem.from_qubo(pd.DataFrame(M, list("abc"), list("ABC")))
    with pytest.raises(cb.InputError, match="'a' is used twice"):
        cb.Problem.from_qubo(pd.DataFrame(M, list("aab"), list("aab")))


def test_a_dictionary_of_keys_is_a_sparse_matrix():
    assert cb.Problem.from_qubo(scipy.sparse.dok_array(M)).value([1, 1, 0]) == 2
    assert cb.Problem.from_ising(None, scipy.sparse.dok_array(M)).value([1, 1, -1]) == 1


@pytest.mark.parametrize("names", ["vwxyz", [4, 3, 0, 1, 2], [(0, n) for n in range(5)]])
def test_every_solution_names_the_nodes(names):
    g = nx.relabel_nodes(nx.lollipop_graph(3, 2), dict(enumerate(names)))
    graph = cb.Graph.from_networkx(g)
    assert cb.solve(cb.Clique(graph), **QUICK).solution == list(names[:3])
    chosen = cb.solve(cb.IndependentSet(graph), clamped={names[2]: 1}, **QUICK).solution
    assert chosen == [names[2], names[4]]
    sides = cb.solve(cb.max_cut(graph), **QUICK).solution
    assert nx.cut_size(g, [node for node in g if sides[node] == 1]) == 4
    colours = cb.solve(cb.Colouring(graph), **QUICK).solution
    assert all(colours[u] != colours[v] for u, v in g.edges)


def test_a_tour_names_the_cities_of_a_frame():
    distances = pd.DataFrame([[0, 1, 9], [9, 0, 1], [1, 9, 0]], list("zab"), list("zab"))[list("bza")]
    answer = cb.solve(cb.Tour(distances), **QUICK)
    assert (answer.best_value, answer.solution) == (3, ["z", "a", "b"])
