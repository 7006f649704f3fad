"""The encoder tasks of Ackley, Hinton and Sejnowski (1985): two groups of units agree through a few hidden ones."""

import numpy as np

from conbrio.core import settings
from conbrio.core.memory import Array, check_fits


def encoder(size: int) -> tuple[Array, Array]:
    """The inputs and outputs of `size` patterns. Each has the same one unit on in both groups."""
    size = settings.whole("size", size, 2)
    check_fits(2 * size**2, f"An encoder of {size:,} patterns")
    return np.eye(size, dtype=np.int8), np.eye(size, dtype=np.int8)


def distinct_codes(weights: Array, biases: Array, size: int) -> int:
    """How many different states the hidden units prefer as each pattern is clamped. The task is solved at `size`.

    The hidden units come last, and are not linked to each other.
    """
    fields = np.hstack(encoder(size)) @ weights[: 2 * size, 2 * size :] + biases[2 * size :]
    return len(np.unique(fields > 0, axis=0))
