"""A machine learns what enumeration says it should, on any team, and through any interruption."""

import signal
from itertools import product

import numpy as np
import pytest
from enumeration import everything
from ranks import check_on
from scipy.stats import chisquare

import conbrio as cb
from conbrio import BoltzmannMachine
from conbrio.boltzmann.learning import choices
from conbrio.boltzmann.learning.learner import Learner, initial_state
from conbrio.boltzmann.learning.topology import Groups, connections
from conbrio.datasets.encoders import distinct_codes, encoder

PAIRS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
BITS = (np.random.default_rng(0).random((21, 5)) < 0.4).astype(np.float32)
LABELS = np.arange(21) % 3


def exact(machine):
    """All states and their probabilities, in the order of binary counting."""
    states = np.array(list(product([0, 1], repeat=len(machine.biases_))))
    consensus = states @ machine.biases_ + (states @ machine.weights_ * states).sum(axis=1) / 2
    odds = np.exp((consensus - consensus.max()) / machine.temperature)
    return states, odds / odds.sum()


def exact_visible(machine):
    return exact(machine)[1].reshape(-1, 2 ** machine.groups_[2]).sum(axis=1)


def untrained(y=None, **options):
    """Weights that are random and strong."""
    options = {"epochs": 1, "learning_rate": 0, "weight_sd": 1.2, "temperature": 1.5, "random_state": 1} | options
    return BoltzmannMachine(3, **options).fit(BITS, y)


def assert_same(one, other):
    for name, array in one.to_step().arrays.items():
        np.testing.assert_array_equal(getattr(other, name), array, err_msg=name)


def test_it_learns_how_often_distant_patterns_occur():
    patterns = np.array([[0, 0, 0, 0, 0, 0], [1, 1, 1, 1, 1, 1], [1, 0, 1, 0, 1, 0], [0, 1, 1, 0, 0, 1]])
    machine = BoltzmannMachine(4, random_state=0).fit(patterns.repeat([4, 3, 2, 1], axis=0))
    learned = exact_visible(machine)[patterns @ 2 ** np.arange(6)[::-1]]
    np.testing.assert_allclose(learned, [0.4, 0.3, 0.2, 0.1], atol=0.03)
    assert machine.learning_curve_[-50:].mean() < machine.learning_curve_[0] / 3


def test_it_learns_xor_and_spells_the_labels_as_given():
    labels = np.array(["same", "differ", "differ", "same"])
    machine = BoltzmannMachine(random_state=0).fit(PAIRS, labels)
    assert machine.predict(PAIRS).tolist() == labels.tolist()
    assert machine.predict_proba(PAIRS).max(axis=1).min() > 0.9


@pytest.mark.heavy
def test_it_learns_digits(digits):
    X, y = digits[0] > 0.45, digits[1]
    machine = BoltzmannMachine(48, epochs=30, random_state=0)
    assert machine.fit(X[:1300], y[:1300]).score(X[1300:], y[1300:]) > 0.85


@pytest.mark.parametrize("seed", range(3))
def test_it_solves_the_4_2_4_encoder(seed):
    X, y = encoder(4)
    machine = BoltzmannMachine(2, epochs=400, noise=(0.1, 0.01), learning_rate=0.2, random_state=seed).fit(X, y)
    assert distinct_codes(machine.weights_, machine.biases_, 4) == 4
    np.testing.assert_array_equal(machine.predict(X), y)


def test_it_solves_the_8_3_8_encoder_within_a_few_runs():
    options = {"epochs": 500, "noise": (0.1, 0.01), "learning_rate": 0.2, "weight_cost": 0}
    machines = (BoltzmannMachine(3, **options, random_state=seed).fit(*encoder(8)) for seed in range(5, 10))
    assert any(distinct_codes(machine.weights_, machine.biases_, 8) == 8 for machine in machines)


