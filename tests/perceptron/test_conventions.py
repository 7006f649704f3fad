from sklearn.utils.estimator_checks import parametrize_with_checks

import conbrio as cb


@parametrize_with_checks([cb.MLPClassifier(), cb.MLPRegressor()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)
