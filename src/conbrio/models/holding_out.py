"""Which rows are held out to measure a perceptron's error, when there is no test data."""

import logging
from typing import NamedTuple

import numpy as np

from conbrio.core import random, settings
from conbrio.core.errors import InputError
from conbrio.core.memory import Array
from conbrio.core.naming import setting
from conbrio.models.options import MOST_HELD_OUT
from conbrio.models.training_set import TrainingSet
from conbrio.preparation.table_preparer import TablePreparer

HOLD_OUT = 0.2
LEAST_ROWS = 20  # of fewer, such as XOR's four, none are held out unless the user asks
STREAM = 1000  # of random numbers, apart from the estimators'

log = logging.getLogger(__name__)


class Plan(NamedTuple):
    on: str  # test, hold-out, cross-validation or training
    share: float = 0.0
    folds: int = 0

    def held_rows(self, training: TrainingSet, seed: int) -> list[Array]:
        """For each trial, the rows that it does not learn from: whole subjects, of which each class gives its share."""
        _, subjects = _subjects(training)
        order = random.generator(seed, STREAM).permutation(_spare(training, subjects))
        if training.task == "classification":
            order = order[np.argsort(training.y[order], kind="stable")]
        if self.folds:
            trials = [order[fold :: self.folds] for fold in range(self.folds)]
        else:
            count = max(1, int(self.share * len(order)))
            trials = [order[((np.arange(count) + 0.5) * len(order) / count).astype(int)]]
        return [np.flatnonzero(np.isin(subjects, held)) for held in trials]


def plan(training: TrainingSet, hold_out: float | None, folds: int | None) -> Plan:
    """How the error will be measured."""
    both = f"{setting('hold_out')} and {setting('cv')}"
    if hold_out is not None and folds is not None:
        raise InputError(f"{both} are two ways to measure the error. Give only one.")
    if training.test:
        if hold_out or folds is not None:
            raise InputError(f"{both} stand in for test data, and there is {training.test.source}.")
        return Plan("test")
    if hold_out is not None and not 0 <= hold_out <= MOST_HELD_OUT:
        raise InputError(f"{setting('hold_out')} is a share of the rows, from 0 to {MOST_HELD_OUT}, not {hold_out:g}.")
    identifier, subjects = _subjects(training)
    spare = len(_spare(training, subjects))
    if hold_out is None and folds is None and spare < LEAST_ROWS:
        log.info("There are too few rows to hold any out, so the error is that on the training rows.")
        return Plan("training")
    if hold_out == 0:
        return Plan("training")
    if spare < 4:
        raise InputError(f"There are too few rows to hold any out. Leave out {both}.")
    if identifier:
        log.info("Rows with the same %s are held out together, so the error is that for new ones.", identifier)
    if folds is None:
        return Plan("hold-out", share=hold_out or HOLD_OUT)
    return Plan("cross-validation", folds=settings.whole(setting("cv"), folds, least=2, most=spare))


def _subjects(training: TrainingSet) -> tuple[str | None, Array]:
    """The identifier that repeats most, if any does, and for each row the first one that has the same value of it.

    A net that has seen one of a patient's rows knows the others by more than it would know a new patient.
    """
    rows = np.arange(len(training.y))
    name, subjects, fewest = None, rows, len(rows)
    preparer = training.preparation
    for identifier in preparer.names_of("identifier") if isinstance(preparer, TablePreparer) else ():
        codes, _ = training.raw[identifier].factorize()
        _, firsts, places = np.unique(np.where(codes < 0, -1 - rows, codes), return_index=True, return_inverse=True)
        repeats = len(firsts) < fewest and np.bincount(places).max() <= HOLD_OUT * len(rows)  # more is a placeholder
        if repeats and len(_spare(training, firsts[places])) >= LEAST_ROWS:
            name, subjects, fewest = identifier, firsts[places], len(firsts)
    return name, subjects


def _spare(training: TrainingSet, subjects: Array) -> Array:
    """All but the only subjects of their class, which no net could get right without having seen them."""
    firsts = np.unique(subjects)
    if training.task != "classification":
        return firsts
    _, codes, counts = np.unique(training.y[firsts], return_inverse=True, return_counts=True)
    return firsts[counts[codes] > 1]
