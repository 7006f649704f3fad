"""How the learners' states at the end of an era become the start of the next.

A learner that diverged has an infinite loss, and no part in the result. The rule's memory is a plain mean over the
learners whose weights are used.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from conbrio.core.memory import Array, Floats

type Candidate = Callable[[], Floats]  # makes its weights, so that only those being evaluated take memory
type Evaluate = Callable[[Sequence[Candidate]], Array]  # their losses

REACHES = 2, 4
SHRINKS = 0.9, 0.97


def mean(start: Floats, states: Floats, losses: Array, evaluate: Evaluate) -> tuple[Floats, float]:
    """The plain mean of the learners' weights, as in Venkateswaran and Obradovic."""
    state = _mean(states, np.flatnonzero(np.isfinite(losses)))
    return state, float(evaluate([lambda: state[0]])[0])


def search(start: Floats, states: Floats, losses: Array, evaluate: Evaluate) -> tuple[Floats, float]:
    """The lowest loss among the best learner, the means of the best two, three and all, and longer steps their way.

    Then smaller weights are tried, which undoes the over-confidence that a high rate leaves.
    """
    ranked = np.argsort(losses, kind="stable")[: np.isfinite(losses).sum()]
    counts = sorted({min(count, len(ranked)) for count in (1, 2, 3, len(ranked))})
    steps = [(count, 1) for count in counts] + [(count, reach) for count in {1, len(ranked)} for reach in REACHES]

    def step(count: int, reach: int) -> Floats:
        weights = _mean(states[:, 0], ranked[:count])
        return weights if reach == 1 else start + reach * (weights - start)

    scores = [losses.min(), *evaluate([partial(step, *each) for each in steps[1:]])]
    count, reach = steps[int(np.argmin(scores))]
    weights = step(count, reach)
    scores = [min(scores), *evaluate([partial(np.multiply, weights, shrink) for shrink in SHRINKS])]
    state = _mean(states, ranked[:count])
    state[0] = weights * (1, *SHRINKS)[int(np.argmin(scores))]
    return state, float(min(scores))


def _mean(values: Floats, learners: Array) -> Floats:
    return np.asarray(sum(values[learner] for learner in learners) / len(learners))


COMBINERS = {"search": search, "mean": mean}
