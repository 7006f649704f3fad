"""Tuning curves: each unit's activity against one property of the stimuli."""

from typing import Any, NamedTuple

import numpy as np

from conbrio.analysis.measurements import checked_activities, checked_values
from conbrio.core import settings
from conbrio.core.memory import Array


class Tuning(NamedTuple):
    """What `tuning_curves` returns.

    Attributes
    ----------
    levels, stimuli : the property's levels, rising, and the number of stimuli at each.
    mean, sd : of the activities, as (levels, units).
    """

    levels: Array
    stimuli: Array
    mean: Array
    sd: Array


def tuning_curves(activities: Any, values: Any, *, most_levels: int = 100) -> Tuning:
    """Each unit's mean activity, and its sd, at each value of a property.

    Parameters
    ----------
    activities : a row for each stimulus, and a column for each unit.
    values : the property, for each stimulus.
    most_levels : more values than this are put into so many groups of like size, each known by its mean.

    Examples
    --------
    >>> cb.analysis.tuning_curves([[0.1], [0.3], [0.9]], [1, 1, 2]).mean.ravel()
    array([0.2, 0.9])
    """
    table = checked_activities(activities)
    values = checked_values("The property", values, len(table))
    groups = grouped(values, settings.whole("most_levels", most_levels))
    moments = [(part.mean(axis=0), part.std(axis=0)) for part in (table[rows].astype(np.float64) for rows in groups)]
    mean, sd = np.stack(moments, axis=1)
    levels = [values[rows].mean() if np.ptp(values[rows]) else values[rows[0]] for rows in groups]
    return Tuning(np.array(levels), np.array([len(rows) for rows in groups]), mean, sd)


def grouped(values: Array, most: int) -> list[Array]:
    """The rows of each value, or of each of up to `most` quantiles. Equal values stay together."""
    order = np.argsort(values, kind="stable")
    firsts = np.unique(values)
    if len(firsts) > most:
        firsts = np.unique(values[order[np.arange(most) * len(values) // most]])
    return np.split(order, np.searchsorted(values[order], firsts[1:]))
