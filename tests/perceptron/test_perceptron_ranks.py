import numpy as np
import pytest
from patterns import problem
from ranks import check_on
from sklearn.base import clone

import conbrio as cb

SETTINGS = [
    {"solver": "online", "hidden_layer_sizes": ()},
    {"solver": "online", "hidden_layer_sizes": 70, "momentum": 0.5, "weight_cost": 0.01, "early_stopping": True},
    {"solver": "online", "hidden_layer_sizes": (50, 9, 35)},
    {"solver": "adam", "dropout": 0.2, "batch_size": 25},
    {"solver": "sgd", "stop_at": 0.01},
    {"solver": "steepest", "momentum": 0.5},
    {"solver": "rprop"},
    {"solver": "quickprop", "gradient": "differences", "hidden_layer_sizes": 3},
]


def learn_together(team, folder):
    X, y, _ = problem(101, 43, 5)
    for settings in SETTINGS:
        net = cb.MLPClassifier((40, 20), activation="tanh", epochs=3, random_state=0).set_params(**settings)
        alone, together = clone(net).fit(X, y), clone(net).fit(X, y, team=team)
        for name in "weights_", "memory_", "loss_curve_", "validation_loss_curve_":
            np.testing.assert_allclose(getattr(together, name), getattr(alone, name), atol=3e-5, err_msg=str(settings))
        team.agree({"weights": together.weights_})
        clone(net).set_params(epochs=1).fit(X, y, team=team, checkpoint=f"{folder}/net{team.size}")
        net.fit(X, y, team=team, checkpoint=f"{folder}/net{team.size}", resume=True)
        np.testing.assert_array_equal(net.weights_, together.weights_)

    sent = []
    for rows in 50, 100:
        before = team.bytes_sent
        cb.MLPClassifier(500, solver="online", epochs=1).fit(X[:rows], y[:rows], team=team)
        sent.append(team.bytes_sent - before)
    assert (sent[1] - sent[0]) / (team.size - 1) == pytest.approx(50 * 16 * 4, rel=0.1)  # a line of sums a pattern

    with pytest.raises(cb.InputError, match="disagree on the data"):
        cb.MLPClassifier().fit(X + team.rank, y, team=team)


def test_ranks_change_only_the_rounding(tmp_path):
    check_on((2, 3), learn_together, str(tmp_path))
