"""The order of the patterns in each epoch. It depends on the seed and the epoch alone."""

import numpy as np

from conbrio.core import random
from conbrio.core.compilation import kernel
from conbrio.core.memory import Array
from conbrio.perceptron.streams import Stream


class Orders:
    def __init__(self, rows: int, seed: int, shuffle: bool) -> None:
        self._rows, self._key = rows, random.key(seed, Stream.ORDER) if shuffle else None
        self._first, self._orders = 0, np.empty((0, rows), np.int64)

    def of(self, first: int, epochs: int) -> Array:
        """A row for each of so many epochs. The last answer is kept, since a long epoch is taken in parts."""
        if (first, epochs) != (self._first, len(self._orders)):
            self._first, self._orders = first, np.arange(self._rows)[None].repeat(epochs, axis=0)
            if self._key:
                _shuffle(self._orders, self._key[0], first)
        return self._orders


@kernel
def _shuffle(orders: Array, key: int, first: int) -> None:
    """Fisher and Yates."""
    for epoch in range(len(orders)):
        order = orders[epoch]
        for i in range(1, len(order)):
            j = (random.salted(key, first + epoch, 0, i) & 0xFFFFFFFF) * (i + 1) >> 32
            order[i], order[j] = order[j], order[i]
