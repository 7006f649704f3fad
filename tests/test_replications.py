"""What each replication measures in its small mode, against an independent reference or the full run in the docs.

Where a script reads the clock, it gets one that counts work, so that its figures do not depend on the machine.
"""

import importlib
import logging
import runpy
import sys
import time
from itertools import count, product
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from ranks import check_on
from scipy.special import expit, logsumexp, softmax
from sklearn.linear_model import RidgeClassifier

import conbrio as cb
from conbrio.cooperation import learners

FOLDER = Path(__file__).parents[1] / "replications"


def rows_of(text):
    """The cells of each printed row, by its first."""
    lines = [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines() if line.startswith("|")]
    return {line[0]: line[1:] for line in lines}


def number(cell):
    return float(cell.split()[0].replace(",", ""))


def numbers(cell):
    return [float(part.replace(",", "")) for part in cell.split(", ")]


@pytest.fixture
def replicate(tmp_path, monkeypatch, capsys):
    def replicate(script, *arguments, figures=()):
        monkeypatch.setattr(sys, "argv", [script, "--small", "--figures", str(tmp_path / "figures"), *arguments])
        runpy.run_path(FOLDER / script, run_name="__main__")
        assert {path.stem for path in tmp_path.glob("figures/*.png")} == set(figures)
        return rows_of(capsys.readouterr().out)

    monkeypatch.syspath_prepend(FOLDER)
    monkeypatch.setattr(cb.Team, "world", cb.Team)
    yield replicate
    logging.disable(logging.NOTSET)


def test_no_seeds_are_refused(replicate, capsys):
    with pytest.raises(SystemExit):
        replicate("ackley.py", "--seeds", "0")
    assert "invalid count value: '0'" in capsys.readouterr().err


@pytest.mark.heavy
def test_simultaneous_trials_need_no_more_cooling_until_all_are_simultaneous(replicate):
    rows = replicate("nang.py", "--only", "convergence", figures=["nang"])
    assert rows["64"][:5] == ["42.8", "49.2", "53.3", "54.8", "57.9"]
    assert round(number(rows["Δ = 8, β = 1.10"][-1])) == 58
    for problem in "The paper's topology, ±1", "Degree 6, ±1", "Max-Cut, degree 48":
        betas = list(map(number, rows[problem][:5]))  # up to a third of the units at once
        assert betas == pytest.approx([1] * 5, abs=0.2)  # 1,024 reads fix each to about 0.06
        assert rows[problem][-1] == "> 8"


def cycles_with_exact_gradients(size, rate, seed):
    """The encoder of nang.py, with both phases summed over every state."""
    states, group = np.array(list(product((0.0, 1.0), repeat=3 * size))), np.arange(3 * size) // size
    linked = np.triu((abs(group[:, None] - group) == 1) | ((group[:, None] == group) & (group != 1)))
    linked |= np.eye(3 * size, dtype=bool)
    shown = np.array([(states[:, group != 1] == np.tile(row, 2)).all(axis=1) for row in np.eye(size)])
    strengths = linked * np.random.default_rng(seed).normal(0, 0.1, linked.shape)
    for cycle in range(1000):
        consensus = ((states @ strengths) * states).sum(axis=1)
        clamped = np.where(shown, consensus, -np.inf)
        if logsumexp(consensus) - logsumexp(clamped, axis=1).mean() - np.log(size) < 0.5:
            return cycle
        excess = softmax(clamped, axis=1).mean(axis=0) - softmax(consensus)
        strengths += rate * linked * ((states.T * excess) @ states)
    return np.inf


@pytest.mark.heavy
def test_annealed_learning_takes_the_cycles_of_exact_gradients(replicate):
    rows = replicate("nang.py", "--only", "learning")
    exact = np.median([cycles_with_exact_gradients(4, 0.5, seed) for seed in range(5)])
    for processors in "14":
        assert rows[processors][0] == "5 of 5"
        assert number(rows[processors][1]) == pytest.approx(exact, rel=0.15)


@pytest.mark.heavy
def test_the_encoders_are_solved_as_often_as_published(replicate):
    """Weights that only wandered would give 4 patterns distinct codes at 1 look in 11, and 8 at 1 in 400."""
    rows = replicate("ackley.py")
    assert rows["4-2-4"][:2] == ["1985", "10 of 10"]
    assert number(rows["4-2-4"][2]) <= 200  # the first look after the published 110
    assert number(rows["8-3-8"][1]) >= 6
    assert number(rows["8-3-8"][2]) <= 1570


def test_the_model_of_music_gives_table_2(replicate):
    estimated = replicate("muller.py", "--only", "estimated", figures=["muller-estimated"])
    assert list(map(number, estimated["900-600-30"][-2:])) == pytest.approx([247, 504], rel=0.1)


