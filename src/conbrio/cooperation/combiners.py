"""How an era's weights become the start of the next. Each combiner proposes blends, and the lowest loss wins.

A blend is a coefficient for each learner's change over the era.
"""

from collections.abc import Callable

import numpy as np

from conbrio.core.memory import Array

REACHES = 2, 4


def mean(losses: Array) -> Array:
    """The paper's. A learner that diverged has an infinite loss, and no part in any blend."""
    sound = np.isfinite(losses)
    return np.array([sound / sound.sum()])


def search(losses: Array) -> Array:
    """The best learner, the mean of the best two, of the best three and so on, and steps beyond the first and last."""
    ranked = np.argsort(losses, kind="stable")[: np.isfinite(losses).sum()]
    counts = sorted({1, len(ranked)} | {count for count in (2, 3) if count < len(ranked)})
    means = [np.isin(np.arange(len(losses)), ranked[:count]) / count for count in counts]
    return np.unique([*means, *(reach * blend for blend in (means[0], means[-1]) for reach in REACHES)], axis=0)


COMBINERS: dict[str, Callable[[Array], Array]] = {"search": search, "mean": mean}
