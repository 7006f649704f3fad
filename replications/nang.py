"""Nang, Oh, Yoon and Maeng, A parallel Boltzmann machine on distributed-memory multiprocessors: Figure 2.

Simultaneous trials are inexact. The paper supposes that they need beta = 1.1 times the cooling and lambda > 1 times the
learning cycles, and measures neither. Here both are measured. Nothing is timed: one process simulates the processors.
"""

from itertools import product

import numpy as np
from scipy.special import expit, logsumexp
from showing import Options, command, count, heading, panels, row, run

import conbrio as cb

NEURONS, BETA = 2048, 1.1  # the paper's case. Its theta = 40 and delta = 8 are the model's defaults
TRIALS = {"exchange": "trials", "rule": "logistic", "keep": "last"}  # Algorithm 1
SWEEPS, FACTORS = 100, (0.7, 1, 1.4, 2, 4, 8)
COOLING, RATE, REPEATS, MOST_CYCLES = [*np.geomspace(4, 1, 10), *[1] * 10], 0.5, 16, 1000


def links(size: int) -> np.ndarray:
    """The paper's topology, each pair once. The thirds are the inputs, the hidden units and the outputs."""
    group = np.arange(size) // (size // 3)
    hidden = group == 1
    return np.triu((hidden[:, None] != hidden) | ((group[:, None] == group) & ~hidden), 1)


def problems(size: int) -> dict[str, cb.Problem]:
    random = np.random.default_rng(0)
    edges, spins = random.integers(size, size=(2, 24 * size)), {"vartype": "spin"}
    return {
        "The paper's topology, ±1": cb.Problem.from_ising(None, links(size) * random.choice([-1, 1], (size, size))),
        "Degree 6, ±1": cb.Problem.from_terms(size, *edges[:, : 3 * size], random.choice([-1, 1], 3 * size), **spins),
        "Max-Cut, degree 48": cb.Problem.from_terms(size, *edges, np.ones(24 * size), **spins),
    }


def measure_betas(problem: cb.Problem, counts: list[int], reads: int) -> dict[int, float]:
    """The multiple of SWEEPS after which so many processors match one's mean energy.

    It is interpolated between FACTORS, in their logarithm. Below them it is the first, and beyond them infinity.
    """

    def energy(processors: int, factor: float) -> float:
        sweeps = round(factor * SWEEPS)
        return cb.anneal(problem, reads, sweeps, processors=processors, random_state=processors, **TRIALS).values.mean()

    def beta(processors: int) -> float:
        energies = []
        for tried, factor in enumerate(FACTORS, 1):
            energies.append(energy(processors, factor))
            if energies[-1] <= goal:
                return np.exp(np.interp(goal, energies[::-1][:2], np.log(FACTORS[:tried])[::-1][:2]))
        return np.inf

    goal = energy(1, 1)
    return {processors: beta(processors) for processors in counts}


def convergence(options: Options) -> None:
    size, reads = (96, 1024) if options.small else (768, 1024)
    counts, betas = [p for p in (2, 4, 8, 16, 32, 64, 128, 256, 384) if p < size] + [size], []
    heading(f"Beta with {size} units; processors:", *counts)
    for name, problem in problems(size).items():
        betas.append(measure_betas(problem, counts, reads))
        row(name, *(f"{betas[-1][p]:.2f}".replace("inf", f"> {FACTORS[-1]}") for p in counts))
    figure_2({p: beta for p, beta in betas[0].items() if p <= 256 and beta < np.inf}, options)


