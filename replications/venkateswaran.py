"""Venkateswaran and Obradovic, Efficient learning through cooperation: Figures 2 to 4, which are tables.

The nets, rates and eras are the paper's, with on-line back-propagation and the plain mean. Results are medians over
seeds. Figure 4 needs two ranks and depends on the clock: mpiexec -n 2 python replications/venkateswaran.py --only eras
"""

import time
from typing import Any

import numpy as np
from showing import Options, command, count, heading, row, run, say, team

import conbrio as cb

# The paper's epochs for each set of rates. None is more than its limit.
LETTERS = {
    (0.01,): 8708, (0.05,): 1819, (0.1,): 1295, (0.125,): 1179, (0.15,): 1419, (0.175,): None, (0.2,): None,
    (0.05, 0.15): 1099, (0.1, 0.15): 1040, (0.01, 0.15): 1374, (0.05, 0.175): 985,
    (0.05, 0.1, 0.15): 1149, (0.01, 0.1, 0.2): 1148, (0.05, 0.1, 0.15, 0.2): 946,
}  # fmt: skip
SPIRALS = {
    (0.05,): None, (0.1,): 8799, (0.15,): 3683, (0.2,): 2593, (0.25,): 2238, (0.3,): 1727, (0.35,): None, (0.4,): None,
    (0.5,): None, (0.05, 0.35): 2691, (0.15, 0.35): 2122, (0.25, 0.35): 1777, (0.05, 0.5): 1920,
    (0.1, 0.3, 0.5): 1775, (0.15, 0.25, 0.35): 2103, (0.1, 0.2, 0.3, 0.4): 2498,
}  # fmt: skip

# Figure 4: for each placing, the fast rank and the paper's eras with each pair of rates.
PAIRS = (0.05, 0.35), (0.15, 0.35), (0.25, 0.35), (0.05, 0.5)
PLACINGS = {
    "Both slow": (None, (40, 34, 28, 27)),
    "The higher rate on the fast rank": (1, (6, 6, 6, 5)),
    "The lower rate on it": (0, (22, 6, 7, 21)),
}
SLOW, FAST = 65, 260  # epochs an era. The first is about the paper's epochs in Figure 3 over its eras in Figure 4 (a)

NET = {"activation": "logistic", "output": "logistic", "solver": "online", "stop_at": "learned", "threads": 1}


def epochs_to_learn(net: cb.MLPClassifier, points: tuple[Any, Any], rates: tuple[float, ...], era: int) -> float:
    if len(rates) == 1:
        net.set_params(learning_rate=rates[0]).fit(*points)
    else:
        net = cb.Cooperative(net, learning_rates=rates, era=era, combine="mean").fit(*points).best_estimator_
    return net.n_epochs_ if net.stopped_ else np.inf


def figures_2_and_3(options: Options) -> None:
    seeds = range(5 if options.small else options.seeds)
    for name, published, hidden, era, limit, points in (
        ("Letters", LETTERS, 9, 50, 10_000, cb.letters),
        ("Spirals", SPIRALS, 5, 100, 30_000, lambda scaled: cb.spirals(40, scaled)),
    ):
        heading(f"{name}: rates", "The paper", "Raw inputs: solved, epochs", "Scaled inputs")
        for rates, theirs in list(published.items())[:: 6 if options.small else 1]:
            cells = []
            for scaled in False, True:
                nets = (cb.MLPClassifier(hidden, epochs=limit, random_state=seed, **NET) for seed in seeds)
                epochs = [epochs_to_learn(net, points(scaled), rates, era) for net in nets]
                cells.append(f"{np.isfinite(epochs).sum()}, {np.median(epochs):,.0f}".replace("inf", "never"))
            row(", ".join(map(str, rates)), f"{theirs:,}" if theirs else "never", *cells)


def paced(seconds: float) -> type[cb.MLPClassifier]:
    """The classifier as on an old workstation, where a step takes so long."""

    class Paced(cb.MLPClassifier):
        def trainer(self, *arguments: Any, **options: Any) -> Any:
            trainer = super().trainer(*arguments, **options)
            make = trainer.worker
            trainer.worker = lambda number: held_back(make(number))
            return trainer

    def held_back(worker: Any) -> Any:
        train = worker.train

        def slowly(steps: int) -> int:
            started, taken = time.perf_counter(), train(steps)
            while time.perf_counter() < started + taken * seconds:
                pass
            return taken

        worker.train = slowly
        return worker

    return Paced


def figure_4(options: Options) -> None:
    if team.size != 2:
        say("\nFigure 4 needs mpiexec -n 2.")
        return
    (X, y), era, seeds = cb.spirals(40, scaled=True), 0.02, range(5 if options.small else options.seeds)
    heading("Timed eras; the paper's in brackets", *(f"{low}, {high}" for low, high in PAIRS))
    for title, (fast, published) in PLACINGS.items():
        net, cells = paced(era / len(X) / (FAST if team.rank == fast else SLOW))(5, epochs=30_000, **NET), []
        for rates, theirs in zip(PAIRS, published, strict=True):
            cohort, eras = cb.Cooperative(net, learning_rates=rates, era_seconds=era, combine="mean"), []
            for seed in seeds:
                cohort.set_params(estimator__random_state=seed).fit(X, y, team=team)
                eras.append(np.inf if cohort.winner_ is None else len(cohort.rates_))
            cells.append(f"{np.median(eras):g} ({theirs})")
        row(title, *cells)


if __name__ == "__main__":
    parser = command(__doc__)
    parser.add_argument("--seeds", type=count, default=20)
    run(parser, epochs=figures_2_and_3, eras=figure_4)
