import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.utils.estimator_checks import parametrize_with_checks

import conbrio as cb


@parametrize_with_checks([cb.LinearReadout()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("rows", [40, 1797])
def test_a_given_penalty_is_ridge_regression(digits, rows):
    X, y = digits[0][:rows].astype(np.float64), digits[1][:rows]
    ridge = Ridge(3.0).fit(X, y[:, None] == np.unique(y))
    np.testing.assert_allclose(cb.LinearReadout(3.0).fit(X, y).decision_function(X), ridge.predict(X), atol=1e-10)


def test_no_penalty_is_the_pseudo_inverse_despite_constant_columns_and_a_large_offset(digits):
    X, y = digits[0].astype(np.float64), digits[1]
    design = np.c_[X, np.ones(len(X))]
    expected = design @ np.linalg.pinv(design) @ np.eye(10)[y]
    np.testing.assert_allclose(cb.LinearReadout(0).fit(X + 1e6, y).decision_function(X + 1e6), expected, atol=1e-6)


def test_pieces_give_the_same_fit(digits):
    X, y = digits
    pieces = cb.LinearReadout().fit_pieces(np.array_split(X, 7), y)
    np.testing.assert_allclose(pieces.coef_, cb.LinearReadout().fit(X, y).coef_, atol=1e-9)
    with pytest.raises(cb.InputError, match="1,797 labels, but 100 rows"):
        cb.LinearReadout().fit_pieces([X[:100]], y)


def test_the_automatic_penalty_survives_as_many_features_as_rows(digits):
    X, y = digits
    features = np.tanh((X - 0.3) @ np.random.default_rng(0).normal(size=(64, 300)) / 3)
    auto, plain = (cb.LinearReadout(a).fit(features[:300], y[:300]).score(features[300:], y[300:]) for a in ("auto", 0))
    assert plain < 0.6 < 0.93 < auto
