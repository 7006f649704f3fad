"""Classes are kept as codes, and are one-hot rows wherever that shows."""

import tracemalloc

import numpy as np
import pytest
from patterns import problem
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.metrics import brier_score_loss, log_loss

import conbrio as cb
from conbrio.core import memory
from conbrio.dense.operations import LOGISTIC, SOFTMAX, Criterion, Examples
from conbrio.perceptron.patterns import Patterns
from conbrio.perceptron.training_data import TrainingData


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(memory, "PIECE_VALUES", 20_000)


def coded(X, y):
    return Examples(X, y[:, None].astype(np.float32), np.ones(len(y), np.float32))


@pytest.mark.parametrize("solver", ["online", "adam", "rprop"])
def test_memory_does_not_grow_as_rows_times_classes(solver, small_pieces, tmp_path):
    X, y = np.random.default_rng(0).random((8000, 2), np.float32), np.arange(8000) % 1000
    net = cb.MLPClassifier(2, solver=solver, epochs=10, early_stopping=True, precision="float32", threads=1)
    clone(net).fit(X[:99], y[:99] % 3).predict(X)  # compiling takes memory too
    tracemalloc.start()
    try:
        net.fit(X, y, checkpoint=tmp_path / "net").predict(X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8000 * 1000  # a quarter of the one-hot rows


def test_predictions_in_pieces_are_the_likeliest_classes(small_pieces):
    X, y, _ = problem(1300, 9, 40)
    net = cb.MLPClassifier(8, solver="rprop", epochs=5, random_state=0).fit(X, y)
    np.testing.assert_array_equal(net.predict(X), net.classes_[net.predict_proba(X).argmax(axis=1)])
    X[1200, 4] = np.nan
    with pytest.raises(cb.InputError, match=r"row 1,?201, column 5"):
        net.predict(X)


def test_the_digest_is_that_of_one_hot_rows(small_pieces):
    X, y, _ = problem(1300, 9, 40)
    parts = coded(X[:1200], y[:1200]), coded(X[1200:], y[1200:])
    arrays = [array for X, y, weights in parts for array in (X, np.eye(40, dtype="f4")[y[:, 0].astype(int)], weights)]
    digest = TrainingData(*parts, Criterion(SOFTMAX, False, 40), None).digest()
    assert digest == "; ".join(map(memory.fingerprint, arrays))


def test_equal_rows_merge_in_the_order_of_one_hot_rows():
    X, y = np.random.default_rng(0).integers(0, 4, (2, 50))
    by_code = Patterns(*coded(X[:, None], y)).merged(Criterion(SOFTMAX, False, 4))
    rows, counts = np.unique(np.c_[X, np.eye(4)[y]], axis=0, return_counts=True)
    np.testing.assert_array_equal(by_code.targets[:, 0], rows[:, 1:].argmax(axis=1))
    np.testing.assert_array_equal(by_code.weights, counts)


def test_the_loss_of_guessing():
    X, y, _ = problem(300, 9, 5)
    guess = DummyClassifier().fit(X, y).predict_proba(X)
    for kind, squared, loss in (SOFTMAX, False, log_loss(y, guess)), (LOGISTIC, True, brier_score_loss(y, guess) / 2):
        data = TrainingData(coded(X, y), None, Criterion(kind, squared, 5), None)
        assert data.loss_of_guessing() == pytest.approx(loss)


def test_a_loss_of_ones_own_sees_one_hot_rows():
    X, y, _ = problem(100, 3, 4)
    net = cb.MLPClassifier((), loss=lambda targets, outputs: np.abs(targets - outputs).mean(), epochs=2).fit(X, y)
    assert net.loss_curve_[-1] == pytest.approx(np.abs(np.eye(4)[y] - net.predict_proba(X)).mean(), rel=1e-5)


def test_partial_fit_does_not_scale_the_codes():
    X, y = np.eye(30), np.arange(30)
    net = cb.MLPClassifier((), solver="rprop", random_state=0)
    for _ in range(10):
        net.partial_fit(X, y)
    assert net.score(X, y) == 1
