import signal

import numpy as np
import pytest
from enumeration import evaluate, everything, random_problem
from ranks import check_on

import conbrio as cb
from conbrio.boltzmann import annealer
from conbrio.boltzmann.chains import Dynamics, Model, NarrowChains, WideChains
from conbrio.boltzmann.network import network_of
from conbrio.boltzmann.options import METHODS

KINDS = "unit", "integer", "large", "huge", "real"
WAYS = (
    {},
    {"rule": "logistic"},
    {"order": "random"},
    {"tempering": True},
    {"exchange": "colours"},
    {"exchange": "trials", "processors": 3},
)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("vartype", "sense"), [("spin", "min"), ("binary", "max")])
def test_the_optimum_is_found_and_values_are_the_problems_own(kind, vartype, sense):
    problem = random_problem(13, 0, kind, 0.6, vartype, sense)
    values, result = everything(problem)[1], cb.anneal(problem, 70, 200, random_state=0)
    assert result.best_value == pytest.approx(values.min() if sense == "min" else values.max(), rel=1e-14)
    assert problem.value(result.best_state) == result.best_value
    np.testing.assert_allclose(result.values, evaluate(problem, result.states), rtol=1e-13)


@pytest.mark.parametrize("way", WAYS)
def test_every_way_finds_the_optimum_under_clamps(way):
    problem = random_problem(14, 1)
    states, values = everything(problem)
    result = cb.anneal(problem, 8, 300, clamped={0: 1, 5: -1}, random_state=0, **way)
    assert (result.states[:, [0, 5]] == [1, -1]).all()
    assert np.median(result.values) == pytest.approx(values[(states[:, 0] == 1) & (states[:, 5] == -1)].min())
    assert result.history[-1, 1] == pytest.approx(result.best_value, abs=1e-4)


@pytest.mark.parametrize(("kind", "bytes_"), list(zip(KINDS, (1, 2, 4, 8, 4), strict=True)))
@pytest.mark.parametrize("density", [0.04, 0.5])
def test_both_kernels_give_the_same_bits_and_keep_exact_books(kind, bytes_, density):
    problem = random_problem(150, 2, kind, density)
    scale, on = np.abs(problem.couplings).mean(), np.random.default_rng(0).random((67, 150)) < 0.5
    model, dynamics = Model.of(network_of(problem), 0.1), Dynamics(np.arange(150) % 9 > 0, (1, 2), threads=2)
    assert model.graph.weights.itemsize == bytes_
    both = [form(model, on, dynamics) for form in (WideChains, NarrowChains)]
    for chains in both:
        chains.sweep(np.geomspace(5, 1, 20) * scale)
        for best in False, True:
            exact = evaluate(problem, 2 * chains.states(best) - 1)
            np.testing.assert_allclose(chains.energies(best), exact, rtol=1e-13, atol=model.error * (kind == "real"))
    for best in False, True:
        np.testing.assert_array_equal(*(chains.states(best) for chains in both))


@pytest.mark.parametrize("degree", [127, 128, 255, 256, 65535, 65536])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_hub_overflows_no_sum(degree, sign):
    leaves = np.arange(1, degree + 1)
    problem = cb.Problem.from_terms(
        degree + 1, 0 * leaves, leaves, np.full(degree, sign), linear=np.r_[-sign * (degree - 0.5), 0 * leaves]
    )
    chains = WideChains(
        Model.of(network_of(problem), 1), np.r_[False, leaves > 0][None], Dynamics(np.r_[True, leaves < 0], (0, 0))
    )
    chains.sweep(np.zeros(1))
    assert (chains.states()[0, 0], chains.energies()[0]) == (sign < 0, min(0, sign / 2))


def test_a_tiny_coefficient_still_decides_the_answer():
    problem = cb.Problem.from_ising({"a": 1e-12, "b": 0, "lone": -1e-14}, {("a", "b"): -1})
    assert cb.anneal(problem, 64, random_state=0).best_state == {"a": -1, "b": -1, "lone": 1}


@pytest.mark.parametrize("size", [20, 200])
def test_a_ring_numbered_in_order_is_solved(size):
    ring = cb.Problem.from_ising({}, {(i, (i + 1) % size): -1 for i in range(size)})
    assert np.median(cb.anneal(ring, 64, random_state=0).values) == -size