@pytest.mark.parametrize("share", ["examples", "units"])
def test_one_cycle_of_the_papers_rule_is_the_exact_gradient(share):
    options = {"solver": "gradient", "persistent": False, "clampings": 300, "weight_cost": 0, "share": share}
    options |= {"topology": "full", "noise": (0.2, 0.1), "schedule": [1.5] * 30}
    before, after = untrained(**options), untrained(**options, learning_rate=1)
    states, free = exact(before)
    on = BITS * 0.8 + (1 - BITS) * 0.1
    seen = np.where(states[:, None, :5], on, 1 - on).prod(axis=2).mean(axis=1)
    gap = seen * free / exact_visible(before).repeat(8) - free
    change = after.weights_ - before.weights_ + np.diag(after.biases_ - before.biases_)
    np.testing.assert_allclose(change, states.T * gap @ states, atol=0.02)


def test_sign_updates_move_only_the_connections_that_exist_by_whole_steps():
    ring = np.roll(np.eye(8), 1, axis=1)
    machine = untrained(topology=ring, solver="sign", learning_rate=2, weight_sd=0, weight_cost=0)
    np.testing.assert_array_equal(abs(machine.weights_), 2 * (ring + ring.T))


def test_the_papers_topology():
    expected = [[0, 1, 0, 0, 1, 1], [1, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 1], [0, 0, 1, 0, 1, 1]]
    np.testing.assert_array_equal(connections("paper", Groups(2, 2, 2)), expected + [[1, 1, 1, 1, 0, 0]] * 2)


def test_samples_and_the_problem_match_enumeration():
    machine = untrained()
    counts = np.bincount(machine.sample(4000) @ 2 ** np.arange(5)[::-1], minlength=32)
    assert chisquare(counts, 4000 * exact_visible(machine)).pvalue > 0.001
    odds = np.exp(everything(machine.to_problem())[1] / 1.5)
    np.testing.assert_allclose(odds / odds.sum(), exact(machine)[1])


def test_each_row_is_completed_from_its_own_known_units():
    machine = untrained(topology="full")
    partial = np.where(np.random.default_rng(1).random(BITS.shape) < 0.5, np.nan, BITS)
    partial[:2] = BITS[0], np.full(5, np.nan)
    states, chances = exact(machine)
    fits = ((states[:, :5] == partial[:, None]) | np.isnan(partial[:, None])).all(axis=2) * chances
    expected = fits @ states[:, :5] / fits.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(machine.complete(partial, proba=True), expected, atol=0.1)
    clear = abs(expected - 0.5) > 0.1
    np.testing.assert_array_equal(machine.complete(partial)[clear], expected[clear].round())


@pytest.mark.parametrize(("topology", "tolerance"), [("paper", 1e-9), ("full", 0.1)])
def test_class_probabilities_match_enumeration(topology, tolerance):
    machine = untrained(LABELS, topology=topology)
    joint = exact_visible(machine).reshape(32, 8)[BITS.astype(int) @ 2 ** np.arange(5)[::-1]]
    outputs = np.array(list(product([0, 1], repeat=3)))
    joint = joint @ outputs if topology == "full" else joint[:, [4, 2, 1]]  # votes, or one output on at a time
    np.testing.assert_allclose(machine.predict_proba(BITS), joint / joint.sum(axis=1, keepdims=True), atol=tolerance)


