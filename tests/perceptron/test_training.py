"""Stopping, resuming, partial fits, and what is refused."""

import numpy as np
import pandas as pd
import pytest
from patterns import problem
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_diabetes, make_blobs
from sklearn.metrics import log_loss, mean_absolute_error
from sklearn.model_selection import cross_val_score, train_test_split

import conbrio as cb
from conbrio.perceptron.choices import SOLVERS
from conbrio.perceptron.learner import Learner
from conbrio.perceptron.shuffling import Orders
from conbrio.training import loop

XOR = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array(["no", "yes", "yes", "no"])


def same_arrays(first, second):
    for name in "weights_", "last_weights_", "memory_", "loss_curve_", "validation_loss_curve_", "best_epoch_":
        np.testing.assert_array_equal(getattr(first, name), getattr(second, name), err_msg=name)


@pytest.mark.parametrize("solver", ["auto", *SOLVERS])
def test_every_solver_learns_digits_with_no_tuning(digits, solver):
    X, y = digits
    assert cb.MLPClassifier(32, solver=solver, random_state=0).fit(X[:1200], y[:1200]).score(X[1200:], y[1200:]) > 0.9


def test_the_defaults_suit_raw_columns_and_few_rows():
    X, y = load_breast_cancer(return_X_y=True)
    X[:, 0] += 1.7e9  # as a time stamp has
    assert cb.MLPClassifier(random_state=0).fit(X[::5], y[::5]).score(X, y) > 0.95
    assert cross_val_score(cb.MLPRegressor(random_state=0), *load_diabetes(return_X_y=True), cv=3).mean() > 0.45
    x = np.linspace(-6, 6, 100)[:, None]
    assert cb.MLPRegressor(random_state=0).fit(x, 1e6 + np.sin(x[:, 0])).score(x + 0.03, 1e6 + np.sin(x + 0.03)) > 0.98
    assert cb.MLPClassifier(random_state=0).fit(*XOR).score(*XOR) == 1


@pytest.mark.parametrize("solver", ["auto", "online"])
def test_faint_inputs_are_magnified(solver):
    X, y, _ = problem(600, 120, 2)
    assert (
        cb.MLPClassifier(solver=solver, random_state=0).fit(X[:500] / 1000, y[:500]).score(X[500:] / 1000, y[500:])
        > 0.75
    )


def test_the_coefficients_are_in_the_users_units():
    X, y = load_diabetes(return_X_y=True, scaled=False)
    net = cb.MLPRegressor(8, epochs=5).fit(X, y)
    (first, second), (lower, upper) = net.coefs_, net.intercepts_
    np.testing.assert_allclose((np.maximum(X @ first + lower, 0) @ second + upper)[:, 0], net.predict(X), rtol=1e-4)
    again = cb.MLPRegressor(8, epochs=0).fit(X, y, start=list(zip(net.coefs_, net.intercepts_, strict=True)))
    np.testing.assert_allclose(again.predict(X), net.predict(X), rtol=1e-4)


def test_partial_fit_takes_large_targets():
    X, y = load_diabetes(return_X_y=True)
    net = cb.MLPRegressor(random_state=0)
    for _ in range(100):
        net.partial_fit(X, y * 1000)
    assert net.score(X, y * 1000) > 0.4


def test_text_and_gaps_are_named():
    with pytest.raises(cb.InputError, match=r"'island' does not hold numbers.*TablePreparer"):
        cb.MLPClassifier().fit(pd.DataFrame({"mass": [1, 2], "island": ["a", "b"]}), [0, 1])
    with pytest.raises(cb.InputError, match="no label in row 3"):
        cb.MLPClassifier().fit(XOR[0], pd.Series(["a", "b", None, "a"]))


def test_rprop_stays_at_rest_once_it_has_separated_the_classes():
    X, y = make_blobs(120, 3, centers=3, cluster_std=1.5, random_state=0)
    for seed in range(10):
        assert cb.MLPClassifier(16, solver="rprop", random_state=seed).fit(X, y).loss_curve_[200:].max() < 1e-5