def figure_2(betas: dict[int, float], options: Options) -> None:
    speedup, sizes = cb.plan.boltzmann_speedup, [2**k for k in range(7, 21)]
    with panels(2, options.figures / "nang.png") as (left, right):
        heading("Processors", *cb.plan.TOPOLOGIES, "ring, measured beta")
        for p in sorted(betas.keys() & {16, 64, 256}):
            assumed = (f"{speedup(p, NEURONS, topology, beta=BETA):.1f}" for topology in cb.plan.TOPOLOGIES)
            row(p, *assumed, f"{speedup(p, NEURONS, beta=betas[p]):.1f}")
        for topology in cb.plan.TOPOLOGIES:
            counts = range(2, max(betas) + 1)
            [line] = left.plot(counts, [speedup(p, NEURONS, topology, beta=BETA) for p in counts], label=topology)
            left.plot(list(betas), [speedup(p, NEURONS, topology, beta=betas[p]) for p in betas], "o", c=line.get_c())
        left.set(xlabel="Processors", ylabel="Speed-up", title=f"(a) {NEURONS} neurons; points use the measured beta")

        heading("A ring of 64; neurons:", *(f"{size:,}" for size in sizes[1::3]))
        for delta, beta in (0.5, BETA), (8, BETA), (256, BETA), (8, betas[64]):
            curve, name = (
                [speedup(64, size, "ring", delta, beta=beta) for size in sizes],
                f"Δ = {delta}, β = {beta:.2f}",
            )
            row(name, *(f"{value:.1f}" for value in curve[1::3]))
            right.semilogx(sizes, curve, "-" if beta == BETA else "o", label=name)
        right.axhline(64 / BETA, color="grey", linestyle=":", label="The paper's limit")
        right.set(xlabel="Neurons", ylabel="Speed-up", title="(b) A ring of 64 processors")


def cycles_to_learn(size: int, processors: int, seed: int) -> float:
    """Algorithm 2 on an encoder with `size` units in each group, until it is within half a nat of the examples.

    `BoltzmannMachine` never flips linked units together, so the inexact cycle is written out here. Hidden units are not
    linked to each other, which makes their clamped trials exact: those states are drawn directly.
    """
    random, exists = np.random.default_rng(seed), links(3 * size) | np.eye(3 * size, dtype=bool)  # biases are loops
    strengths, hidden = exists * random.normal(0, 0.1, exists.shape), slice(size, 2 * size)
    examples = np.hstack([np.eye(size), np.zeros((size, size)), np.eye(size)])
    everything = np.insert(np.array(list(product((0.0, 1.0), repeat=2 * size))), [size] * size, 0, axis=1)

    def fields(states: np.ndarray) -> np.ndarray:
        return states @ (strengths + strengths.T)[:, hidden] + strengths.diagonal()[hidden]

    def log_weights(states: np.ndarray) -> np.ndarray:
        return ((states @ strengths) * states).sum(axis=1) + np.logaddexp(0, fields(states)).sum(axis=1)

    for cycle in range(1, MOST_CYCLES + 1):
        clamped = examples.repeat(REPEATS, axis=0)
        clamped[:, hidden] = random.random((len(clamped), size)) < expit(fields(clamped))
        consensus, draw = cb.Problem.from_qubo(strengths, sense="max"), int(random.integers(2**31))
        free = cb.anneal(
            consensus, len(clamped), temperatures=COOLING, processors=processors, random_state=draw, **TRIALS
        ).states.astype(float)
        strengths += RATE * exists * (clamped.T @ clamped - free.T @ free) / len(clamped)
        if cycle % 10 == 0 and logsumexp(log_weights(everything)) - log_weights(examples).mean() - np.log(size) < 0.5:
            return cycle
    return np.inf


def learning(options: Options) -> None:
    size, counts, seeds = (4, (1, 4, 12), 5) if options.small else (8, (1, 2, 4, 8, 12, 24), options.seeds)
    heading(f"Processors, for {3 * size} units", "Solved", "Median cycles", "Lambda", "Learning speed-up on a ring")
    machine, medians = {"neurons": 3 * size, "examples": size * REPEATS, "trials": size * len(COOLING)}, {}
    for p in counts:
        cycles = [cycles_to_learn(size, p, seed) for seed in range(seeds)]
        medians[p], solved = np.median(cycles), f"{np.isfinite(cycles).sum()} of {seeds}"
        if np.isfinite(lambda_ := medians[p] / medians[1]):
            speedup = cb.plan.boltzmann_learning_speedup(p, **machine, beta=1, lambda_=lambda_)  # the same cooling
            row(p, solved, f"{medians[p]:.0f}", f"{lambda_:.2f}", f"{speedup:.1f}")
        else:
            row(p, solved, "never", "", "")


if __name__ == "__main__":
    parser = command(__doc__)
    parser.add_argument("--seeds", type=count, default=10, help="for lambda")
    run(parser, convergence=convergence, learning=learning)
