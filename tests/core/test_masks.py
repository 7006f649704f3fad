import numpy as np
import pytest

import conbrio as cb
from conbrio.models.data import Data

X = np.array([[0, 0.5], [1, 0.25], [0.5, 1], [0.25, 0]])
Y = np.array([0, 1, 1, 0])


def masked(array):
    """The value under the mask is an ordinary one, which nothing else would refuse."""
    array = np.ma.array(array, copy=True)
    array[(0, 1)[: array.ndim]] = np.ma.masked
    return array


def rbm():
    return cb.RBM.from_parameters(np.eye(2), np.zeros(2), np.zeros(2))


CALLS = {
    "RBM.fit": lambda: cb.RBM(2).fit(masked(X)),
    "RBM.transform": lambda: rbm().transform(masked(X)),
    "RBM.from_parameters": lambda: cb.RBM.from_parameters(masked(np.eye(2)), np.zeros(2), np.zeros(2)),
    "DBN.fit": lambda: cb.DBN().fit(masked(X)),
    "BoltzmannMachine.fit": lambda: cb.BoltzmannMachine().fit(X, masked(Y)),
    "inputs": lambda: cb.MLPClassifier().fit(masked(X), Y),
    "labels": lambda: cb.MLPClassifier().fit(X, masked(Y)),
    "words": lambda: cb.MLPClassifier().fit(X, masked(Y.astype(str))),
    "targets": lambda: cb.MLPRegressor().fit(X, y=masked(X[:, 0])),
    "weights": lambda: cb.MLPRegressor().fit(X, Y, sample_weight=masked(np.ones(4))),
    "LinearReadout.predict": lambda: cb.LinearReadout().fit(X, Y).predict(masked(X)),
    "UnitScaler.transform": lambda: cb.UnitScaler().fit(X).transform(masked(X)),
    "Data": lambda: Data(masked(X)).numbers(),
    "its labels": lambda: Data((X, masked(Y))).numbers(),
    "QUBO": lambda: cb.Problem.from_qubo(masked(np.ones((2, 2), int))),
    "fields": lambda: cb.Problem.from_ising(masked([1, 2]), {(0, 1): 1}),
    "Graph": lambda: cb.Graph(2, [(0, 1)], masked([1])),
    "Tour": lambda: cb.Tour(masked(np.ones((3, 3)))),
    "image": lambda: cb.cellular.run(masked(X), "edge"),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_masked_value_is_refused_as_nan_is(call):
    with pytest.raises(cb.InputError, match=r"NaN|nan|no label|finite"):
        call()


@pytest.mark.filterwarnings("ignore:invalid value")
def test_a_score_is_not_measured_against_masked_labels():
    with pytest.raises(ValueError, match="NaN"):
        cb.LinearReadout().fit(X, Y).score(X, masked(Y))


def test_a_masked_cell_of_a_table_is_missing():
    expected = cb.TablePreparer().fit_transform(masked(X).filled(np.nan))
    np.testing.assert_array_equal(cb.TablePreparer().fit_transform(masked(X)), expected)


def test_an_array_with_nothing_masked_keeps_its_type():
    pixels = np.ma.array([[0, 51]], np.uint8, mask=False)
    np.testing.assert_array_equal(cb.Dataset(pixels).X, np.float32([[0, 0.2]]))
