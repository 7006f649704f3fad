"""One condition of a study: several nets that differ only in their seeds, and their errors."""

from typing import Any, NamedTuple

import numpy as np

from conbrio.belief import repeats as together
from conbrio.belief.dbn import DBN
from conbrio.belief.rbm import RBM
from conbrio.belief.readout import LinearReadout
from conbrio.core import settings
from conbrio.core.errors import InputError
from conbrio.core.memory import Array
from conbrio.models import readouts
from conbrio.models.options import MOST_REPEATS
from conbrio.parallel.team import Team


class Repeats(NamedTuple):
    nets: list[RBM | DBN]
    readouts: list[LinearReadout]  # of the top layers; empty without labels
    errors: Array

    @property
    def mean(self) -> float:
        return float(self.errors.mean())

    @property
    def sd(self) -> float:
        return float(self.errors.std(ddof=1)) if len(self.errors) > 1 else np.nan

    def __repr__(self) -> str:
        return f"<{len(self.nets)} nets: mean error {self.mean:.4g}, sd {self.sd:.2g}>"


def repeat(
    net: RBM | DBN,
    X: Any,
    y: Any = None,
    *,
    repeats: int = 10,
    test: tuple[Any, Any] | None = None,
    frozen: Any = (),
    team: Team | None = None,
) -> Repeats:
    """Train copies of an RBM or a DBN, whose seeds count on from its `random_state`. On a GPU they train together.

    Parameters
    ----------
    net, X : the net, which is not changed, and its training rows.
    y : with labels, each error is that of a linear readout from the top layer. Without, it is the top layer's
        reconstruction error in its last epoch.
    repeats : how many copies.
    test : a pair (X, y) to measure the readouts on; by default the training rows.
    frozen, team : as for the net's `fit`.

    Examples
    --------
    >>> X, y = np.repeat(np.eye(2), 20, axis=0), np.repeat([0, 1], 20)
    >>> cb.repeat(cb.RBM(4, random_state=0), X, y, repeats=3)
    <3 nets: mean error 0, sd 0>
    """
    if not isinstance(net, RBM | DBN):
        raise InputError(f"repeat takes an RBM or a DBN, not a {type(net).__name__}.")
    readouts.check_pairs(None if y is None else (X, y), test)
    nets, team = together.copies(net, settings.whole("repeats", repeats, most=MOST_REPEATS)), team or Team()
    fitted = []
    for number in together.train([together.Repeat(copy) for copy in nets], X, frozen, team, resume=False):
        if y is not None:
            copy = nets[number]
            held_out = test and readouts.checked(copy, test)
            fitted.append(readouts.fit_readout(copy, readouts.checked(copy, (X, y)), held_out, len(copy.layers_)))
    errors = [scores.error for _, scores in fitted] or [[np.nan, *copy.layers_[-1].error_curve_][-1] for copy in nets]
    return Repeats(nets, [readout for readout, _ in fitted], np.array(errors))
