"""Graph problems, against brute force."""

import signal
from itertools import combinations, count, permutations, product

import numpy as np
import pytest
from ranks import check_on

from conbrio import InputError
from conbrio.boltzmann.tasks.cliques import Clique, IndependentSet
from conbrio.boltzmann.tasks.colouring import Colouring
from conbrio.boltzmann.tasks.cut import max_cut
from conbrio.boltzmann.tasks.graph import Graph
from conbrio.boltzmann.tasks.solving import solve
from conbrio.boltzmann.tasks.tour import Tour


def random_edges(size, seed):
    generator = np.random.default_rng(seed)
    return [pair for pair in combinations(range(size), 2) if generator.random() < 0.5]


def untidy(size, edges):
    """The same graph, with a loop and with some edges given again backwards."""
    return Graph(size, [*edges, *((v, u) for u, v in edges[::2]), (0, 0)])


def queens(side):
    squares = list(product(range(side), repeat=2))
    pairs = combinations(enumerate(squares), 2)
    return Graph(
        side**2, [(u, v) for (u, (a, b)), (v, (c, d)) in pairs if a == c or b == d or abs(a - c) == abs(b - d)]
    )


def plane(size, seed):
    points = np.random.default_rng(seed).random((size, 2))
    return np.linalg.norm(points[:, None] - points, axis=2)


def length(distances, cities):
    return sum(distances[a, b] for a, b in zip(cities, [*cities[1:], cities[0]], strict=True))


def test_the_value_of_a_cut_adds_repeats_and_ignores_loops():
    edges, weights = [(0, 1), (1, 0), (1, 2), (2, 2), (3, 0), (1, 3)], [1, 2.5, -4, 7, 3, 1]
    problem = max_cut(Graph(5, edges, weights))
    cuts = {
        sides: sum(w for (u, v), w in zip(edges, weights, strict=True) if sides[u] != sides[v])
        for sides in product((-1, 1), repeat=5)
    }
    assert {sides: problem.value(sides) for sides in cuts} == cuts
    answer = solve(problem, sweeps=20, random_state=0)
    assert answer.best_value == cuts[tuple(answer.solution)] == max(cuts.values())


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("task", [Clique, IndependentSet])
def test_the_largest_set(task, seed):
    edges = random_edges(12, seed)
    subsets = (subset for size in range(13) for subset in combinations(range(12), size))
    allowed = [s for s in subsets if all((pair in edges) == (task is Clique) for pair in combinations(s, 2))]
    answer = solve(task(untidy(12, edges)), sweeps=50, random_state=seed)
    assert tuple(answer.solution) in allowed
    assert answer.best_value == len(answer.solution) == len(allowed[-1])


@pytest.mark.parametrize("seed", range(3))
def test_the_fewest_colours(seed):
    edges = random_edges(8, seed)
    first, second = np.transpose(edges)
    every = (np.indices([k] * 8).reshape(8, -1) for k in count(1))
    fewest = next(colours.max() + 1 for colours in every if (colours[first] != colours[second]).all(axis=0).any())
    for colours in None, fewest:
        answer = solve(Colouring(untidy(8, edges), colours), sweeps=50, random_state=seed)
        assert (answer.solution[first] != answer.solution[second]).all()
        assert set(answer.solution) == set(range(fewest))
        assert answer.best_value == fewest
    answer = solve(Colouring(Graph(8, edges), fewest - 1), sweeps=50, random_state=seed)
    assert (answer.feasible, answer.solution, answer.best_value) == (False, None, None)


def test_annealing_improves_on_the_greedy_colouring_until_the_goal():
    answer = solve(Colouring(queens(5)), random_state=0)
    assert answer.history[0, 1] > answer.best_value == answer.history[-1, 1] == 5
    assert answer.ended_by == "sweeps"
    assert solve(Colouring(queens(5)), stop_at=6, random_state=0).ended_by == "goal"


@pytest.mark.parametrize("distances", [plane(3, 0), plane(8, 1), np.random.default_rng(0).integers(-20, 99, (8, 8))])
def test_the_shortest_tour(distances):
    answer = solve(Tour(distances), sweeps=100, random_state=0)
    shortest = min(length(distances, [0, *rest]) for rest in permutations(range(1, len(distances))))
    assert (answer.solution[0], sorted(answer.solution)) == (0, list(range(len(distances))))
    assert answer.best_value == pytest.approx(length(distances, answer.solution)) == pytest.approx(shortest)


