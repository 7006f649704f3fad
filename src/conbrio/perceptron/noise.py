"""How much of the targets no net should try to learn, estimated by two quick learners on a sample of the rows."""

import numpy as np

from conbrio.core.threads import blas_threads
from conbrio.dense.operations import Criterion, Examples

SAMPLE = 400
RIDGE = 0.01  # as a share of the inputs' mean variance


@blas_threads(1)
def noise(examples: Examples, criterion: Criterion, classifies: bool) -> float:
    """The share of the targets' variance that neither a linear model nor the nearest neighbour explains.

    It is less again where the neighbour does far better, since a net then needs the freedom to bend.
    """
    rows = np.linspace(0, len(examples.inputs) - 1, min(len(examples.inputs), SAMPLE)).astype(int)
    sample = examples.inputs[rows], criterion.expanded(examples.targets[rows])
    X, Y = (table - table.mean(axis=0, dtype=np.float64) for table in sample)
    products, variance = X @ X.T, np.square(Y).sum()
    lengths = products.diagonal()
    if len(rows) < 20 or not variance or not lengths.any():
        return 0.0
    nearest = (lengths - 2 * products + np.diag(np.full(len(rows), np.inf))).argmin(axis=1)
    by_neighbour = np.square(Y - Y[nearest]).sum() / 2  # both rows carry noise
    # Ridge regression's errors with each row left out in turn. The added constant lets the model have an offset.
    inverse = np.linalg.inv(products + lengths.sum() + RIDGE * lengths.sum() / X.shape[1] * np.eye(len(rows)))
    by_ridge = np.square(inverse @ Y / inverse.diagonal()[:, None]).sum()
    bend = min(1, 2 * by_neighbour / by_ridge) if by_ridge else 1
    share = min(by_neighbour, by_ridge, variance) / variance
    # A few wrong labels draw the cross-entropy's weights out further than their share suggests.
    return float((0.8 * share**0.5 if classifies else share) * bend**3)