def test_an_interrupted_run_resumes_exactly(tmp_path, monkeypatch):
    path, advance = tmp_path / "m.safetensors", Learner.advance
    options = {"topology": np.tri(11), "epochs": 3, "batch_size": 8}

    def interrupted(learner, steps):
        signal.raise_signal(signal.SIGINT)
        return advance(learner, 4)

    with monkeypatch.context() as patch:
        patch.setattr(Learner, "advance", interrupted)
        with pytest.raises(KeyboardInterrupt):
            BoltzmannMachine(3, **options).fit(BITS, LABELS, checkpoint=path)
    saved = cb.load(path)
    assert not saved.is_trained()
    resumed = BoltzmannMachine(3, **options).fit(BITS, LABELS, checkpoint=path, resume=True)
    assert_same(BoltzmannMachine(3, **options, random_state=saved.seed_).fit(BITS, LABELS), resumed)
    np.testing.assert_array_equal(cb.load(path).predict_proba(BITS), resumed.predict_proba(BITS))
    for change, data, message in [
        ({"sweeps": 2}, BITS, "has sweeps 5, not 2"),
        ({"epochs": 2}, BITS, "no fewer"),
        ({}, 1 - BITS, "on this data"),
        ({"topology": "restricted"}, BITS, "other units or connections"),
    ]:
        with pytest.raises(cb.InputError, match=message):
            BoltzmannMachine(3, **options | change).fit(data, LABELS, checkpoint=path, resume=True)


def any_team(team):
    for share, persistent in product(["examples", "units"], [True, False]):
        options = {"epochs": 2, "batch_size": 8, "clampings": 1, "share": share, "persistent": persistent}
        alone, together = (
            BoltzmannMachine(4, **options, random_state=0).fit(BITS, LABELS, team=t) for t in (None, team)
        )
        assert_same(alone, together)
        np.testing.assert_array_equal(together.weights_, together.weights_.T)  # the halves come from the two owners

    mask, sent = together.connections_, []
    plan = choices.decide(together, len(BITS), Groups(*together.groups_), 0)
    learner = Learner(plan, initial_state(plan, mask), np.c_[BITS, np.eye(3)[LABELS]], mask, team, 1)
    owned = team.collect(learner.share.units.tolist())
    assert sorted(unit for units in owned for unit in units) == list(range(12))
    assert 0 < len(learner.memory.strengths) == len(owned[team.rank]) < 12
    for name in "sum", "sum_shares", "gather_shares":
        send = getattr(team, name)
        setattr(team, name, lambda array, send=send: (sent.append(array.dtype.kind), send(array)))
    learner.advance(2)
    assert set(sent) == {"i"}  # states, energies and counts, but no weights


def test_the_team_changes_nothing_and_sends_no_weights():
    check_on((2, 3), any_team)


@pytest.mark.parametrize(
    ("options", "X", "y", "message"),
    [
        ({"n_hidden": -1}, BITS, None, "n_hidden"),
        ({"n_hidden": 10**7}, BITS, None, "GB"),
        ({"topology": "ring"}, BITS, None, "paper, restricted, full"),
        ({"topology": np.eye(3)}, BITS, None, "5 inputs, then 0 outputs, then 10 hidden"),
        ({"temperature": 0}, BITS, None, "temperature"),
        ({"schedule": 3}, BITS, None, "schedule"),
        ({"noise": 0.1}, BITS, None, "noise must be a list"),
        ({"noise": [0.1]}, BITS, None, "two chances"),
        ({"share": "rows"}, BITS, None, "examples, units"),
        ({}, 2 * BITS, None, "from 0 to 1"),
        ({}, BITS, LABELS[1:], "21 rows"),
        ({}, BITS, LABELS / 7, "continuous"),
        ({}, BITS, np.c_[LABELS, LABELS], "as a vector"),
        ({}, BITS, 0 * LABELS, "one class"),
    ],
)
def test_bad_input_is_refused(options, X, y, message):
    with pytest.raises(cb.InputError, match=message):
        BoltzmannMachine(**options).fit(X, y)


def test_bad_questions_are_refused():
    machine = untrained()
    for ask, X, message in [
        (machine.predict, BITS, "no output units"),
        (machine.complete, PAIRS, "has 5 inputs"),
        (machine.complete, -BITS, "from 0 to 1"),
    ]:
        with pytest.raises(cb.InputError, match=message):
            ask(X)


def test_divergence_is_an_error():
    with pytest.raises(cb.DivergenceError, match="Lower the learning rate"):
        BoltzmannMachine(learning_rate=1e9).fit(BITS)