def test_a_tour_of_gr17(public_data):
    distances = np.zeros((17, 17))
    distances[np.tril_indices(17)] = (public_data / "problems/tsplib/gr17.tsp").read_text().split()[-154:-1]
    assert 2085 <= solve(Tour(distances + distances.T), reads=128, random_state=0).best_value <= 1.02 * 2085


@pytest.mark.parametrize("size", [0, 1, 2, 5])
def test_trivial_cases(size):
    empty, complete, one = Graph(size, []), Graph(size, list(combinations(range(size), 2))), min(size, 1)
    for task, value in [
        (max_cut(empty), 0),
        (max_cut(complete), size**2 // 4),
        (Clique(empty), one),
        (Clique(complete), size),
        (IndependentSet(empty), size),
        (IndependentSet(complete), one),
        (Colouring(empty), one),
        (Colouring(complete), size),
        (Colouring(complete, 10**9), size),
        (Tour(np.ones((size, size))), size * (size > 1)),
    ]:
        answer = solve(task, sweeps=100, random_state=0)
        assert (answer.feasible, answer.best_value) == (True, value)


@pytest.mark.parametrize(
    "task", [Clique(queens(8)), IndependentSet(queens(8)), Colouring(queens(5), 5), Tour(plane(6, 0))]
)
def test_random_states_are_not_shown_as_solutions(task):
    answer = solve(task, reads=4, sweeps=0, random_state=0)
    assert (answer.feasible, answer.solution, answer.best_value) == (False, None, None)


def test_a_seed_fixes_the_rounds():
    first = solve(Tour(plane(12, 0)), reads=8, sweeps=50)
    again = solve(Tour(plane(12, 0)), reads=8, sweeps=50, random_state=first.seed)
    np.testing.assert_array_equal(first.history[:, 1:], again.history[:, 1:])


def test_what_ends_the_rounds():
    task = Tour(plane(8, 0))
    answer = solve(task, stop_at=3.5, time_limit=600, random_state=0)
    assert (answer.ended_by, answer.best_value <= 3.5) == ("goal", True)
    assert solve(task, time_limit=0.05).ended_by == "time limit"


@pytest.mark.parametrize("stop", [lambda: True, lambda: signal.raise_signal(signal.SIGINT)])
def test_an_interrupt_ends_all_rounds_and_keeps_the_best(stop):
    looks = count()
    answer = solve(
        Tour(plane(8, 0)), reads=8, sweeps=100, interrupt=lambda: next(looks) == 3 and stop(), random_state=0
    )
    assert (answer.ended_by, answer.feasible) == ("interrupt", True)
    assert answer.reads <= 5 * 8


def same_as_alone(team):
    for task in Tour(plane(9, 0)), Colouring(queens(5)):
        alone, shared = (solve(task, reads=16, sweeps=100, random_state=0, team=t) for t in (None, team))
        np.testing.assert_array_equal(alone.solution, shared.solution)
        timed = solve(task, time_limit=0.1, team=team)
        assert len(set(team.collect((timed.best_value, timed.reads, timed.ended_by)))) == 1


def test_ranks_take_the_same_decisions():
    check_on(2, same_as_alone)


def test_a_networkx_graph_is_numbered_in_its_own_order():
    class Labelled(list):
        def edges(self, data, default):
            return [("c", "b", default), ("a", "c", {"cost": 2.5}[data])]

    graph = Graph.from_networkx(Labelled("bac"), weight="cost")
    assert (graph.size, graph.edges.tolist(), graph.weights.tolist()) == (3, [[2, 0], [1, 2]], [1, 2.5])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Graph(3, [(1, 3)]), "ends at 3"),
        (lambda: Graph(3, [(0.5, 1)]), "whole numbers"),
        (lambda: Graph(3, [(0, 1)], [np.nan]), "finite"),
        (lambda: Clique([(0, 1)]), "Graph"),
        (lambda: Colouring(queens(2), 0), "colours"),
        (lambda: Tour(np.ones((3, 2))), "square"),
        (lambda: Tour([[0, np.inf], [1, 0]]), "city 0 to 1"),
        (lambda: Tour(np.ones((101, 101))), "at most 100"),
        (lambda: solve(Clique(Graph(10**6, []))), "GB"),
        (lambda: solve(queens(2)), "solve takes"),
        (lambda: solve(Tour(plane(4, 0)), clamped={0: 1}), "clamped"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(InputError, match=message):
        call()