@pytest.mark.parametrize("bias", [1000, 0.01])
def test_easy_variables_do_not_set_the_schedule(bias):
    p = random_problem(100, 0, "unit")
    padded = cb.Problem.from_terms(
        3100, p.first, p.second, p.couplings, linear=[*p.linear, *[bias] * 3000], vartype="spin"
    )
    result = cb.anneal(padded, 4, 100, keep="last", random_state=0)
    assert result.temperatures == pytest.approx(cb.anneal(p, 1, 0).temperatures, rel=0.5)
    assert (result.states[:, 100:] == -1).all()


def test_a_huge_penalty_hides_no_small_objective():
    costs = np.random.default_rng(0).permutation(8) + 0.5
    problem = cb.Problem.from_qubo(1e12 * (np.ones((8, 8)) - 2 * np.eye(8)) + np.diag(costs), offset=1e12)
    assert cb.anneal(problem, 128, random_state=0).best_value == 0.5


@pytest.mark.parametrize("kind", ["unit", "real"])
def test_the_schedule_ignores_scale_form_and_a_stray_coefficient(kind):
    p = random_problem(300, 3, kind, 0.02)
    touching = np.bincount(p.first, p.couplings, 300) + np.bincount(p.second, p.couplings, 300)
    scaled = cb.Problem.from_terms(300, p.first, p.second, 0.37 * p.couplings, linear=0.37 * p.linear, vartype="spin")
    binary = cb.Problem.from_terms(300, p.first, p.second, 4 * p.couplings, linear=2 * (p.linear - touching))
    stray = cb.Problem.from_terms(
        300, [*p.first, 0], [*p.second, 299], [*p.couplings, 1e-7], linear=p.linear, vartype="spin"
    )
    expected = np.array(cb.anneal(p, 1, 0).temperatures)
    for other, factor in (scaled, 0.37), (binary, 1), (stray, 1):
        assert cb.anneal(other, 1, 0).temperatures == pytest.approx(factor * expected, rel=1e-3)


def test_threads_change_no_read():
    problem = random_problem(200, 4, density=0.05)
    runs = [cb.anneal(problem, 130, 100, threads=threads, random_state=0).states.tobytes() for threads in (1, 2, 7)]
    assert len(set(runs)) == 1
    assert cb.anneal(problem, 130, 100, random_state=1).states.tobytes() != runs[0]


def same_as_alone(team):
    problem = random_problem(60, 5, density=0.1)
    for reads, way in [(2, {}), (70, {"stop_at": -75}), *((70, way) for way in WAYS)]:
        alone, shared = (
            cb.anneal(problem, reads, 30, clamped={3: 1}, random_state=0, team=t, **way) for t in (None, team)
        )
        np.testing.assert_array_equal(shared.states, alone.states, err_msg=str(way))
    np.testing.assert_array_equal(
        *(cb.sample(problem, 0.7, 9, burn_in=60, random_state=0, team=t) for t in (None, team))
    )
    assert len(set(team.collect(cb.anneal(problem, time_limit=0.05, team=team).values.tobytes()))) == 1
    with pytest.raises(cb.InputError, match="disagree on the problem"):
        cb.anneal(random_problem(5, team.rank), team=team)

    held, chains, measure = [], annealer.split.SplitChains, annealer.split.SplitChains._measure
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(chains, "_measure", lambda c: held.append(len(c.model.graph.weights)) or measure(c))
        cb.anneal(problem, 1, 0, exchange="colours", team=team)
    assert sum(team.collect(held[0])) == 2 * len(problem.couplings) > 1.5 * held[0]


def test_ranks_change_no_read():
    check_on((2, 3), same_as_alone)


def test_simultaneous_trials_see_the_old_state():
    """Two units that want to differ, flipped together at zero temperature, never manage it."""
    problem, options = (
        cb.Problem.from_ising(None, [[0, 1], [0, 0]]),
        {"initial_states": [1, 1], "temperatures": [0] * 5, "keep": "last"},
    )
    assert cb.anneal(problem, exchange="trials", processors=2, **options).states.tolist() == [[-1, -1]]
    assert cb.anneal(problem, exchange="colours", **options).states.tolist() == [[-1, 1]]


