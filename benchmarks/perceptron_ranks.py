"""Time on-line learning and finite differences on one and on two one-thread ranks.

Run it as: mpiexec -n 2 python benchmarks/perceptron_ranks.py
"""

import argparse
import logging
from functools import partial

import numpy as np
from perceptrons import name, online_case
from timing import heading, ratio, row, take_turns

import conbrio as cb


def race(title: str, net: cb.MLPRegressor, X: np.ndarray, y: np.ndarray, team: cb.Team, rounds: int) -> None:
    fit = partial(net.set_params(threads=1, random_state=0).fit, X, y)
    programs = {
        "one": lambda: team.on_lead(lambda: fit().seconds_),
        "ranks": lambda: team.collect(fit(team=team).seconds_),
        "each alone": lambda: team.collect(fit().seconds_),  # no messages, and twice the work: the machine's limit
    }
    times = take_turns(programs, rounds, 0.02)
    if team.is_lead:
        limit = team.size * ratio(times, "each alone", ["one"])[0]
        row(title, f"{np.median(times['ranks']):.2f}", f"{ratio(times, 'ranks', ['one'])[0]:.2f}", f"{limit:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    rounds, team = parser.parse_args().rounds, cb.Team.world()
    logging.disable(logging.WARNING)
    if team.is_lead:
        heading(f"A fit on {team.size} ranks", "Seconds", "Against one rank", "The machine's limit")
    for sizes, epochs in ((900, 600, 30), 20), ((300, 200, 10), 20), ((784, 500, 500, 10), 5), ((2000, 2000, 10), 2):
        X, Y, net = online_case(sizes)
        race(f"On-line, {name(sizes)}, {epochs} epochs", net.set_params(epochs=epochs), X, Y, team, rounds)
    X = np.random.default_rng(0).normal(size=(3600, 21))
    net = cb.MLPRegressor(16, activation="tanh", loss=lambda y, outputs: np.abs(y - outputs).mean(), epochs=40)
    race("Finite differences, 21-16-1, 3,600 patterns, 40 epochs", net, X, np.sin(X[:, :3].sum(axis=1)), team, rounds)


if __name__ == "__main__":
    main()
