"""Generated data for the perceptrons' tests."""

import numpy as np


def problem(rows, inputs, outputs, seed=0):
    """Inputs, with classes and with numbers from 0 to 1 that depend on them."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, inputs)).astype(np.float32) / np.float32(inputs**0.25)
    sums = X @ random.normal(size=(inputs, max(outputs, 2)))
    labels = sums.argmax(axis=1)
    labels[: sums.shape[1]] = np.arange(sums.shape[1])
    return X, labels, 1 / (1 + np.exp(-sums[:, :outputs]))
