"""The comparison task: a linear unit learns to say whether a stimulus has more of a property than a reference has."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from conbrio.analysis.measurements import checked_activities, checked_values
from conbrio.analysis.options import ComparisonOptions
from conbrio.analysis.weber import WeberFit, fit_weber
from conbrio.belief.readout import LinearReadout
from conbrio.core import settings
from conbrio.core.errors import InputError
from conbrio.core.memory import Array
from conbrio.core.naming import setting
from conbrio.core.options import takes


@dataclass(frozen=True, eq=False)
class Comparison:
    """What `compare` returns. The arrays have an entry for each pair of a reference and a tested value.

    Attributes
    ----------
    weber, accuracy : the fit, and the share of right answers.
    reference, value : the pair.
    trials, larger : its number of stimuli, and the share of them that were answered "larger".

    Examples
    --------
    >>> data = [[4.0], [16.0]], [4, 16]
    >>> answers = cb.analysis.compare(data, data, references=8, span=(0.5, 2))
    >>> answers.ratio, answers.larger
    (array([0.5, 2. ]), array([0., 1.]))
    """

    weber: WeberFit
    accuracy: float
    reference: Array = field(repr=False)
    value: Array = field(repr=False)
    trials: Array = field(repr=False)
    larger: Array = field(repr=False)

    @property
    def ratio(self) -> Array:
        return np.asarray(self.value / self.reference)


@takes(ComparisonOptions)
def compare(train: tuple[Any, Any], test: tuple[Any, Any], options: ComparisonOptions) -> Comparison:
    """Train a `LinearReadout` for each reference to answer "larger", and fit one Weber fraction to all the answers.

    Stimuli equal to a reference have no right answer, and are left out.

    Parameters
    ----------
    train, test : each a pair: activities, and the value of the property for each of their rows.

    Examples
    --------
    >>> counts = np.tile(np.arange(1, 33), 200)
    >>> train, test = np.log(counts)[:, None] + np.random.default_rng(0).normal(0, 0.2, (2, len(counts), 1))
    >>> round(cb.analysis.compare((train, counts), (test, counts)).weber.fraction * 2**0.5, 1)  # the noise's sd
    0.2
    """
    (X, y), (test_X, test_y) = _checked("train", train), _checked("test", test)
    if X.shape[1] != test_X.shape[1]:
        raise InputError(f"The activities of test have {test_X.shape[1]:,} columns, and train's {X.shape[1]:,}.")
    train_rows, test_rows = trials_of(y, options), trials_of(test_y, options, "test")
    conditions = []
    for reference, rows in train_rows.items():
        answers = _answers(X[rows], y[rows] > reference, test_X[test_rows[reference]])
        values, places, counts = np.unique(test_y[test_rows[reference]], return_inverse=True, return_counts=True)
        conditions.append((np.full(len(values), reference), values, counts, np.bincount(places, answers) / counts))
    against, value, trials, larger = map(np.concatenate, zip(*conditions, strict=True))
    accuracy = float(np.average(np.where(value > against, larger, 1 - larger), weights=trials))
    return Comparison(fit_weber(value / against, larger, trials), accuracy, against, value, trials, larger)


def _checked(name: str, pair: Any) -> tuple[Array, Array]:
    activities, values = settings.pair(name, pair, "activities, values")
    table = checked_activities(activities)
    return table, checked_values(f"The property in {name}", values, len(table))


def _answers(X: Array, larger: Array, test_X: Array) -> Array:
    """The threshold lies midway between the two answers' mean outputs, so that the commoner one is not favoured."""
    readout = LinearReadout().fit(X, larger)
    means = np.array([X[rows].mean(axis=0, dtype=np.float64) for rows in (larger, ~larger)])
    return np.asarray(readout.decision_function(test_X) > readout.decision_function(means).mean())


def trials_of(values: Array, options: ComparisonOptions, part: str = "training") -> dict[float, Array]:
    """For each reference, a mask of the stimuli that are compared with it."""
    ends = checked_values(setting("span"), options.span, positive=True)
    if len(ends) != 2 or not ends[0] < 1 < ends[1]:
        raise InputError(f"{setting('span')} must be a ratio below 1 and a ratio above it, not {options.span}.")
    trials = {}
    for reference in checked_values(setting("references"), options.references, positive=True).tolist():
        low, high = reference * ends * (1 - 1e-12, 1 + 1e-12)  # so that rounding drops no value at an end
        below, above = (low <= values) & (values < reference), (reference < values) & (values <= high)
        if not (below.any() and above.any()):
            raise InputError(
                f"The reference {reference:g} needs {part} stimuli on both sides of it, between {low:g} and {high:g}. "
                f"Theirs run from {values.min():g} to {values.max():g}. "
                f"Choose other {setting('references')}, or a wider {setting('span')}."
            )
        trials[reference] = below | above
    return trials
