"""Time `BoltzmannSampler.sample`, conversion included, beside dwave-samplers and OpenJij, each with its own schedule.

The rivals use one thread. With --problems, the folder holds gset/G1.txt and so on, and orlib/bqp500.gz; without it,
random graphs of the same sizes stand in and there is no time to solution.
"""

import argparse
import math
import time
from collections.abc import Iterator
from pathlib import Path

import dimod
import numpy as np
import openjij
from dwave.samplers import SimulatedAnnealingSampler
from timing import heading, ratio, row, take_turns

import conbrio as cb
from conbrio.ocean import BoltzmannSampler

GSET = {
    "G1": (800, 19176),
    "G11": (800, 1600),
    "G14": (800, 4694),
    "G22": (2000, 19990),
    "G43": (1000, 9990),
    "G55": (5000, 12498),
}
BEST_KNOWN = {"G1": 11624, "G11": 564, "G43": 6660, "bqp500": 116586}
READS, RIVAL_READS = 128, 16  # a rival's time is proportional to its reads
OURS, RIVALS = BoltzmannSampler(), {"dwave-samplers": SimulatedAnnealingSampler(), "OpenJij": openjij.SASampler()}


def as_bqm(problem: cb.Problem) -> dimod.BQM:
    sign = 1 if problem.sense == "min" else -1
    pairs = problem.first.astype(int), problem.second.astype(int), sign * problem.couplings
    return dimod.BQM.from_numpy_vectors(sign * problem.linear, pairs, sign * problem.offset, problem.vartype.upper())


def graph(name: str, folder: Path | None) -> cb.Problem:
    if folder:
        return cb.read_problem(folder / f"gset/{name}.txt", "maxcut")
    size, edges = GSET[name]
    return cb.max_cut(cb.Graph(size, np.random.default_rng(0).integers(size, size=(edges, 2))))


def models(folder: Path | None) -> Iterator[tuple[str, dimod.BQM]]:
    random = np.random.default_rng(0)
    for name in GSET:
        yield name, as_bqm(graph(name, folder))
    for name in "G1", "G11", "G22":
        p = graph(name, folder)
        weights = random.normal(size=len(p.couplings))
        yield f"{name}, real weights", as_bqm(cb.Problem.from_terms(p.size, p.first, p.second, weights, vartype="spin"))
    for name, J in (
        ("Dense 500, ±1", random.choice([-1, 1], (500, 500))),
        ("Dense 500, real", random.normal(size=(500, 500))),
    ):
        yield name, as_bqm(cb.Problem.from_ising(None, np.triu(J, 1)))
    yield "Dense 20, real", as_bqm(cb.Problem.from_ising(None, np.triu(random.normal(size=(20, 20)), 1)))


def race(name: str, bqm: dimod.BQM, rounds: int) -> float:
    energies: dict[str, list[float]] = {}

    def program(who: str, sampler: dimod.Sampler, reads: int, **options: int) -> object:
        found = energies.setdefault(who, [])
        return lambda: found.extend(sampler.sample(bqm, num_reads=reads, num_sweeps=1000, **options).record.energy)

    programs = {"ours": program("ours", OURS, READS), "one thread": program("ours", OURS, READS, threads=1)}
    programs |= {who: program(who, sampler, RIVAL_READS) for who, sampler in RIVALS.items()}
    programs |= {f"{who} once": program(who, sampler, 1) for who, sampler in {"ours": OURS, **RIVALS}.items()}
    times = {
        who: t / (RIVAL_READS if who in RIVALS else READS)
        for who, t in take_turns(programs, rounds, pause=0.01).items()
    }
    speed, rival = ratio(times, "ours", list(RIVALS))
    ours, theirs = np.array(energies["ours"]), np.array(energies["dwave-samplers"])
    error = math.sqrt(ours.var() / len(ours) + theirs.var() / len(theirs))
    row(
        name,
        f"{np.median(times['ours']) * 1e3:.3f}",
        f"{speed:.0f} ({rival})",
        f"{ratio(times, 'one thread', list(RIVALS))[0]:.0f}",
        f"{ratio(times, 'ours once', [f'{who} once' for who in RIVALS])[0]:.1f}",
        f"{ours.mean() - theirs.mean():+.1f} ± {error:.1f}",
    )
    return speed


def time_to_solution(
    sampler: dimod.Sampler, bqm: dimod.BQM, goal: float, reads: int, seconds: float
) -> tuple[float, int]:
    """The least TTS99 over sweep counts, and that count. With no success at all, one is granted, as a lower bound."""
    found = []
    for sweeps in 30, 100, 300, 1000, 3000, 10_000:
        hits, made, start = 0, 0, time.perf_counter()
        while time.perf_counter() - start < seconds:
            hits += (sampler.sample(bqm, num_reads=reads, num_sweeps=sweeps).record.energy <= goal).sum()
            made += reads
        if hits:
            repeats = 1.0 if hits >= 0.99 * made else math.log(0.01) / math.log1p(-hits / made)
            found.append(((time.perf_counter() - start) / made * repeats, sweeps))
    return min(found, default=(seconds * math.log(100), 0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=3, help="for each rival and sweep count in TTS99; 0 skips it")
    options = parser.parse_args()

    heading(
        "Problem",
        "ms a read",
        "Against the faster rival",
        "On one thread",
        "A single read",
        "Mean energy, less dwave-samplers'",
    )
    speeds = {name: race(name, bqm, options.rounds) for name, bqm in models(options.problems)}
    row("**Gset, geometric mean**", "", f"{np.exp(np.mean(np.log([speeds[name] for name in GSET]))):.0f}", "", "", "")
    if options.problems and options.seconds:
        heading("Problem", "TTS99, ms (sweeps)", *RIVALS, "Against the faster rival")
        for name, best in BEST_KNOWN.items():
            bqp = name == "bqp500"
            bqm = as_bqm(
                cb.read_problem(options.problems / "orlib/bqp500.gz", "orlib", index=1)
                if bqp
                else graph(name, options.problems)
            )
            times = [time_to_solution(OURS, bqm, -best, READS, options.seconds / 6)]
            times += [time_to_solution(sampler, bqm, -best, 8, options.seconds) for sampler in RIVALS.values()]
            cells = (f"{t * 1e3:,.1f} ({sweeps:,})" if sweeps else f"over {t * 1e3:,.0f}" for t, sweeps in times)
            row(name, *cells, f"{min(times[1:])[0] / times[0][0]:.0f}")


if __name__ == "__main__":
    main()
