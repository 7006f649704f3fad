"""Müller, Kocheisen and Gunzinger, High performance neural net simulation on MUSIC: Figure 2 and Table 2.

On-line back-propagation with each layer's neurons divided. MCUPS is millions of weights times patterns a second in
learning, and MCPS the same forward only. Under mpiexec the processors are ranks, and otherwise threads.
"""

import os
import time

import numpy as np
from showing import Options, command, count, heading, panels, row, run, team

import conbrio as cb

NETS = {"900-600-30": (900, 600, 30), "300-200-10": (300, 200, 10), "203-80-26": (203, 80, 26)}
TABLE_2 = {"Sun Sparcstation 10": (1, 3.0, 1.1), "MUSIC": (60, 504, 247), "GF11, not on-line": (356, "", 901)}
NET = {"solver": "online", "activation": "logistic", "output": "logistic", "learning_rate": 0.05, "random_state": 0}


def estimated(options: Options) -> None:
    counts, shown = range(1, 61), (1, 10, 20, 40, 60)
    heading("Estimated MCUPS on MUSIC; processors:", *shown, "MCPS on 60")
    with panels(1, options.figures / "muller-estimated.png") as [axes]:
        for name, sizes in NETS.items():
            mcups = {p: cb.plan.music_mcups(p, sizes) for p in counts}
            row(name, *(f"{mcups[p]:.1f}" for p in shown), f"{cb.plan.music_mcups(60, sizes, learning=False):.0f}")
            axes.plot(counts, list(mcups.values()), label=name)
        axes.plot(60, TABLE_2["MUSIC"][2], "k*", label="The paper's Table 2")
        axes.set(xlabel="Processors", ylabel="MCUPS", ylim=0)


def speeds(sizes: tuple[int, ...], epochs: int, ranks: cb.Team, threads: int) -> tuple[float, float]:
    """The MCPS of `predict` and the MCUPS of `fit`, on a thousand random patterns."""
    random = np.random.default_rng(0)
    X, Y = random.random((1000, sizes[0]), np.float32) - 0.5, random.random((1000, sizes[-1]), np.float32)
    net = cb.MLPRegressor(sizes[1:-1], epochs=epochs, threads=threads, **NET).fit(X, Y, team=ranks)
    started = time.perf_counter()
    for _ in range(epochs):
        net.predict(X)
    connections = sum(each.size for each in net.coefs_ + net.intercepts_)
    return connections * len(X) * epochs / (time.perf_counter() - started) / 1e6, net.mcups_


def measured(options: Options) -> None:
    """The counts of processors take turns, after a round that warms up."""
    rounds, epochs = (1, 1) if options.small else (options.rounds, 20)
    if team.size > 1:
        kind, ways = "rank", {1: (cb.Team(), 1), team.size: (team, 1)}
    else:
        kind, ways = "thread", {number: (team, number) for number in range(1, options.threads + 1)}
    heading("System", "Processors", "MCPS", "MCUPS")
    for system, published in TABLE_2.items():
        row(f"The paper: {system}", *published)
    with panels(1, options.figures / "muller-measured.png") as [axes]:
        for name, sizes in NETS.items():
            turns = [[speeds(sizes, epochs, *way) for way in ways.values()] for _ in range(rounds + 1)]
            mcps, mcups = np.median(turns[1:], axis=0).T
            for number, forward, learning in zip(ways, mcps, mcups, strict=True):
                divided = kind == "thread" or number == 1  # ranks do not share a `predict`
                row(name, f"{number} {kind}{'s' * (number > 1)}", f"{forward:,.0f}" * divided, f"{learning:,.0f}")
            axes.plot(list(ways), mcups, "o-", label=name)
        axes.set(xlabel=f"{kind.title()}s", ylabel="MCUPS", xticks=list(ways), ylim=0)


if __name__ == "__main__":
    parser = command(__doc__)
    parser.add_argument("--threads", type=count, default=os.process_cpu_count(), help="the most to measure")
    parser.add_argument("--rounds", type=count, default=7)
    run(parser, estimated=estimated, measured=measured)
