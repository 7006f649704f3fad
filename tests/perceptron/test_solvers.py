"""Every solver against PyTorch's autograd and optimisers, in float64."""

import numpy as np
import pytest
import torch
from backpropagation import Reference
from patterns import problem
from sklearn.base import clone

import conbrio as cb

# The estimator, its output, its targets' width, its hidden layers and their units.
NETS = {
    "softmax": (cb.MLPClassifier, "softmax", 5, (37,), "relu"),
    "two classes": (cb.MLPClassifier, "softmax", 1, (20, 9), "tanh"),
    "the papers'": (cb.MLPClassifier, "logistic", 35, (70, 33, 18), "logistic"),
    "many classes": (cb.MLPClassifier, "softmax", 40, (), "relu"),
    "linear": (cb.MLPRegressor, "linear", 3, (16, 5, 40), "tanh"),
    "deep": (cb.MLPRegressor, "linear", 3, (16, 5, 40, 3, 7), "tanh"),
    "bounded": (cb.MLPRegressor, "logistic", 1, (3,), "logistic"),
}
# Mini-batches through more than four layers have kernels of their own.
BATCHED = [pytest.param(name, marks=[pytest.mark.heavy] * (name == "deep")) for name in NETS]


def case(name, **settings):
    """An unfitted net, its reference at the same first weights, and data with sample weights."""
    kind, output, width, hidden, activation = NETS[name]
    X, labels, values = problem(101, 43, width)
    y, weights = labels if kind is cb.MLPClassifier else values, np.linspace(0.5, 3, len(X))
    net = kind(hidden, output=output, activation=activation, shuffle=False, random_state=1, **settings)
    return net, Reference(clone(net).set_params(epochs=0).fit(X, y)), X, y, weights


@pytest.mark.parametrize("name", BATCHED)
@pytest.mark.parametrize(("momentum", "cost"), [(0, 0), (0.6, 0.01)])
@pytest.mark.parametrize(
    ("settings", "batch"),
    [
        ({"solver": "online"}, 1),
        ({"solver": "sgd", "batch_size": 40, "precision": "float32"}, 40),
        ({"solver": "sgd", "batch_size": 40, "device": "torch-cpu"}, 40),
        ({"solver": "steepest"}, 101),
        ({"solver": "steepest", "gradient": "differences"}, 101),
    ],
)
def test_descent_follows_autograd(name, momentum, cost, settings, batch):
    rate, epochs = 0.02 if batch == 1 else 0.3, 1 if "gradient" in settings else 2
    net, reference, X, y, weights = case(
        name, learning_rate=rate, momentum=momentum, weight_cost=cost, epochs=epochs, **settings
    )
    net.fit(X, y, weights)
    optimiser = torch.optim.SGD(reference.groups(cost), rate, momentum)
    curve = reference.train(optimiser, X, y, epochs, batch, weights)
    np.testing.assert_allclose(net.weights_, reference.flat(), atol=2e-5)
    if batch == len(X):  # the loss is that of the weights which an epoch leaves
        curve = [*curve[1:], *reference.train(optimiser, X, y, 1, batch, weights)]
    np.testing.assert_allclose(net.loss_curve_, curve, rtol=1e-4)


@pytest.mark.parametrize("name", BATCHED)
@pytest.mark.parametrize("device", ["cpu", "torch-cpu"])
def test_adam_follows_pytorch(name, device):
    settings = {"learning_rate": 0.003, "weight_cost": 0.01, "epochs": 3, "batch_size": 33, "precision": "float32"}
    net, reference, X, y, weights = case(name, solver="adam", device=device, **settings)
    reference.train(torch.optim.Adam(reference.groups(0.01), 0.003, eps=3e-7), X, y, 3, 33, weights)
    assert np.quantile(np.abs(net.fit(X, y, weights).weights_ - reference.flat()), 0.99) < 3e-5


