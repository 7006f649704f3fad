"""Kryuchin, The analytic model of neural network training by the parallel gradient method: the efficiencies.

Each processor finds the finite differences of its own slice of the weights, and moves them. Efficiency is the speed-up
over the processors. To measure it: mpiexec -n 2 python replications/kryuchin.py --only measured
"""

import time
from functools import partial

import numpy as np
from showing import Options, command, count, heading, panels, row, run, say, team

import conbrio as cb

RULES = {"steepest": "Steepest descent", "quickprop": "QuickProp", "rprop": "RPROP"}
INPUTS, HIDDEN, PATTERNS = 21, 16, (36, 3600)  # the paper names no net
WEIGHTS = (INPUTS + 1) * HIDDEN + HIDDEN + 1


def estimated(options: Options) -> None:
    counts, shown = range(1, 1025), (2, 4, 16, 64, 256, 1024)
    heading(f"Efficiency with {WEIGHTS} weights; processors:", *(f"{p:,}" for p in shown))
    with panels(len(PATTERNS), options.figures / "kryuchin.png") as all_axes:
        for patterns, axes in zip(PATTERNS, all_axes, strict=True):
            for (rule, name), style in zip(RULES.items(), ("-", "--", ":"), strict=True):
                efficiency = {p: cb.plan.kryuchin_efficiency(p, WEIGHTS, patterns, rule) for p in counts}
                row(f"{name}, {patterns:,} patterns", *(f"{efficiency[p]:.3f}" for p in shown))
                axes.semilogx(counts, list(efficiency.values()), style, label=name)
            axes.set(xlabel="Processors", ylabel="Efficiency", title=f"{patterns:,} patterns", ylim=0)


def squared_error(y: np.ndarray, outputs: np.ndarray) -> float:
    """A loss that is given as a function has its gradients found by finite differences."""
    return np.square(y - outputs).mean() / 2


def seconds(net: cb.MLPRegressor, X: np.ndarray, ranks: cb.Team) -> float:
    started = time.perf_counter()
    net.fit(X, np.sin(X[:, :3].sum(axis=1)), team=ranks)
    return time.perf_counter() - started


def measured(options: Options) -> None:
    """One rank and all of them take turns, after a round that warms up."""
    if team.size == 1:
        say("\nMeasuring the efficiency needs mpiexec.")
        return
    rounds, epochs = (1, 1) if options.small else (options.rounds, 40)
    heading(f"Efficiency on {team.size} ranks; the model's in brackets", *(f"{n:,} patterns" for n in PATTERNS))
    for rule, name in RULES.items():
        net = cb.MLPRegressor(HIDDEN, solver=rule, activation="tanh", loss=squared_error, epochs=epochs, threads=1)
        cells = []
        for patterns in PATTERNS:
            X = np.random.default_rng(0).normal(size=(patterns, INPUTS))
            alone = partial(seconds, net.set_params(random_state=0), X, cb.Team())
            speedups = [team.on_lead(alone) / seconds(net, X, team) for _ in range(rounds + 1)]
            model = cb.plan.kryuchin_efficiency(team.size, WEIGHTS, patterns, rule)
            cells.append(f"{np.median(speedups[1:]) / team.size:.2f} ({model:.2f})")
        row(name, *cells)


if __name__ == "__main__":
    parser = command(__doc__)
    parser.add_argument("--rounds", type=count, default=5)
    run(parser, estimated=estimated, measured=measured)