@pytest.mark.parametrize("solver", ["auto", *SOLVERS])
@pytest.mark.parametrize("extra", [{}, {"early_stopping": True, "patience": 3}, {"stop_at": 0.3}])
def test_a_resumed_run_equals_an_unbroken_one(solver, extra, tmp_path, monkeypatch):
    X, y, _ = problem(150, 9, 3)
    settings = {"momentum": 0.5} if solver == "online" else {"dropout": 0.1} if solver == "sgd" else {}
    net = cb.MLPClassifier((20, 7), solver=solver, epochs=12, random_state=0, **settings, **extra)
    unbroken, advance, calls = clone(net).fit(X, y), Learner.advance, iter(range(1000))

    def cut_short(learner, steps):
        if next(calls) == 2:
            raise KeyboardInterrupt
        return advance(learner, 1 if solver in ("rprop", "quickprop", "steepest") else 2)

    with monkeypatch.context() as patch:
        patch.setattr(Learner, "advance", cut_short)
        patch.setattr("conbrio.training.checkpoint.Checkpoint.is_due", lambda _: True)
        with pytest.raises(KeyboardInterrupt):
            clone(net).fit(X, y, checkpoint=tmp_path / "net")
    assert not cb.load(tmp_path / "net").is_trained()
    same_arrays(net.fit(X, y, checkpoint=tmp_path / "net", resume=True), unbroken)
    same_arrays(cb.load(tmp_path / "net"), unbroken)


@pytest.mark.parametrize("solver", ["online", "adam", "rprop"])
def test_it_stops_at_the_same_epoch_however_the_run_is_cut(solver, monkeypatch):
    net = cb.MLPClassifier(8, activation="tanh", solver=solver, epochs=9000, stop_at="learned", random_state=1)
    X, y = cb.spirals(44, scaled=True)
    assert 20 < net.fit(X, y).n_epochs_ < 9000
    assert net.score(X, y) == 1
    monkeypatch.setattr(loop, "STRETCH_SECONDS", 0)
    same_arrays(clone(net).fit(X, y), net)


def test_the_goal_is_measured_without_dropout(digits):
    X, y = (part[:500] for part in digits)
    net = cb.MLPClassifier(32, solver="adam", dropout=0.5, input_dropout=0.2, stop_at=0.15, epochs=400, random_state=0)
    assert 0.13 < log_loss(y, net.fit(X, y).predict_proba(X)) <= 0.15


def test_early_stopping_restores_the_best_weights():
    X, y, _ = problem(200, 40, 2)
    y[::3] = 1 - y[::3]
    X, held_X, y, held_y = train_test_split(X, y, random_state=0)
    net = cb.MLPClassifier(solver="adam", early_stopping=True, patience=7, random_state=0)
    net.fit(X, y, validation=(held_X, held_y))
    assert net.n_epochs_ == net.best_epoch_ + 7
    assert log_loss(held_y, net.predict_proba(held_X)) == pytest.approx(net.validation_loss_curve_.min(), rel=1e-4)


def test_a_class_seen_once_is_never_held_out():
    X, y, _ = problem(100, 5, 2)
    X[7], y[7] = 5, 9
    for seed in range(5):
        net = cb.MLPClassifier(early_stopping=True, validation_fraction=0.5, patience=999, random_state=seed).fit(X, y)
        assert net._outputs(X[7:8])[0, 2] > net._outputs(X)[:, 2].mean() * 5


@pytest.mark.parametrize("solver", ["online", "sgd", "adam", "quickprop"])
def test_partial_fits_are_epochs(solver):
    X, y, _ = problem(150, 9, 3)
    settings = {"learning_rate": 0.01, "weight_cost": 0, "batch_size": 10 if solver in ("sgd", "adam") else "auto"}
    net = cb.MLPClassifier(20, solver=solver, epochs=3, random_state=0, **settings)
    stepped = clone(net)
    for _ in range(3):
        stepped.partial_fit(X, y)
    same_arrays(stepped, net.fit(X, y))


def test_partial_fit_takes_a_stream_one_row_at_a_time():
    X, y, _ = problem(400, 4, 3)
    net = cb.MLPClassifier(solver="online", random_state=0)
    for row in range(len(X)):
        net.partial_fit(X[row : row + 1], y[row : row + 1], classes=[0, 1, 2])
    assert net.score(X, y) > 0.85
    with pytest.raises(cb.InputError, match="the class 7"):
        net.partial_fit(X[:1], [7])