@pytest.mark.parametrize("name", BATCHED)
def test_bfloat16_stays_near(name):
    net, reference, X, y, _ = case(
        name, solver="sgd", learning_rate=0.05, epochs=2, batch_size=40, precision="bfloat16"
    )
    first = reference.flat()
    reference.train(torch.optim.SGD(reference.groups(0), 0.05, 0.9), X, y, 2, 40)
    assert np.linalg.norm(net.fit(X, y).weights_ - reference.flat()) < 0.03 * np.linalg.norm(reference.flat() - first)


@pytest.mark.parametrize("name", NETS)
def test_rprop_follows_pytorch_step_by_step(name):
    """Each step starts from the same weights. A gradient so near 0 that float32 cannot tell its sign is set aside."""
    net, reference, X, y, _ = case(name, solver="rprop")
    parameters = reference.weights + reference.biases
    optimiser, certain = torch.optim.Rprop(parameters, 0.1, (0.5, 1.2), (1e-6, 50)), True
    for epochs in range(1, 8):
        reference.train(optimiser, X, y, 1, len(X))
        gradients = [parameter.grad.abs().numpy().T.ravel() for parameter in parameters]
        certain &= np.concatenate([(own == 0) | (own > 2e-6 * own.max()) for own in gradients])
        net.set_params(epochs=epochs).fit(X, y)
        np.testing.assert_allclose(net.weights_[certain], reference.flat()[certain], atol=1e-5)
        copy = Reference(net)
        for parameter, ours in zip(parameters, copy.weights + copy.biases, strict=True):
            parameter.data = ours.data
    assert certain.mean() > 0.8


@pytest.mark.parametrize("name", NETS)
@pytest.mark.parametrize("rows", [1, 101])
def test_outputs(name, rows):
    net, _, X, y, _ = case(name, solver="rprop", epochs=3)
    sums = Reference(net.fit(X, y)).sums(X[:rows]).detach()
    expected = (
        sums
        if net.output == "linear"
        else sums.softmax(1)
        if net.output == "softmax" and sums.shape[1] > 1
        else sums.sigmoid()
    )
    for table in X[:rows], X[:rows].astype(np.float64), np.asfortranarray(X[:rows]):
        np.testing.assert_allclose(net._outputs(table), expected, atol=1e-5)


def test_a_large_net_answers_one_row_as_it_answers_many():
    X, y, _ = problem(80, 203, 37)
    net = cb.MLPClassifier((101, 50), activation="logistic", solver="rprop", epochs=2, standardize=True).fit(X, y)
    np.testing.assert_allclose(net.predict_proba(X[:3]), net.predict_proba(X)[:3], atol=1e-6)


@pytest.mark.parametrize("activation", ["relu", "tanh", "logistic"])
def test_both_engines_drop_the_same_units(activation):
    X, y, _ = problem(101, 43, 5)
    settings = {"dropout": 0.3, "input_dropout": 0.2, "epochs": 2, "precision": "float32", "random_state": 0}
    net = cb.MLPClassifier((40, 20), activation=activation, solver="sgd", learning_rate=0.05, **settings)
    fused, tensors, plain = (
        clone(net).set_params(**own).fit(X, y) for own in ({}, {"device": "torch-cpu"}, {"dropout": 0})
    )
    np.testing.assert_allclose(fused.weights_, tensors.weights_, atol=1e-5)
    assert np.abs(fused.weights_ - plain.weights_).max() > 1e-3


@pytest.mark.parametrize("hidden", [(), (400,), (300, 250, 90)])
@pytest.mark.parametrize("solver", ["online", "adam", "steepest"])
def test_threads_change_only_the_rounding(solver, hidden):
    X, y, _ = problem(150, 1600 if not hidden else 700, 40)
    net = cb.MLPClassifier(hidden, activation="tanh", solver=solver, epochs=2, random_state=0)
    one, three = (clone(net).set_params(threads=threads).fit(X, y) for threads in (1, 3))
    np.testing.assert_allclose(one.weights_, three.weights_, atol=1e-5)
    np.testing.assert_allclose(one.loss_curve_, three.loss_curve_, rtol=1e-5)
