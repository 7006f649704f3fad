"""Which properties of the stimuli each unit follows, by Stoianov and Zorzi's regression."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from conbrio.analysis.measurements import checked_activities, checked_values
from conbrio.core import settings
from conbrio.core.errors import InputError
from conbrio.core.memory import Array, pieces
from conbrio.core.phrases import listed

LEAST_R_SQUARED, MOST_OTHER = 0.1, 0.1


@dataclass(frozen=True, eq=False)
class Selectivity:
    """What `regress_units` returns. A unit that never changes has zeros.

    Attributes
    ----------
    r_squared : the share of each unit's variance that the properties explain.
    coefficients : each unit's, by property.

    Examples
    --------
    >>> cb.analysis.Selectivity(np.array([0.0, 0.8]), {"area": np.array([0.0, 0.9])}).detectors("area")
    array([1])
    """

    r_squared: Array
    coefficients: dict[str, Array]

    def detectors(self, of: str, *, least_r_squared: float = LEAST_R_SQUARED, most_other: float = MOST_OTHER) -> Array:
        """The units that follow one property and have a small coefficient for every other, the best explained first."""
        settings.choice("The property", of, list(self.coefficients))
        chosen = self.r_squared >= settings.real("least_r_squared", least_r_squared)
        for other in self.coefficients.keys() - {of}:
            chosen &= np.abs(self.coefficients[other]) < settings.real("most_other", most_other)
        units = np.flatnonzero(chosen)
        return units[np.argsort(-self.r_squared[units], kind="stable")]


def regress_units(activities: Any, properties: Mapping[str, Any], *, log: bool = True) -> Selectivity:
    """Regress each unit's activity on all the properties together.

    Both sides are standardised, so a coefficient does not depend on how widely its unit's activity ranges.

    Parameters
    ----------
    activities : a row for each stimulus, and a column for each unit.
    properties : by name, each with a value for each stimulus.
    log : regress on their logarithms.

    Examples
    --------
    >>> count, area = np.random.default_rng(0).uniform(1, 32, (2, 100))
    >>> units = cb.analysis.regress_units(np.log([area, count]).T, {"numerosity": count, "area": area})
    >>> units.detectors("numerosity")
    array([1])
    """
    table = checked_activities(activities)
    design = design_of(properties, len(table), log)
    mean = table.mean(axis=0, dtype=np.float64)
    squares, products = np.zeros(table.shape[1]), np.zeros((design.shape[1], table.shape[1]))
    for run in pieces(*table.shape):
        centred = table[run] - mean
        squares += np.einsum("ru,ru->u", centred, centred)
        products += design[run].T @ centred
    varies = table.min(axis=0) < table.max(axis=0)
    correlations = np.divide(products, np.sqrt(squares), out=np.zeros_like(products), where=varies)
    coefficients = np.linalg.solve(design.T @ design, correlations)
    return Selectivity((coefficients * correlations).sum(axis=0), dict(zip(properties, coefficients, strict=True)))


def design_of(properties: Mapping[str, Any], rows: int, log: bool) -> Array:
    """A centred column of length 1 for each property."""
    if not hasattr(properties, "keys") or not (names := list(properties)):
        raise InputError('Give the properties by name, as in {"numerosity": counts, "area": areas}.')
    design = np.column_stack([checked_values(name, properties[name], rows, positive=log) for name in names])
    if (constant := np.ptp(design, axis=0) == 0).any():
        raise InputError(f"Every stimulus has the same {names[constant.argmax()]}, so no unit can follow it.")
    design = np.log(design) if settings.flag("log", log) else design
    design -= design.mean(axis=0)
    design /= np.linalg.norm(design, axis=0)
    if np.linalg.eigvalsh(design.T @ design)[0] < 1e-9:
        raise InputError(
            f"In these stimuli one of the properties ({listed(names)}) follows from the rest, so their effects cannot "
            "be told apart. Use stimuli in which they vary separately."
        )
    return np.asarray(design)