@pytest.mark.parametrize(("class_weight", "share"), [(None, 0.1), ("balanced", 0.5), ({"rare": 3}, 0.25)])
def test_class_weights_move_the_prior(class_weight, share, tmp_path):
    X, y = np.zeros((200, 1)), np.array(["rare"] * 20 + ["common"] * 180)
    cb.MLPClassifier(3, solver="rprop", class_weight=class_weight).fit(X, y).save(tmp_path / "net")
    net = cb.load(tmp_path / "net")
    assert net.class_weight == class_weight
    assert net.predict_proba(X[:1])[0, 1] == pytest.approx(share, abs=1e-3)


def test_a_loss_of_ones_own_finds_the_median(tmp_path):
    X, y = np.zeros((101, 1)), np.random.default_rng(0).exponential(100, 101)
    net = cb.MLPRegressor((), loss=mean_absolute_error, epochs=100, random_state=0).fit(X, y)
    assert net.predict(X[:1]) == pytest.approx(np.median(y), rel=1e-3)
    assert net.loss_curve_[-1] == pytest.approx(mean_absolute_error(y, net.predict(X)), rel=1e-5)
    net.save(tmp_path / "net")
    with pytest.raises(cb.InputError, match="only a function's name"):
        cb.load(tmp_path / "net").fit(X, y)


def test_several_labels_a_row():
    X, _, values = problem(300, 6, 4)
    assert (cb.MLPClassifier(random_state=0).fit(X, values > 0.5).predict(X) == (values > 0.5)).mean() > 0.97


def test_every_order_is_as_likely():
    orders = Orders(4, 0, True).of(0, 24_000)
    counts = np.unique(orders, axis=0, return_counts=True)[1]
    assert len(counts) == 24
    assert np.square(counts - 1000).sum() / 1000 < 50  # chi-square with 23 degrees of freedom
    np.testing.assert_array_equal(Orders(4, 0, True).of(17, 2), orders[17:19])


@pytest.mark.parametrize("solver", ["online", "sgd", "steepest"])
def test_divergence_is_named_and_leaves_the_old_net(solver):
    X, _, y = problem(100, 5, 1)
    net = cb.MLPRegressor(solver=solver, epochs=30, random_state=0).fit(X, y)
    before = net.predict(X)
    with pytest.raises(cb.DivergenceError, match=r"epoch \d+.*learning rate \(50\)"):
        net.set_params(learning_rate=50).fit(X, y)
    np.testing.assert_array_equal(net.predict(X), before)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"solver": "lbfgs"}, "solver must be one of"),
        ({"solver": "rprop", "dropout": 0.2}, "Dropout needs the solver sgd or adam"),
        ({"solver": "online", "batch_size": 8}, "A batch size needs"),
        ({"solver": "adam", "loss": log_loss}, "finite differences needs"),
        ({"hidden_layer_sizes": (5, 0)}, "hidden_layer_sizes must be a whole number from 1"),
        ({"hidden_layer_sizes": (10**6, 10**6)}, "would take"),
        ({"class_weight": {"maybe": 2}}, "class_weight names 'maybe'"),
        ({"early_stopping": True}, "too few"),
    ],
)
def test_refused_settings(settings, message):
    with pytest.raises(cb.InputError, match=message):
        cb.MLPClassifier(**settings).fit(*XOR)


@pytest.mark.parametrize("rows", [1, 300])
@pytest.mark.parametrize(("value", "message"), [(np.nan, "NaN in row 1, column 35"), (1e300, "beyond")])
def test_nothing_is_predicted_from_what_is_no_number(rows, value, message):
    X, y, _ = problem(300, 40, 3)
    net, X = cb.MLPClassifier(600, epochs=1).fit(X, y), X.astype(np.float64)
    X[0, 34] = value
    with pytest.raises(cb.InputError, match=message):
        net.predict(X[:rows])


def test_fine_tuning_starts_from_the_belief_net(digits):
    X, y = digits
    dbn = cb.DBN((60, 40), epochs=10, random_state=0).fit(X[:1200])
    np.testing.assert_array_equal(cb.fine_tune(dbn, X, y, epochs=0).coefs_[1], dbn.layers_[1].components_.T)
    readout = cb.LinearReadout().fit(dbn.transform(X[:1200]), y[:1200]).score(dbn.transform(X[1200:]), y[1200:])
    assert cb.fine_tune(dbn, X[:1200], y[:1200]).score(X[1200:], y[1200:]) > max(readout, 0.94)
