"""Four learners with automatic rates, against the best of nine fixed rates picked in hindsight.

A toy task is solved when every point gets its class. On a table the best rate is the one with the lowest median
validation loss, and a seed is solved within 5% of that rate's lowest loss for that seed. An unsolved seed counts as
infinitely many epochs. The control is four learners at the cohort's first rates that never meet.
"""

import argparse
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tables
from sklearn.base import clone
from sklearn.model_selection import train_test_split
from timing import heading, row

import conbrio as cb
from conbrio.cooperation.rates import ladder

TOY_RATES = 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10
TABLE_RATES = 0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1
TOY_EPOCHS, TABLE_EPOCHS = 30_000, 200
FOR_TUNING = "breast cancer", "8 x 8 digits", "Friedman's function", "building"


class Task(NamedTuple):
    name: str
    net: Any
    X: np.ndarray
    y: np.ndarray
    validation: tuple[np.ndarray, np.ndarray] | None = None

    def alone(self, seed: int, **settings: Any) -> Any:
        """A fitted net, or None if it diverged."""
        try:
            net = clone(self.net).set_params(random_state=seed, **settings)
            return net.fit(self.X, self.y, validation=self.validation)
        except cb.DivergenceError:
            return None

    def together(self, seed: int, goal: Any, **settings: Any) -> cb.Cooperative:
        net = clone(self.net).set_params(random_state=seed, stop_at=goal)
        return cb.Cooperative(net, **settings).fit(self.X, self.y, validation=self.validation)


def paper_net(hidden: int) -> cb.MLPClassifier:
    settings = {"activation": "logistic", "output": "logistic", "solver": "online", "stop_at": "learned"}
    return cb.MLPClassifier(hidden, epochs=TOY_EPOCHS, threads=1, **settings)


def tasks(folder: Path | None) -> Iterator[Task]:
    for scaled, how in (False, "raw"), (True, "scaled"):
        yield Task(f"letters, {how}", paper_net(9), *cb.letters(scaled))
        yield Task(f"spirals, {how}", paper_net(5), *cb.spirals(40, scaled))
    for table in *tables.built_in(), *(tables.public(folder) if folder else ()):
        if table.name in (*FOR_TUNING, "thyroid", "wine as classes", "wine as a number", "diabetes1"):
            X, held_X, y, held_y = train_test_split(table.X, table.y, random_state=0)
            kind = cb.MLPClassifier if table.has_classes else cb.MLPRegressor
            net = kind(32, solver="sgd", epochs=TABLE_EPOCHS, standardize=True, threads=1)
            yield Task(table.name, net, X, y, (held_X, held_y))


def epochs_of(net: Any) -> float:
    return net.n_epochs_ if net is not None and net.stopped_ else np.inf


def hindsight(task: Task, seeds: range) -> tuple[float, list[Any], np.ndarray]:
    """The best fixed rate, each seed's goal, and the epochs that this rate takes to it."""
    if not task.validation:
        epochs = {r: np.array([epochs_of(task.alone(seed, learning_rate=r)) for seed in seeds]) for r in TOY_RATES}
        best = min(epochs, key=lambda rate: (np.isinf(epochs[rate]).sum(), np.median(epochs[rate])))
        return best, ["learned"] * len(seeds), epochs[best]
    curves = {}
    for rate in TABLE_RATES:
        nets = [task.alone(seed, learning_rate=rate) for seed in seeds]
        curves[rate] = np.array(
            [np.full(TABLE_EPOCHS, np.inf) if n is None else n.validation_loss_curve_ for n in nets]
        )
    best = min(curves, key=lambda rate: np.median(curves[rate].min(axis=1)))
    goals = 1.05 * curves[best].min(axis=1)
    return best, goals.tolist(), 1.0 + (curves[best] <= goals[:, None]).argmax(axis=1)


def summary(epochs: Any) -> str:
    return f"{np.isfinite(epochs).sum()}, {np.median(epochs):,.0f}".replace("inf", "never")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=Path, help="a folder with the public tables")
    parser.add_argument("--seeds", type=int, default=20)
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    heading("Task", "Best rate", "Alone: solved, epochs", "Cooperating", "Ratio", "Work", "Plain mean", "Never meeting")
    for task in tasks(options.tables):
        seeds = range(200, 200 + options.seeds)  # the defaults were chosen on lower ones
        rate, goals, alone = hindsight(task, seeds)
        cohorts, means, apart = [], [], []
        for seed, goal in zip(seeds, goals, strict=True):
            cohorts.append(task.together(seed, goal))
            means.append(epochs_of(task.together(seed, goal, combine="mean").best_estimator_))
            rates = ladder(cohorts[-1].best_estimator_.settings_["learning_rate"], 4)
            apart.append(min(epochs_of(task.alone(seed, learning_rate=r, stop_at=goal)) for r in rates))
        together = [epochs_of(cohort.best_estimator_) for cohort in cohorts]
        work = np.median([cohort.epochs_.sum() for cohort in cohorts])
        name = task.name + " (tuned on)" * (task.name in FOR_TUNING or not task.validation)
        ratio = f"{np.median(together) / np.median(alone):.2f}"
        row(name, rate, summary(alone), summary(together), ratio, f"{work:,.0f}", summary(means), summary(apart))


if __name__ == "__main__":
    main()
