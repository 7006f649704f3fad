"""Which units are connected. They are numbered inputs first, then outputs, then hidden units."""

from typing import Any, NamedTuple

import numpy as np

from conbrio.core import settings
from conbrio.core.errors import InputError, as_input_errors
from conbrio.core.memory import Array

INPUT, OUTPUT, HIDDEN = range(3)
LINKED_GROUPS = {
    "paper": [[1, 0, 1], [0, 1, 1], [1, 1, 0]],
    "restricted": [[0, 0, 1], [0, 0, 1], [1, 1, 0]],
    "full": [[1, 1, 1], [1, 1, 1], [1, 1, 1]],
}


class Groups(NamedTuple):
    inputs: int
    outputs: int
    hidden: int

    @property
    def visible(self) -> int:
        return self.inputs + self.outputs

    @property
    def size(self) -> int:
        return sum(self)


def connections(topology: Any, groups: Groups) -> Array:
    """A symmetric matrix of bool, with an empty diagonal."""
    if isinstance(topology, str):
        linked = np.array(LINKED_GROUPS[settings.choice("topology", topology, tuple(LINKED_GROUPS))], bool)
        group = np.repeat([INPUT, OUTPUT, HIDDEN], groups)
        mask = linked[np.ix_(group, group)]
    else:
        with as_input_errors():
            mask = np.asarray(topology)
        if mask.shape != (groups.size, groups.size) or not np.isin(mask, (0, 1)).all():
            raise InputError(
                f"topology must be one of {', '.join(LINKED_GROUPS)}, or a square matrix of 0 and 1 with a row for "
                f"each unit: {groups.inputs} inputs, then {groups.outputs} outputs, then {groups.hidden} hidden."
            )
        mask = (mask != 0) | (mask.T != 0)
    np.fill_diagonal(mask, False)
    return np.asarray(mask)


def neighbour_lists(mask: Array) -> tuple[Array, Array]:
    """Unit u's neighbours are neighbours[starts[u]:starts[u + 1]]."""
    starts = np.concatenate([[0], np.cumsum(mask.sum(axis=1))])
    return starts.astype(np.uint64), np.nonzero(mask)[1].astype(np.uint32)
