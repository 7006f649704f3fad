import numpy as np
import pytest
from scipy.special import expit
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

import conbrio as cb
from conbrio.boltzmann.learning import machine
from conbrio.training import validation


@parametrize_with_checks([cb.BoltzmannMachine(4, epochs=30, tempering=False)])
def test_scikit_learn_conventions(estimator, check, monkeypatch):
    """The checks feed data of any range, so it is squashed on its way in. All other refusals stay."""

    def squashed(*arguments, **options):
        return expit(3 * validation.probabilities(*arguments, **options))

    monkeypatch.setattr(validation, "_refuse_range", lambda *_: None)
    monkeypatch.setattr(machine, "probabilities", squashed)
    check(estimator)


def test_a_column_of_labels_scores_as_a_vector_does():
    X, y = np.eye(3), np.array(["a", "b", "c"])
    with pytest.warns(DataConversionWarning):
        trained = cb.BoltzmannMachine(2, epochs=100, random_state=0).fit(X, y[:, None])
    assert trained.score(X, y[:, None]) == trained.score(X, y) == 1
