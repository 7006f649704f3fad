"""Readouts from a net's layers, fitted and scored without holding all the activities at once."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from conbrio.belief.net import BeliefNet
from conbrio.belief.readout import LinearReadout, encode_labels
from conbrio.core import settings
from conbrio.core.errors import InputError
from conbrio.core.memory import Array, Floats, pieces
from conbrio.models.labels import check_known
from conbrio.models.scores import Scores, of_classes


def unnamed[E](estimator: E) -> E:
    """For arrays whose columns have been matched already. One that was fitted on a DataFrame would warn of them."""
    if "feature_names_in_" in vars(estimator):
        estimator = copy(estimator)
        del vars(estimator)["feature_names_in_"]
    return estimator


def activities(net: BeliefNet, X: Floats, layer: int | None = None) -> Iterator[Floats]:
    """A layer's probabilities, a run of rows at a time. Layer 0 is the input. `X` has been checked."""
    net = unnamed(net)
    width = max(net.sizes_[: None if layer is None else layer + 1])
    return (X[run] if layer == 0 else net.activities(X[run], layer) for run in pieces(len(X), width))


def checked(net: BeliefNet, pair: tuple[Any, Any]) -> tuple[Floats, Array]:
    """Rows and labels, as arrays."""
    return net.checked(pair[0]), np.ravel(pair[1])


def check_pairs(train: Any, test: Any) -> None:
    """What can be known to be wrong with labelled data before there is a net."""
    for name, pair in ("The training data", train), ("The test data", test):
        if pair is not None:
            X, y = settings.pair(name, pair, "X, y")
            if np.shape(X)[0] != np.size(y):
                raise InputError(f"{name} has {np.shape(X)[0]:,} rows, but {np.size(y):,} labels.")
    if train is None and test is not None:
        raise InputError("A test error needs labelled training data too.")
    if train is not None:
        classes, _ = encode_labels(train[1])
        if test is not None:
            check_known(np.ravel(test[1]), classes, "the test data")


def predict(net: BeliefNet, readout: LinearReadout, X: Floats, layer: int | None = None) -> Array:
    return np.concatenate([unnamed(readout).predict(piece) for piece in activities(net, X, layer)])


def fit_readout(
    net: BeliefNet, train: tuple[Floats, Array], test: tuple[Floats, Array] | None = None, lowest: int = 1
) -> tuple[LinearReadout, Scores]:
    """The top layer's readout, and its scores with an error for each layer from `lowest` up."""
    X, y = test or train
    errors = []
    for layer in range(lowest, len(net.layers_) + 1):
        readout = LinearReadout(device=net.device).fit_pieces(activities(net, train[0], layer), train[1])
        scores = of_classes("test" if test else "training", y, predict(net, readout, X, layer))
        errors.append(scores.error or 0.0)
    return readout, replace(scores, layer_errors=tuple(errors))
