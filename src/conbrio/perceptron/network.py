"""A perceptron's weights and biases as one flat array, which is what kernels, teams and model files hold."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from conbrio.core.compilation import inline_view
from conbrio.core.lanes import window
from conbrio.core.memory import Array, Floats, zeros
from conbrio.dense.operands import BLOCK, blocks
from conbrio.dense.operations import Criterion

# Columns of the layout. A layer's inputs start at PLACE in a vector of all the activities, padded to blocks.
INPUTS, UNITS, STRIDE, WEIGHTS, BIASES, PLACE = range(6)


class Network(NamedTuple):
    values: Floats  # each layer's weights, a row for each unit; and after them each layer's biases
    layout: Array  # a row for each layer, and a last one that holds the ends
    kind: int  # of the hidden units
    criterion: Criterion

    @classmethod
    def of(cls, sizes: Sequence[int], values: Floats, kind: int, criterion: Criterion) -> Network:
        """A network over `values`, which have no padding."""
        return cls(values, _layout(tuple(sizes), 1), kind, criterion)

    @property
    def sizes(self) -> list[int]:
        sizes: list[int] = self.layout[:, INPUTS].tolist()
        return sizes

    def layers(self, values: Array | None = None) -> Iterator[tuple[Array, Array]]:
        """Views of each layer's weights and biases, or of other `values` that are laid out like them."""
        values = self.values if values is None else values
        for inputs, units, stride, weights, biases, _ in self.layout[:-1].tolist():
            yield values[weights:][: units * stride].reshape(units, stride)[:, :inputs], values[biases:][:units]

    def padded(self, multiple: int) -> Network:
        """A network of the same shape and all zeros, whose rows and columns come in multiples."""
        layout = _layout(tuple(self.sizes), multiple)
        return self._replace(values=zeros((int(layout[-1, BIASES]),), np.float32), layout=layout)

    def pad(self, compact: Floats, values: Floats) -> None:
        """Copy `compact` values into `values`, which are laid out like this network's."""
        for part, plain in self._corresponding(values, compact):
            part[...] = plain

    def compact(self, values: Floats) -> Floats:
        """A copy of `values`, which are laid out like this network's, with no padding."""
        compact = np.empty(count_values(self.sizes), np.float32)
        for part, plain in self._corresponding(values, compact):
            plain[...] = part
        return compact

    def _corresponding(self, values: Floats, compact: Floats) -> Iterator[tuple[Floats, Floats]]:
        plain = self.of(self.sizes, compact, self.kind, self.criterion)
        for ours, theirs in zip(self.layers(values), plain.layers(), strict=True):
            yield from zip(ours, theirs, strict=True)


def count_values(sizes: Sequence[int]) -> int:
    return sum((inputs + 1) * units for inputs, units in pairwise(sizes))


@inline_view
def matrix(network: Network, layer: int, values: Floats) -> Floats:
    """A layer's weights in a kernel, from the network's values or from others that are laid out like them."""
    layout = network.layout[layer]
    weights: Floats = window(values, (layout[WEIGHTS],), layout[UNITS], layout[STRIDE])
    return weights


@lru_cache(maxsize=64)
def _layout(sizes: tuple[int, ...], multiple: int) -> Array:
    rounded = [-(-size // multiple) * multiple for size in sizes]
    weights, biases, place = 0, sum(inputs * units for inputs, units in pairwise(rounded)), 0
    rows = []
    for inputs, units, stride, height in zip(sizes, [*sizes[1:], 0], rounded, [*rounded[1:], 0], strict=True):
        rows.append((inputs, units, stride, weights, biases, place))
        weights, biases, place = weights + stride * height, biases + height, place + blocks(inputs) * BLOCK
    return np.array(rows, np.int64)


def count_places(network: Network) -> int:
    """The length of a vector of all the activities."""
    return int(network.layout[-1, PLACE] + blocks(network.layout[-1, INPUTS]) * BLOCK)