@pytest.mark.heavy
def test_mcps_and_mcups_count_every_connection_once_for_each_pattern(replicate, monkeypatch):
    """If the thousand patterns take a millisecond, both are the number of connections."""
    fit, predict, now = cb.MLPRegressor.fit, cb.MLPRegressor.predict, [0.0]

    def fit_in_a_millisecond(net, *arguments, **options):
        fit(net, *arguments, **options).mcups_ *= net.seconds_ / 1e-3
        return net

    def predict_in_a_millisecond(net, X):
        now[0] += 1e-3
        values = X
        for weights, biases in zip(net.coefs_, net.intercepts_, strict=True):
            values = expit(values @ weights + biases)
        np.testing.assert_allclose(predict(net, X), values, atol=1e-5)

    monkeypatch.setattr(cb.MLPRegressor, "fit", fit_in_a_millisecond)
    monkeypatch.setattr(cb.MLPRegressor, "predict", predict_in_a_millisecond)
    with monkeypatch.context() as script_only:
        script_only.setitem(sys.modules, "time", SimpleNamespace(**vars(time) | {"perf_counter": lambda: now[0]}))
        rows = replicate("muller.py", "--only", "measured", "--threads", "1", figures=["muller-measured"])
    for inputs, hidden, outputs in (900, 600, 30), (300, 200, 10), (203, 80, 26):
        connections = f"{(inputs + 1) * hidden + (hidden + 1) * outputs:,}"
        assert rows[f"{inputs}-{hidden}-{outputs}"] == ["1 thread", connections, connections]


@pytest.mark.heavy
def test_a_team_takes_as_long_as_one_learner_at_its_mean_rate(replicate):
    """In the full run, epochs times the mean rate are about 300 for the scaled spirals and 105 for the letters."""
    rows = replicate("venkateswaran.py", "--only", "epochs")
    assert rows["0.05, 0.5"][0] == "1,920"
    for settings, product_, least_solved in (
        (["0.05", "0.35", "0.05, 0.5"], 300, 5),
        (["0.2", "0.01, 0.1, 0.2"], 100, 4),
    ):
        for rates in settings:
            solved, epochs = numbers(rows[rates][2])
            assert solved >= least_solved
            assert epochs * np.mean(numbers(rates)) == pytest.approx(product_, rel=0.2), rates
    assert rows["0.01"][1] == "0, never"


def test_the_model_of_kryuchin_loses_efficiency_with_more_processors(replicate):
    efficiencies = list(map(number, replicate("kryuchin.py", figures=["kryuchin"])["RPROP, 36 patterns"]))
    assert efficiencies == sorted(efficiencies, reverse=True)
    assert 0.9 < efficiencies[0] < 1


@pytest.mark.heavy
def test_larger_batches_learn_worse(replicate, public_data):
    folder, figures = public_data / "mnist", ["testolin-errors", "testolin-times"]
    rows = replicate("testolin.py", "--mnist", str(folder), "--tuning-epochs", "40", figures=figures)
    batches = 125, 250, 500, 1000, 2000, 5000, 7500
    readout, tuned = np.array([list(map(number, rows[f"{batch:,}"])) for batch in batches]).T
    train, test = (
        cb.read_data(folder / f"{part}-images-idx3-ubyte.gz", folder / f"{part}-labels-idx1-ubyte.gz")
        for part in ("train", "t10k")
    )
    on_pixels = 100 * (1 - RidgeClassifier().fit(train.X[:7500], train.y[:7500]).score(test.X[:7500], test.y[:7500]))
    assert readout.max() < 0.6 * on_pixels
    assert readout[0] < 8  # one standard error is 0.3
    assert (tuned < readout).all()
    assert tuned.max() < 7
    slopes = [numbers(cell)[0] for cell in rows["Slope against log10(batch), r²"]]
    assert slopes == pytest.approx([np.polyfit(np.log10(batches), each, 1)[0] for each in (readout, tuned)], abs=0.01)
    assert slopes[0] == pytest.approx(0.77, abs=0.35)  # the paper's
    assert len(rows["Seconds an epoch of all layers, 1 rank"]) == 7


def parts_that_need_ranks(_):
    sys.path.insert(0, str(FOLDER))
    kryuchin, venkateswaran = map(importlib.import_module, ["kryuchin", "venkateswaran"])
    small = SimpleNamespace(small=True)

    learners.clock = count(0, 2e-6).__next__  # time passes only as the paced learners look at it
    venkateswaran.time = SimpleNamespace(perf_counter=learners.clock)
    venkateswaran.figure_4(small)

    loss, evaluations = kryuchin.squared_error, count()
    kryuchin.squared_error = lambda *arguments: (next(evaluations), loss(*arguments))[1]
    kryuchin.time = SimpleNamespace(perf_counter=evaluations.__next__)
    kryuchin.measured(small)


@pytest.fixture(scope="module")
def on_two_ranks():
    printed = check_on(2, parts_that_need_ranks)
    assert [printed.count(last_row) for last_row in ("The lower rate on it", "RPROP")] == [1, 1]
    return rows_of(printed)


@pytest.mark.heavy
def test_a_fast_rank_helps_most_with_the_higher_rate(on_two_ranks):
    assert on_two_ranks["The lower rate on it"][-1].endswith("(21)")
    for placing, full_run in {
        "Both slow": [23, 19, 16, 17],
        "The higher rate on the fast rank": [6, 5, 5, 4],
        "The lower rate on it": [17, 10, 7, 14],
    }.items():
        assert list(map(number, on_two_ranks[placing])) == pytest.approx(full_run, abs=1.5)


@pytest.mark.heavy
def test_two_ranks_halve_the_evaluations_of_the_loss(on_two_ranks):
    for rule in "Steepest descent", "QuickProp", "RPROP":
        assert [cell[-6:] for cell in on_two_ranks[rule]] == ["(0.99)"] * 2
        assert list(map(number, on_two_ranks[rule])) == pytest.approx([0.99] * 2, abs=0.015)