def test_the_best_state_seen_is_kept_and_the_last_on_request():
    problem = random_problem(12, 6)
    states, values = everything(problem)
    options = {"temperatures": [100] * 3, "initial_states": states[values.argmin()], "random_state": 0}
    assert cb.anneal(problem, 20, **options).values == pytest.approx(values.min())
    assert (cb.anneal(problem, 20, keep="last", **options).values > values.min()).all()
    np.testing.assert_array_equal(cb.anneal(problem, sweeps=0, initial_states=states[:3]).states, states[:3])


def test_each_reason_to_stop(monkeypatch):
    problem = random_problem(12, 7, sense="max")
    best, endless = everything(problem)[1].max(), 10**9
    reached = cb.anneal(problem, 64, endless, stop_at=best, random_state=0)
    assert (reached.ended_by, reached.best_value) == ("goal", pytest.approx(best))
    assert cb.anneal(problem, 4, 100, stop_at=best + 1e-9).ended_by == "sweeps"
    assert cb.anneal(problem, 4, endless, temperatures=(0.01, 0.01), patience=5).ended_by == "settled"
    assert cb.anneal(problem, 4, endless, time_limit=0.01).ended_by == "time limit"
    assert cb.anneal(problem, 4, endless, interrupt=lambda: True).ended_by == "interrupt"
    stopped = cb.anneal(problem, 4, endless, interrupt=lambda: signal.raise_signal(signal.SIGINT))
    assert (stopped.ended_by, stopped.best_value) == ("interrupt", pytest.approx(best))


def test_a_large_offset_does_not_loosen_the_goal():
    assert (
        cb.anneal(cb.Problem.from_qubo(-np.eye(3), offset=1e13), 4, 10, stop_at=1e13 - 8, verbose=True).ended_by
        == "sweeps"
    )


def test_a_time_limit_is_filled_with_ever_longer_reads():
    looks = iter(range(4))
    result = cb.anneal(random_problem(12, 8), 5, time_limit=1000, interrupt=lambda: next(looks) == 3)
    assert (result.reads, result.sweeps, len(result.values)) == (20, 512, 20)


class Counting:
    """A method of one read, whose state after n sweeps is n in binary."""

    reads, sweeps, stretch, error = 1, None, 1, 0.0

    def __init__(self, setup, options):
        self.problem, self.done = setup.problem, 0

    def batch(self, sweeps, number):
        return self

    def advance(self, sweeps):
        self.done += sweeps

    def states(self, best):
        return (self.done >> np.arange(self.problem.size)[None]) % 2 == 1

    def energies(self, best):
        return evaluate(self.problem, self.states(best).astype(int))

    def quiet_sweeps(self):
        return 0


def test_the_search_drives_any_method(monkeypatch):
    monkeypatch.setitem(METHODS, "annealing", f"{__name__}:Counting")
    answer = cb.solve(cb.Problem.from_qubo(np.diag([-1, -2, -4])), stop_at=-5, keep="last")
    assert (answer.ended_by, answer.sweeps, answer.solution.tolist()) == ("goal", 5, [1, 0, 1])


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("size", [0, 1, 3])
def test_problems_with_nothing_to_solve(size, way):
    result = cb.anneal(cb.Problem.from_qubo(np.zeros((size, size)), offset=2), 3, size, verbose=True, **way)
    assert (result.best_value, result.states.shape) == (2, (3, size))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reads": 0}, "reads must be"),
        ({"reads": 2**31 - 1}, "this machine has"),
        ({"temperatures": (1, 2)}, "hot >= cold"),
        ({"temperatures": [1, 2], "sweeps": 3}, "one for each sweep"),
        ({"clamped": {9: 1}}, "no variable 9"),
        ({"clamped": {0: 0}}, "-1 or 1"),
        ({"initial_states": [1, 1]}, "each of the 3 variables"),
        ({"stop_at": np.nan}, "stop_at must be"),
        ({"processors": 2}, 'processors is for exchange="trials"'),
        ({"rule": "gibbs"}, "metropolis, logistic"),
        ({"clamped": [1]}, "clamped must be a dict"),
        ({"num_reads": 5}, "Use reads"),
        ({"seed": 5}, "Use random_state"),
    ],
)
def test_bad_requests_are_named(options, message):
    with pytest.raises(cb.InputError, match=message):
        cb.anneal(random_problem(3, 0), **options)
