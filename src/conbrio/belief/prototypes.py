"""Starting points for Gibbs chains that lie near the data and copy no row of it.

CD-1 shapes a model only near its data. Chains that start elsewhere fall into modes that look nothing like it, so a
saved model needs somewhere to start them from. The means of clusters of rows will do, but a cluster may be one person's
visits. So a cluster counts only if it is large and its mean is far from every row, and the net keeps only hidden states
that are drawn given that mean. The hidden probabilities would not do: they can be solved for the mean itself.
"""

import numpy as np
from scipy.cluster.vq import kmeans, vq

from conbrio.belief.streams import Stream
from conbrio.core import random
from conbrio.core.memory import PIECE_VALUES, Floats

MOST_CLUSTERS, LEAST_MEMBERS = 48, 20  # the members are different rows
LEAST_DISTANCE = 0.2  # from the nearest row, as a share of the rows' root mean squared distance from their own mean


def cluster_means(X: Floats, seed: int) -> Floats:
    generator = random.generator(seed, Stream.CLUSTERS)
    some = X[np.sort(generator.choice(len(X), min(len(X), 5000, max(500, PIECE_VALUES // X.shape[1])), replace=False))]
    some = np.array(list({row.tobytes(): row for row in some}.values()))
    clusters = min(MOST_CLUSTERS, max(1, len(some) // (3 * LEAST_MEMBERS)))
    spread = float(np.sqrt(some.var(axis=0).sum()))
    means, _ = kmeans(some, clusters, 1, spread / 1000, rng=generator)  # scikit-learn's would hang after a fork
    is_large = np.bincount(vq(some, means)[0], minlength=len(means)) >= LEAST_MEMBERS
    return np.asarray(means[is_large & (vq(means, some)[1] > LEAST_DISTANCE * spread)])
