"""Which rows are held out to measure a perceptron's error, when there is no test data."""

import logging
from typing import NamedTuple

import numpy as np

from conbrio.core import random, settings
from conbrio.core.errors import InputError
from conbrio.core.memory import Array
from conbrio.workflows.training_sets import TrainingSet

HOLD_OUT, MOST_HELD_OUT = 0.2, 0.5
LEAST_ROWS = 20  # of fewer, such as XOR's four, none are held out unless the user asks
STREAM = 1000  # of random numbers, apart from the estimators'

log = logging.getLogger(__name__)


class Plan(NamedTuple):
    on: str  # test, hold-out, cross-validation or training
    share: float = 0.0
    folds: int = 0

    def held_rows(self, training: TrainingSet, seed: int) -> list[Array]:
        """For each trial, the rows that it does not learn from. Each class gives its share of them."""
        order = random.generator(seed, STREAM).permutation(_spare_rows(training))
        if training.task == "classification":
            order = order[np.argsort(training.y[order], kind="stable")]
        if self.folds:
            return [np.sort(order[fold :: self.folds]) for fold in range(self.folds)]
        count = max(1, int(self.share * len(order)))
        return [np.sort(order[((np.arange(count) + 0.5) * len(order) / count).astype(int)])]


def plan(training: TrainingSet, hold_out: float | None, folds: int | None) -> Plan:
    """How the error will be measured, from the options --hold-out and --cv."""
    if hold_out is not None and folds is not None:
        raise InputError("--hold-out and --cv are two ways to measure the error. Give only one.")
    if training.test:
        if hold_out or folds is not None:
            raise InputError(f"--hold-out and --cv stand in for test data, and there is {training.test.source}.")
        return Plan("test")
    if hold_out is not None and not 0 <= hold_out <= MOST_HELD_OUT:
        raise InputError(f"--hold-out is a share of the rows, from 0 to {MOST_HELD_OUT}, not {hold_out:g}.")
    spare = len(_spare_rows(training))
    if hold_out is None and folds is None and spare < LEAST_ROWS:
        log.info("There are too few rows to hold any out, so the error is that on the training rows.")
        return Plan("training")
    if hold_out == 0:
        return Plan("training")
    if spare < 4:
        raise InputError("There are too few rows to hold any out. Leave out --hold-out and --cv.")
    if folds is None:
        return Plan("hold-out", share=hold_out or HOLD_OUT)
    return Plan("cross-validation", folds=settings.whole("--cv", folds, least=2, most=spare))


def _spare_rows(training: TrainingSet) -> Array:
    """All but the only examples of their class, which no net could get right without having seen them."""
    if training.task == "regression":
        return np.arange(len(training.y))
    _, codes, counts = np.unique(training.y, return_inverse=True, return_counts=True)
    return np.flatnonzero(counts[codes] > 1)
