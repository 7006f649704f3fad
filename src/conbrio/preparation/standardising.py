"""A net's own standardising of real values."""

from typing import NamedTuple

import numpy as np

from conbrio.core.memory import Array, Floats, map_rows, pieces

TAME = 10.0  # the largest magnitude that a net learns from well
FAINT = 0.1  # the least range that its widest column needs
WIDEST = 20  # no column is stretched over more than this, as a rare pixel or category would be


class Scaling(NamedTuple):
    """(value - centre) * factor. With empty arrays, values stay as they are."""

    centre: Array
    factor: Array

    @classmethod
    def none(cls) -> Scaling:
        return cls(np.zeros(0), np.zeros(0))

    @classmethod
    def standard(cls, table: Array) -> Scaling:
        """Nothing can be learned about a constant column, so its factor is 0."""
        centre = table.mean(axis=0, dtype=np.float64)
        squares = sum(np.square(table[run] - centre).sum(axis=0) for run in pieces(*table.shape))
        span = table.max(axis=0).astype(np.float64) - table.min(axis=0)
        spread = np.maximum(np.sqrt(squares / len(table)), span / WIDEST)
        return cls(centre, np.divide(1, spread, out=np.zeros_like(spread), where=span > 0))

    @classmethod
    def bounded(cls, peak: float, columns: int) -> Scaling:
        """One factor for all columns, which any few rows are enough to choose."""
        return cls(np.zeros(columns), np.full(columns, 1 / peak)) if peak > TAME else cls.none()

    def apply(self, table: Array) -> Floats:
        if not len(self.centre):
            is_ready = table.dtype == np.float32 and table.flags.c_contiguous
            return table if is_ready else map_rows(np.asarray, table, table.shape[1])
        return map_rows(lambda rows: (rows - self.centre) * self.factor, table, table.shape[1])

    def undo(self, table: Array) -> Array:
        if not len(self.centre):
            return table.astype(np.float64)
        return np.asarray(table * self._spread + self.centre)

    def before(self, weights: Array, biases: Array) -> tuple[Array, Array]:
        """A layer, with weights as (inputs, units), that does the same from values that are not scaled."""
        if not len(self.centre):
            return weights, biases
        return weights * self.factor[:, None], biases - (self.centre * self.factor) @ weights

    def behind(self, weights: Array, biases: Array) -> tuple[Array, Array]:
        """The reverse of `before`."""
        return weights * self._spread[:, None], biases + self.centre @ weights

    def after(self, weights: Array, biases: Array) -> tuple[Array, Array]:
        """A linear layer that also undoes this scaling."""
        return (weights * self._spread, self.undo(biases)) if len(self.centre) else (weights, biases)

    @property
    def _spread(self) -> Array:
        return np.asarray(np.divide(1, self.factor, out=np.zeros_like(self.factor), where=self.factor > 0))


def is_tame(table: Array, peak: float) -> bool:
    """Whether a net can learn from values as they are. A few rows usually settle that they vary enough."""
    parts = table[:: -(-len(table) // 100)], table
    return peak <= TAME and any(np.ptp(part, axis=0).max() >= FAINT for part in parts)
