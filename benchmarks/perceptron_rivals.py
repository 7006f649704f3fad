"""The rivals of the perceptrons. Each function returns a program that trains for so many epochs."""

import ctypes
import ctypes.util
import tempfile
import warnings
from collections.abc import Callable
from itertools import pairwise

import numpy as np

Program = Callable[[], object]
FANN_RULES = {"online": 0, "steepest": 1, "rprop": 2, "quickprop": 3}
FANN_LOGISTIC = 3


def in_fann(X: np.ndarray, Y: np.ndarray, hidden: tuple[int, ...], solver: str, epochs: int) -> Program:
    """The float build of FANN, with logistic units. The weights are drawn afresh in each run, as a fit draws them."""
    fann = ctypes.CDLL(ctypes.util.find_library("floatfann"))
    fann.fann_create_standard_array.restype = fann.fann_read_train_from_file.restype = ctypes.c_void_p
    sizes = X.shape[1], *hidden, Y.shape[1]
    with tempfile.NamedTemporaryFile("w") as file:
        np.savetxt(file, np.hstack([X, Y]), "%.5f", header=f"{len(X)} {sizes[0]} {sizes[-1]}", comments="")
        file.flush()
        patterns = ctypes.c_void_p(fann.fann_read_train_from_file(file.name.encode()))

    def train() -> None:
        net = ctypes.c_void_p(fann.fann_create_standard_array(len(sizes), (ctypes.c_uint * len(sizes))(*sizes)))
        fann.fann_set_training_algorithm(net, FANN_RULES[solver])
        fann.fann_set_activation_function_hidden(net, FANN_LOGISTIC)
        fann.fann_set_activation_function_output(net, FANN_LOGISTIC)
        fann.fann_set_learning_rate(net, ctypes.c_float(0.05))
        fann.fann_train_on_data(net, patterns, epochs, 0, ctypes.c_float(-1))
        fann.fann_destroy(net)

    return train


def in_torch(X: np.ndarray, y: np.ndarray, hidden: tuple[int, ...], batch: int, bfloat16: bool) -> Program:
    """An epoch of fused Adam on ReLU units."""
    import torch

    sizes = X.shape[1], *hidden
    layers = [part for pair in pairwise(sizes) for part in (torch.nn.Linear(*pair), torch.nn.ReLU())]
    net = torch.nn.Sequential(*layers, torch.nn.Linear(sizes[-1], int(y.max()) + 1))
    adam = torch.optim.Adam(net.parameters(), fused=True)
    batches = list(zip(torch.tensor(X).split(batch), torch.tensor(y, dtype=torch.int64).split(batch), strict=True))

    def train() -> None:
        for inputs, labels in batches:
            adam.zero_grad()
            with torch.autocast("cpu", enabled=bfloat16):
                loss = torch.nn.functional.cross_entropy(net(inputs), labels)
            loss.backward()
            adam.step()

    return train


def in_jax(X: np.ndarray, y: np.ndarray, hidden: tuple[int, ...], batch: int) -> Program:
    """The same, with the whole epoch compiled."""
    import jax
    import jax.numpy as jnp

    def loss(layers: list, inputs: jax.Array, labels: jax.Array) -> jax.Array:
        for weights, biases in layers[:-1]:
            inputs = jax.nn.relu(inputs @ weights + biases)
        logs = jax.nn.log_softmax(inputs @ layers[-1][0] + layers[-1][1])
        return -jnp.take_along_axis(logs, labels[:, None], axis=1).mean()

    def step(state: tuple, patterns: tuple) -> tuple:
        layers, means, squares, count = state
        slopes = jax.grad(loss)(layers, *patterns)
        means = jax.tree.map(lambda mean, slope: 0.9 * mean + 0.1 * slope, means, slopes)
        squares = jax.tree.map(lambda square, slope: 0.999 * square + 0.001 * slope**2, squares, slopes)
        rate = 0.001 * jnp.sqrt(1 - 0.999**count) / (1 - 0.9**count)
        layers = jax.tree.map(lambda w, m, v: w - rate * m / (jnp.sqrt(v) + 1e-8), layers, means, squares)
        return (layers, means, squares, count + 1), None

    sizes, random, whole = (X.shape[1], *hidden, int(y.max()) + 1), np.random.default_rng(0), len(X) // batch * batch
    shapes = list(pairwise(sizes))
    layers = [
        (jnp.asarray(random.normal(0, shape[0] ** -0.5, shape), "float32"), jnp.zeros(shape[1])) for shape in shapes
    ]
    state = layers, *[jax.tree.map(jnp.zeros_like, layers)] * 2, 1.0
    batches = jnp.asarray(X[:whole]).reshape(-1, batch, sizes[0]), jnp.asarray(y[:whole], "int32").reshape(-1, batch)
    epoch = jax.jit(lambda state, batches: jax.lax.scan(step, state, batches)[0])
    return lambda: jax.block_until_ready(epoch(state, batches))


def fit_scikit_learn(X: np.ndarray, y: np.ndarray, hidden: tuple[int, ...], batch: int) -> object:
    from sklearn.neural_network import MLPClassifier

    with warnings.catch_warnings(action="ignore"):
        return MLPClassifier(hidden, batch_size=batch, max_iter=1).fit(X, y)
