"""Starting points for Gibbs chains that lie near the data and reveal no row of it.

CD-1 shapes a model only near its data. Chains that start elsewhere, or run for long, fall into modes that look nothing
like it, so a saved model needs somewhere to start them from.
"""

import numpy as np
from sklearn.cluster import KMeans

from conbrio.core import random
from conbrio.core.memory import PIECE_VALUES, Floats

MOST_PROTOTYPES, LEAST_MEMBERS = 48, 10


def prototypes(X: Floats, seed: int) -> Floats:
    """The means of clusters of rows, each of at least LEAST_MEMBERS different ones."""
    rows = min(len(X), 5000, max(500, PIECE_VALUES // X.shape[1]))
    some = X[np.sort(random.generator(seed).choice(len(X), rows, replace=False))]
    some = np.array(list({row.tobytes(): row for row in some}.values()))  # or a repeated row could be its own cluster
    clusters = min(MOST_PROTOTYPES, max(1, len(some) // (3 * LEAST_MEMBERS)))
    labels = KMeans(clusters, init="random", n_init=1, max_iter=10, random_state=seed % 2**32).fit_predict(some)
    large = np.flatnonzero(np.bincount(labels) >= LEAST_MEMBERS)
    return np.array([some[labels == cluster].mean(axis=0) for cluster in large], np.float32).reshape(-1, X.shape[1])
